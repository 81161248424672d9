"""Estimates with 95% intervals. Games on the same cards are not independent; blocks are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, stdtr, stdtrit

from cardenvs.core.types import Floats

CONFIDENCE = 0.95
ELO_PER_LOGIT = 400 / math.log(10)
_UNSEEN = -math.log((1 - CONFIDENCE) / 2)  # What n blocks never show may happen in this many of n.
_NO_SPREAD = 1e-9
_NEWTON_STEPS = 200


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float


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

    @property
    def means(self) -> Floats:
        return self.sums / self.blocks

    @property
    def covariance(self) -> Floats:
        """Of the means."""
        return (self.products / self.blocks - np.outer(self.means, self.means)) / (self.blocks - 1)

    @property
    def critical_value(self) -> float:
        return critical_value(self.blocks)

    def error(self, first: int, second: int | None = None) -> float:
        """The standard error of an entrant's mean, or of its paired difference from another's."""
        c = self.covariance
        variance = c[first, first]
        if second is not None:
            variance += c[second, second] - 2 * c[first, second]
        return math.sqrt(max(variance, 0))


def mean(moments: Moments, entrant: int) -> Estimate:
    middle, reach = moments.means[entrant], moments.critical_value * moments.error(entrant)
    return Estimate(middle, middle - reach, middle + reach)


def mean_of(values: Floats) -> Estimate:
    """From two or more independent values."""
    return mean(Moments.of(values[np.newaxis]), 0)


def unpaired_difference(first: Floats, second: Floats) -> Estimate:
    """Of two means, with Welch's interval. That is NaN unless each has two values or more."""
    gap = float(first.mean() - second.mean())
    if min(len(first), len(second)) < 2:
        return Estimate(gap, math.nan, math.nan)
    parts = [(values.var(ddof=1) / len(values), len(values) - 1) for values in (first, second)]
    variance = sum(part for part, _ in parts)
    freedom = variance**2 / sum(part**2 / free for part, free in parts) if variance else 1
    reach = critical_value(freedom + 1) * math.sqrt(variance)
    return Estimate(gap, gap - reach, gap + reach)


def share(moments: Moments, entrant: int) -> Estimate:
    rate, error = moments.means[entrant], moments.error(entrant)
    return wilson(rate, error, moments.blocks, moments.critical_value)


def wilson(rate: float, error: float, units: int, critical: float) -> Estimate:
    """An interval for a share, which keeps a width after a clean sweep."""
    # As many independent trials as would give this error; with no spread, one a unit.
    size = rate * (1 - rate) / error**2 if error > _NO_SPREAD else units
    pull = critical**2 / size
    middle = (rate + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return Estimate(rate, min(max(middle - reach, 0), rate), max(min(middle + reach, 1), rate))


def difference(moments: Moments, first: int, second: int, shares: bool) -> tuple[Estimate, float]:
    """The paired difference, and its two-sided p-value."""
    gap, error = moments.means[first] - moments.means[second], moments.error(first, second)
    if shares:  # As if one block might have gone the other way, so that a sweep keeps a width.
        swing = 2 * abs(gap) if error > _NO_SPREAD else 1 + abs(gap)
        error = math.hypot(error, swing / moments.blocks)
    reach, limit = moments.critical_value * error, 1 if shares else math.inf
    if error > _NO_SPREAD:
        p_value = float(2 * stdtr(moments.blocks - 1, -abs(gap) / error))
    else:
        p_value = float(abs(gap) < _NO_SPREAD)
    return Estimate(gap, max(gap - reach, -limit), min(gap + reach, limit)), p_value


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values adjusted so that the chance of any false verdict among them all is 5%."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, place in enumerate(np.argsort(p_values)):
        highest = max(highest, (len(p_values) - rank) * p_values[place])
        adjusted[place] = min(highest, 1)
    return adjusted


def blocks_for(precision: float, pilot: Moments, shares: bool) -> int:
    """How many blocks bring every paired difference, or a lone mean, within ± `precision`."""
    entrants = range(len(pilot.sums))
    errors = [pilot.error(a, b) for a in entrants for b in range(a)] or [pilot.error(0)]
    needed = pilot.blocks * (pilot.critical_value * max(errors) / precision) ** 2
    return math.ceil(max(needed, 2 * _UNSEEN / precision if shares else 0))


def bradley_terry(wins: Moments) -> list[Estimate]:
    """Ratings on the Elo scale, centred on 0, where each pair plays two games a block.

    Each pair also gets one imaginary drawn game, which keeps the ratings finite after a sweep.
    The intervals come from the spread between blocks.
    """
    entrants = len(wins.sums)
    others = 1 - np.eye(entrants)
    games_each = 2 * wins.blocks * (entrants - 1)
    won, games = games_each * wins.means + (entrants - 1) / 2, (2 * wins.blocks + 1) * others
    strength = np.zeros(entrants)
    for _ in range(_NEWTON_STEPS):
        chances = expit(strength[:, np.newaxis] - strength)
        inverse = np.linalg.pinv(_laplacian(games * chances * (1 - chances)), 1e-12, hermitian=True)
        strength += np.clip(inverse @ (won - (games * chances).sum(axis=1)), -1, 1)
    spread = games_each**2 * wins.covariance + _laplacian(others / 2)
    reach = wins.critical_value * np.sqrt(np.diag(inverse @ spread @ inverse))
    strength -= strength.mean()
    bounds = ELO_PER_LOGIT * np.array([strength, strength - reach, strength + reach])
    return [Estimate(*each) for each in bounds.T.tolist()]


def _laplacian(weights: Floats) -> Floats:
    result: Floats = np.diag(weights.sum(axis=1)) - weights
    return result
