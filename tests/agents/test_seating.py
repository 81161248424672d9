"""An ordinary bot plays in every tool as it does in a plain loop."""

import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from support import alive, duel, margin, records, started, write

import cardenvs
from cardenvs import BotError, OptionError
from cardenvs.agents.hosted import python_process
from cardenvs.agents.seat import Seat
from cardenvs.agents.specs import parse_player
from cardenvs.arena import run_arena
from cardenvs.study import study_agents
from cardenvs.tables import many_tables
from cardenvs.tables.human_match import HumanMatch
from cardenvs.training import train

# The bots leave their files open, as students' do.
pytestmark = [
    pytest.mark.usefixtures("in_an_empty_folder"),
    pytest.mark.filterwarnings("ignore::ResourceWarning"),
]

BOTS = """
import cardenvs, numpy as np
HAND = []
def remembers(view):
    "It looks at its hand once a deal, and takes its own moves for played."
    if len(view.hand) == view.game.hand_size:
        HAND[:] = view.hand
    assert HAND == view.hand
    HAND.remove(card := looks(view))
    return card
def looks(view):
    return max(view.legal, key=lambda card: (card.strength, card.suit))
class Counts(cardenvs.Agent):
    "With a wrong count it plays worse, and makes no fault."
    turns = 0
    def choose(self, view):
        self.turns = 0 if len(view.hand) == view.game.hand_size else self.turns + 1
        return view.legal[-(self.turns % 2)]
class CountingJudge(Counts):
    def values(self, view):
        return np.eye(52)[view.game.action(self.choose(view))]
def alternates(view):
    return view.legal[-((view.game.hand_size - len(view.hand)) % 2)]
"""
PAIRS = [("remembers", "looks"), ("Counts", "alternates")]


@pytest.fixture(autouse=True)
def bots_file(in_an_empty_folder):
    write("bots.py", BOTS)


def command(*words):
    words = [sys.executable, "-m", "cardenvs", *words]
    return subprocess.run(words, capture_output=True, text=True)


@pytest.mark.parametrize("pair", PAIRS)
@pytest.mark.parametrize(
    "options",
    [{}, {"jobs": 2}, {"ms_a_move": 20_000}, {"field": "champion:worlds=1"}],
    ids=["here", "in workers", "under a limit", "among listeners"],
)
def test_a_bot_with_memory_scores_as_its_twin_without(pair, options):
    def points(name):
        settings = {"field": "random", "blocks": 4, "max_deals": 2} | options
        result = run_arena("369", [f"bots.py:{name}"], **settings)
        assert result.forfeits.empty
        return result.standings.points[0]

    assert points(pair[0]) == points(pair[1])


def test_a_bot_in_two_seats_has_two_memories():
    assert run_arena("369", ["bots.py:remembers", "random"], blocks=3, max_deals=2).forfeits.empty


def vector_rewards(opponent, tables=5):
    envs = gymnasium.make_vec("cardenvs:cardenvs/ThreeSixNine-v0", tables, opponents=opponent)
    info, paid = envs.reset(seed=0)[1], []
    for _ in range(40):
        _, rewards, _, _, info = envs.step(info["action_mask"].argmax(axis=1))
        paid.append(rewards.tolist())
    return paid


@pytest.mark.parametrize("pair", PAIRS)
@pytest.mark.parametrize("seconds_for_copies", [60, 0])
def test_each_opponent_in_a_vector_has_its_own_memory(pair, seconds_for_copies, monkeypatch):
    monkeypatch.setattr(many_tables, "SECONDS_FOR_COPIES", seconds_for_copies)
    assert vector_rewards(f"bots.py:{pair[0]}") == vector_rewards(f"bots.py:{pair[1]}")


def test_a_slow_loader_without_memory_is_not_loaded_for_every_table(monkeypatch):
    monkeypatch.setattr(many_tables, "SECONDS_FOR_COPIES", 0)
    write("heavy.py", "open('loads', 'a').write('x')\ndef choose(view): return view.legal[0]")
    vector_rewards("heavy.py:choose", tables=50)
    assert len(Path("loads").read_text()) == 3  # The first, the one that was timed, and the probe.


def test_a_study_sees_no_difference_either():
    summary = study_agents(
        "369", ["bots.py:remembers", "bots.py:looks"], deals=200, judged_deals=0
    ).summary
    assert summary.points[0] == summary.points[1]


def test_a_teacher_with_memory_is_cloned_from_its_own_play():
    tuning = {"width": 4, "depth": 1, "batch_size": 64, "num_envs": 4, "whims": 0.5}
    options = {"method": "clone", "tuning": tuning, "judges": ["random"], "rungs": []}
    assert train("369", "run", teacher="bots.py:remembers", steps=2000, **options).steps >= 2000


def test_a_bot_with_memory_survives_an_undo_and_a_resumed_match():
    def play_some(match):
        for _ in range(10):
            mine = match.mover == match.seat
            match.play(match.legal[0]) if mine else match.let_the_bot_move()

    match = HumanMatch(cardenvs.make_game("369"), Path("m.jsonl"), ["bots.py:remembers"], seed=0)
    play_some(match)
    match.undo()
    play_some(match)
    match.close()
    play_some(match := HumanMatch.resume(Path("m.jsonl"), ["bots.py:remembers"]))
    match.close()
    assert len(match.record.deals[0]["moves"]) > 20


def test_advise_shows_a_bot_its_earlier_turns():
    hand = "AC KC QC JC AD KD QD AH KH QH AS KS QS"
    done = command(
        "advise", "369", "--bot=bots.py:remembers", f"--hand={hand}", "--moves=AS 2S 3S 4S"
    )
    assert "It plays AH" in done.stdout


@pytest.mark.parametrize("name", ["remembers", "Counts", "CountingJudge"])
def test_tools_that_ask_out_of_order_say_that_a_bot_has_memory(name):
    run_arena("369", ["random"], blocks=2, max_deals=1, out="run")
    with pytest.raises(OptionError, match="memory"):
        cardenvs.review("run", judge=f"bots.py:{name}", jobs=1)
    with pytest.raises(OptionError, match="memory"):
        cardenvs.exploit("369", f"bots.py:{name}", jobs=1)
    assert len(cardenvs.review("run", judge="bots.py:alternates", jobs=1).decisions)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("[1.0] * len(view.legal)", "not of shape"),
        ("{'AH': 1}", "not a dict"),
        ("view.action_mask * float('nan')", "not finite"),
        ("1 / 0", "ZeroDivisionError"),
    ],
)
def test_values_and_probabilities_are_checked(answer, cause):
    write(
        "odd.py",
        "import cardenvs, random\nclass Odd(cardenvs.Agent):\n"
        "    def choose(self, view): return random.choice(view.legal)\n"
        f"    def values(self, view): return {answer}\n    probabilities = values",
    )
    view = cardenvs.position("66", hand="AH TH KS QS 9C JD", face_up="JS")
    with pytest.raises(BotError, match=cause):
        cardenvs.advise(view, "odd.py:Odd")
    with pytest.raises(BotError, match=cause):
        cardenvs.exploit("66", "odd.py:Odd", jobs=1)


def test_a_seated_model_keeps_its_weights():
    weights = np.zeros(52)

    def opponent(observations, masks):
        return np.where(masks, weights, -np.inf).argmax(axis=1)

    envs = gymnasium.make_vec("cardenvs:cardenvs/ThreeSixNine-v0", 2, opponents=opponent)
    before = envs.reset(seed=3)[0]
    weights[:] = np.arange(52)
    assert (envs.reset(seed=3)[0] == before).all()
    envs.unwrapped.set_opponents(opponent)
    assert (envs.reset(seed=3)[0] != before).any()


def test_a_helper_anywhere_is_loaded_for_each_seat_even_if_the_caller_has_it(monkeypatch):
    write("far/away.py", "HAND = []")
    write("near/bot.py", BOTS.replace("HAND = []", "from away import HAND"))
    monkeypatch.syspath_prepend("far")
    monkeypatch.setitem(sys.modules, "away", callers := __import__("away"))
    assert run_arena("369", ["near/bot.py:remembers"], blocks=2, max_deals=1).forfeits.empty
    assert callers.HAND == [] and sys.modules["away"] is callers
    write("far/away.py", "1 / 0")
    with pytest.raises(BotError, match="ZeroDivisionError"):
        cardenvs.make_agent("near/bot.py:remembers", "369")
    del sys.modules["away"]


@pytest.mark.parametrize("line", ["from ..rules import PLACE", "from club.rules import PLACE"])
def test_a_file_in_a_package_loads(line):
    for name in "club/__init__.py", "club/members/__init__.py":
        write(name, "")
    write("club/rules.py", "PLACE = -1")
    write("club/members/mine.py", f"{line}\ndef choose(view): return view.legal_cards[PLACE]")
    expected = margin(duel(lambda view: view.legal_cards[-1]))
    for spec in "club/members/mine.py:choose", "club.members.mine:choose":
        assert margin(duel(spec)) == expected


def test_a_misspelt_option_is_refused_at_once():
    write("options.py", "def choose(view, depth=1): return view.legal[0]")
    with pytest.raises(OptionError, match="Did you mean 'depth'"):
        duel("options.py:choose:detph=2")
    with pytest.raises(OptionError, match="Did you mean 'depth'"):
        cardenvs.make("66", shaping="options.py:choose:detph=2")


@pytest.mark.parametrize(
    ("ending", "words"),
    [
        ("os._exit(0)", "arena 66 ends.py:choose random --blocks 2"),
        ("sys.exit(0)", "arena 66 ends.py:choose random --blocks 2 --stop-at-fault"),
        ("sys.exit()", "advise 66 --bot ends.py:choose --hand AH,TH,KS,QS,9C,JD --face-up JS"),
    ],
)
def test_a_bot_that_ends_the_interpreter_never_gives_status_0(ending, words):
    write("ends.py", f"import os, sys\ndef choose(view): {ending}")
    done = command(*words.split())
    assert done.returncode == 1 and "SystemExit" in done.stderr


def test_start_up_is_not_thinking_and_slow_moves_still_forfeit():
    write(
        "late.py",
        "import functools, time\nload = functools.cache(lambda: time.sleep(0.8))\n"
        "def once(view): return load() or view.legal[0]\n"
        "def always(view): return time.sleep(0.07) or view.legal[0]",
    )
    assert duel("late.py:once", blocks=2, ms_a_move=500).forfeits.empty
    causes = duel("late.py:always", blocks=2, ms_a_move=50).forfeits.cause
    assert causes.tolist() == ["did not answer within 0.05 s"] * 4


def test_a_bot_that_hangs_as_it_warms_up_forfeits_its_games(monkeypatch):
    monkeypatch.setattr(python_process, "SECONDS_TO_WARM_UP", 2)
    monkeypatch.setattr(python_process, "_SECONDS_FOR_A_LATE_MOVE", 0.2)
    write("hangs.py", "import time\ndef choose(view): time.sleep(99)")
    result = duel("hangs.py:choose", blocks=2, ms_a_move=10)
    assert result.broken == ["bot"]


def test_under_a_limit_a_bot_has_one_process_and_it_ends_with_the_run():
    write(
        "pids.py",
        "import os\ndef choose(view): return open(f'{os.getpid()}.pid', 'w') and view.legal[0]",
    )
    run_arena("369", ["pids.py:choose", "random"], blocks=8, max_deals=1, ms_a_move=20_000)
    (file,) = Path().glob("*.pid")
    assert int(file.stem) != os.getpid() and not alive(file.stem)


@pytest.mark.parametrize("option", ["--jobs=1", "--jobs=2", "--ms-a-move=20000"])
def test_all_that_a_bot_prints_goes_to_standard_error(option):
    write(  # A line is one piece of text, since the pieces of two workers can mix.
        "talks.py",
        "import os\ndef choose(view):\n    print(' '.join(['said', *view.hand]))\n"
        "    os.write(1, b'raw\\n')\n    return view.legal[0]",
    )
    done = command(
        "arena", "66", "talks.py:choose", "random", "--blocks=2", "--json", "--out=run", option
    )
    assert json.loads(done.stdout)["blocks"] == 2 and "raw" in done.stderr
    for record in cardenvs.read_records("run"):
        hand = record.deals[0]["hands"][record.players.index("talks.py:choose")]
        assert f"said {' '.join(hand)}" in done.stderr


def test_the_callers_other_threads_keep_standard_output(capsys):
    write(
        "waits.py",
        "import os, time\ndef choose(view):\n    open('in', 'w')\n"
        "    while not os.path.exists('out'): time.sleep(0.01)\n    return view.legal[0]",
    )
    before, thread = sys.stdout, threading.Thread(target=duel, args=("waits.py:choose", 2))
    thread.start()
    while not Path("in").exists():
        time.sleep(0.01)
    print("mine")
    Path("out").touch()
    thread.join()
    assert sys.stdout is before and capsys.readouterr().out == "mine\n"


@pytest.mark.parametrize("chances", [(1.5, -0.5), (0.5, 0.4), (0.6, 0.6)])
def test_probabilities_must_be_a_distribution(chances):
    class Improbable(cardenvs.Agent):
        def probabilities(self, view):
            figures = np.zeros(len(view.action_mask))
            figures[view.action_mask.nonzero()[0][:2]] = chances
            return figures

    env = started("66")
    with pytest.raises(BotError, match="negative, or do not add up to 1"):
        Seat(parse_player(Improbable(), env.game), 0).probabilities(records(env))


@pytest.mark.parametrize("takes_batches", [False, True])
def test_a_negative_action_does_not_count_from_the_end(takes_batches):
    def from_the_end(observations, masks):
        return masks.argmax(axis=1) - masks.shape[1]

    bot = from_the_end if takes_batches else lambda view: view.action_mask.argmax() - 34
    causes = duel(bot, blocks=2).forfeits.cause
    assert len(causes) == 4 and causes.str.contains("is not an action").all()
