"""How sure a ranking is, and where the results of single pairs contradict it."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cardenvs.arena.metrics import direction_of
from cardenvs.core import statistics
from cardenvs.core.statistics import Moments, Scale

_EXAMPLES, _DIGITS_OF_A_TIE = 2, 9


def rank_range(moments: Moments, scale: Scale, entrant: int, direction: int) -> tuple[int, int]:
    """Return the best and the worst rank, counted from 1, that the entrant may truly have.

    Only rivals that are surely ahead or behind narrow it. Holm's method makes that hold for all of
    them at once, so the range is a 95% interval.
    """
    rivals = [each for each in range(len(moments.sums)) if each != entrant]
    p_values = [statistics.difference(moments, entrant, each, scale)[1] for each in rivals]
    is_sure = np.less(statistics.holm(p_values), 1 - statistics.CONFIDENCE)
    leads = direction * (moments.means[entrant] - moments.means[rivals])
    return 1 + int((is_sure & (leads < 0)).sum()), 1 + len(rivals) - int(
        (is_sure & (leads > 0)).sum()
    )


def places(standings: pd.DataFrame, metric: str) -> pd.Series:
    """Number the agents from 1. Those with equal figures share a place."""
    figures = standings[metric].round(_DIGITS_OF_A_TIE)
    return figures.rank(method="min", ascending=direction_of(metric) < 0).astype(int)


def rank_text(row: Mapping[str, Any]) -> str:
    """Write the range of an agent's rank, if the games leave it one."""
    best, worst = row.get("rank_low", 0), row.get("rank_high", 0)
    return f"({best:.0f}-{worst:.0f})" if best < worst else ""


def sure_wins(differences: pd.DataFrame) -> set[tuple[str, str]]:
    """Return the winner and the loser of each pair that has the verdict `better`."""
    sure = differences[differences.significant.astype(bool)]
    return set(zip(sure.agent, sure.other, strict=True))


def upsets(ranked: Sequence[str], wins: set[tuple[str, str]]) -> list[tuple[str, str]]:
    """List the wins over an agent of a higher rank."""
    pairs = itertools.combinations(ranked, 2)
    return [(lower, higher) for higher, lower in pairs if (lower, higher) in wins]


def contradictions(ranked: Sequence[str], wins: set[tuple[str, str]]) -> list[str]:
    """Describe the circles of three agents, and any other upsets, in at most one sentence."""
    circles, others = dict[frozenset[str], str](), []
    for lower, higher in upsets(ranked, wins):
        thirds = [each for each in ranked if (higher, each) in wins and (each, lower) in wins]
        for third in thirds:
            circle = f"{higher} beats {third}, who beats {lower}, who beats {higher}"
            circles.setdefault(frozenset((higher, third, lower)), circle)
        if not thirds:
            others.append(f"{lower} ranks below {higher} but beats it")
    if not (cases := [*circles.values(), *others]):
        return []
    opening = "The ranking is not transitive" if circles else "Some pairs go against the ranking"
    more = f"; and {len(cases) - _EXAMPLES} more" if len(cases) > _EXAMPLES else ""
    return [f"{opening}: {'; '.join(cases[:_EXAMPLES])}{more}."]
