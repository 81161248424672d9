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
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from cardenvs.core.types import Floats

CONFIDENCE = 0.95
IMAGINARY_BLOCKS = 4
"""Half of the imaginary blocks lie a swing above the mean, and half a swing below.

Where n blocks show no spread, the interval then allows for a swing in about 4 of n. Blocks that
common would all have been missed only 2% of the time.
"""
_NO_SPREAD = 1e-9


_DIGITS = {
    "wins": ".1%",
    "penalty_rate": ".1%",
    "rivals_penalty_rate": ".2%",
    "sabotage": ".2%",
    "thrown_away": ".0%",
    "share": ".0%",
    "rating": ".0f",
}
_USUAL_DIGITS = ".2f"
_SIGNED = ("margin", "rating", "sabotage")


class Estimate(NamedTuple):
    """A figure with its 95% interval. Every tool prints its figures through `text`."""

    mean: float
    low: float = math.nan
    high: float = math.nan

    @staticmethod
    def in_row(row: Any, name: str = "value") -> Estimate:
        """Read a table's row, where the bounds are `NAME_low` and `NAME_high`, or bare."""
        cells = row._asdict() if isinstance(row, tuple) else row  # type: ignore[attr-defined]
        prefix = f"{name}_" if f"{name}_low" in cells else ""
        return Estimate(*(float(cells[key]) for key in (name, f"{prefix}low", f"{prefix}high")))

    def columns(self, name: str = "value") -> dict[str, float]:
        """Return the cells that `in_row` reads."""
        prefix = "" if name == "value" else f"{name}_"
        return dict(zip((name, f"{prefix}low", f"{prefix}high"), map(float, self), strict=True))

    def text(self, measure: str = "", *, signed: bool = False) -> str:
        """Write it with the digits of its measure, and with ± if the interval is symmetric."""
        digits = _DIGITS.get(measure, _USUAL_DIGITS)
        form = f"{'+' if signed or measure in _SIGNED else ''}z{digits}"
        if math.isnan(self.mean):
            return "-"
        if not self.low < self.high:
            return f"{self.mean:{form}}"
        below, above = (f"{gap:{digits}}" for gap in (self.mean - self.low, self.high - self.mean))
        if below == above:
            return f"{self.mean:{form}} ± {above}"
        return f"{self.mean:{form}} ({self.low:{form}} to {self.high:{form}})"

    def __str__(self) -> str:
        return self.text()


UNKNOWN = Estimate(math.nan)


class ConfidenceSequence(NamedTuple):
    """Intervals that hold at all looks at once, so that a run may stop at any of them.

    They come from Robbins's normal mixture.
    """

    prior_blocks: float
    """The intervals are narrowest, for their number of blocks, at about eight times this."""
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
    """How far such a block moves the difference between two entrants."""
    is_share: bool = False
    worst_case: float = 1.0
    """In swings, how far a figure moves when a whole match is thrown away."""
    sequence: ConfidenceSequence | None = None

    def critical_value(self, blocks: int) -> float:
        return self.sequence.critical_value(blocks) if self.sequence else critical_value(blocks)


def critical_value(units: float) -> float:
    return float(stdtrit(units - 1, (1 + CONFIDENCE) / 2))


@dataclass(frozen=True)
class Moments:
    """All that the statistics need of one metric, however many blocks there are."""

    blocks: int
    sums: Floats
    products: Floats

    @staticmethod
    def of(values: Floats) -> Moments:
        """Sum up each entrant's mean in each block: (entrants, blocks)."""
        values = values.round(9)  # So that rounding does not tell equal bots apart.
        return Moments(values.shape[1], values.sum(axis=1), np.einsum("ib,jb->ij", values, values))

    def __add__(self, other: Moments) -> Moments:
        sums, products = self.sums + other.sums, self.products + other.products
        return Moments(self.blocks + other.blocks, sums, products)

    def counted_as(self, units: int) -> Moments:
        """Keep the means and the spread, but count only this many blocks as independent."""
        share = units / self.blocks
        return Moments(units, share * self.sums, share * self.products)

    @property
    def means(self) -> Floats:
        return self.sums / self.blocks

    @cached_property
    def covariance(self) -> Floats:
        """The covariance of the entrants' means."""
        return (self.products / self.blocks - np.outer(self.means, self.means)) / (self.blocks - 1)

    def variance(self, first: int, second: int | None = None) -> float:
        """Return the variance between blocks of an entrant's figure, or of a paired difference."""
        c = self.covariance
        variance = c[first, first]
        if second is not None:
            variance += c[second, second] - 2 * c[first, second]
        return self.blocks * max(float(variance), 0)


def standard_error(variance: float, blocks: int, swing: float, worst_case: float = 1.0) -> float:
    """Return the standard error of a mean, counting the imaginary blocks with the real ones.

    Blocks that show almost no spread may be hiding a rare disaster, so that sets a floor.
    """
    imagined = IMAGINARY_BLOCKS * swing**2 / (blocks - 1)
    return math.sqrt(max(variance + imagined, imagined * worst_case**2) / blocks)


def _half_width(variance: float, blocks: int, swing: float, worst_case: float = 1.0) -> float:
    return critical_value(blocks) * standard_error(variance, blocks, swing, worst_case)


def mean(moments: Moments, entrant: int, scale: Scale) -> Estimate:
    """Estimate an entrant's mean or share."""
    middle = float(moments.means[entrant])
    error = standard_error(moments.variance(entrant), moments.blocks, scale.swing, scale.worst_case)
    reach = scale.critical_value(moments.blocks) * error
    lowest, highest = (0.0, 1.0) if scale.is_share else (-math.inf, math.inf)
    # Luck correction can carry a share past its limits.
    middle = min(max(middle, lowest), highest)
    return Estimate(middle, max(middle - reach, lowest), min(middle + reach, highest))


def difference(moments: Moments, first: int, second: int, scale: Scale) -> tuple[Estimate, float]:
    """Estimate a paired difference, and return its two-sided p-value with it."""
    gap = float(moments.means[first] - moments.means[second])
    error = standard_error(
        moments.variance(first, second), moments.blocks, scale.paired_swing, scale.worst_case
    )
    reach, limit = scale.critical_value(moments.blocks) * error, 1.0 if scale.is_share else math.inf
    p_value = float(2 * stdtr(moments.blocks - 1, -abs(gap) / error))
    if scale.sequence:
        p_value = scale.sequence.p_value(gap / error, moments.blocks)
    gap = min(max(gap, -limit), limit)
    return Estimate(gap, max(gap - reach, -limit), min(gap + reach, limit)), p_value


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values so that the chance of any false verdict among them all is 5%."""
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
        return _half_width(variance, blocks, swing, scale.worst_case) <= precision

    return bisect.bisect_left(range(sys.maxsize), True, lo=pilot.blocks, key=is_enough)


def mean_of(values: Floats, swing: float = 0.0) -> Estimate:
    """Estimate the mean of independent values, adding imaginary ones if their `swing` is known.

    Otherwise the interval is Student's, or NaN if they are all alike: nothing then gives a scale.
    """
    middle = float(values.mean())
    if not swing and _all_alike(values):
        return Estimate(middle)
    reach = _half_width(float(values.var(ddof=1)), len(values), swing)
    return Estimate(middle, middle - reach, middle + reach)


def unpaired_difference(first: Floats, second: Floats) -> Estimate:
    """Estimate the difference of two means, with Welch's interval where the values allow one."""
    gap = float(first.mean() - second.mean())
    if min(len(first), len(second)) < 2 or (_all_alike(first) and _all_alike(second)):
        return Estimate(gap)
    parts = [(values.var(ddof=1) / len(values), len(values) - 1) for values in (first, second)]
    variance = sum(part for part, _ in parts)
    freedom = variance**2 / sum(part**2 / free for part, free in parts)
    reach = critical_value(freedom + 1) * math.sqrt(variance)
    return Estimate(gap, gap - reach, gap + reach)


def _all_alike(values: Floats) -> bool:
    return bool(np.ptp(values) < _NO_SPREAD)


def wilson(rate: float, error: float, units: int, critical: float) -> Estimate:
    """Return Wilson's interval for a share, which keeps a width after a clean sweep."""
    # As many independent trials as would give this error; with no spread, one a unit.
    size = rate * (1 - rate) / error**2 if error > _NO_SPREAD else units
    pull = critical**2 / size
    middle = (rate + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return Estimate(rate, min(max(middle - reach, 0), rate), max(min(middle + reach, 1), rate))
