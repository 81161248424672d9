"""Nothing that a user has kept is lost, and the commands behave on other people's machines."""

import csv
import os
import sys
from pathlib import Path

import pandas as pd
import pexpect
import pytest
import torch
from support import python

from cardenvs import OptionError, Potential, RunFolderError, make_agent
from cardenvs.arena import run_arena
from cardenvs.cli import main
from cardenvs.core.files import write_atomically
from cardenvs.study import study_agents
from cardenvs.training import train
from cardenvs.training.ppo.learner import PpoLearner

TINY = {"width": 4, "num_envs": 8, "n_steps": 8, "batch_size": 64}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def arena(**options):
    return run_arena("66", ["montecarlo:worlds=1", "random"], blocks=8, out="run", **options)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def command(monkeypatch, words):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("sys.argv", ["cardenvs", *words.split()])
    with pytest.raises(SystemExit) as stopped:
        main.main()
    return stopped.value.code


def test_repeating_a_finished_run_leaves_its_records():
    arena()
    records = Path("run/records.jsonl")
    records.write_bytes(doubled := records.read_bytes() * 2)
    assert arena().blocks == 8
    Path("run/progress.jsonl").unlink()
    with pytest.raises(RunFolderError, match=r"progress\.jsonl is gone"):
        arena()
    assert records.read_bytes() == doubled


def test_lines_added_to_an_unfinished_run_are_set_aside():
    def interrupt(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        arena(progress=interrupt)
    with Path("run/records.jsonl").open("ab") as file:
        file.write(b"mine\n")
    arena()
    assert Path("run/set-aside.jsonl").read_bytes() == b"mine\n"
    assert len(Path("run/records.jsonl").read_bytes().splitlines()) == 16


def test_a_repeated_study_is_read_and_not_overwritten():
    def study():
        agents = {"=007": "heuristic", "1": "random"}
        return study_agents("369", agents, deals=200, judge="montecarlo", judged_deals=1, out="s")

    first = study()
    Path("s/report.html").write_text("With my notes.")
    before, again = contents("s"), study()
    assert contents("s") == before and again.records == first.records
    for name, frame in first.tables.items():
        pd.testing.assert_frame_equal(again.tables[name], frame, check_dtype=False)


def test_a_bot_that_always_forfeits_gets_no_verdict_and_fails_the_command(monkeypatch, capsys):
    Path("bot.py").write_text("def bot(view): raise ValueError('a\\r=1+1')")
    assert "No verdict" in command(monkeypatch, "arena 66 bot.py:bot random --blocks 30 --out run")
    assert "better" not in capsys.readouterr().out


def test_a_carriage_return_does_not_split_a_row():
    def bot(view):
        raise OptionError("a\r=1+1")

    run_arena("66", [bot, "random"], blocks=2, out="run")
    with Path("run/forfeits.csv").open(newline="") as file:
        assert [row["cause"] for row in csv.DictReader(file)] == ["a\r=1+1"] * 4


def test_in_a_terminal_prints_are_no_markup_and_a_log_gets_its_lines():
    Path("bot.py").write_text(
        "def bot(view):\n    print('[/book]', end='', flush=True)\n    return view.legal[0]"
    )
    tuning = ",".join(f"{name}={value}" for name, value in TINY.items())
    run = f"{sys.executable} -m cardenvs"
    line = f"{run} arena 66 bot.py:bot random --blocks 2 && "
    line += f"{run} train 66 --steps 64 --tuning {tuning} > log"
    terminal = os.environ | {"TERM": "xterm"}
    _, status = pexpect.run(f"sh -c '{line}'", withexitstatus=True, timeout=300, env=terminal)
    assert status == 0 and "64 steps | " in Path("log").read_text()
    assert Path("runs/66-ppo-seed0/model.safetensors").exists()


def test_quoted_globs_are_not_expanded_on_windows(monkeypatch):
    given = {}
    monkeypatch.setattr(main, "app", lambda **options: sys.exit(given.update(options)))
    command(monkeypatch, "study")
    assert given["windows_expand_args"] is False


def test_errors_name_the_users_file_and_a_stale_lock():
    with pytest.raises(FileNotFoundError, match=r"'absent/mine\.csv'$"):
        write_atomically(Path("absent/mine.csv"), b"")

    def intrude(*_):
        with pytest.raises(RunFolderError, match=r"delete run/\.lock"):
            arena()

    arena(progress=intrude)


def test_training_on_the_processor_leaves_an_old_gpu_driver_alone(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    assert train("66", "run", steps=1, tuning=TINY, evaluation_matches=1, device="cpu").steps == 64


def test_compiling_is_not_charged_to_the_minutes(monkeypatch):
    import numba

    improve, clock = PpoLearner.improve, [0.0]

    def compiling_for_an_hour(learner):
        with numba.core.event.trigger_event("numba:compiler_lock"):
            clock[0] += 3600
        clock[0] += 1
        return improve(learner)

    monkeypatch.setattr(PpoLearner, "improve", compiling_for_an_hour)
    monkeypatch.setattr(
        "cardenvs.training.run.time", type("T", (), {"monotonic": lambda: clock[0]})
    )
    monkeypatch.setattr(numba.core.event, "timer", lambda: clock[0])
    assert train("66", "run", minutes=0.05, tuning=TINY, evaluation_matches=1).steps == 3 * 64


def test_a_potential_takes_the_learners_discount_or_is_refused():
    def run(name, **gamma):
        hook = Potential(lambda states: states["card_points"], **gamma)
        options = {"tuning": TINY | {"gamma": 0.5}, "evaluation_matches": 1, "shaping": [hook]}
        return train("66", name, steps=64, **options).model.read_bytes()

    assert run("a") == run("b", gamma=0.5)
    with pytest.raises(OptionError, match=r"gamma=1, but the learner discounts by 0\.5"):
        run("c", gamma=1)


@pytest.mark.parametrize(
    "control",
    [
        "heuristic:penalty_counts=3,6,9",
        "heuristic:penalty_counts=3",
        "net:penalty_counts=4,other_rules=true",
        make_agent("heuristic", "369"),
    ],
)
def test_a_control_that_knows_a_real_penalty_count_is_refused(control):
    with pytest.raises(OptionError, match="is no control"):
        study_agents("369", {"a": "heuristic"}, controls={"a": control}, deals=200, judged_deals=0)


@pytest.mark.usefixtures("ray_stays_local")
def test_more_jobs_than_a_cluster_has_simply_wait():
    code = """
import ray
from cardenvs.arena import run_arena
ray.init(num_cpus=1, include_dashboard=False)
print("blocks:", run_arena("66", ["heuristic", "random"], blocks=8, jobs=64, ray=True).blocks)
"""
    assert "blocks: 8" in python(code)
