"""The learning curves of groups of training runs, side by side. The run is the unit."""

from __future__ import annotations  # Some annotations name what only type checkers import.

import itertools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cardenvs.agents.networks.models import Model
from cardenvs.agents.specs import plays_the_shipped_net
from cardenvs.analysis.training_files import CURVE, JUDGE, MODEL, shipped_net_of
from cardenvs.arena.metrics import unit_of
from cardenvs.core.checks import one_of, whole_number
from cardenvs.core.csv_files import read_csv
from cardenvs.core.errors import OptionError, RunFolderError
from cardenvs.core.files import users_path, write_atomically
from cardenvs.core.results import Result
from cardenvs.core.run_folders import changed_settings, run_folder, stored_settings, stored_versions
from cardenvs.core.statistics import UNKNOWN, Estimate, mean_of, unpaired_difference
from cardenvs.games.protocol import Game
from cardenvs.render.plots import as_text, png_bytes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PANELS = {"points": "Points a {unit}", "margin": "Margin a {unit}", "wins": "Share of matches won"}
FORMAT, MAX_GROUPS = "cardenvs comparison 1", 20
_AXES = {"steps": ("Million steps", 1e6), "seconds": ("Minutes", 60)}
_POINTS = 21
_MAY_DIFFER_IN_A_GROUP = (
    "format",
    "seed",
    "steps",
    "minutes",
    "judges",
    "evaluation_matches",
    "release",
    "threads",
)
Folders = Sequence[str | os.PathLike[str]]


@dataclass(frozen=True)
class Comparison(Result):
    """What `compare_runs` returns. The intervals are over runs, so a lone run has none.

    Attributes:
        game: The game of all the runs.
        by: `steps` or `seconds`.
        curves: A row for each group, judge, metric and point of the axis `by`, with the `value`,
            its `low` and `high`, and the number of `runs`.
        final: The same for the runs' last evaluations, with the `difference` from the first
            group, and that difference's `difference_low` and `difference_high`.
        notes: Any judges that were left out, and why.
    """

    game: Game
    by: str
    curves: pd.DataFrame
    final: pd.DataFrame
    notes: Sequence[str] = ()

    def about(self) -> dict[str, Any]:
        return {"by": self.by, "notes": self.notes}

    def write_pages(self, folder: Path) -> None:
        write_atomically(folder / "comparison.png", png_bytes(self.figure()))

    def figure(self) -> Figure:
        """Draw a panel for each judge and metric, with a line and a band for each group."""
        from matplotlib.figure import Figure  # It is slow to import.

        judges, (label, unit) = self.curves.opponent.unique(), _AXES[self.by]
        figure = Figure(figsize=(11, 0.8 + 2.5 * len(judges)), layout="constrained")
        figure.suptitle(f"{self.game}: the mean of each group, with 95% intervals over its runs")
        grid = figure.subplots(len(judges), len(PANELS), sharex=True, squeeze=False)
        for panels, judge in zip(grid, judges, strict=True):
            for axes, (metric, title) in zip(panels, PANELS.items(), strict=True):
                own = self.curves[(self.curves.opponent == judge) & (self.curves.metric == metric)]
                for group, rows in own.groupby("group", sort=False):
                    name = f"{as_text(group)} ({rows.runs.iloc[0]})"
                    axes.plot(rows[self.by] / unit, rows.value, label=name)
                    axes.fill_between(rows[self.by] / unit, rows.low, rows.high, alpha=0.2)
                axes.set_ylabel(title.format(unit=unit_of(self.game)))
                axes.grid(alpha=0.3)
            panels[1].set_title(f"Against {as_text(judge)}")
        figure.supxlabel(label, size="medium")
        handles = grid[0, 0].get_legend_handles_labels()
        figure.legend(*handles, loc="outside right upper", title="Group (runs)")
        return figure


def compare_runs(
    groups: Mapping[str, Folders], *, by: str = "steps", out: str | Path | None = None
) -> Comparison:
    """Compare groups of finished training runs, such as several seeds of each setting.

    Args:
        groups: The runs' folders, under a name for each group. The first is the baseline.
        by: The axis, `steps` or `seconds`. A group's curve ends where its shortest run does.
        out: A folder for `comparison.png`, `curves.csv` and `final.csv`.

    Raises:
        OptionError: If a folder is no finished run, the runs of a group differ in more than their
            seeds and budgets, or the runs share no game or no version of a judge.
        RunFolderError: If `out` holds anything but a comparison of these runs.
    """
    one_of("axis", by, _AXES)
    if not isinstance(groups, Mapping):
        raise OptionError("groups must be a dict from names to lists of training runs' folders")
    whole_number("The number of groups", len(groups), 1, MAX_GROUPS)
    runs = {name: [*map(_read, distinct_runs(name, groups[name]))] for name in groups}
    every = [run for group in runs.values() for run in group]
    game = every[0][0]
    for other, _ in every:
        if other != game:
            raise OptionError(f"Runs of {game} cannot be compared with runs of {other}")
    folders = [users_path(folder) for group in groups.values() for folder in group]
    judges, notes = _common_judges(folders, [curve for _, curve in every])

    curves, final = [], []
    for judge, metric in itertools.product(judges, PANELS):
        baseline = None
        for name, group in runs.items():
            own = [curve[curve.opponent == judge] for _, curve in group]
            where = {"group": name, "opponent": judge, "metric": metric, "runs": len(own)}
            points = np.linspace(
                max(c[by].min() for c in own), min(c[by].max() for c in own), _POINTS
            )
            values = np.array([np.interp(points, curve[by], curve[metric]) for curve in own])
            curves += [where | {by: x} | _mean(at) for x, at in zip(points, values.T, strict=True)]
            last = np.array([curve[metric].iloc[-1] for curve in own])
            gap = UNKNOWN if baseline is None else unpaired_difference(last, baseline)
            final.append(where | _mean(last) | gap.columns("difference"))
            baseline = last if baseline is None else baseline
    comparison = Comparison(game, by, pd.DataFrame(curves), pd.DataFrame(final), notes)
    if out is not None:
        named = {name: [*map(str, group)] for name, group in groups.items()}
        with run_folder(
            folder := users_path(out), {"format": FORMAT, "groups": named, "by": by}, {}
        ):
            comparison.write_into(folder)
    return comparison


def distinct_runs(name: str, folders: Folders) -> Folders:
    if isinstance(folders, str | os.PathLike) or not folders:
        raise OptionError(f"{name} must be a list of one or more training runs' folders")
    if len({users_path(folder).resolve() for folder in folders}) < len(folders):
        raise OptionError(f"{name} names a run twice, which would count it as two")
    _refuse_other_experiments(name, folders)
    return folders


def _refuse_other_experiments(group: str, folders: Folders) -> None:
    """Refuse runs that differ, since those of a group are taken for repeats of one experiment."""
    paths = [*map(users_path, folders)]
    for first, other in itertools.pairwise(paths):
        then, now = (stored_settings(path) for path in (first, other))
        # Each seed may start from weights of its own.
        own_weights = ["init"] if then.get("init") and now.get("init") else []
        exempt = [*_MAY_DIFFER_IN_A_GROUP, *own_weights]
        changes = changed_settings(then, now, exempt) if then and now else {}
        differences = [f"{name} is {a} and {b}" for name, (a, b) in changes.items()]
        differences += [
            f"{name} is another version"
            for name in _of_other_versions(first, other)
            if name != "init" and not name.startswith(JUDGE)
        ]
        if differences:
            raise OptionError(
                f"{first} and {other} are not seeds of one experiment: {'; '.join(differences)}. "
                f"Take one of them out of the group {group}."
            )


def _of_other_versions(first: Path, second: Path) -> list[str]:
    """List the players and hooks that both runs name, and that were not the same in both."""
    ours, theirs = stored_versions(first), stored_versions(second)
    if ours and theirs:
        return [name for name in ours if name in theirs and ours[name].change_to(theirs[name])]
    older = [stored_settings(path).get("fingerprints", {}) for path in (first, second)]
    return [name for name in older[0] if older[1].get(name, older[0][name]) != older[0][name]]


def _common_judges(folders: list[Path], curves: list[pd.DataFrame]) -> tuple[list[str], list[str]]:
    """List the judges that measured all the runs, with notes on any that are left out."""
    judges = [j for j in curves[0].opponent.unique() if all(j in {*c.opponent} for c in curves)]
    for first, other in itertools.combinations(folders, 2):
        for name in _of_other_versions(first, other):
            if name.startswith(JUDGE) and name.removeprefix(JUDGE) in judges:
                raise OptionError(
                    f"{first} and {other} were measured by different versions of {name}"
                )
    nets = {*map(shipped_net_of, folders)}
    left_out = [judge for judge in judges if len(nets) > 1 and plays_the_shipped_net(judge)]
    if judges == left_out:
        raise OptionError("The runs have no judge in common")
    notes = [
        f"{judge} is left out, since the runs met it in different releases." for judge in left_out
    ]
    return [judge for judge in judges if judge not in left_out], notes


def _read(run: str | os.PathLike[str]) -> tuple[Game, pd.DataFrame]:
    folder = users_path(run)
    if not all((folder / name).is_file() for name in (MODEL, CURVE)):
        raise OptionError(f"{run} is not the folder of a finished training run")
    try:
        curve = _whole_curve(read_csv(folder / CURVE, ["opponent"]))
    except ValueError as error:
        raise RunFolderError(
            f"{folder / CURVE} is no longer as training wrote it: {error}"
        ) from None
    return Model.load(folder / MODEL).game, curve.sort_values("steps", kind="stable")


def _whole_curve(table: pd.DataFrame) -> pd.DataFrame:
    """Raises `ValueError` unless every judge has every figure at every point."""
    figures = [*_AXES, *PANELS]
    if missing := [name for name in ("opponent", *figures) if name not in table]:
        raise ValueError(f"its first line must name the columns {','.join(missing)}, with commas")
    curve = table[["opponent", *figures]].astype(dict.fromkeys(figures, float))
    curve = curve.dropna(how="all", subset=figures)
    if curve.empty or curve.isna().any(axis=None):
        raise ValueError("some of its figures are missing")
    if curve.groupby("opponent").steps.agg(frozenset).nunique() > 1:
        raise ValueError("its opponents do not all have a row at each number of steps")
    return curve


def _mean(values: np.ndarray) -> dict[str, float]:
    return (mean_of(values) if len(values) > 1 else Estimate(values[0])).columns()
