"""A player's version is known by its files and by what it does."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import duel, margin, python, write

import cardenvs
from cardenvs import BotError, OptionError, RunFolderError
from cardenvs.arena import run_arena
from cardenvs.study import study_agents
from cardenvs.training import train

# The bots leave their files open, as students' do.
pytestmark = [
    pytest.mark.usefixtures("in_an_empty_folder"),
    pytest.mark.filterwarnings("ignore::ResourceWarning"),
]

STORED = Path(__file__).parents[1] / "stored"
PROGRAM = """import json, sys
{top}
for line in sys.stdin:
    message = json.loads(line)
    if message["type"] == "hello":
        print('{{"protocol": 1}}', flush=True)
    elif message["type"] == "turn":
        print(json.dumps({{"id": message["id"], "action": message["legal"][PLACE]}}), flush=True)
"""
READS_LATE = "def choose(view): return view.legal[int(open('place.txt').read())]"
RUN_PYTHON = f"exec:{sys.executable} -B -S"
QUICK = {"evaluation_matches": 1, "judges": ["random"], "rungs": [], "steps": 64}
TINY = {"width": 4, "num_envs": 8, "n_steps": 8, "batch_size": 64}


def late_data(place, _):
    write("bot.py", READS_LATE)
    write("place.txt", str(place))
    return "bot.py:choose"


def environment_variable(place, monkeypatch):
    write("bot.py", "import os\ndef choose(view): return view.legal[int(os.environ['PLACE'])]")
    monkeypatch.setenv("PLACE", str(place))
    return "bot.py:choose"


def rare_edit_to_a_helper(place, _):
    write("lib/helper.py", f"def rare(view): return view.legal[{place}]")
    write(
        "bot.py", "import sys\nsys.path.append('lib')\nimport helper\nchoose = lambda v: v.legal[0]"
    )
    return "bot.py:choose"


def file_in_an_option(place, _):
    write("bot.py", "def choose(view, book=None): return view.legal[0]")
    write("book.dat", str(place))
    return "bot.py:choose:book=book.dat"


def rebuilt_program(place, _):
    write("program", f"#!{sys.executable}\n" + PROGRAM.format(top=f"PLACE, RARE = 0, {place}"))
    Path("program").chmod(0o755)
    write("weights", "0")
    return "exec:./program weights"


def what_a_program_imports(place, _):
    write("program.py", PROGRAM.format(top="from part import PLACE"))
    write("part.py", f"PLACE = {place}")
    return f"{RUN_PYTHON} program.py"


def closure(place, _):
    return lambda view: view.legal[place]


@pytest.mark.parametrize(
    "version",
    [
        late_data,
        environment_variable,
        rare_edit_to_a_helper,
        file_in_an_option,
        rebuilt_program,
        what_a_program_imports,
        closure,
    ],
)
def test_a_run_goes_on_only_with_the_version_that_it_began_with(version, monkeypatch):
    duel(version(0, monkeypatch), blocks=2, out="run")
    with pytest.raises(RunFolderError, match="another version of bot:"):
        duel(version(-1, monkeypatch), blocks=4, out="run")
    result = duel(version(0, monkeypatch), blocks=4, out="run")
    assert result.blocks == 4 and not result.notes


def test_a_change_in_mid_run_is_refused_and_none_of_that_play_counts():
    expected = margin(duel(bot := late_data(0, None), blocks=40))
    duel(bot, blocks=8, out="run")
    with pytest.raises(BotError, match="bot changed during the run"):
        duel(bot, blocks=40, out="run", progress=lambda *_: late_data(-1, None))
    assert margin(duel(late_data(0, None), blocks=40, out="run")) == pytest.approx(expected)
    assert len(list(cardenvs.read_records("run"))) == 80 and Path("run/set-aside.jsonl").exists()


def test_a_study_and_a_review_refuse_a_change_in_mid_run_too():
    def change(*_):
        late_data(-1, None)

    with pytest.raises(BotError, match="changed during the run"):
        study_agents("369", [late_data(0, None)], deals=200, judged_deals=0, progress=change)
    duel("random", out="run")
    with pytest.raises(BotError, match="changed during the run"):
        cardenvs.review("run", judge=late_data(0, None), jobs=1, progress=change)


@pytest.mark.parametrize("log", ["", "an earlier line\n"])
def test_a_log_that_a_program_is_given_is_no_part_of_it(log):
    write("program.py", PROGRAM.format(top="PLACE = 0\nopen(sys.argv[1], 'a').write('started')"))
    write("moves.json", log)
    for blocks in 2, 4:
        assert duel(f"{RUN_PYTHON} program.py moves.json", blocks, out="run").blocks == blocks


def test_a_bot_that_does_not_repeat_itself_is_known_by_its_files_and_the_result_says_so():
    write("bot.py", text := "import secrets\ndef choose(view): return secrets.choice(view.legal)")
    for blocks in 2, 4:
        result = duel("bot.py:choose", blocks, out="run")
        assert "known by its files alone" in json.loads(result.to_json())["notes"][0]
    write("bot.py", text.replace("legal", "legal_cards"))
    with pytest.raises(RunFolderError, match="the module bot has changed"):
        duel("bot.py:choose", 6, out="run")


SCRIPT = """
import dataclasses, enum, functools, itertools, sys, typing, numba, numpy as np, cardenvs
from cardenvs.arena import run_arena
class Box(typing.Generic[typing.TypeVar("T")]): pass
class Row(typing.TypedDict): place: int
class End(enum.IntEnum): FIRST = 0
@numba.njit
def fast(): return 0
@functools.cache
def slow(): return {"a", "b", "c"}
@dataclasses.dataclass
class Bot(cardenvs.Agent):
    seen: typing.ClassVar[list] = []
    def __post_init__(self):
        self.inner, self.log = cardenvs.make_agent("net", "66"), open("log", "a")
    def choose(self, view):
        self.seen.append((Box(), Row(place=End.FIRST), fast(), slow(), self.log.write("x")))
        return self.inner.act(view)
choose = Bot.choose
result = run_arena("66", [Bot(), "random"], blocks=int(sys.argv[1]), out="run")
assert result.forfeits.empty and not result.notes and Bot.seen == [] and Bot.choose is choose
"""


def test_a_scripts_own_bot_is_the_same_in_another_process_and_is_left_alone():
    write("script.py", SCRIPT)
    python(None, "script.py", 2, PYTHONHASHSEED=1)
    write("script.py", f"# Its lines have moved.\n{SCRIPT}")
    python(None, "script.py", 4, PYTHONHASHSEED=2)
    assert json.loads(Path("run/result.json").read_text())["blocks"] == 4


@pytest.mark.parametrize(("edited", "goes_on"), [("BY_A_SET", True), ("BY_A_FILE", False)])
def test_the_order_of_a_set_in_another_process_is_no_change(edited, goes_on):
    choice = {
        "BY_A_SET": "next(iter(set(view.legal)))",
        "BY_A_FILE": "view.legal[int(open('place').read()) * random.randrange(2)]",
    }
    write("bot.py", f"import random\ndef choose(view): return {choice[edited]}")
    words = [
        sys.executable,
        "-m",
        "cardenvs",
        "arena",
        "66",
        "bot.py:choose",
        "random",
        "--out=run",
    ]
    for place, blocks in (0, 2), (-1, 4):
        write("place", str(place))
        done = subprocess.run([*words, f"--blocks={blocks}"], capture_output=True, text=True)
    said = " ".join((done.stdout if goes_on else done.stderr).split())
    assert ("by its files alone" if goes_on else "another version") in said


HOOK = (
    "import numpy\ndef pay(move): return numpy.full((len(move.mover), 2), float(open('w').read()))"
)


def training(out, **options):
    return train("66", out, tuning=TINY, **QUICK | options)


def test_hooks_are_known_by_what_they_pay():
    write("hooks.py", HOOK)
    for seed, weight in enumerate(["0.1", "0.1", "0.2"]):
        write("w", weight)
        training(f"run{seed}", seed=seed, shaping="hooks.py:pay")
    with pytest.raises(RunFolderError, match="another version of the hook pay"):
        training("run0", shaping="hooks.py:pay", steps=128)
    assert cardenvs.compare_runs({"same": ["run0", "run1"], "other": ["run2"]}).final.runs[0] == 2
    with pytest.raises(OptionError, match="the hook pay is another version"):
        cardenvs.compare_runs({"all": ["run0", "run2"]})


def test_compare_refuses_other_settings_in_a_group_and_other_versions_of_a_judge():
    training("a", judges=[late_data(0, None)])
    training("b", judges=[late_data(0, None)], seed=1, reward="win")
    training("c", judges=[late_data(-1, None)])
    with pytest.raises(OptionError, match='reward is "score" and "win"'):
        cardenvs.compare_runs({"all": ["a", "b"]})
    with pytest.raises(OptionError, match=r"different versions of the judge bot\.py"):
        cardenvs.compare_runs({"first": ["a"], "second": ["c"]})


def test_checking_a_hook_leaves_the_one_that_trains_as_it_was():
    def pay(move):
        sizes.add(len(move.mover))
        return np.zeros((len(move.mover), 2))

    sizes = set()
    training("run", shaping=[pay])
    assert sizes == {TINY["num_envs"]}


@pytest.mark.parametrize("stored", ["arena-with-fingerprints", "arena-with-versions"])
def test_a_stored_run_goes_on_unless_its_bot_has_changed(stored):
    shutil.copytree(STORED / stored, ".", dirs_exist_ok=True)
    os.utime("run/settings.json", (1, 1))

    def go_on():
        return run_arena("66", ["bot.py:choose", "heuristic"], blocks=4, max_deals=1, out="run")

    helper = Path("helper.py").read_text()
    write("helper.py", helper.replace("0", "-1"))
    with pytest.raises(RunFolderError, match=r"another version of bot\.py"):
        go_on()
    write("helper.py", helper)
    assert go_on().blocks == 4
