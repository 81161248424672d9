"""`cardenvs play`, through a real terminal."""

import dataclasses
import itertools
import os
import re
import sys
import time
from pathlib import Path

import pytest
from support import every_game

import cardenvs
from cardenvs import IllegalActionError, OptionError, RecordError
from cardenvs.tables.human_match import HumanMatch

pexpect = pytest.importorskip("pexpect")
pytestmark = [
    pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]
PROMPT = "Your move: "


def terminal(folder, *arguments, **environment):
    settings = os.environ | {"NO_COLOR": "1", "TERM": "dumb", "PYTHONUTF8": "1"} | environment
    command = ["-m", "cardenvs", "play", *arguments]
    child = pexpect.spawn(
        sys.executable,
        command,
        300,
        cwd=folder,
        env=settings,
        encoding="utf-8",
        codec_errors="replace",
        dimensions=(24, 80),
    )
    child.delaybeforesend = None
    return child


def play_on(child, moves=10**6):
    """Type the first move on offer each time, and return all that was printed."""
    printed = ""
    for _ in range(moves):
        ended = child.expect_exact([PROMPT, pexpect.EOF])
        printed += child.before
        if ended:
            child.close()
            assert child.exitstatus == 0, printed
            break
        child.sendline(re.findall(r"You may play: (\S+)", printed)[-1])
    return printed


def saved(folder):
    (path,) = folder.glob("*.jsonl")
    (record,) = cardenvs.read_records(path)
    return record


@every_game
def test_a_whole_match(game, tmp_path):
    printed = play_on(
        terminal(tmp_path, game, "--against", "net", "--seed", "1", "--max-deals", "4")
    )
    record = saved(tmp_path)
    assert record.finished and "The match goes to" in printed
    assert printed.count("End of deal") == len(record.deals)
    assert max(map(len, printed.splitlines())) <= 80 and "\x1b" not in printed


@pytest.mark.parametrize("leave", ["quit", "end of input", "ctrl-c", "kill"])
def test_leaving_loses_nothing(leave, tmp_path):
    child = terminal(
        tmp_path,
        "66",
        "--against",
        "heuristic",
        "--out",
        "my match.jsonl",
        "--seed=2",
        "--max-deals=3",
    )
    play_on(child, 9)
    child.expect_exact(PROMPT)
    table = child.before.rpartition("66: deal")[2]
    ways = {"end of input": child.sendeof, "ctrl-c": child.sendintr, "kill": lambda: child.kill(9)}
    time.sleep(0.3)  # Python misses a Ctrl-C that comes between its prompt and its read.
    ways.get(leave, lambda: child.sendline(leave))()
    farewell = play_on(child) if leave != "kill" else child.close(force=True)
    assert leave == "kill" or "cardenvs play 'my match.jsonl'" in farewell
    before = saved(tmp_path)
    assert table in play_on(terminal(tmp_path, "my match.jsonl"))
    after = saved(tmp_path)
    assert after.finished and after.deals[: len(before.deals) - 1] == before.deals[:-1]


def test_mistakes_are_explained_and_hints_given_by_the_champion(tmp_path):
    child = terminal(tmp_path, "369", "--seed=0", "--seat=2", PYTHONIOENCODING="ascii")
    child.expect_exact(PROMPT)
    record, opening = saved(tmp_path), child.before
    assert record.players == ["champion", "champion", "you", "champion"]
    hands, played = record.deals[0]["hands"], record.deals[0]["moves"]
    hidden = set(hands[0] + hands[1] + hands[3]) - set(played)
    assert not {name.replace("T", "10") for name in hidden} & set(opening.split())
    replies = {
        "": "Type a card",
        "zz": "is not a card",
        "é\t": "is not a card",
        min(hidden): "not in the player's hand",
        "hint": "Values by champion: ",
        "table": "Trick:",
    }
    for typed, reply in replies.items():
        child.sendline(typed)
        child.expect_exact(PROMPT)
        assert reply in child.before
    child.sendeof()
    assert "Traceback" not in play_on(child)
    assert saved(tmp_path) == record


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        *(
            (typed, "TH")
            for typed in ["10h", " th ", "♥10", "Ten of Hearts", "10 hearts", "\uff11\uff10\uff28"]
        ),
        ("ace of spade", "AS"),
        ("q clubs", "QC"),
        ("Marry K♥", "marry-KH"),
        ("marry queen of diamonds", "marry-QD"),
        ("CLOSE", "close"),
    ],
)
def test_moves_as_people_type_them(typed, name):
    game = cardenvs.make_game("66")
    assert game.action_names[game.action(typed)] == name


def test_no_file_is_overwritten_and_no_name_in_one_is_run(tmp_path):
    game, path = cardenvs.make_game("66"), tmp_path / "match.jsonl"
    sitting = HumanMatch(game, path, ["random"], seed=0)
    while sitting.mover != sitting.seat:
        sitting.let_the_bot_move()
    with pytest.raises(IllegalActionError, match="Not exchange"):
        sitting.play("exchange")
    with pytest.raises(OptionError, match="already exists"):
        HumanMatch(game, path, ["random"])
    record = saved(tmp_path)
    path.write_text(dataclasses.replace(record, players=["you", "exec:touch x"]).to_line())
    with pytest.raises(OptionError, match="--against"):
        HumanMatch.resume(path)
    path.write_text(record.to_line() * 2)
    with pytest.raises(RecordError, match="only be replayed"):
        HumanMatch.resume(path)


def test_a_match_that_went_on_elsewhere_is_kept_with_all_its_players(tmp_path):
    def one_move(sitting):
        mine = sitting.mover == sitting.seat
        return sitting.play(sitting.legal[0]) if mine else sitting.let_the_bot_move()

    stale = HumanMatch(cardenvs.make_game("66"), tmp_path / "match.jsonl", ["random"], seed=0)
    for _ in range(2):
        one_move(HumanMatch.resume(stale.path, ["heuristic"]))
    with pytest.raises(RecordError, match="changed from elsewhere"):
        one_move(stale)
    record = saved(tmp_path)
    assert record.players[1] == "first random, then heuristic"
    assert len(record.deals[0]["moves"]) == 2


def test_a_deals_score_is_explained():
    def explained(game, **fields):
        game = cardenvs.make_game(game)
        s = game.blank.copy()[0]
        for name, value in fields.items():
            s[name] = value
        return game.explain(s, "ABC"[: game.players])[0]

    assert explained("369:players=3", tricks=3, threes=0b101, points=-9, scores=4) == (
        "A: 3 tricks and 2 threes at 3, subtracted for ending on 3: -9. Total 4."
    )
    won = {"card_points": [70, 20], "tricks": [4, 1], "points": [2, 0]}
    assert (
        explained("66", closer=-1, **won)
        == "A reached 70, and B had 20, under 33: 2 game points to A."
    )
    assert (
        explained("66", closer=1, **won) == "B closed, and got only 20 of 66: 2 game points to A."
    )


@every_game
def test_undo_earlier_tricks_and_the_review_at_the_end(game, tmp_path):
    child = terminal(tmp_path, game, "--max-deals=1", "--against=heuristic", "--seed=1")
    play_on(child, 2)
    child.expect_exact(PROMPT)
    table, moves = child.before, saved(tmp_path).deals[0]["moves"]
    child.sendline("tricks")
    child.expect_exact(PROMPT)
    assert re.search(r"1\. .*: to ", child.before)
    child.sendline(re.findall(r"You may play: (\S+)", table)[-1])
    child.expect_exact(PROMPT)
    assert len(saved(tmp_path).deals[0]["moves"]) > len(moves)
    child.sendline("undo")
    child.expect_exact(PROMPT)
    assert saved(tmp_path).deals[0]["moves"] == moves
    assert child.before.splitlines()[-6:] == table.splitlines()[-6:]
    child.sendline("table")
    assert re.search(r"you gave away about \d", play_on(child)) and saved(tmp_path).finished


def test_a_typo_is_offered_only_moves_that_are_legal(tmp_path):
    sitting = HumanMatch(cardenvs.make_game("66"), tmp_path / "match.jsonl", ["random"], seed=0)
    while sitting.mover != sitting.seat:
        sitting.let_the_bot_move()
    for typed in "marry", "mary kh", "marry ah":
        with pytest.raises(OptionError, match="Unknown action") as refusal:
            sitting.play(typed)
        assert "marry-" not in str(refusal.value).partition("'.")[2]
        assert all(move in str(refusal.value) for move in sitting.legal)


@every_game
def test_a_resumed_match_is_the_one_that_its_seed_gives(game, tmp_path):
    def played(name, stops):
        rules = cardenvs.make_game(game, max_deals=3)
        sitting = HumanMatch(rules, tmp_path / name, ["random"], seed=5)
        for move in itertools.count():
            if sitting.over:
                return sitting.record.deals
            sitting = HumanMatch.resume(sitting.path) if move in stops else sitting
            mine = sitting.mover == sitting.seat
            sitting.play(sitting.legal[0]) if mine else sitting.let_the_bot_move()

    assert played("whole.jsonl", ()) == played("in parts.jsonl", (5, 16))


def test_a_program_is_started_once_for_a_match(tmp_path):
    bot, starts = tmp_path / "bot.py", tmp_path / "starts"
    example = Path(__file__).parents[2] / "examples" / "external_bot.py"
    bot.write_text(f"open({str(starts)!r}, 'a').write('.')\n{example.read_text()}")
    rules = cardenvs.make_game("369", players=3, max_deals=1)
    opponents = [f"exec:{sys.executable} {bot}", "random"]
    sitting = HumanMatch(rules, tmp_path / "match.jsonl", opponents, seed=5)
    before = starts.read_text() if starts.exists() else ""
    while not sitting.over:
        mine = sitting.mover == sitting.seat
        sitting.play(sitting.legal[0]) if mine else sitting.let_the_bot_move()
    sitting.close()
    assert len(starts.read_text()) <= len(before) + 1
