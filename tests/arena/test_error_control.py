"""What keeps a corrected figure unbiased, and many verdicts as safe as one."""

import math

import numpy as np
import pytest

from cardenvs.arena.luck import corrected
from cardenvs.arena.stopping import sequential
from cardenvs.core.statistics import Scale


def test_a_blocks_own_result_has_no_say_in_how_much_luck_is_taken_from_it():
    skill, luck = np.random.default_rng(0).normal(size=(2, 2, 12))
    raw = skill + 0.5 * luck
    other = raw.copy()
    other[0, 3] += 1
    taken, taken_from_other = raw - corrected(raw, luck), other - corrected(other, luck)
    assert taken_from_other[:, 3] == pytest.approx(taken[:, 3])
    assert taken_from_other[:, 4] != pytest.approx(taken[:, 4])


@pytest.mark.parametrize("entrants", [2, 3, 6])
def test_the_five_percent_of_error_is_shared_among_all_pairs(entrants):
    sequence = sequential(0.1, Scale(1, 2), entrants).sequence
    for blocks in 16, 200, 5000:
        p_value = sequence.p_value(sequence.critical_value(blocks), blocks)
        assert p_value == pytest.approx(0.05 / math.comb(entrants, 2))
