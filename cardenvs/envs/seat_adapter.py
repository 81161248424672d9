"""What the single-seat environments of Gymnasium and Stable-Baselines3 share."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from cardenvs.core.checks import one_of, true_or_false
from cardenvs.core.errors import OutOfOrderError
from cardenvs.core.types import Flags
from cardenvs.engine.views import View, Worlds
from cardenvs.envs.spaces import Actions, as_dtype, bits_space, observation_dict
from cardenvs.games.protocol import Game
from cardenvs.render.modes import RENDER_MODES, render
from cardenvs.tables.opponents import Opponents
from cardenvs.tables.single_seat import Seen, SingleSeatTables

type Array = NDArray[Any]
type Info = dict[str, Any]


class SeatAdapter:
    def _set_up_tables(
        self,
        game: str | Game,
        tables: int,
        *,
        dtype: Any = np.float32,
        mask_in_observation: bool = False,
        render_mode: str | None = None,
        open_cards: bool = False,
        **options: Any,
    ) -> tuple[gymnasium.Space[Any], Actions]:
        """Set up the tables, and return one table's spaces."""
        self.tables = SingleSeatTables(game, tables, **options)
        self.game, self._dtype = self.tables.game, as_dtype(dtype)
        self.render_mode = render_mode and one_of("render_mode", render_mode, RENDER_MODES)
        self._open_cards = true_or_false("open_cards", open_cards)
        self._has_mask = true_or_false("mask_in_observation", mask_in_observation)
        self._is_dict = self._has_mask or self.tables.has_history
        self.state_space = bits_space(self.game.state_layout.size, self._dtype)
        parts = observation_dict(
            self.game, self._dtype, mask=self._has_mask, history=self.tables.has_history
        )
        observations = parts if self._is_dict else parts["observation"]
        return observations, Actions(len(self.game.action_names))

    @property
    def illegal_actions(self) -> int:
        return int(self.tables.illegal_actions.sum())

    def set_opponents(self, opponents: Opponents) -> None:
        """Play each table's next match, and those after it, against these."""
        self.tables.set_opponents(opponents)

    def view(self) -> View:
        return self.tables.view()

    def worlds(self) -> Worlds:
        """Return a copy of the tables with all their cards, for analysis."""
        return self.tables.matches.worlds()

    def state(self) -> Array:
        """Return the full state for a critic: the learner's observation, then `hidden_cards`."""
        return self.tables.state().astype(self._dtype, copy=False)

    def hidden_cards(self) -> Array:
        """Return every hand, leftwards from the learner's own, and then any stock."""
        return self.state()[..., self.game.observation_layout.size :]

    def close(self, **_: Any) -> None:
        self.tables.close()

    def action_masks(self) -> Flags:
        if not self.tables.matches.started:
            raise OutOfOrderError("Call reset() first")
        return self.tables.seen.masks.astype(np.bool_)

    def _observation(self, seen: Seen, rows: int | slice = slice(None)) -> Any:
        observation = seen.observations[rows].astype(self._dtype, copy=False)
        if not self._is_dict:
            return observation
        mask = {"action_mask": seen.masks[rows].copy()} if self._has_mask else {}
        history = {} if seen.histories is None else {"history": seen.histories[rows]}
        return mask | history | {"observation": observation}

    def _observation_of_each(self, seen: Seen) -> list[Any]:
        if not self._is_dict:
            return list(self._observation(seen))
        return [self._observation(seen, row) for row in range(len(seen.masks))]

    def _render_table(self, row: int, mode: str | None) -> Any:
        """Render a table as the learner sees it, or with every hand if `open_cards` is set."""
        s, seat = self.tables.matches.states[row], self.tables.seats[row]
        return render(mode, self.game, s, None if self._open_cards else seat)
