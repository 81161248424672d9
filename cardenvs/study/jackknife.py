"""Figures with 95% intervals, from how they vary as each group of deals is left out in turn."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cardenvs.core.statistics import UNKNOWN as UNKNOWN
from cardenvs.core.statistics import Estimate, critical_value, wilson
from cardenvs.core.types import Floats

MIN_CASES = 30
_ROUNDING = 1e-12


class Statistic(NamedTuple):
    values: Floats
    """Of all the deals, and then without each group."""
    cases: int
    is_share: bool = False
    unseen: float = 0.0
    """An error that it keeps even where the groups agree: what one case going another way does."""

    def estimate(self) -> Estimate:
        if self.cases < MIN_CASES or not np.isfinite(self.values).all():
            return UNKNOWN
        value, groups = float(self.values[0]), len(self.values) - 1
        error = math.sqrt((groups - 1) * self.values[1:].var() + self.unseen**2)
        if self.is_share:
            return wilson(value, error, self.cases, critical_value(groups))
        reach = critical_value(groups) * error
        return Estimate(value, value - reach, value + reach)

    def less(self, other: "Statistic") -> "Statistic":
        cases = min(self.cases, other.cases)
        gaps = np.where(
            np.isclose(self.values, other.values, _ROUNDING, 0), 0, self.values - other.values
        )
        return Statistic(gaps, cases, unseen=bool(gaps.any()) / max(cases, 1))


def ratio(part: Any, whole: Any, is_share: bool = False) -> Statistic:
    with np.errstate(divide="ignore", invalid="ignore"):
        return Statistic(part / whole, int(whole[0]), is_share)


def share(part: Any, whole: Any) -> Statistic:
    return ratio(part, whole, is_share=True)


def escaped(rate: Statistic, baseline: Statistic) -> Statistic:
    """The share of the baseline's penalties that are gone. Its cases are those penalties."""
    cases = round(min(rate.cases, baseline.cases) * float(np.nan_to_num(baseline.values[0])))
    with np.errstate(divide="ignore", invalid="ignore"):
        values = 1 - rate.values / baseline.values
    values = np.where(np.isclose(rate.values, baseline.values, _ROUNDING, 0), 0, values)
    return Statistic(values, cases, unseen=bool(values.any()) / max(cases, 1))


def mean_of_rates(rates: Sequence[Statistic]) -> Statistic:
    """Each counts alike, however many cases it has."""
    values = np.mean([rate.values for rate in rates], axis=0)
    return Statistic(values, min(rate.cases for rate in rates))
