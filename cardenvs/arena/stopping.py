"""How long a run plays: to a precision, or until it can give a verdict."""

import itertools
import math
from collections.abc import Iterator

from cardenvs.core import statistics
from cardenvs.core.statistics import ConfidenceSequence, Estimate, Moments, Scale

MIN_BLOCKS, MAX_BLOCKS = 2, 10**10
PILOT_BLOCKS, FIRST_LOOK = 50, 16
BLOCKS_TO_TELL_A_BROKEN_BOT = 10
_GROWTH_BETWEEN_LOOKS = 1.2
BETTER, WORSE, WITHIN, UNCLEAR = "better", "worse", "within", "unclear"
NO_VERDICT = "none"


def sequential(delta: float, scale: Scale, entrants: int) -> Scale:
    """Give the scale a confidence sequence, tuned to be quickest for gaps of a few deltas."""
    prior_blocks = max((scale.paired_swing / delta) ** 2 / 16, 4)
    return scale._replace(sequence=ConfidenceSequence(prior_blocks, math.comb(entrants, 2)))


def verdict_of_test(p_value: float) -> str:
    """Return the verdict on a pair whose better-looking agent comes first."""
    return BETTER if p_value < 1 - statistics.CONFIDENCE else UNCLEAR


def verdict(gap: Estimate, delta: float, direction: int = 1) -> str:
    if gap.low > 0 or gap.high < 0:
        return BETTER if gap.mean * direction > 0 else WORSE
    return WITHIN if -delta < gap.low and gap.high < delta else UNCLEAR


def gaps(moments: Moments, scale: Scale) -> Iterator[tuple[int, int, Estimate]]:
    for first, second in itertools.combinations(range(len(moments.sums)), 2):
        yield first, second, statistics.difference(moments, first, second, scale)[0]


def blocks_to_decide(delta: float, moments: Moments, scale: Scale) -> int:
    """Return the blocks at the next look, or those played if every pair has its verdict."""
    if all(verdict(gap, delta) != UNCLEAR for _, _, gap in gaps(moments, scale)):
        return moments.blocks
    return math.ceil(moments.blocks * _GROWTH_BETWEEN_LOOKS)
