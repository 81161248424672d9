"""A study of training runs, checkpoint by checkpoint. Across runs, the run is the unit."""

import itertools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from cardenvs.agents.seating import try_out
from cardenvs.agents.specs import AgentSpec, parse_player
from cardenvs.analysis.curves import Folders, distinct_runs
from cardenvs.analysis.training_files import MODEL, snapshots_in, steps_of
from cardenvs.core.checks import whole_number
from cardenvs.core.errors import OptionError
from cardenvs.core.files import users_path
from cardenvs.core.statistics import mean_of, unpaired_difference
from cardenvs.core.workers import Progress, Workers
from cardenvs.games import game_for
from cardenvs.games.protocol import Game
from cardenvs.study.controls import as_control
from cardenvs.study.design import DESCRIBED, HEADLINES_ONLY, Design, Subject
from cardenvs.study.findings import MAX_SUBJECTS, Measured, joined
from cardenvs.study.measures import ESTIMATE, HEADLINES, SUMMARY_COLUMNS, Measures
from cardenvs.study.results import Study, kept_study
from cardenvs.study.tallies import checked_game

DEFAULT_DEALS, DEFAULT_CHECKPOINTS = 10_000, 11


def study_runs(
    game: str | Game,
    groups: Mapping[str, Folders],
    *,
    controls: Folders = (),
    checkpoints: int = DEFAULT_CHECKPOINTS,
    field: AgentSpec = "heuristic",
    deals: int = DEFAULT_DEALS,
    seed: int = 0,
    jobs: int = 1,
    ray: bool = False,
    out: str | Path | None = None,
    progress: Progress | None = None,
    **game_options: Any,
) -> Study:
    """Measure groups of training runs at evenly spaced snapshots.

    Args:
        game: 3-6-9, with the runs' options.
        groups: The runs' folders, under a name for each group. The first is the baseline.
        controls: Twin runs without penalties. The runs of each group take them in turn.
        checkpoints: How many snapshots of each run to measure.
        field: The opponents.
        deals: For each snapshot.
        seed: Fixes the cards.
        jobs: How many processes to work in; -1 for every core.
        ray: Whether those processes are on a Ray cluster.
        out: A folder for the report, its tables and its figures.
        progress: Called now and then with how much is done, and how much there is to do.
        **game_options: The game's options, such as `players=5` or `max_deals=1`.

    Raises:
        OptionError: If a folder is not that of a finished run.
        RunFolderError: If the folder is in use, or holds another study.
    """
    game = checked_game(game_for(study_runs, game, game_options))
    design = Design(game, parse_player(field, game), deals, seed, Workers(jobs, ray))
    stages = whole_number("checkpoints", checkpoints, 2)
    whole_number("The number of groups", len(groups), 1, MAX_SUBJECTS)
    runs = {
        str(run): _checkpoints(run, stages) for g in groups for run in distinct_runs(g, groups[g])
    }
    twins = {
        str(run): _checkpoints(run, stages)
        for run in controls and distinct_runs("controls", controls)
    }
    players = {path: parse_player(path, game) for paths in runs.values() for path in paths}
    for paths in runs.values():
        try_out(players[paths[-1]])
    players |= {path: as_control(path, game) for paths in twins.values() for path in paths}
    # The runs of a group get different cards, or their intervals would miss the luck they share.
    pairs = {
        (name, cards): (str(run), twin)
        for name in groups
        for cards, (run, twin) in enumerate(
            zip(groups[name], itertools.cycle([*twins.values()] or [[]]))
        )
    }
    subjects = {
        (path, cards): Subject(
            str(path), players[path], DESCRIBED if path in twin else HEADLINES_ONLY, cards=cards
        )
        for (_, cards), (run, twin) in pairs.items()
        for path in runs[run] + twin
    }
    settings = {
        "groups": {name: list(map(str, folders)) for name, folders in groups.items()},
        "controls": list(twins),
        "checkpoints": stages,
        "field": design.field.name,
        "deals": design.matches * game.fixed_deals,
        "seed": seed,
    }
    notes = [
        f"{name} is one run, so its intervals are over deals, and its comparisons have none."
        for name in groups
        if len(groups[name]) < 2
    ]

    def work() -> Measured:
        samples = dict(zip(subjects, design.play(list(subjects.values()), progress), strict=True))
        parts = []
        for (name, cards), (run, twin) in pairs.items():
            for stage, path in enumerate(runs[run]):
                control = samples[twin[stage], cards] if twin else None
                measures = Measures(game, name, samples[path, cards], control)
                tables = measures.frames()
                where = {"run": run, "stage": stage, "steps": steps_of(path)}
                for frame in tables.values():
                    for place, column in enumerate(where.items(), 1):
                        frame.insert(place, *column)
                parts.append(tables)
            notes.extend(f"The last checkpoint of {run}, in {note}" for note in measures.notes())
        tables = joined(parts)
        headlines = _headlines(tables)
        learning = _across_runs(headlines)
        across = {"learning": learning, "comparisons": _comparisons(headlines)}
        return Measured(tables | across | {"summary": _at_the_end(learning)}, notes, [])

    inputs = {str(path): player for path, player in players.items()} | {"the field": design.field}
    return kept_study(out, game, settings, inputs, work)


def _checkpoints(run: str | os.PathLike[str], stages: int) -> list[Path]:
    """Pick snapshots that are evenly spaced in steps, even if the run was extended."""
    snapshots = snapshots_in(users_path(run))
    if not snapshots or not (users_path(run) / MODEL).exists():
        raise OptionError(f"{run} is not the folder of a finished training run")
    if len(snapshots) < stages:
        raise OptionError(
            f"{run} has only {len(snapshots)} checkpoints: ask for that many or fewer"
        )
    wanted = (max(snapshots) * stage / (stages - 1) for stage in range(stages))
    return [snapshots[min(snapshots, key=lambda steps: abs(steps - at))] for at in wanted]


def _headlines(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Make a row for each checkpoint and measure."""
    keys, summary = ["agent", "run", "stage", "steps"], tables["summary"]
    parts = [tables["outcomes"][[*keys, "measure", *ESTIMATE]]]
    for name in (name for name, source in HEADLINES.items() if source != "outcomes"):
        figures = summary[[name, f"{name}_low", f"{name}_high"]].set_axis(ESTIMATE, axis=1)
        parts.append(summary[keys].assign(measure=name, **figures))
    return pd.concat(parts)


def _at_the_end(learning: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for agent, own in learning.query("stage == stage.max()").groupby("agent", sort=False):
        figures = own.set_index("measure").loc[list(HEADLINES), ESTIMATE].to_numpy()
        rows.append([agent, *figures.ravel()])
    return pd.DataFrame(rows, columns=["agent", *SUMMARY_COLUMNS])


def _across_runs(headlines: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for key, runs in headlines.groupby(["agent", "measure", "stage"], sort=False):
        estimate = mean_of(runs.value.to_numpy()) if len(runs) > 1 else runs[ESTIMATE].iloc[0]
        rows.append((*key, runs.steps.mean(), len(runs), *estimate))
    return pd.DataFrame(rows, columns=["agent", "measure", "stage", "steps", "runs", *ESTIMATE])


def _comparisons(headlines: pd.DataFrame) -> pd.DataFrame:
    """Subtract the first group from each other, at the end and as a mean over the run."""
    rows, (first, *others) = [], headlines.agent.unique()
    trained = headlines[headlines.stage > 0]
    spans = {"whole run": trained, "end": trained[trained.stage == trained.stage.max()]}
    for (span, part), name in itertools.product(spans.items(), others):
        for measured, frame in part.groupby("measure", sort=False):
            by_run = frame.groupby(["agent", "run"]).value.agg(lambda x: x.mean(skipna=False))
            estimate = unpaired_difference(by_run[name].to_numpy(), by_run[first].to_numpy())
            rows.append((name, first, measured, span, *estimate))
    return pd.DataFrame(
        rows, columns=["agent", "other", "measure", "over", "difference", "low", "high"]
    )
