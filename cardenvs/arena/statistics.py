"""Estimates with 95% intervals. Games on the same cards are not independent; blocks are."""

import math
from typing import NamedTuple

from scipy.special import stdtrit

from cardenvs.core.types import Floats

CONFIDENCE = 0.95


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float


def ratio(amounts: Floats, counts: Floats) -> Estimate:
    """The amount per count, such as points a deal, from each block's two totals."""
    mean, error = _ratio_and_error(amounts, counts)
    reach = _critical_value(len(amounts)) * error
    return Estimate(mean, mean - reach, mean + reach)


def share(wins: Floats, games: Floats) -> Estimate:
    """A win rate with Wilson's interval, which keeps a width after a clean sweep."""
    mean, error = _ratio_and_error(wins, games)
    # As many independent games as would give this error; with no spread, one a block.
    size = mean * (1 - mean) / error**2 if error > 1e-12 else len(wins)
    pull = _critical_value(len(wins)) ** 2 / size
    middle = (mean + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * mean * (1 - mean) + pull**2 / 4) / (1 + pull)
    return Estimate(mean, max(middle - reach, 0), min(middle + reach, 1))


def _ratio_and_error(amounts: Floats, counts: Floats) -> tuple[float, float]:
    mean = amounts.sum() / counts.sum()
    spread = (amounts - mean * counts).std(ddof=1)
    return float(mean), float(spread / counts.mean() / math.sqrt(len(amounts)))


def _critical_value(blocks: int) -> float:
    return float(stdtrit(blocks - 1, (1 + CONFIDENCE) / 2))
