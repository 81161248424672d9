"""Every tool gives a move the same figure, and a judge is seated like any other bot."""

import json
from pathlib import Path

import pytest
from support import duel, write

import cardenvs
from cardenvs import BotError
from cardenvs.arena import run_arena
from cardenvs.engine.views import worlds_of

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")

JUDGES = """
import random, cardenvs
class Table(cardenvs.Agent):
    values = {"A": 11}
    def choose(self, view): return view.legal[0]
class Noisy(Table):
    def values(self, view): return [random.random() for _ in view.action_mask]
"""


def frames_of(replay):
    page = replay.page.partition('json">')[2].partition("</script>")[0]
    return {(frame["deal"], frame["move"]): frame for frame in json.loads(page)["frames"]}


@pytest.mark.parametrize("game", ["66", "369"])
def test_a_review_a_replay_and_advice_give_a_move_one_figure(game):
    judge = "champion:worlds=8"
    run_arena(game, ["random", "heuristic"], blocks=2, max_deals=1, out="run")
    review, records = (
        cardenvs.review("run", judge=judge, jobs=1),
        list(cardenvs.read_records("run")),
    )
    move = review.worst.iloc[0]
    frames = frames_of(cardenvs.Replay("run", int(move.match), values=judge))
    assert frames[0, move.move]["mistake"]["loss"] == pytest.approx(move.loss, abs=1e-3)

    position = list(records[move.match].replay())[move.move]
    advice = cardenvs.advise(worlds_of(review.game, position.states).view()[0], judge)
    values = dict(zip(advice.values.action, advice.values.value, strict=True))
    assert values[move.better] - values[move.action] == pytest.approx(move.loss)
    assert dict(frames[0, move.move]["values"]) == pytest.approx(values, abs=1e-3)

    for row in review.decisions[review.decisions.match == move.match].itertuples():
        if "mistake" not in (frame := frames[0, row.move]):
            shown = dict(frame["values"])
            assert shown[row.better] - shown[row.action] == pytest.approx(row.loss, abs=2e-3)


def test_a_replay_charges_no_stand_ins_move_to_a_bot():
    def gives_up(view):
        assert len(view.hand) > 11
        return view.legal[0]

    run_arena("369", [gives_up], field="heuristic", blocks=2, max_deals=1, out="run")
    frames = frames_of(cardenvs.Replay("run", values="montecarlo:worlds=20")).values()
    judged = [frame for frame in frames if {"values", "mistake"} & {*frame}]
    assert max(frame["move"] for frame in judged if frame["seat"] == 0) < 8
    assert max(frame["move"] for frame in judged) > 30


def test_a_review_counts_each_agents_own_deals():
    bots = ["random", "random:close=false", "heuristic", "net"]
    run_arena("66", bots, max_deals=1, blocks=20, out="run")
    for agents in bots[-1:], bots:
        summary = cardenvs.review("run", agents=agents, deals=6, judge="heuristic", jobs=1).summary
        assert dict(zip(summary.agent, summary.deals, strict=True)) == dict.fromkeys(agents, 6)


def test_the_seed_fixes_a_users_judge_and_an_attribute_is_no_method():
    write("judges.py", JUDGES)
    duel("random", blocks=4, out="run")
    first, again, other = (
        cardenvs.review("run", judge="judges.py:Noisy", seed=seed, jobs=jobs).decisions
        for seed, jobs in [(0, 1), (0, 2), (1, 1)]
    )
    assert first.equals(again) and not first.equals(other)
    assert cardenvs.review("run", judge="judges.py:Table", jobs=1).summary.loss.isna().all()


def test_exploit_takes_a_bot_that_reads_its_history():
    def newest(view):
        names = [view.game.history_names[token] for token in view.history if token >= 0]
        return [name[-2:] for name in names if name[-2:] in view.legal_cards][-1]

    found = cardenvs.exploit("66", newest, deals=20, worlds=8, jobs=1)
    assert found.margin == found.played.mean > 0


def test_exploit_reports_a_fault_that_its_victim_makes_only_in_an_imagined_world():
    write(
        "rare.py",
        "import itertools\nturns = itertools.count()\ndef choose(view):\n"
        "    assert next(turns) < 3000\n    return view.legal_cards[0]",
    )
    with pytest.raises(BotError, match=r"rare\.py:choose raised AssertionError"):
        cardenvs.exploit("66", "rare.py:choose", deals=4, worlds=64, jobs=1, out="holes")
    assert not Path("holes/exploit.html").exists()
