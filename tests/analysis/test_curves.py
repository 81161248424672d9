"""Comparing groups of training runs, on curves whose truth is planted."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import cardenvs
from cardenvs import OptionError, RunFolderError, compare_runs
from cardenvs.cli.main import app


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def planted(name, slope, game="66", points=5, judge="net"):
    """A run whose every figure rises in a straight line, to `slope` at 1,000 steps."""
    Path(name).mkdir()
    cardenvs.make_agent("net", game).model.save(f"{name}/model.safetensors")
    steps = np.linspace(0, 1000, points)
    figures = dict.fromkeys(("points", "margin", "wins"), slope * steps / 1000)
    curve = pd.DataFrame({"steps": steps, "seconds": steps / 10, "opponent": judge} | figures)
    curve.to_csv(f"{name}/curve.csv", index=False)
    return name


@pytest.mark.parametrize(("by", "end"), [("steps", 1000), ("seconds", 100)])
def test_the_intervals_are_students_and_welchs_over_runs(by, end):
    slopes = {"a": [0.1, 0.2, 0.35], "b": [0.5, 0.8], "lone": [0.4]}
    groups = {
        g: [planted(f"{g}{i}", x, points=3 + i) for i, x in enumerate(xs)]
        for g, xs in slopes.items()
    }
    found = compare_runs(groups, by=by)
    middle = found.curves.query(f"group == 'a' and metric == 'wins' and {by} == {end / 2}").iloc[0]
    expected = stats.ttest_1samp(np.array(slopes["a"]) / 2, 0).confidence_interval()
    assert (middle.low, middle.high) == pytest.approx(expected)
    a, b, lone = found.final.query("metric == 'margin'").itertuples()
    expected = stats.ttest_ind(slopes["b"], slopes["a"], equal_var=False).confidence_interval()
    assert (b.difference_low, b.difference_high) == pytest.approx(expected)
    assert np.isnan([a.difference, lone.low]).all() and lone.value == pytest.approx(0.4)


@pytest.mark.parametrize("game", ["369", "66"])
def test_the_command_plots_groups_of_seeds(game):
    for seed in range(2):
        planted(f"a{seed}", 0.1 + seed / 10, game), planted(f"b{seed}", 0.5 + seed / 10, game)
    printed = CliRunner().invoke(app, ["compare", "_$^$=a*", "b=b*"]).output
    assert ("+0.40" if game == "369" else "40.0%") in printed and "_$^$" in printed
    assert Path("comparison/comparison.png").read_bytes().startswith(b"\x89PNG")


def test_what_cannot_be_compared_is_refused():
    run = planted("a", 1)
    for other, message in (
        (planted("b", 1, "369"), "cannot be compared"),
        (planted("c", 1, judge="random"), "no judge in common"),
        ("missing", "not the folder of a finished"),
        ("./a", "twice"),
    ):
        with pytest.raises(OptionError, match=message):
            compare_runs({"all": [run, other]})
    Path("a/curve.csv").write_text("steps;wins\n1;0,5\n")
    with pytest.raises(RunFolderError, match="no longer as training wrote it"):
        compare_runs({"all": [run]})


@pytest.mark.parametrize(
    ("edit", "refusal"),
    [
        (lambda text: text + ",,,,,\n", None),
        (lambda text: "\ufeff" + text.replace("\n", "\r\n"), None),
        (lambda text: text.replace(",", ";"), "must name the columns opponent,steps"),
        (lambda text: text.replace("net,1.0", "net,"), "figures are missing"),
        (lambda text: text.replace("net,1.0", "Net,1.0"), "do not all have a row"),
    ],
)
def test_a_curve_that_went_through_a_spreadsheet_is_read_right_or_refused(edit, refusal):
    path = Path(planted("a", 1), "curve.csv")
    path.write_bytes(edit(path.read_text()).encode())
    if refusal:
        with pytest.raises(RunFolderError, match=refusal):
            compare_runs({"all": ["a"]})
    else:
        assert compare_runs({"all": ["a"]}).final.value.tolist() == [1, 1, 1]
