"""The tables, the JSON and the folders of reviews, exploits, advice and comparisons."""

import json
from pathlib import Path

import pandas as pd
import pytest
from support import duel, write
from test_curves import planted

import cardenvs
from cardenvs import RunFolderError

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")


def review(other=False, **options):
    duel("random", blocks=3, out="run")
    return cardenvs.review("run", judge="montecarlo:worlds=4", seed=int(other), jobs=1, **options)


def exploit(other=False, **options):
    return cardenvs.exploit(
        "66", "heuristic", deals=6, worlds=4, seed=int(other), jobs=1, **options
    )


def advice(other=False):
    view = cardenvs.position("66", hand="AH TH KS QS 9C JD", face_up="JS")
    return cardenvs.advise(view, "montecarlo:worlds=4", seed=int(other))


def comparison(other=False, **options):
    runs = [name if Path(name).exists() else planted(name, len(name)) for name in ("a", "bb")]
    return cardenvs.compare_runs({"all": runs[int(other) :]}, **options)


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.mark.parametrize(
    ("tool", "short", "long", "page"),
    [
        (review, {"summary", "habits", "breakdown", "worst"}, {"decisions"}, "review.html"),
        (exploit, {"habits", "breakdown"}, {"moves"}, "exploit.html"),
        (advice, {"values", "cards"}, set(), None),
        (comparison, {"curves", "final"}, set(), "comparison.png"),
    ],
)
def test_a_result_is_saved_whole_and_over_nothing_else(tool, short, long, page):
    result = tool()
    result.save("new/folder")
    saved, printed = contents("new/folder"), json.loads(result.to_json())
    assert {*result.tables} == short | long and not long & {*printed}
    assert json.loads(saved[result.JSON_FILE]) == printed and (not page or saved[page])
    for name, table in result.tables.items():
        assert pd.read_csv(f"new/folder/{name}.csv").shape == table.shape
    for name in short:
        figures = result.tables[name].select_dtypes("number")
        pd.testing.assert_frame_equal(
            pd.DataFrame(printed[name])[figures.columns].astype(float),
            figures.astype(float).reset_index(drop=True),
        )

    result.save("new/folder")
    write("mine/notes.txt", "mine")
    for refused, folder in (tool(other=True), "new/folder"), (result, "mine"):
        with pytest.raises(RunFolderError, match="choose a new folder"):
            refused.save(folder)
    assert contents("new/folder") == saved and contents("mine") == {"notes.txt": b"mine"}


@pytest.mark.parametrize("tool", [review, exploit, comparison])
def test_out_takes_the_same_work_again_and_no_other(tool):
    first = tool(out="out")
    assert tool(out="out").to_json() == first.to_json()
    saved = contents("out")
    assert saved[first.JSON_FILE].decode().strip() == first.to_json()
    write("mine/notes.txt", "mine")
    for other, folder in (True, "out"), (False, "mine"):
        with pytest.raises(RunFolderError, match="choose a new folder"):
            tool(other, out=folder)
    assert contents("out") == saved and contents("mine") == {"notes.txt": b"mine"}


def test_a_review_of_other_records_or_in_another_tools_folder_is_refused():
    duel("random", blocks=2, out="one"), duel("random", blocks=2, seed=1, out="two")
    cardenvs.review("one", judge="heuristic", jobs=1, out="out")
    for run, out, reason in ("two", "out", "version of the records"), ("one", "two", "no cardenvs"):
        with pytest.raises(RunFolderError, match=reason):
            cardenvs.review(run, judge="heuristic", jobs=1, out=out)


def test_an_exploit_is_not_written_into_the_folder_of_another_agents():
    exploit(out="out")
    with pytest.raises(RunFolderError):
        cardenvs.exploit("66", "net", deals=6, worlds=4, jobs=1, out="out")
