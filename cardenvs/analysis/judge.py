"""A bot's opinion of moves. Every tool that puts a figure on a move gets it here.

The judge sees only what the mover could. Each of its looks at a position has a seed that comes from
the position, so a move has the same figure in a review, a replay, a hint and a study.
"""

import zlib
from typing import NamedTuple

import numpy as np

from cardenvs.agents.player import Player
from cardenvs.agents.players.seating import seated
from cardenvs.agents.players.specs import AgentSpec, parse_player
from cardenvs.agents.probes import SEED, has_memory
from cardenvs.agents.search.champion import ChampionAgent
from cardenvs.agents.seat import Seat
from cardenvs.core.errors import OptionError
from cardenvs.core.global_generators import seed_global_generators
from cardenvs.core.streams import seed_for
from cardenvs.core.structs import gather
from cardenvs.core.types import Floats, Ints, Key, States
from cardenvs.engine.views import View, views_of
from cardenvs.games.protocol import Game
from cardenvs.games.state import NOBODY

LOOKS = 8
"""How many fresh estimates an interval rests on."""
SMALLEST_LOSS = 0.005  # Less would be shown as 0.00.
_TO_CHOOSE, _TO_MEASURE = -2, -1  # The looks that come before those of an interval.


class Verdicts(NamedTuple):
    """A row for each move that was judged."""

    better: Ints
    """The judge's own choice."""
    losses: Floats
    """What that would have gained. Noise can make it negative, but it is right on average."""
    values: Floats
    """(moves, actions). The estimates that the losses come from, or NaN where none was made."""


class Judge:
    def __init__(
        self, spec: AgentSpec, game: Game, seed: int = 0, *, needs_values: bool = True
    ) -> None:
        self.player: Player = parse_player(spec, game)
        self.name, self.game, self._seed = self.player.name, game, seed
        with seated([self.player], [SEED]) as (seat,):
            self.has_values = seat.has_values
            if needs_values and not self.has_values:
                raise OptionError(f"{self.name} has no values: choose a search, such as champion")
            if has_memory(seat, Seat.values if self.has_values else Seat.moves):
                raise OptionError(
                    f"{self.name} cannot judge, because it has memory: its answer depends on the "
                    "turns that it was shown before, and a judge is asked about positions out of "
                    "order. Let it work everything out from its view."
                )

    def verdicts(self, states: States, played: Ints, every_value: bool = False) -> Verdicts:
        """The best of many noisy values is too high, so each loss comes from a second look."""
        rows, values = np.arange(len(states)), np.full(self._shape(states), np.nan)
        with seated([self.player], [self._seed]) as (seat,):
            if not self.has_values:
                better = seat.moves(states)
                return Verdicts(better, np.where(better == played, 0, np.nan), values)
            first = self._look(seat, states, _TO_CHOOSE)
            better = np.nanargmax(first, axis=1)
            better = np.where(first[rows, better] > first[rows, played], better, played)
            wanted = np.flatnonzero(every_value | (better != played))
            values[wanted] = self._look(seat, gather(states, wanted), _TO_MEASURE)
        losses = np.where(better == played, 0, values[rows, better] - values[rows, played])
        return Verdicts(better, losses, values)

    def looks(self, states: States) -> Floats:
        """Fresh estimates, for figures with intervals: (LOOKS, states, actions)."""
        with seated([self.player], [self._seed]) as (seat,):
            return np.array([self._look(seat, states, look) for look in range(LOOKS)])

    def likelihoods(self, view: View, key: Key, count: int) -> Floats | None:
        """The weights of `view.sampled_with(key, count)`, or None if it takes them all as equal."""
        agent = None if self.player.runs_users_python else self.player.agent(self._seed)
        return agent.likelihoods(view, key, count) if isinstance(agent, ChampionAgent) else None

    def _look(self, seat: Seat, states: States, look: int) -> Floats:
        views = views_of(self.game, states, np.arange(len(states)), NOBODY)
        values = np.empty(self._shape(states))
        for row, observation in enumerate(views.observation):
            seat.reseed(seed := seed_for(self._seed, "judge", look, zlib.crc32(observation)))
            if self.player.runs_users_python:
                seed_global_generators(seed)
            values[row] = seat.values(states[row : row + 1], to_report=look != _TO_CHOOSE)
        return values

    def _shape(self, states: States) -> tuple[int, int]:
        return len(states), len(self.game.action_names)


def with_intervals(looks: Floats) -> Floats:
    """From (looks, figures) to (mean, low and high; figures). Looks that all agree are exact."""
    from cardenvs.arena.statistics import critical_value  # SciPy is slow to import.

    means = looks.mean(axis=0)
    reach = critical_value(len(looks)) * looks.std(axis=0, ddof=1) / np.sqrt(len(looks))
    return np.array([means, means - reach, means + reach])


def ranked(game: Game, values: Floats) -> list[tuple[str, float]]:
    """One position's legal actions with their values, best first."""
    order = np.argsort(-values, kind="stable")[: np.isfinite(values).sum()]
    return [(game.action_names[action], round(float(values[action]), 3)) for action in order]
