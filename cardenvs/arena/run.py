"""Play the blocks and sum them up."""

import copy
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cardenvs.agents.agent import Agent
from cardenvs.agents.specs import AgentSpec, make_agent, spec_name
from cardenvs.arena import statistics
from cardenvs.arena.schedule import FIELD, all_against_all, alone_in_a_field
from cardenvs.core.checks import whole_number
from cardenvs.core.errors import OptionError
from cardenvs.core.streams import key_for
from cardenvs.games import game_for
from cardenvs.games.protocol import Game
from cardenvs.tables.seating import play_matches

DEFAULT_MATCHES = 1000
MIN_DEFAULT_BLOCKS = 10
MAX_BLOCKS = 10**8
BLOCKS_AT_ONCE = 1024


@dataclass(frozen=True)
class ArenaResult:
    game: Game
    field: str | None
    blocks: int
    matches: int
    standings: pd.DataFrame
    """A row an agent: `points` and `margin` a deal and `wins`, each with `_low` and `_high`."""


def run_arena(
    game: str | Game,
    agents: Sequence[AgentSpec] | Mapping[str, AgentSpec],
    *,
    field: AgentSpec | None = None,
    blocks: int | None = None,
    seed: int = 0,
    progress: Callable[[int, int], object] | None = None,
    **game_options: Any,
) -> ArenaResult:
    """Compare agents by playing each block of cards in every seating.

    The agents share the table, or with a `field` each sits alone among copies of it. `blocks`
    defaults to what makes about 1,000 matches. `progress` gets the matches played and planned.
    """
    game = game_for(run_arena, game, game_options)
    seed = whole_number("seed", seed, 0)
    entrants = _named(agents)
    specs = [*entrants.values()] + ([] if field is None else [field])
    for spec in specs:
        make_agent(spec, game)  # A bad spec fails before any play.
    schedule = all_against_all if field is None else alone_in_a_field
    seatings = schedule(len(entrants), game.players)
    if blocks is None:
        blocks = max(MIN_DEFAULT_BLOCKS, -(-DEFAULT_MATCHES // len(seatings)))
    blocks = whole_number("blocks", blocks, 2, MAX_BLOCKS)

    points, margin, wins, deals, seats = np.zeros((5, len(entrants), blocks))
    played, planned = 0, blocks * len(seatings)
    for first in range(0, blocks, BLOCKS_AT_ONCE):
        numbers = np.arange(first, min(first + BLOCKS_AT_ONCE, blocks))
        for index, seating in enumerate(seatings):
            if progress:
                progress(played, planned)
            seated = [
                _fresh(specs[entrant], game, key_for(seed, "arena", first, index, seat))
                for seat, entrant in enumerate(seating)
            ]
            results = play_matches(game, seated, seed, numbers)
            total = results.scores.sum(axis=1)
            for seat, entrant in enumerate(seating):
                if entrant != FIELD:
                    own = results.scores[:, seat]
                    points[entrant, numbers] += own
                    margin[entrant, numbers] += own - (total - own) / (game.players - 1)
                    wins[entrant, numbers] += results.wins[:, seat]
                    deals[entrant, numbers] += results.deals
                    seats[entrant, numbers] += 1
            played += len(numbers)
    if progress:
        progress(played, planned)

    rows = [
        {"agent": name}
        | _columns("points", statistics.ratio(points[entrant], deals[entrant]))
        | _columns("margin", statistics.ratio(margin[entrant], deals[entrant]))
        | _columns("wins", statistics.share(wins[entrant], seats[entrant]))
        for entrant, name in enumerate(entrants)
    ]
    standings = pd.DataFrame(rows).sort_values("margin", ascending=False, ignore_index=True)
    return ArenaResult(
        game, None if field is None else spec_name(field), blocks, planned, standings
    )


def _fresh(spec: AgentSpec, game: Game, seed: int) -> Agent:
    """An agent that has seen no other seat or seating of these cards."""
    try:
        spec = copy.deepcopy(spec)
    except TypeError as error:
        raise OptionError(
            f"Each seat gets a copy of its agent, and {spec_name(spec)} cannot be copied: {error}"
        ) from None
    agent = make_agent(spec, game)
    agent.reseed(seed)
    return agent


def _named(agents: Sequence[AgentSpec] | Mapping[str, AgentSpec]) -> dict[str, AgentSpec]:
    if isinstance(agents, str) or not isinstance(agents, Sequence | Mapping) or not agents:
        raise OptionError("agents must be a list or dict of one or more agents")
    if isinstance(agents, Mapping):
        return dict(agents)
    named, seen = {}, Counter[str]()
    for spec in agents:
        name = spec_name(spec)
        seen[name] += 1
        named[name if seen[name] == 1 else f"{name} #{seen[name]}"] = spec
    return named


def _columns(metric: str, estimate: statistics.Estimate) -> dict[str, Any]:
    return dict(zip((metric, f"{metric}_low", f"{metric}_high"), estimate, strict=True))
