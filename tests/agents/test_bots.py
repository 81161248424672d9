"""Users' bots: loading them, what they hear, and what happens when they go wrong."""

import importlib
import os
import shlex
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from support import alive, every_configuration, every_game, over, random_move, records, started

import cardenvs
from cardenvs import BotError, OptionError, OutOfOrderError, make_agent
from cardenvs.arena import learning_arrays, moves_table, run_arena
from cardenvs.envs.sb3 import make_vec_env

EXAMPLE = Path(__file__).parents[2] / "examples" / "external_bot.py"
PROGRAM = """
import json, os, subprocess, sys, time
{before}
for line in sys.stdin:
    message = json.loads(line)
    if message["type"] == "hello":
        print(json.dumps({{"protocol": 1}}), flush=True)
    elif message["type"] == "turn":
        action = message["legal"][0]
        hand = [event["hand"] for event in message["events"] if event["event"] == "deal"]
        {each_turn}
        print(json.dumps({{"id": message["id"], "action": action}}), flush=True)
"""


def command(path):
    return f"exec:{shlex.join([sys.executable, '-S', str(path)])}"


def program(folder, each_turn="pass", before=""):
    (folder / "program.py").write_text(PROGRAM.format(each_turn=each_turn, before=before))
    return command(folder / "program.py")


def first(observations, masks):
    return masks.argmax(axis=1)


def figures(result):
    return result.standings.sort_values("agent")[
        ["points", "margin", "wins", "forfeits"]
    ].to_numpy()


def against_random(game, bot, **options):
    return run_arena(game, {"bot": bot}, field="random", **{"blocks": 6, "max_deals": 2} | options)


class Counter(cardenvs.Agent):
    """Rebuilds its hand, the tricks and the scores from events alone, and checks them."""

    def start(self, game, seat):
        self.seat, self.totals, self.last = seat, [0] * game.players, None
        self.lowest = game.deck.names_in(game.cards)[0][0]

    def observe(self, events):
        for event in events:
            self.last = event
            if event["event"] == "deal":
                self.hand, self.tricks, self.moves = set(event["hand"]), 0, []
                self.to_exchange = self.lowest + event.get("face_up", "??")[1]
            elif event["event"] == "move":
                self.moves.append(event["action"])
                if event["seat"] == self.seat and event["action"] != "close":
                    self.hand.remove(
                        self.to_exchange if event["action"] == "exchange" else event["action"][-2:]
                    )
            elif event["event"] == "draw":
                self.hand.add(event["card"])
            elif event["event"] == "trick":
                self.tricks += event["seat"] == self.seat
            elif event["event"] == "score":
                self.totals = event["scores"]

    def choose(self, view):
        assert (self.hand, self.moves, self.totals) == (
            set(view.hand),
            view.moves,
            view.scores.tolist(),
        )
        assert self.tricks == view.states["tricks"][0, self.seat]
        legal = view.action_mask.nonzero()[0]
        return [a for a in legal if view.game.action_names[a] != "close"][-1]

    def close(self):
        print("closed after", self.last["event"])


@every_configuration
def test_events_tell_a_seat_its_own_game(game, capsys):
    result = run_arena(cardenvs.make_game(game), [Counter()], field="random", blocks=3, max_deals=3)
    assert result.forfeits.cause.tolist() == []
    closings = capsys.readouterr().err.splitlines()  # Any more are of the deals for its version.
    assert set(closings) == {"closed after end"} and len(closings) >= result.matches


@every_game
def test_listeners_play_as_opponents(game, capsys):
    env = make_vec_env(game, 4, max_deals=2, seed=0)
    env.reset()
    env.set_opponents({Counter(): 1, command(EXAMPLE): 1, "heuristic": 1})
    for _ in range(120):
        env.step(env.action_masks().argmax(axis=1))
    env.close()
    assert "closed after end" in capsys.readouterr().err


@every_game
def test_listeners_play_in_the_aec_environment_and_hear_no_hidden_card(game):
    env, rng = started(game, events=True, max_deals=2), np.random.default_rng(0)
    bots = [Counter(), make_agent(command(EXAMPLE), game)]
    with pytest.raises(OutOfOrderError, match="start"):
        bots[1].act(env.view())
    for seat, bot in enumerate(bots):
        bot.start(env.game, seat)
    while not over(env):
        for seat, bot in enumerate(bots):
            events = env.events(seat)
            hidden = {
                card
                for other in range(env.game.players)
                if other != seat
                for card in env.view(other).hand
            }
            if records(env)[0].deal == 0:
                assert not any(card in str(events) for card in hidden)
            bot.observe(events)
        seat = env.view().seat
        env.step(bots[seat].act(env.view()) if seat < 2 else random_move(env, rng))
    bots[1].close()


@every_game
def test_one_bot_scores_the_same_however_it_is_given(game, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "my_bots.py").write_text("""
import cardenvs
class Nth(cardenvs.Agent):
    def __init__(self, game, seed, n=-1):
        self.n = n
    def choose(self, view):
        print("thinking")
        return view.action_mask.nonzero()[0][self.n]
def first(observations, masks):
    return masks.argmax(axis=1)
""")
    expected = figures(against_random(game, first))
    for spec in "my_bots.py:Nth:n=0", "my_bots:first", program(tmp_path):
        assert np.array_equal(figures(against_random(game, spec)), expected)
    assert against_random(game, command(EXAMPLE)).forfeits.empty
    with pytest.raises(OptionError, match="Did you mean 'first'"):
        make_agent("my_bots.py:frist", game)
    (tmp_path / "broken.py").write_text("1 / 0")
    with pytest.raises(BotError, match="ZeroDivisionError"):
        make_agent("broken.py:Bot", game)


def test_a_bot_under_a_time_limit_runs_in_its_own_process_and_plays_the_same():
    parent = os.getpid()

    class Elsewhere(Counter):
        def choose(self, view):
            print("thinking")
            assert os.getpid() != parent
            return super().choose(view)

    limited = against_random("66", Elsewhere(), blocks=2, ms_a_move=20_000)
    assert limited.forfeits.cause.tolist() == []
    assert np.array_equal(figures(limited), figures(against_random("66", Counter(), blocks=2)))


MEMORISER = """
import cardenvs
SEEN = []
class Memoriser(cardenvs.Agent):
    seen = []
    def __init__(self):
        self.own = []
    def choose(self, view):
        if len(view.hand) == view.game.hand_size and len(view.moves) < view.game.players:
            for memory in SEEN, self.seen, self.own:
                memory.append(view.hand)
                assert len(memory) <= 2, "it knows a hand from another seat or seating"
        return view.action_mask.argmax()
"""


@every_game
def test_a_memoriser_never_learns_a_second_hand_of_a_deal(game, tmp_path):
    """Two blocks make one chunk, so a third hand in any memory would be of a deal it has seen."""
    (tmp_path / "memoriser.py").write_text(MEMORISER)
    external = program(tmp_path, "seen += hand; assert len(seen) <= 2", before="seen = []")
    for spec in f"{tmp_path / 'memoriser.py'}:Memoriser", external:
        assert run_arena(game, [spec, "random"], blocks=2, max_deals=1).forfeits.empty
    # The check can fail: a chunk of three blocks shows each instance three hands.
    assert not run_arena(game, [external, "random"], blocks=12, max_deals=1).forfeits.empty


@every_game
def test_objects_and_functions_share_no_memory_either(game, tmp_path, monkeypatch):
    (tmp_path / f"memoriser_{game}.py").write_text(MEMORISER)
    monkeypatch.syspath_prepend(tmp_path)
    module, calls = importlib.import_module(f"memoriser_{game}"), []

    def counting(observations, masks):
        calls.append(len(masks))
        assert sum(calls) <= 2 * 14  # One seat's moves in the two deals of a chunk.
        return masks.argmax(axis=1)

    for bot in module.Memoriser(), counting:
        assert run_arena(game, [bot, "random"], blocks=2, max_deals=1).forfeits.empty
    assert module.SEEN == module.Memoriser.seen == calls == []


@pytest.mark.parametrize(
    ("misdeed", "cause"),
    [
        ("1 / 0", "exited.*ZeroDivisionError"),
        ("os._exit(0)", "exited"),
        ("time.sleep(60)", "did not answer within 1 s"),
        ("[print('x' * 999, end='') for _ in iter(int, 1)]", "line of more than"),
        ("[print('{}') for _ in iter(int, 1)]", "was due"),
        ("[print('x', file=sys.stderr) for _ in iter(int, 1)]", "did not answer"),
        ("print('hello')", "not a JSON object"),
        ("action = 'pass'", "no action"),
        ("action = 'exchange'", "cannot play exchange"),
    ],
)
def test_a_faulty_program_forfeits_only_that_game_and_leaves_no_process(tmp_path, misdeed, cause):
    pids = tmp_path / "pids"
    before = f"""
quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
child = subprocess.Popen(["sleep", "60"], **quiet)
open({str(pids)!r}, "a").write(f"{{os.getpid()}} {{child.pid}} ")
"""
    unlucky = started("66").view(0).hand
    bot = program(tmp_path, f"if hand == [{unlucky}]: {misdeed}", before)
    result = against_random("66", bot, blocks=2, ms_a_move=1000, out=tmp_path / "run")
    assert result.forfeits[["agent", "block", "seat", "deal"]].to_numpy().tolist() == [
        ["bot", 0, 0, 0]
    ]
    assert result.forfeits.cause.str.contains(f"(?s){cause}").all()
    assert unlucky[0] in result.forfeits.position[0]
    against_random("66", first, blocks=2, out=tmp_path / "sound")
    games = [
        list(cardenvs.read_records(tmp_path / name / "records.jsonl")) for name in ("run", "sound")
    ]
    assert [game.deals for game in games[0]] == [game.deals for game in games[1]]
    moves = moves_table(games[0])
    assert set(moves[moves.stand_in]["match"]) == {0}
    assert len(learning_arrays(games[0])["action"]) == (~moves.stand_in).sum()
    deadline = time.monotonic() + 5
    while any(map(alive, pids.read_text().split())):
        assert time.monotonic() < deadline


@pytest.mark.parametrize(
    ("misdeed", "cause", "limit"),
    [
        (lambda: 1 / 0, "ZeroDivisionError", None),
        (sys.exit, "SystemExit", None),
        (lambda: 99, "not an action", None),
        (lambda: 0.5, "not an integer", None),
        (lambda: time.sleep(60), "did not answer", 2000),
        (lambda: os._exit(1), "SystemExit", None),
        (lambda: os.kill(os.getpid(), 9), "exited", 20_000),
    ],
)
def test_a_faulty_python_bot_forfeits_only_that_game(misdeed, cause, limit):
    unlucky = started("66").view(0).observation

    def bot(observations, masks):
        pairs = zip(observations, masks, strict=True)
        return [misdeed() if (seen[:24] == unlucky[:24]).all() else m.argmax() for seen, m in pairs]

    result = against_random("66", bot, blocks=2, ms_a_move=limit)
    assert result.standings.forfeits[0] == 1
    assert cause in result.forfeits.cause[0]


@every_configuration
def test_no_way_of_playing_on_ends_outside_the_bounds_of_a_forfeit(game):
    batch = cardenvs.make_batch(cardenvs.make_game(game), 40, seed=0, max_deals=3)
    batch.reset()
    lowest, highest = np.full((2, 40, batch.game.players), [[[-999]], [[999]]])
    for _ in range(160):
        bounds = np.array([batch.game.score_bounds(s) for s in batch.states])
        lowest, highest = np.maximum(lowest, bounds[:, 0]), np.minimum(highest, bounds[:, 1])
        step = batch.step(batch.random_actions())
        assert ((lowest <= step.final_scores) & (step.final_scores <= highest))[step.done].all()
        lowest[step.done], highest[step.done] = -999, 999


@pytest.mark.parametrize(
    ("game", "worst"), [("369:max_deals=2", [-21, -46, 0, 8]), ("66", [0, -9, 0, 4])]
)
def test_a_bot_that_always_forfeits_gets_the_worst(game, worst):
    result = run_arena(game, [lambda seen, masks: None], field="random", blocks=2)
    assert figures(result).tolist() == [worst]


@pytest.mark.parametrize("helper", ["helper", "parts.helper"])
def test_each_bot_file_imports_its_own_neighbours(tmp_path, helper):
    view, path = started("369").view(), list(sys.path)
    legal = view.action_mask.nonzero()[0]
    for place in 0, 1:
        (tmp_path / str(place) / "parts").mkdir(parents=True)
        (tmp_path / str(place) / f"{helper.replace('.', '/')}.py").write_text(f"PLACE = {place}")
        (tmp_path / str(place) / "numpy").mkdir()  # Not a package, so it shadows nothing.
        (tmp_path / str(place) / "bot.py").write_text(
            f"import numpy\nfrom {helper} import PLACE\n"
            "def act(_, masks): return [numpy.flatnonzero(mask)[PLACE] for mask in masks]"
        )
        assert make_agent(f"{tmp_path}/{place}/bot.py:act", "369").act(view) == legal[place]
    assert sys.path == path and helper not in sys.modules


def test_a_broken_bot_is_shown_its_line_and_plays_no_more_than_the_pilot(tmp_path):
    (tmp_path / "bot.py").write_text("import statistics\ndef act(*_):\n    statistics.mean([])")
    result = run_arena("66", [f"{tmp_path}/bot.py:act"], field="random", precision=0.001)
    assert result.blocks == 50 and result.forfeits.cause[0].endswith("at bot.py, line 3")
