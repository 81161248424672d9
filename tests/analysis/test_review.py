"""Debugging a bot, asking for advice, and reviewing a run."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import every_game, python
from typer.testing import CliRunner

import cardenvs
from cardenvs import OptionError, OutOfOrderError, position
from cardenvs.analysis.judge import Judge, judge_moves
from cardenvs.arena import decisions_table, learning_arrays, moves_table, run_arena
from cardenvs.cli.main import app
from cardenvs.records.decisions import decisions_in

EXAMPLES = Path(__file__).parents[2] / "examples"
PLANTED_TRICK = {"66": 1, "369": 9}
# The cost a deal in 8,000 blocks against the net, the blocks to judge, and the error allowed.
PLANTED_COST = {"66": (0.34, 250, 0.06), "369": (0.21, 500, 0.09)}
FAULTY = """
def deep(view):
    return 1 / (len(view.plays) < 7 or view.deals_played == 0)
def bot(view):
    deep(view)
    return view.legal_cards[0]
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("game", "bot"),
    [
        ("66", "rule_bot_66.py:choose"),
        ("66:rules=santase", "rule_bot_66.py:choose"),
        ("369", "rule_bot_369.py:choose"),
        ("369", "numba_bot.py:TakeCheaply"),
        ("66", "stateless_bot.js"),
        ("369", "stateless_bot.js"),
    ],
)
def test_the_example_bots_beat_random(game, bot):
    spec = (
        f"exec:node {shlex.quote(str(EXAMPLES / bot))}"
        if bot.endswith(".js")
        else f"{EXAMPLES}/{bot}"
    )
    if bot.endswith(".js") and not (shutil.which("node") or os.environ.get("CI")):
        pytest.skip("Node.js is not installed")
    field = "random:close=false" if game.startswith("66") else "random"
    result = run_arena(
        game, [spec], field=field, blocks=40 if game == "369" else 60, metric="margin"
    )
    assert result.forfeits.empty and result.standings.margin_low[0] > 0
    if bot.startswith("rule"):
        assert len((EXAMPLES / bot.partition(":")[0]).read_text().splitlines()) < 25


@every_game
@pytest.mark.parametrize("limit", [None, 20_000])
def test_the_first_fault_is_told_in_full_and_its_command_repeats_it(game, limit, capsys):
    Path("bot.py").write_text(FAULTY)
    options = {"blocks": 2, "max_deals": 2, "ms_a_move": limit, "out": "run"}
    result = run_arena(game, ["bot.py:bot"], field="heuristic", **options)
    told, first = capsys.readouterr().err, pd.read_csv("run/forfeits.csv").iloc[0]
    assert len(result.forfeits) > 1 and told.count("Traceback") == 1
    assert all(part in told for part in (first.traceback, first.position, first.command))
    assert 'bot.py", line 3, in deep' in first.traceback and "cardenvs/" not in first.traceback
    again = subprocess.run(
        [sys.executable, "-m", *shlex.split(first.command)], capture_output=True, text=True
    )
    assert "line 3, in deep" in again.stderr
    assert first.position.splitlines()[-1] in again.stdout


def test_an_objects_fault_can_be_repeated_in_python_or_let_through():
    def bot(view):
        if len(view.moves) >= 5:
            seen = view.observation.tobytes() + view.history.tobytes()
            raise LookupError(f"position {zlib.crc32(seen)}")
        return view.legal[0]

    forfeit = run_arena("369", [bot, "random"], blocks=2).forfeits.iloc[0]
    with pytest.raises(LookupError) as again:
        eval(forfeit.command)
    assert str(again.value) in forfeit.cause
    Path("bot.py").write_text(FAULTY)
    with pytest.raises(ZeroDivisionError) as stopped:
        run_arena("66", ["bot.py:bot", "heuristic"], stop_at_fault=True)
    assert stopped.traceback[-1].locals["view"].deals_played == 1
    assert "cardenvs advise" in stopped.value.__notes__[0]
    with pytest.raises(OptionError, match="leave out jobs"):
        run_arena("66", ["random"], stop_at_fault=True, jobs=2)


def test_advice_finds_a_winning_marriage_and_reads_a_void():
    known = {"hand": "AH TH KH QH AS TS", "face_up": "JH"}
    advice = cardenvs.advise(position("66", **known, moves="close AS 9C TS AC"))
    values = advice.values.set_index("action")
    assert values.value["marry-KH"] == pytest.approx(values.value.iloc[0], abs=0.2)
    assert values.low["marry-KH"] > 2.5 and (values.low <= values.high).all()
    assert advice.cards.loc[["9S", "KS"], "stock"].tolist() == [1, 1]
    assert advice.cards.player_1.sum() == pytest.approx(4)
    with pytest.raises(OutOfOrderError, match="player_1 is to move"):
        cardenvs.advise(position("66", **known, moves="AS"))
    words = ["advise", "66", "--hand", known["hand"], "--face-up=jh", "--judge=montecarlo"]
    printed = CliRunner().invoke(app, [*words, "--scores=6,5"]).output
    assert re.search(r"close +[-+]\d\.\d\d +± ", printed) and "score 6" in printed


PUZZLE = {"face_up": "JH", "holding": "KS AH TD KH AS", "moves": "JS QS JC TC QD KD QC AC"}


def test_a_certain_loss_has_its_full_value_at_any_budget():
    view = position("66:rules=schnapsen,max_deals=1", **PUZZLE)
    worlds = view.sample(np.random.default_rng(0), 100)
    assert (cardenvs.solve(worlds)[:, view.game.action("KS")] == -1).all()
    few, many = (
        cardenvs.advise(view, f"champion:worlds={count}").values.set_index("action").loc["KS"]
        for count in (10, 300)
    )
    assert few.value == pytest.approx(many.value, abs=0.1) and many.value < -0.8


def test_the_gain_that_a_review_reports_does_not_shrink_with_the_budget():
    view = position("66:rules=schnapsen,max_deals=1", **PUZZLE)
    played, better = map(view.game.action, ("KS", "TD"))

    def gain(worlds, seed):
        values = Judge(f"champion:worlds={worlds}", view.game, seed).looks(view.states_to_move())
        return np.mean(values[..., better] - values[..., played])

    few, many = (np.mean([gain(worlds, seed) for seed in range(12)]) for worlds in (10, 300))
    assert few == pytest.approx(many, abs=0.15) and many > 1.8


def test_advice_places_the_cards_as_its_judge_does():
    view = position("66:rules=schnapsen", **PUZZLE)
    even, read = (cardenvs.advise(view, f"{name}:worlds=2") for name in ("pimc", "champion"))
    assert (even.reads_moves, read.reads_moves) == (False, True)
    assert even.cards.player_1.tolist() == pytest.approx([5 / 6] * 6, abs=0.02)
    assert np.ptp(read.cards.player_1) > 0.1


class Blunderer(cardenvs.Agent):
    """The net, but in one trick of each deal it ducks where it should take, and the other way."""

    def __init__(self, game):
        self.net, self.trick = cardenvs.make_agent("net", game), PLANTED_TRICK[game]

    def choose_batch(self, views):
        actions = self.net.choose_batch(views)
        for row in np.flatnonzero(views.states["tricks"].sum(axis=1) == self.trick):
            view = views[row]
            wins = view.game.action_names[actions[row]] in view.winners
            others = [card for card in view.legal_cards if (card in view.winners) != wins]
            if view.trick and others:
                actions[row] = view.game.action(max(others, key=lambda card: card.strength))
        return actions


@every_game
def test_the_loss_of_a_planted_blunder_is_what_it_costs(game):
    """A judge that measured with its prior would find 0.23 in 66, and 0.07 in 3-6-9."""
    cost, blocks, error = PLANTED_COST[game]
    agents = {"planted": Blunderer(game)}
    run_arena(game, agents, field="net", blocks=blocks, max_deals=1, out="run")
    parts = [
        part.where(
            (part.columns["agent"] == "planted")
            & (part.states["tricks"].sum(axis=1) == PLANTED_TRICK[game])
        )
        for part in decisions_in(cardenvs.read_records("run"))
    ]
    judged = judge_moves(Judge("champion:worlds=16", parts[0].game), parts)
    assert judged.given_away().loss[0] == pytest.approx(cost, abs=error)


def test_a_review_finds_a_planted_blunder_and_links_it():
    agents = {"=sound": "net", "planted": Blunderer("66")}
    run_arena("66", agents, blocks=60, max_deals=1, out="run")
    review = cardenvs.review("run", jobs=1, out="review", listed=10)
    summary, worst = review.summary.set_index("agent"), review.worst.query("agent == 'planted'")
    parts = review.breakdown.query("agent == 'planted'")
    assert parts.loss.sum() == pytest.approx(summary.loss["planted"])
    assert summary.low["planted"] > summary.high["=sound"]
    assert len(worst) == 10 and (worst.low > 0).all()
    tricks = [sum(map(int, counts.split())) for counts in worst.all_tricks]
    assert tricks.count(PLANTED_TRICK["66"]) >= 5
    links = re.findall(
        r'href="(replays/\d+\.html)#deal=0&amp;move=\d+', Path("review/review.html").read_text()
    )
    assert len(links) == len(review.worst) and all(Path("review", link).exists() for link in links)


def test_a_judge_of_pure_noise_finds_no_loss():
    class Noise(cardenvs.Agent):
        def __init__(self):
            self.rng = np.random.default_rng()

        def reseed(self, seed):
            self.rng = np.random.default_rng(seed)

        def values(self, view):
            return self.rng.normal(size=34)

    run_arena("66", ["heuristic"], blocks=200, max_deals=1, out="run")
    review = cardenvs.review("run", judge=Noise(), jobs=1)
    assert review.summary.low[0] < 0 < review.summary.high[0]
    assert len(review.worst) <= 3  # Of 30 suspects, each with a chance of 2.5%.


@pytest.mark.parametrize(
    "judge", ["heuristic", f"exec:{sys.executable} {EXAMPLES / 'external_bot.py'}"]
)
def test_another_version_as_the_judge_shows_where_the_two_differ(judge):
    run_arena("66", {"same": judge, "other": "net"}, blocks=4, out="run")
    review = cardenvs.review("run", judge=judge, jobs=1)
    differences = review.summary.set_index("agent").differences
    assert differences["same"] == 0 < differences["other"] and review.summary.loss.isna().all()
    assert (
        set(review.worst.agent) == {"other"} and (review.worst.action != review.worst.better).all()
    )
    printed = (
        CliRunner()
        .invoke(app, ["review", "run", "--judge", judge, "--agent=other", "--jobs=1"])
        .output
    )
    assert "other differs on" in printed and Path("run/review/review.html").exists()


def test_the_jobs_change_no_review():
    run_arena("369", ["heuristic"], blocks=8, out="run")
    alone, shared = (
        cardenvs.review("run", judge="montecarlo:worlds=2", jobs=jobs) for jobs in (1, 2)
    )
    pd.testing.assert_frame_equal(alone.decisions, shared.decisions)


@every_game
@pytest.mark.parametrize("reward", ["score", "margin", "win"])
def test_the_exports_are_what_the_environment_gave(game, reward):
    run_arena(game, {"a": "heuristic", "longer": "random"}, blocks=2, max_deals=2, out="run")
    matches = list(cardenvs.read_records("run"))
    arrays = learning_arrays(matches, reward)
    choices = decisions_table(matches).itertuples()
    row = 0
    for match in matches:
        env, last = cardenvs.make(match.game, reward=reward, history=True), {}
        env.reset(options=match.cards)
        moves = iter(move for deal in match.deals for move in deal["moves"])
        for agent in env.agent_iter():
            seen, paid, done, _, _ = env.last()
            if agent in last:
                earlier = last[agent]
                assert (arrays["reward"][earlier], arrays["done"][earlier]) == (
                    pytest.approx(paid),
                    done,
                )
                assert arrays["return"][earlier] == pytest.approx(
                    paid + (0 if done else arrays["return"][row]), abs=1e-4
                )
            if done:
                env.step(None)
                continue
            view, move, last[agent] = env.view(), next(moves), row
            assert all(np.array_equal(arrays[name][row], seen[name]) for name in seen)
            assert arrays["agent"][row] == match.players[view.seat]
            assert np.array_equal(
                arrays["hidden"][row], env._matches.state(view.seat)[0, len(seen["observation"]) :]
            )
            if len(view.legal) > 1:
                choice = next(choices)
                assert (choice.hand.split(), choice.legal.split(), choice.action) == (
                    view.hand,
                    view.legal,
                    move,
                )
            env.step(move)
            row += 1
    assert row == len(moves_table(matches)) and next(choices, None) is None
    CliRunner().invoke(app, ["export", "run", "new/A.NPZ", "--reward", reward])
    with np.load("new/A.NPZ") as stored:
        assert all(np.array_equal(stored[name], arrays[name]) for name in arrays)


def test_exporting_arrays_takes_no_more_memory_for_more_matches():
    code = """
import resource, sys
from cardenvs.cli.export import export
export(sys.argv[1], sys.argv[1] + ".npz")
print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""
    for name, blocks in ("warm", 2), ("few", 60), ("many", 600):
        run_arena("369", ["random"], blocks=blocks, out=name)
    _, few, many = (int(python(code, name).split()[-1]) for name in ("warm", "few", "many"))
    assert many < few + 50_000  # In kB. The arrays of the larger come to 330,000.
