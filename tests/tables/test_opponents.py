"""Pools of opponents."""

import pytest

import cardenvs
from cardenvs.tables.opponents import blended


def test_extra_opponents_divide_their_share_of_every_seat():
    extra = [cardenvs.Agent() for _ in range(4)]
    theirs = dict.fromkeys(extra, 0.05)
    assert blended([{"random": 3, "heuristic": 1}, "net"], extra, 0.2) == [
        pytest.approx({"random": 0.6, "heuristic": 0.2} | theirs),
        pytest.approx({"net": 0.8} | theirs),
    ]
    assert blended("net", extra, 1) == dict.fromkeys(extra, 0.25)
