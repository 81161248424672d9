"""The learner's opponents: weighted pools of agents, and who sits at each table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cardenvs.agents.agent import Agent
from cardenvs.agents.baseline_moves import NO_BASELINE
from cardenvs.agents.player import Player
from cardenvs.agents.specs import AgentSpec, parse_player
from cardenvs.core.checks import real_number
from cardenvs.core.errors import OptionError
from cardenvs.core.streams import key_for
from cardenvs.core.types import Ints, Key
from cardenvs.games.protocol import Game
from cardenvs.games.state import NOBODY
from cardenvs.tables.many_tables import SeatAtManyTables

type Pool = AgentSpec | Mapping[Any, float]
"""One agent, or agents with weights."""
type Opponents = Pool | Sequence[Pool]
"""A pool for all the other seats, or one for each, leftwards from the learner."""


class Roster:
    """The opponents on offer, and who sits in each seat at each table."""

    def __init__(self, game: Game, tables: int, opponents: Opponents, key: Key) -> None:
        self._game, self._key = game, key
        self._joined = 0
        self.seats: list[SeatAtManyTables] = []
        self.lineups: Ints = np.full((tables, game.players), NOBODY)
        self.offer(opponents)

    def offer(self, opponents: Opponents) -> None:
        """Change who new matches are played against. Matches under way keep their opponents."""
        pools = self._pools_by_place(opponents)
        specs = {_identity(spec): spec for pool in pools for spec, _ in pool}
        offered = [
            SeatAtManyTables(
                parse_player(spec, self._game), key_for(self._key, self._joined + place)
            )
            for place, spec in enumerate(specs.values())
        ]
        chances = np.zeros((len(pools), len(offered)))
        for place, pool in enumerate(pools):
            for spec, weight in pool:
                chances[place, list(specs).index(_identity(spec))] += weight
        cumulative = chances.cumsum(axis=1)
        self.cumulative_chances = cumulative / cumulative[:, -1:]

        seated = self.lineups != NOBODY
        still_playing, places = np.unique(self.lineups[seated], return_inverse=True)
        self.lineups[seated] = len(offered) + places
        self._keep(offered + [self.seats[index] for index in still_playing])
        self._offered = len(offered)
        self._joined += len(offered)

    def release_outgoing(self) -> None:
        """Let go of the opponents that are no longer on offer, once their last match is over."""
        if len(self.seats) > self._offered and self.lineups.max() < self._offered:
            self._keep(self.seats[: self._offered])

    def _keep(self, seats: list[SeatAtManyTables]) -> None:
        for seat in self.seats:
            if seat not in seats:
                seat.close()
        self.seats = seats
        self.baselines = np.array([seat.baseline for seat in seats])
        self.needs_python = NO_BASELINE in self.baselines
        self.listens = any(seat.listens for seat in seats)

    def reseed(self, key: Key) -> None:
        self._key, self._joined = key, self._offered
        for place, seat in enumerate(self.seats[: self._offered]):
            seat.reseed(key_for(key, place))

    def _pools_by_place(self, opponents: Opponents) -> list[list[tuple[AgentSpec, float]]]:
        rivals = self._game.players - 1
        if isinstance(opponents, str) or not isinstance(opponents, Sequence):
            return [_weighted(opponents)] * rivals
        if len(opponents) != rivals:
            raise OptionError(
                f"A list of opponents needs one for each of the {rivals} other seats, not "
                f"{len(opponents)}. For a pool, give a dict of weights."
            )
        return [_weighted(pool) for pool in opponents]


def as_players(opponents: Opponents, game: Game) -> tuple[Opponents, list[Player]]:
    """Return the opponents with each spec parsed once into a player, and a list of the players."""
    players: dict[str | int, Player] = {}

    def read(spec: AgentSpec) -> Player:
        if _identity(spec) not in players:
            players[_identity(spec)] = parse_player(spec, game)
        return players[_identity(spec)]

    def pool(given: Pool) -> Pool:
        return {read(spec): weight for spec, weight in _weighted(given)}

    several = isinstance(opponents, Sequence) and not isinstance(opponents, str)
    given: Any = opponents
    return [*map(pool, given)] if several else pool(given), [*players.values()]


def blended(opponents: Opponents, extra: Sequence[Agent], share: float) -> Opponents:
    """Return the opponents with `share` of every seat's weight given to the extra agents."""
    if not isinstance(opponents, str) and isinstance(opponents, Sequence):
        return [blended(pool, extra, share) for pool in opponents]  # type: ignore[misc]
    weighted = _weighted(opponents)
    scale = (1 - share) / sum(weight for _, weight in weighted)
    pool: dict[Any, float] = {spec: weight * scale for spec, weight in weighted if scale}
    return pool | dict.fromkeys(extra, share / len(extra))


def _weighted(pool: Pool) -> list[tuple[AgentSpec, float]]:
    if not isinstance(pool, Mapping):
        return [(pool, 1.0)]
    weighted = [(spec, real_number("A weight", weight, 0, 1e30)) for spec, weight in pool.items()]
    if not any(weight for _, weight in weighted):
        raise OptionError("A pool of opponents needs at least one with a weight above 0")
    return weighted


def _identity(spec: AgentSpec) -> str | int:
    return spec if isinstance(spec, str) else id(spec)
