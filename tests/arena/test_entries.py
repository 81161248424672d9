"""Entries as people type them, and those that cannot be loaded."""

from pathlib import Path

import pytest
from support import arena_figures, write

from cardenvs import BotError, OptionError
from cardenvs.agents.hosted import python_process
from cardenvs.arena import run_arena
from cardenvs.arena.entries import read_entries

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")

FILES = """
class/ann/bot.py class/anton/bot.py class/bob/bot.py class/bob/bot.js class/.hidden/bot.py
flat/bot_ann.py flat/bot_bob.py flat/team1.py flat/team2.py odd/bot[1].py odd/bot1.py
runs/lr=0.1/model.safetensors runs/lr=0.2/model.safetensors runs/lr=0.2/step-0128.safetensors
lr=3.zip other/ann/bot.py
"""


@pytest.fixture
def files(in_an_empty_folder, monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    for name in *FILES.split(), "spaced/Zoë Smith/bot.py":
        write(name, "")


@pytest.mark.parametrize(
    ("typed", "names", "first_spec"),
    [
        ("class/*/bot.py:choose", "ann,anton,bob", "class/ann/bot.py:choose"),
        ("./class/*/bot.py:Bot:depth=3", "ann,anton,bob", "./class/ann/bot.py:Bot:depth=3"),
        ("~/class/b*/bot.py:choose", "bob", None),
        ("class/an*/bot.py:choose", "ann,anton", None),
        ("class/[ab]??/bot.py:choose", "ann,bob", None),
        ("class//*/bot.py:choose", "ann,anton,bob", None),
        ("class/**/bot.py:choose", "ann,anton,bob", None),
        ("class/ann/**/bot.py:choose", "class/ann/bot.py", None),
        ("class/*/*.py:choose", "ann/bot,anton/bot,bob/bot", None),
        ("flat/bot_*.py:choose", "ann,bob", None),
        ("flat/*.py:choose", "bot_ann,bot_bob,team1,team2", None),
        ("flat/team?.py:choose", "team1,team2", None),
        ("spaced/*/bot.py:choose", "Zoë Smith", "spaced/Zoë Smith/bot.py:choose"),
        ("runs/*/model.safetensors:temperature=1", "lr=0.1,lr=0.2", None),
        ("runs/lr=*/model.safetensors", "0.1,0.2", "runs/lr=0.1/model.safetensors"),
        ("runs/lr=0.2/step-*", "0128", "runs/lr=0.2/step-0128.safetensors"),
        ("runs/lr=0.2/*", "model,step-0128", None),
        (
            "champion:worlds=5,model=runs/*/model.safetensors",
            "lr=0.1,lr=0.2",
            "champion:worlds=5,model=runs/lr=0.1/model.safetensors",
        ),
        ("exec:node class/*/bot.js --fast", "bob", "exec:node class/bob/bot.js --fast"),
        ("exec:python spaced/*/bot.py", "Zoë Smith", "exec:python 'spaced/Zoë Smith/bot.py'"),
        ("old=other/*/bot.py:choose", "old/ann", "other/ann/bot.py:choose"),
        ("par=heuristic", "par", "heuristic"),
        ("Ann B = class/ann/bot.py:choose", "Ann B", "class/ann/bot.py:choose"),
        ("mc=montecarlo:worlds=20", "mc", "montecarlo:worlds=20"),
        ("js=exec:node bot.js --depth=2", "js", "exec:node bot.js --depth=2"),
        ("slow=runs/lr=0.1/model.safetensors", "slow", "runs/lr=0.1/model.safetensors"),
    ],
)
def test_an_entry_is_named_as_its_author_would(files, typed, names, first_spec):
    entries = read_entries([typed])
    assert [*entries] == names.split(",")
    assert first_spec in (None, next(iter(entries.values())))


@pytest.mark.parametrize(
    "spec",
    [
        "montecarlo:worlds=20",
        "bot.py:Deep:depth=3",
        "package.module:Deep:pattern=a*",
        "exec:node bot.js --only=*",
        "exec:python -c 'print(x[0] * 2)'",
        "odd/bot[1].py:choose",
        "runs/lr=0.1/model.safetensors",
        "runs/lr=0.3/model.safetensors",
        "lr=3.zip",
        r"C:\runs\lr=1\model.zip",
    ],
)
def test_a_plain_spec_stays_as_it_is(files, spec):
    assert read_entries([spec]) == {spec: spec}


def test_names_that_would_clash_are_told_apart(files):
    entries = read_entries(["class/*/bot.py:choose", "other/*/bot.py:choose", "bob=net"])
    assert [*entries] == [
        "class/ann/bot.py:choose",
        "anton",
        "class/bob/bot.py:choose",
        "other/ann/bot.py:choose",
        "bob",
    ]
    assert [*read_entries(["net", "net", "net #2=random"])] == ["net", "net #3", "net #2"]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        (["clas/*/bot.py:choose", "net", "random"], r"No file matches clas/\*/bot.py"),
        (["runs/*"], "No file matches"),
        (["a=net", "a=random"], "Two agents are named 'a'"),
        (["net=random", "net"], "Two agents are named 'net'"),
        (["a="], "Write NAME=SPEC"),
        (["=net"], "Write NAME=SPEC"),
        (["random"] * 65, "from 1 to 64"),
    ],
)
def test_a_slip_is_explained(files, typed, message):
    with pytest.raises(OptionError, match=message):
        read_entries(typed)


def test_all_that_cannot_be_loaded_are_reported_together():
    write("class/ann/bot.py", "import numpi")
    write("class/bob/bot.py", "def chose(view): pass")
    with pytest.raises(BotError, match=r"(?s)3 agents.*ann: .*numpi.*bob: .*'chose'.*'heuristic'"):
        run_arena("66", ["class/*/bot.py:choose", "heuristc", "random"], out="run")
    assert not Path("run").exists()


@pytest.mark.parametrize("round_robin", [False, True])
def test_among_three_the_others_are_ranked_without_them(round_robin):
    write("bad.py", "raise SystemExit")
    options = {"round_robin": round_robin, "max_deals": 1}
    agents = ["bad.py:choose", "random", "absent.zip", "heuristic"]
    assert arena_figures("66", agents, **options) == arena_figures("66", agents[1::2], **options)
    result = run_arena("66", agents, **options)
    assert [*result.unloadable] == agents[::2] and "bad.py:choose is set aside" in result.notes[0]


def test_under_a_limit_no_way_of_failing_to_load_stops_the_others(monkeypatch):
    monkeypatch.setattr(python_process, "SECONDS_TO_START", 2)
    causes = {
        "while True: __import__('time').sleep(1)": "did not answer",
        "import os; os.kill(os.getpid(), 9)": "exited",
        "input('Your name?')": "EOFError",
        "def chose(view): pass": "Did you mean 'chose'",
    }
    for number, code in enumerate(causes):
        write(f"class/{number}.py", code)
    result = run_arena("66", ["class/*.py:choose", "random", "heuristic"], blocks=2, ms_a_move=500)
    assert len(result.standings) == 2
    for found, cause in zip(result.unloadable.values(), causes.values(), strict=True):
        assert cause in found
    with pytest.raises(OptionError, match="Did you mean 'chose'"):
        run_arena("66", ["class/3.py:choose", "random"], ms_a_move=500)
