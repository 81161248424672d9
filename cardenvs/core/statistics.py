"""Estimates with 95% intervals. Games on the same cards are not independent; blocks are.

The intervals are Student's, with a few imaginary blocks added to the sum of squares. They stand
for what the blocks played may have missed, and count for less and less as real ones come in.
"""

import bisect
import itertools
import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from cardenvs.core.types import Floats

CONFIDENCE = 0.95
IMAGINARY_BLOCKS = 4
"""Half of them a swing above the mean, and half below.

Where n blocks show no spread, the interval then allows for a swing in about 4 of n. Blocks that
common would all have been missed only 2% of the time.
"""
_NO_SPREAD = 1e-9


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float


class Looking(NamedTuple):
    """For a run that may stop at any look. Its intervals then hold at all the looks at once.

    They are a confidence sequence, from Robbins's normal mixture.
    """

    prior_blocks: float
    """They are narrowest, for their number of blocks, at about eight times this."""
    comparisons: int
    """The 5% of error is shared among these."""

    def critical_value(self, blocks: int) -> float:
        ratio, error = blocks / self.prior_blocks, (1 - CONFIDENCE) / self.comparisons
        normal = math.sqrt((1 + 1 / ratio) * math.log((1 + ratio) / error**2))
        return -float(stdtrit(blocks - 1, ndtr(-normal)))  # Widened as Student's is.

    def p_value(self, t: float, blocks: int) -> float:
        ratio, normal = blocks / self.prior_blocks, float(ndtri(stdtr(blocks - 1, -abs(t))))
        return min(math.sqrt(1 + ratio) * math.exp(-(normal**2) / (2 + 2 / ratio)), 1.0)


class Scale(NamedTuple):
    """What is known of a metric before any play."""

    swing: float
    """About how far an entrant's figure moves in a block that goes another way. Above zero."""
    paired_swing: float
    """The same for the difference between two entrants."""
    is_share: bool = False
    rout: float = 1.0
    """In swings, how far a figure moves when a whole match is thrown away."""
    looking: Looking | None = None

    def critical_value(self, blocks: int) -> float:
        return self.looking.critical_value(blocks) if self.looking else critical_value(blocks)


def critical_value(units: float) -> float:
    return float(stdtrit(units - 1, (1 + CONFIDENCE) / 2))


@dataclass(frozen=True)
class Moments:
    """All that the statistics need of one metric, however many blocks there are."""

    blocks: int
    sums: Floats
    products: Floats

    @staticmethod
    def of(values: Floats) -> "Moments":
        """From each entrant's mean in each block."""
        values = values.round(9)  # So that rounding does not tell equal bots apart.
        return Moments(values.shape[1], values.sum(axis=1), np.einsum("ib,jb->ij", values, values))

    def __add__(self, other: "Moments") -> "Moments":
        sums, products = self.sums + other.sums, self.products + other.products
        return Moments(self.blocks + other.blocks, sums, products)

    def counted_as(self, units: int) -> "Moments":
        """The same means and spread, as if they came from only so many independent blocks."""
        share = units / self.blocks
        return Moments(units, share * self.sums, share * self.products)

    @property
    def means(self) -> Floats:
        return self.sums / self.blocks

    @property
    def covariance(self) -> Floats:
        """Of the means."""
        return (self.products / self.blocks - np.outer(self.means, self.means)) / (self.blocks - 1)

    def variance(self, first: int, second: int | None = None) -> float:
        """Between blocks, of an entrant's figure or of its paired difference from another's."""
        c = self.covariance
        variance = c[first, first]
        if second is not None:
            variance += c[second, second] - 2 * c[first, second]
        return self.blocks * max(float(variance), 0)


def standard_error(variance: float, blocks: int, swing: float, rout: float = 1.0) -> float:
    """Of a mean, from the variance between its blocks and from the imaginary ones.

    Blocks that show almost no spread may be hiding a rare rout, so that sets a floor.
    """
    imagined = IMAGINARY_BLOCKS * swing**2 / (blocks - 1)
    return math.sqrt(max(variance + imagined, imagined * rout**2) / blocks)


def _half_width(variance: float, blocks: int, swing: float, rout: float = 1.0) -> float:
    return critical_value(blocks) * standard_error(variance, blocks, swing, rout)


def mean(moments: Moments, entrant: int, scale: Scale) -> Estimate:
    """An entrant's mean or share."""
    middle = float(moments.means[entrant])
    error = standard_error(moments.variance(entrant), moments.blocks, scale.swing, scale.rout)
    reach = scale.critical_value(moments.blocks) * error
    lowest, highest = (0.0, 1.0) if scale.is_share else (-math.inf, math.inf)
    # Luck correction can carry a share past its limits.
    middle = min(max(middle, lowest), highest)
    return Estimate(middle, max(middle - reach, lowest), min(middle + reach, highest))


def difference(moments: Moments, first: int, second: int, scale: Scale) -> tuple[Estimate, float]:
    """The paired difference, and its two-sided p-value."""
    gap = float(moments.means[first] - moments.means[second])
    error = standard_error(
        moments.variance(first, second), moments.blocks, scale.paired_swing, scale.rout
    )
    reach, limit = scale.critical_value(moments.blocks) * error, 1.0 if scale.is_share else math.inf
    p_value = float(2 * stdtr(moments.blocks - 1, -abs(gap) / error))
    if scale.looking:
        p_value = scale.looking.p_value(gap / error, moments.blocks)
    gap = min(max(gap, -limit), limit)
    return Estimate(gap, max(gap - reach, -limit), min(gap + reach, limit)), p_value


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values adjusted so that the chance of any false verdict among them all is 5%."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, place in enumerate(np.argsort(p_values)):
        highest = max(highest, (len(p_values) - rank) * p_values[place])
        adjusted[place] = min(highest, 1)
    return adjusted


def blocks_for(precision: float, pilot: Moments, scale: Scale) -> int:
    """How many blocks in all bring every paired difference, or a lone mean, within ± `precision`.

    That is the pilot's own number if they are within it already. More blocks may show more spread
    than the pilot did, so ask again after playing them.
    """
    if pairs := list(itertools.combinations(range(len(pilot.sums)), 2)):
        variance, swing = max(pilot.variance(*pair) for pair in pairs), scale.paired_swing
    else:
        variance, swing = pilot.variance(0), scale.swing

    def is_enough(blocks: int) -> bool:
        return _half_width(variance, blocks, swing, scale.rout) <= precision

    return bisect.bisect_left(range(sys.maxsize), True, lo=pilot.blocks, key=is_enough)


def mean_of(values: Floats, swing: float = 0.0) -> Estimate:
    """From two or more independent values, with imaginary ones if their `swing` is known.

    Otherwise the interval is Student's, or NaN if they are all alike: nothing then gives a scale.
    """
    middle = float(values.mean())
    if not swing and _all_alike(values):
        return Estimate(middle, math.nan, math.nan)
    reach = _half_width(float(values.var(ddof=1)), len(values), swing)
    return Estimate(middle, middle - reach, middle + reach)


def unpaired_difference(first: Floats, second: Floats) -> Estimate:
    """Of two means, with Welch's interval. NaN unless both have two values, and one a spread."""
    gap = float(first.mean() - second.mean())
    if min(len(first), len(second)) < 2 or (_all_alike(first) and _all_alike(second)):
        return Estimate(gap, math.nan, math.nan)
    parts = [(values.var(ddof=1) / len(values), len(values) - 1) for values in (first, second)]
    variance = sum(part for part, _ in parts)
    freedom = variance**2 / sum(part**2 / free for part, free in parts)
    reach = critical_value(freedom + 1) * math.sqrt(variance)
    return Estimate(gap, gap - reach, gap + reach)


def _all_alike(values: Floats) -> bool:
    return bool(np.ptp(values) < _NO_SPREAD)


def wilson(rate: float, error: float, units: int, critical: float) -> Estimate:
    """An interval for a share, which keeps a width after a clean sweep."""
    # As many independent trials as would give this error; with no spread, one a unit.
    size = rate * (1 - rate) / error**2 if error > _NO_SPREAD else units
    pull = critical**2 / size
    middle = (rate + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return Estimate(rate, min(max(middle - reach, 0), rate), max(min(middle + reach, 1), rate))
