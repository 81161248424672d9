"""A leg of a round robin: some blocks between two entrants, played and kept as one piece."""

import base64
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from cardenvs.arena.forfeits import Report, first_of_each_agent
from cardenvs.arena.journal import Line
from cardenvs.arena.metrics import RAW
from cardenvs.arena.play import Plan, play_job
from cardenvs.arena.tally import Gatherer, Tally
from cardenvs.core.statistics import Moments
from cardenvs.core.types import Floats

type Pair = tuple[str, str]
"""Two entrants' names in sorted order, so that their games owe nothing to the other entries."""
type PairMoments = dict[Pair, dict[str, Moments]]
"""The moments of each pair's own games, in the primary metric with and without its luck."""


def pair_of(first: str, second: str) -> Pair:
    return min(first, second), max(first, second)


class Leg(NamedTuple):
    """What the schedule needs to know of a leg. Its figures stay in the journal."""

    pair: Pair
    blocks: range
    goal: int
    """How many blocks every pair was to reach when this was played."""
    forfeits: list[float]
    seconds: list[float]

    @staticmethod
    def in_line(line: Line) -> Leg:
        pair, totals = pair_of(*line["pair"]), line["totals"]
        return Leg(
            pair, range(*line["blocks"]), line["goal"], totals["forfeits"], totals["seconds"]
        )


class PlayedLeg(NamedTuple):
    line: Line
    records: bytes
    printed: dict[str, bytes]


def play_leg(plan: Plan, blocks: range, goal: int, deadline: float | None) -> PlayedLeg | None:
    """Play some blocks of a pair's plan in every seating, unless the deadline passes first."""
    gatherer, records = Gatherer(plan, len(plan.names), len(blocks)), b""
    printed = defaultdict[str, bytes](bytes)
    for index in range(len(plan.seatings)):
        if (outcome := play_job(*plan.job(index), blocks, index, deadline)) is None:
            return None
        gatherer.add(index, outcome)
        records += outcome.records
        for name, text in outcome.printed.items():
            printed[name] += text
    line = {
        "pair": plan.names,
        "blocks": [blocks.start, blocks.stop],
        "goal": goal,
        "means": {name: _packed(means) for name, means in gatherer.block_means().items()},
        "totals": {name: each.tolist() for name, each in gatherer.totals.items()},
        "forfeits": gatherer.forfeits,
    }
    return PlayedLeg(line, records, printed)


def add_up(
    lines: Iterable[Line], plan: Plan, blocks: int, primary: str, set_aside: Collection[str]
) -> tuple[Tally, PairMoments]:
    """Add up the legs among the plan's entrants in these first blocks, in all and for each pair.

    The figures of single blocks are held by entrant, so memory does not grow with the pairs.
    Of the entrants that are set aside, only the reports of forfeits are taken.
    """
    places = {name: place for place, name in enumerate(plan.names)}
    measured = [*plan.metrics, *(RAW + metric for metric in plan.metrics)]
    sums = {metric: np.zeros((len(places), blocks)) for metric in measured}
    totals = defaultdict[str, Floats](lambda: np.zeros(len(places)))
    pairs: PairMoments = {}
    reports, has_luck = list[Report](), False
    for line in lines:
        leg = Leg.in_line(line)
        counts = {*leg.pair} <= places.keys() and leg.blocks.stop <= blocks
        if found := [each for each in line["forfeits"] if counts or each["agent"] in set_aside]:
            reports += first_of_each_agent(found, reports)
        if not counts:
            continue
        means, rows = _block_means(line), [places[name] for name in leg.pair]
        has_luck |= RAW + primary in means
        for metric in plan.metrics:  # Luck is taken out of some pairs' figures, and not others'.
            means.setdefault(RAW + metric, means[metric])
        for metric, values in means.items():
            sums[metric][rows, leg.blocks.start : leg.blocks.stop] += values
        for name, values in line["totals"].items():
            totals[name][rows] += values
        own = pairs.setdefault(leg.pair, {})
        for metric in primary, RAW + primary:
            more = Moments.of(means[metric])
            own[metric] = own[metric] + more if metric in own else more
    kept, opponents = measured if has_luck else plan.metrics, len(places) - 1
    moments = {metric: Moments.of(sums[metric] / opponents) for metric in kept}
    return Tally(moments, totals, reports), pairs


def _block_means(line: Line) -> dict[str, Floats]:
    """Return a leg's figures in each metric, as (the two entrants, blocks)."""
    return {
        name: np.frombuffer(zlib.decompress(base64.b64decode(text)), "<f8").reshape(2, -1)
        for name, text in line["means"].items()
    }


def _packed(values: Floats) -> str:
    # As JSON numbers they would take longer to write than quick bots take to play.
    return base64.b64encode(zlib.compress(values.astype("<f8").tobytes(), 1)).decode()
