"""The sum of some blocks. It does not grow with their number."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cardenvs.arena.forfeits import first_of_each_agent
from cardenvs.arena.luck import corrected
from cardenvs.arena.metrics import METRICS, RAW
from cardenvs.arena.play import Outcome, Plan
from cardenvs.core.statistics import Moments
from cardenvs.core.types import Floats


@dataclass(frozen=True)
class Tally:
    moments: dict[str, Moments]
    """The entrants' moments in each metric, and in each raw one if luck is taken out."""
    totals: dict[str, Floats]
    """The counts and figures of style, each summed for every entrant and any field."""
    forfeits: list[dict[str, Any]]
    set_aside: tuple[str, ...] = ()
    """The entrants that had been found broken, and so took no part."""

    @property
    def blocks(self) -> int:
        return self.moments[METRICS[0]].blocks

    def __add__(self, other: Tally) -> Tally:
        return Tally(
            {metric: each + other.moments[metric] for metric, each in self.moments.items()},
            {name: each + other.totals[name] for name, each in self.totals.items()},
            self.forfeits + other.forfeits,
            self.set_aside,
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "blocks": self.blocks,
            "moments": {k: [m.sums.tolist(), m.products.tolist()] for k, m in self.moments.items()},
            "totals": {name: each.tolist() for name, each in self.totals.items()},
            "forfeits": self.forfeits,
            "set_aside": self.set_aside,
        }

    @staticmethod
    def from_json(stored: dict[str, Any]) -> Tally:
        blocks, moments = stored["blocks"], stored["moments"]
        return Tally(
            {name: Moments(blocks, *map(np.array, moments[name])) for name in {*METRICS, *moments}},
            {name: np.array(each) for name, each in stored["totals"].items()},
            stored["forfeits"],
            tuple(stored.get("set_aside", ())),
        )


class Gatherer:
    """Adds up the outcomes of a chunk's seatings into one tally."""

    def __init__(self, plan: Plan, entrants: int, blocks: int) -> None:
        self._plan, self._entrants = plan, entrants
        self._values = np.zeros((len(plan.metrics), len(plan.names), blocks))
        self._luck = np.zeros_like(self._values) if plan.luck else None
        self._seats = np.zeros((len(plan.names), 1))
        self.totals: dict[str, Floats] = {}
        self.forfeits: list[dict[str, Any]] = []

    def add(self, index: int, outcome: Outcome) -> None:
        for seat, entrant in enumerate(self._plan.seatings[index]):
            self._values[:, entrant] += outcome.values[:, :, seat]
            if self._luck is not None and outcome.luck is not None:
                self._luck[:, entrant] += outcome.luck[:, :, seat]
            self._seats[entrant] += 1
            for name, by_seat in outcome.totals.items():
                self.totals.setdefault(name, np.zeros(len(self._seats)))[entrant] += by_seat[seat]
        self.forfeits = first_of_each_agent(self.forfeits + outcome.forfeits)

    def block_means(self) -> dict[str, Floats]:
        """Return each metric as an array of (entrants, blocks)."""
        metrics = self._plan.metrics
        raw = dict(zip(metrics, (self._values / self._seats)[:, : self._entrants], strict=True))
        if self._luck is None:
            return raw
        lucks = zip(metrics, (self._luck / self._seats)[:, : self._entrants], strict=True)
        means = {metric: corrected(raw[metric], luck) for metric, luck in lucks}
        return means | {RAW + metric: values for metric, values in raw.items()}

    def tally(self, earlier_forfeits: list[dict[str, Any]]) -> Tally:
        moments = {metric: Moments.of(means) for metric, means in self.block_means().items()}
        forfeits = first_of_each_agent(self.forfeits, earlier_forfeits)
        return Tally(moments, self.totals, forfeits, self._plan.set_aside)
