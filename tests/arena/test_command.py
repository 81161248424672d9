"""What `cardenvs arena` prints."""

import json
from pathlib import Path

import pytest
from support import python, run_main, write
from typer.testing import CliRunner

from cardenvs.arena import run_arena
from cardenvs.cli.arena_printing import print_result
from cardenvs.cli.main import app

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")


def test_names_stay_text(tmp_path, capsys):
    names = ["=1+1", "[red]x\x1b[2J$\\frac$"]
    result = run_arena("66", dict.fromkeys(names, "random"), blocks=2, out=tmp_path)
    print_result(result)
    printed = capsys.readouterr().out
    assert "[red]x\\x1b[2J" in printed
    assert "\x1b" not in printed
    assert "\n'=1+1," in (tmp_path / "standings.csv").read_text()
    stored = json.loads((tmp_path / "result.json").read_text())
    assert {row["agent"] for row in stored["standings"]} == set(names)
    assert (tmp_path / "standings.png").read_bytes().startswith(b"\x89PNG")


def test_json_is_all_that_is_printed(tmp_path):
    bot = tmp_path / "noisy.py"
    bot.write_text(
        "def bot(seen, masks):\n    print('hm')\n    return masks.argmax(1)\nprint('hi')"
    )
    output = CliRunner().invoke(
        app, ["arena", "66", f"{bot}:bot", "random", "--blocks", "2", "--json"]
    )
    assert json.loads(output.stdout)["metric"] == "wins"


def test_the_command_prints_a_table():
    words = "arena 66 heuristic random:close=false --rules santase --blocks 20"
    lines = CliRunner().invoke(app, words).output.splitlines()
    assert "66, rules=santase: 40 matches in 20 blocks" in lines
    assert [line.split()[0] for line in lines if "±" in line] == [
        "heuristic",
        "random:close=false",
    ]
    assert any(line.endswith("better") for line in lines)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("369 heuristc", "Did you mean 'heuristic'"),
        ("369 random --players 7", "from 3 to 5"),
        ("369 random --penalty-counts 3,x", "penalty_counts"),
        ("66 random --metric win", "Did you mean 'wins'"),
        ("66 random bot.py", "Name the class"),
        ("66 random absent.py:Bot", "no file"),
        ("66 random exec:no-such-program", "no program"),
        ("66 random exec:true", "exited"),
        ("66 random --blocks 1", "blocks must be"),
        ("369:players=5" + " random" * 30, "seatings"),
    ],
)
def test_the_command_explains_mistakes(words, message, monkeypatch):
    assert message in run_main(monkeypatch, "arena", *words.split())


def test_importing_loads_only_the_core():
    loaded = python("import sys, cardenvs.cli.main; print(*sys.modules)").split()
    assert not {"numba", "pandas", "scipy", "torch"} & set(loaded)


def test_a_bot_that_always_forfeits_gets_no_verdict_and_fails_the_command(monkeypatch, capsys):
    Path("bot.py").write_text("def bot(view): raise ValueError('a\\r=1+1')")
    words = "arena 66 bot.py:bot random --blocks 30 --out run"
    assert "No verdict" in run_main(monkeypatch, *words.split())
    assert "better" not in capsys.readouterr().out


def test_a_tournament_takes_one_screen_whatever_its_size(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    agents = {f"student-{number}": "random" for number in range(18)}
    agents |= {f"absent-{number}": f"{number}.py:choose" for number in range(5)}
    result = run_arena("66", agents, round_robin=True, blocks=2, max_deals=1)
    print_result(result, Path("cup"))
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80
    assert "... and 6 more" in lines
    assert lines[-1] == "The leaderboard, with 2 more notes, is cup/leaderboard.html"
    print_result(result)  # Without pages to turn to, nothing is left out.
    assert {*agents} <= {*capsys.readouterr().out.split()}


@pytest.mark.parametrize("round_robin", [False, True])
@pytest.mark.parametrize("length", [30, 100])
def test_no_name_is_folded_in_mid_word(round_robin, length, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    names = [letter * length for letter in "xyz"]
    print_result(run_arena("66", dict.fromkeys(names, "random"), blocks=2, round_robin=round_robin))
    words = capsys.readouterr().out.split()
    assert {word for word in words if word[:2] in ("xx", "yy", "zz")} == {*names}
    assert words.count("unclear") == 3 and not any("…" in word for word in words)


def test_an_estimate_from_deciding_says_that_it_may_be_too_large():
    words = "arena 66 heuristic random --max-deals 1"
    for length, is_said in ("--decide 0.2", True), ("--blocks 20", False):
        printed = " ".join(CliRunner().invoke(app, f"{words} {length}").stdout.split())
        assert ("can overstate the gap" in printed) == is_said


def test_the_command_ranks_those_that_load_and_then_fails(monkeypatch, capsys):
    write("class/ann/bot.py", "def choose(view): return view.legal[0]")
    write("class/bob/bot.py", "def choose(view) oops")
    words = "arena 66 class/*/bot.py:choose par=heuristic --round-robin --blocks 4 --json"
    assert "bob could not be loaded" in run_main(monkeypatch, *words.split())
    result = json.loads(capsys.readouterr().out)
    assert {row["agent"] for row in result["cross_table"]} == {"ann", "par"}
    assert "SyntaxError" in result["unloadable"]["bob"]
