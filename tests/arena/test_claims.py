"""The arena's figures claim no more than its games show."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import duel

import cardenvs
from cardenvs import OptionError
from cardenvs.arena import learning_arrays, run_arena
from cardenvs.core import statistics

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")


def by_suits(order):
    """Bots that differ only in the names of the suits are equally good."""
    return lambda view: min(view.legal_cards, key=lambda c: (c.points, order.index(c.suit)))


def test_repeating_a_few_starts_does_not_tell_equal_bots_apart():
    told_apart = 0
    for seed in range(12):
        duel("random", blocks=10, seed=seed, out=f"pool{seed}")
        bots = {"a": by_suits("CDHS"), "b": by_suits("SHDC")}
        result = run_arena("66", bots, max_deals=1, blocks=100, starts=f"pool{seed}")
        told_apart += result.differences.low[0] > 0
    assert told_apart <= 1 and "only 10 different starts" in result.notes[0]


def test_no_start_is_dealt_again_while_the_pool_has_others():
    duel("random", blocks=10, out="pool")
    duel("random", blocks=25, starts="pool", out="run")
    deals = {record.block: str(record.deals[0]["hands"]) for record in cardenvs.read_records("run")}
    assert len({deals[block] for block in range(10)}) == 10
    assert set(Counter(deals.values()).values()) == {2, 3}


def test_a_precision_that_the_pool_cannot_give_ends_with_the_pool():
    duel("random", blocks=10, out="pool")
    assert duel("random", blocks=None, precision=0.001, starts="pool").blocks == 10


def test_one_position_is_a_pool_of_its_worlds_and_one_deal_is_no_pool():
    view = cardenvs.position("66", hand="AH TH KS QS 9C JD", face_up="JS")
    assert not duel("random", blocks=50, starts=view).notes
    with pytest.raises(OptionError, match="two different starts"):
        duel("random", starts=view.sample(np.random.default_rng(0)))


@pytest.mark.parametrize(("game", "round_robin"), [("66", True), ("369", True), ("369", False)])
def test_the_others_figures_are_those_of_a_run_without_the_broken_bot(game, round_robin):
    sound = {"a": "random", "b": "heuristic", "c": lambda view: view.legal[0]}
    options = {"blocks": 12, "max_deals": 1, "round_robin": round_robin}
    alone = run_arena(game, sound, **options)
    for _ in range(2):  # The second time it is read from the folder.
        result = run_arena(game, {"x": lambda view: 1 / 0, **sound}, out="run", **options)
        assert result.broken == ["x"] and result.standings.agent[3] == "x"
        columns = ["agent", "margin", "margin_low", "wins"]
        pd.testing.assert_frame_equal(result.standings[columns][:3], alone.standings[columns])
        assert result.differences.verdict.tolist() == [*alone.differences.verdict, *["none"] * 3]
        assert set(result.forfeits.agent) == {"x"}


def test_a_corrected_share_stays_a_share():
    moments = statistics.Moments.of(np.array([[1.1, 1.0, 0.97], [-0.1, 0.0, 0.03]]))
    scale = statistics.Scale(0.5, 1.0, is_share=True)
    assert statistics.mean(moments, 0, scale)[::2] == (1, 1)
    assert statistics.mean(moments, 1, scale)[:2] == (0, 0)
    assert statistics.difference(moments, 0, 1, scale)[0][::2] == (1, 1)


def test_a_decided_run_keeps_the_intervals_that_allow_for_its_looks():
    decided = duel("random:close=false", blocks=None, decide=0.3, out="run")
    before = Path("run/differences.csv").read_bytes()
    for blocks in None, 2:
        duel("random:close=false", blocks=blocks, out="run")
        assert Path("run/differences.csv").read_bytes() == before
    longer = duel("random:close=false", blocks=2 * decided.blocks, out="run")
    assert (longer.blocks, longer.decide) == (2 * decided.blocks, 0.3)
    assert duel("random:close=false", blocks=None, out="run").differences.equals(longer.differences)


@pytest.mark.parametrize("reward", ["score", "win"])
def test_a_forfeited_episode_is_truncated_and_has_none_of_the_stand_ins_reward(reward):
    def slips(view):
        assert not (view.deals_played == 2 and view.tricks_left < 9)
        return view.legal[0]

    run_arena("369", {"slips": slips}, field="heuristic", blocks=2, out="run")
    records = list(cardenvs.read_records("run"))
    arrays = pd.DataFrame(
        {k: v for k, v in learning_arrays(records, reward).items() if v.ndim == 1}
    )
    for (match, seat), rows in arrays.groupby(["match", "seat"]):
        is_cut_off, last = rows.agent.iloc[0] == "slips", [False] * (len(rows) - 1) + [True]
        assert rows["truncated" if is_cut_off else "done"].tolist() == last
        assert not rows["done" if is_cut_off else "truncated"].any()
        assert rows["return"].tolist() == pytest.approx(rows.reward[::-1].cumsum()[::-1].tolist())
        if is_cut_off:
            earned = records[match].deals[1]["scores"][seat] if reward == "score" else 0
            assert rows["return"].iloc[0] == earned
