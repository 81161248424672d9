"""The arena's verdict, as tidy tables."""

import itertools
import json
from dataclasses import dataclass

import pandas as pd

from cardenvs.arena import statistics
from cardenvs.arena.play import METRICS, Plan
from cardenvs.arena.tally import Tally
from cardenvs.games.protocol import Game

_BOOKKEEPING = ("deals", "moves", "seconds", "forfeits")


def unit_of(game: Game) -> str:
    """Where play decides how many deals there are, a figure for each would reward a quick loss."""
    return "deal" if game.fixed_deals else "match"


@dataclass(frozen=True)
class ArenaResult:
    game: Game
    field: str
    """Who each agent played against, in words."""
    metric: str
    blocks: int
    matches: int
    standings: pd.DataFrame
    """A row an agent, best first: each metric with `_low` and `_high`, then how it played."""
    differences: pd.DataFrame
    """A row a pair, in the primary metric, with the better agent first."""
    forfeits: pd.DataFrame
    """The first 1,000, each with its cause and position."""

    @property
    def unit(self) -> str:
        """What points and margins are counted by: `deal` or `match`."""
        return unit_of(self.game)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: getattr(self, name) for name in ("standings", "differences", "forfeits")}

    def to_json(self) -> str:
        about = {
            name: getattr(self, name) for name in ("field", "metric", "unit", "blocks", "matches")
        }
        tables = {name: table.to_dict("records") for name, table in self.tables.items()}
        game = {"game": self.game.name, "options": self.game.options}
        return json.dumps(game | about | tables, indent=2, allow_nan=False)


def sum_up(plan: Plan, tally: Tally, field: str, metric: str, rated: bool) -> ArenaResult:
    primary, totals = tally.moments[metric], tally.totals
    order = sorted(range(len(primary.sums)), key=lambda entrant: -primary.means[entrant])
    ratings = statistics.bradley_terry(tally.moments["wins"]) if rated else None

    standings = []
    for entrant in order:
        row: dict[str, object] = {"agent": plan.names[entrant]}
        for name in METRICS:
            estimate = statistics.share if name == "wins" else statistics.mean
            row |= _columns(name, estimate(tally.moments[name], entrant))
        if ratings:
            row |= _columns("rating", ratings[entrant])
        deals, moves, seconds, forfeits = (totals[name][entrant] for name in _BOOKKEEPING)
        row |= {name: x[entrant] / deals for name, x in totals.items() if name not in _BOOKKEEPING}
        standings.append(row | {"forfeits": int(forfeits), "ms_a_move": 1000 * seconds / moves})

    pairs = list(itertools.combinations(order, 2))
    tests = [statistics.difference(primary, *pair, metric == "wins") for pair in pairs]
    adjusted = statistics.holm([p_value for _, p_value in tests])
    differences = [
        (plan.names[a], plan.names[b], *estimate, p, p_holm, p_holm < 1 - statistics.CONFIDENCE)
        for (a, b), (estimate, p), p_holm in zip(pairs, tests, adjusted, strict=True)
    ]
    columns = ["agent", "other", "difference", "low", "high", "p", "p_holm", "significant"]
    reported = ["agent", "block", "seat", "deal", "move", "cause", "position"]
    return ArenaResult(
        plan.game,
        field,
        metric,
        tally.blocks,
        tally.blocks * len(plan.seatings),
        pd.DataFrame(standings),
        pd.DataFrame(differences, columns=columns),
        pd.DataFrame(tally.forfeits, columns=reported),
    )


def _columns(name: str, estimate: statistics.Estimate) -> dict[str, float]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True))
