"""One learner's seat among opponents, as Gymnasium environments."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from cardenvs.core.checks import one_of
from cardenvs.core.errors import OptionError
from cardenvs.core.types import Flags
from cardenvs.engine.inputs import as_action
from cardenvs.engine.views import View
from cardenvs.envs.seat_adapter import Array, Info, SeatAdapter
from cardenvs.envs.spaces import ActionsByTable
from cardenvs.games.protocol import Game
from cardenvs.render.modes import RENDER_MODES
from cardenvs.tables.single_seat import Restart

_RESTARTS = {"SameStep": Restart.SAME_STEP, "NextStep": Restart.NEXT_STEP}


class SeatEnv(SeatAdapter, gymnasium.Env[Any, Any]):
    """A Gymnasium environment of one table. A step pays what the seat earns until its next turn."""

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": 2}  # noqa: RUF012

    def __init__(self, game: str | Game, *, seed: int | None = None, **options: Any) -> None:
        if seed is not None:
            raise OptionError(
                "Give the seed to reset, as in env.reset(seed=0), or to the vector that holds this "
                "environment. Copies made with one seed would all be dealt the same cards."
            )
        self.observation_space, self.action_space = self._set_up_tables(game, 1, **options)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        with self.tables.matches.lock:
            self.tables.reset(seed, options)
            super().reset(seed=None if seed is None else int(seed))
            return self._observation_and_info()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        with self.tables.matches.lock:
            turn = self.tables.step([as_action(self.game, action)], Restart.ON_RESET)
            observation, info = self._observation_and_info()
        info["unshaped_reward"] = turn.unshaped_rewards.item()
        info["illegal"] = turn.illegal.item()
        if turn.endings:
            info["scores"] = turn.endings.scores[0]
        return observation, turn.rewards.item(), turn.endings is not None, False, info

    def view(self) -> View:
        return self.tables.view(single=True)

    def state(self) -> Array:
        state: Array = super().state()[0]
        return state

    def action_masks(self) -> Flags:
        mask: Flags = super().action_masks()[0]
        return mask

    def render(self) -> Any:
        return self._render_table(0, self.render_mode)

    def _observation_and_info(self) -> tuple[Any, Info]:
        if self.render_mode == "human":
            self.render()
        seen = self.tables.seen
        info = {"action_mask": seen.masks[0].copy(), "seat": self.tables.seats.item()}
        return self._observation(seen, 0), info


class SeatVectorEnv(SeatAdapter, VectorEnv[Any, Array, Array]):
    """A Gymnasium vector environment. A finished table restarts as `autoreset_mode` says."""

    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP, "render_modes": []}  # noqa: RUF012

    def __init__(
        self,
        game: str | Game,
        num_envs: int,
        *,
        autoreset_mode: str | AutoresetMode = "SameStep",
        render_mode: None = None,
        **options: Any,
    ) -> None:
        if render_mode is not None:
            raise OptionError("Only the single environment and SB3's VecEnv render")
        mode = one_of("autoreset_mode", getattr(autoreset_mode, "value", autoreset_mode), _RESTARTS)
        self.autoreset_mode, self._restart = AutoresetMode(mode), _RESTARTS[mode]
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        observations, actions = self._set_up_tables(game, num_envs, **options)
        self.num_envs = num_envs
        self.single_observation_space, self.single_action_space = observations, actions
        self.observation_space = batch_space(observations, num_envs)
        self.action_space = ActionsByTable(np.full(num_envs, actions.n))

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        if options and "reset_mask" in options:
            raise OptionError("Tables restart by themselves, so reset_mask is not supported")
        with self.tables.matches.lock:
            self.tables.reset(seed, options)
            super().reset(seed=None if seed is None else int(seed))
            return self._observation(self.tables.seen), self._info()

    def step(self, actions: ArrayLike) -> tuple[Any, Array, Array, Array, Info]:
        with self.tables.matches.lock:
            turn, seen = self.tables.step(actions, self._restart), self.tables.seen
            info = self._info(unshaped_reward=turn.unshaped_rewards, illegal=turn.illegal)
        terminated, truncated = np.zeros((2, self.num_envs), np.bool_)
        if ended := turn.endings:
            terminated[ended.rows] = True
            scores = np.zeros((self.num_envs, self.game.players), ended.scores.dtype)
            seats = np.zeros_like(self.tables.seats)
            scores[ended.rows], seats[ended.rows] = ended.scores, ended.seats
            ending: Info = {"scores": scores}
            if self._restart is Restart.SAME_STEP:
                last_seen = np.full(self.num_envs, None, object)
                for row, each in zip(
                    ended.rows, self._observation_of_each(ended.seen), strict=True
                ):
                    last_seen[row] = each
                final_info = _with_presence(ending | {"seat": seats}, terminated)
                ending = {"final_obs": last_seen, "final_info": final_info}
            info |= _with_presence(ending, terminated)
        return self._observation(seen), turn.rewards, terminated, truncated, info

    def close(self, **_: Any) -> None:
        super().close()
        self.closed = True

    def _info(self, **more: Array) -> Info:
        masks, seats = self.tables.seen.masks.copy(), self.tables.seats.copy()
        info = {"action_mask": masks, "seat": seats, **more}
        return _with_presence(info, np.ones(self.num_envs, np.bool_))


def _with_presence(info: Info, present: Flags) -> Info:
    """Add Gymnasium's `_key` mask for each key, which says at which tables the key is present."""
    return info | {f"_{key}": present.copy() for key in info}
