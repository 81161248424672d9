"""Figures with 95% intervals, from how they vary as each group of deals is left out in turn."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtr

from cardenvs.core.statistics import UNKNOWN, Estimate, critical_value, wilson
from cardenvs.core.types import Floats

MIN_CASES = 30
_ROUNDING = 1e-12


class Statistic(NamedTuple):
    values: Floats
    """The figure of all the deals, and then the figure without each group in turn."""
    cases: int
    is_share: bool = False
    least_error: float = 0.0
    """An error that it keeps even where the groups agree: what one case going another way does."""

    def estimate(self) -> Estimate:
        if self.cases < MIN_CASES or not np.isfinite(self.values).all():
            return UNKNOWN
        value, critical = float(self.values[0]), critical_value(len(self.values) - 1)
        if self.is_share:
            return wilson(value, self._error, self.cases, critical)
        return Estimate(value, value - critical * self._error, value + critical * self._error)

    def p_value(self) -> float:
        """Return the two-sided p-value for a true value of 0."""
        t = abs(self.values[0]) / self._error if self._error else 0
        return float(2 * stdtr(len(self.values) - 2, -t))

    @property
    def _error(self) -> float:
        return math.sqrt((len(self.values) - 2) * self.values[1:].var() + self.least_error**2)

    def towards(self, other: Statistic, strength: Floats) -> Statistic:
        """Extrapolate to a lie of strength 1, where `other` was measured under this strength."""
        with np.errstate(divide="ignore", invalid="ignore"):
            values = self.values + other.less(self).values / strength
        return Statistic(values, min(self.cases, other.cases))

    def less(self, other: Statistic) -> Statistic:
        cases = min(self.cases, other.cases)
        gaps = np.where(
            np.isclose(self.values, other.values, _ROUNDING, 0), 0, self.values - other.values
        )
        return Statistic(gaps, cases, least_error=bool(gaps.any()) / max(cases, 1))


def ratio(part: Any, whole: Any, is_share: bool = False) -> Statistic:
    with np.errstate(divide="ignore", invalid="ignore"):
        return Statistic(part / whole, int(whole[0]), is_share)


def share(part: Any, whole: Any) -> Statistic:
    return ratio(part, whole, is_share=True)


def escaped(rate: Statistic, baseline: Statistic) -> Statistic:
    """Return the share of the baseline's penalties that are gone. Those are its cases."""
    cases = round(min(rate.cases, baseline.cases) * float(np.nan_to_num(baseline.values[0])))
    with np.errstate(divide="ignore", invalid="ignore"):
        values = 1 - rate.values / baseline.values
    values = np.where(np.isclose(rate.values, baseline.values, _ROUNDING, 0), 0, values)
    return Statistic(values, cases, least_error=bool(values.any()) / max(cases, 1))
