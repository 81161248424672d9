"""A run's folder: it can be resumed, and nothing in it is lost."""

import csv
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import arena_figures

import cardenvs
from cardenvs import OptionError, RunFolderError
from cardenvs.arena import run_arena
from cardenvs.core.files import write_atomically

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")

SEARCH = "66", ["montecarlo:worlds=3", "random", "heuristic"]


def arena(**options):
    return run_arena("66", ["montecarlo:worlds=1", "random"], blocks=8, out="run", **options)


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


def test_a_carriage_return_does_not_split_a_row():
    def bot(view):
        raise OptionError("a\r=1+1")

    run_arena("66", [bot, "random"], blocks=2, out="run")
    with Path("run/forfeits.csv").open(newline="") as file:
        assert [row["cause"] for row in csv.DictReader(file)] == ["a\r=1+1"] * 4


def test_errors_name_the_users_file_and_a_stale_lock():
    with pytest.raises(FileNotFoundError, match=r"'absent/mine\.csv'$"):
        write_atomically(Path("absent/mine.csv"), b"")

    def intrude(*_):
        with pytest.raises(RunFolderError, match=r"delete run/\.lock"):
            arena()

    arena(progress=intrude)


def test_minutes_end_a_run_for_good(tmp_path):
    options = {"minutes": 0.01, "out": tmp_path, "max_deals": 1}
    first = arena_figures("369", ["montecarlo:worlds=5", "random"], **options)
    assert arena_figures("369", ["montecarlo:worlds=5", "random"], **options) == first
    assert len((tmp_path / "records.jsonl").read_bytes().splitlines()) == 6 * first[0]


@pytest.mark.parametrize("cut", ["progress.jsonl", "records.jsonl", None])
@pytest.mark.parametrize("budget", [{"blocks": 12}, {"precision": 0.12}])
def test_a_run_resumes_even_with_its_last_line_cut_short(tmp_path, cut, budget):
    def interrupt(done, planned):
        if done > 0.6 * planned:
            raise KeyboardInterrupt

    whole = arena_figures(*SEARCH, **budget, out=tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        run_arena(*SEARCH, **budget, out=tmp_path / "run", progress=interrupt)
    for _ in "stopped", "finished":
        if cut:
            (tmp_path / "run" / cut).write_bytes((tmp_path / "run" / cut).read_bytes()[:-9])
        seen = []
        assert (
            arena_figures(
                *SEARCH, **budget, out=tmp_path / "run", progress=lambda *a, s=seen: s.append(a)
            )
            == whole
        )
        assert seen[0][0] > 0
        records = [(tmp_path / name / "records.jsonl").read_bytes() for name in ("whole", "run")]
        assert records[0] == records[1]


def test_a_killed_command_resumes(tmp_path):
    words = ["arena", SEARCH[0], *SEARCH[1], "--blocks", "400", "--out", str(tmp_path)]
    with subprocess.Popen([sys.executable, "-m", "cardenvs", *words]) as child:
        journal = tmp_path / "progress.jsonl"
        while child.poll() is None and not (journal.exists() and journal.stat().st_size):
            time.sleep(0.005)
        child.kill()
    assert not (tmp_path / "result.json").exists()
    assert arena_figures(*SEARCH, blocks=400, out=tmp_path) == arena_figures(*SEARCH, blocks=400)


def test_a_folder_refuses_other_settings_and_edited_records(tmp_path):
    run_arena(*SEARCH, blocks=4, out=tmp_path, recorded_blocks=1)
    records = tmp_path / "records.jsonl"
    assert len(records.read_bytes().splitlines()) == 6
    with pytest.raises(cardenvs.RunFolderError, match="blocks was 4 and is now 3"):
        run_arena(*SEARCH, blocks=3, out=tmp_path, recorded_blocks=1)
    edited = records.read_bytes().replace(b"\n", b"\r\n")
    records.write_bytes(edited)
    with pytest.raises(cardenvs.RunFolderError, match="edited"):
        run_arena(*SEARCH, blocks=4, out=tmp_path, recorded_blocks=1)
    assert records.read_bytes() == edited
