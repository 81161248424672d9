"""A leg of a round robin: some blocks between two entrants, played and kept as one piece."""

import base64
import zlib
from collections import defaultdict
from typing import NamedTuple, TypeAlias

import numpy as np

from cardenvs.arena.journal import Line
from cardenvs.arena.play import Plan, play_job
from cardenvs.arena.tally import Gatherer
from cardenvs.core.types import Floats

Pair: TypeAlias = tuple[str, str]
"""Two entrants' names in sorted order, so that their games owe nothing to the other entries."""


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
    def in_line(line: Line) -> "Leg":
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
        if (outcome := play_job(plan, blocks, index, deadline)) is None:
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


def block_means(line: Line) -> dict[str, Floats]:
    """Return a leg's figures in each metric, as (the two entrants, blocks)."""
    return {
        name: np.frombuffer(zlib.decompress(base64.b64decode(text)), "<f8").reshape(2, -1)
        for name, text in line["means"].items()
    }


def _packed(values: Floats) -> str:
    # As JSON numbers they would take longer to write than quick bots take to play.
    return base64.b64encode(zlib.compress(values.astype("<f8").tobytes(), 1)).decode()
