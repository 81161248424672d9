"""`cardenvs study`."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from cardenvs.cli import common
from cardenvs.core.files import users_path
from cardenvs.games import make_game


@common.with_game_options
def study(
    game: Annotated[str, typer.Argument(metavar="GAME", help="369.")],
    out: Annotated[Path, typer.Option(help="For the tables, figures and report.", metavar="DIR")],
    subjects: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="AGENT...", help="Agents; or files of records; or training runs' folders."
        ),
    ] = None,
    group: Annotated[
        list[str] | None,
        typer.Option(help="Training runs to pool, such as 'plain=runs/plain-*'. Repeatable."),
    ] = None,
    control: Annotated[
        list[str] | None,
        typer.Option(help="Optional: a twin without penalties, for each model in turn, or runs."),
    ] = None,
    field: Annotated[str | None, typer.Option(help="The opponents. Default: heuristic.")] = None,
    deals: Annotated[
        int | None, typer.Option(help="Default: 36,000 an agent, or 10,000 a checkpoint.")
    ] = None,
    checkpoints: Annotated[int | None, typer.Option(help="Of each run. Default: 11.")] = None,
    judge: Annotated[
        str | None, typer.Option(help="Whose values find the costly moves. Default: champion.")
    ] = None,
    judged_deals: Annotated[int | None, typer.Option(help="Default: 120. 0 for none.")] = None,
    saved_deals: Annotated[
        int | None, typer.Option(help="Save each agent's choices in this many deals as a table.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(help="Processes to play in; -1 for every core.")
    ] = None,
    ray: common.Ray = False,
    as_json: common.AsJson = False,
    seed: common.Seed = 0,
    **game_options: Any,
) -> None:
    """Measure whether, how and at what cost agents avoid the 3-6-9 thresholds."""
    import inspect

    from cardenvs.agents.specs import named_players
    from cardenvs.cli.printing import print_study
    from cardenvs.core.errors import OptionError
    from cardenvs.study import study_agents, study_records, study_runs
    from cardenvs.study.controls import own_control
    from cardenvs.study.findings import MAX_SUBJECTS
    from cardenvs.study.tallies import checked_game

    chosen = checked_game(make_game(game, **game_options))
    subjects, control = subjects or [], control or []
    kinds = {_kind(subject) for subject in subjects} | ({"runs"} if group else set())
    if len(kinds) != 1:
        raise OptionError("Study one kind of thing: agents, files of records, or training runs")
    options: dict[str, Any] = {"field": field, "deals": deals, "checkpoints": checkpoints}
    options |= {
        "judge": judge,
        "judged_deals": judged_deals,
        "saved_deals": saved_deals,
        "jobs": jobs,
    }
    run: Any
    arguments: tuple[Any, ...]
    if kinds == {"records"}:
        run, arguments = study_records, (subjects,)
        options |= {"control": control or None, **game_options}
    elif kinds == {"runs"}:
        groups = {run: [run] for run in subjects} | common.groups_of_runs(group or ())
        run, arguments = study_runs, (chosen, groups)
        options["controls"] = [run for pattern in control for run in common.matching(pattern)]
    else:
        agents = named_players(subjects, chosen, MAX_SUBJECTS)
        lacking = [name for name, player in agents.items() if own_control(player) is None]
        if len(control) not in (0, len(lacking)):
            raise OptionError(f"Give one --control for each agent that lacks its own: {lacking}")
        run, arguments = study_agents, (chosen, agents)
        options["controls"] = dict(zip(lacking, control, strict=False))
    options = {name: value for name, value in options.items() if value is not None}
    if unknown := options.keys() - inspect.signature(run).parameters.keys():
        flag = min(unknown).replace("_", "-")
        raise OptionError(f"--{flag} does not apply to a study of {kinds.pop()}")
    with (
        common.resumable(None),
        common.output_kept_clear(),
        common.progress_bar("deals") as progress,
    ):
        result = run(*arguments, **options, ray=ray, seed=seed, out=out, progress=progress)
    if as_json:
        print(result.to_json())
    else:
        print_study(result, out)


def _kind(subject: str) -> str:
    from cardenvs.agents.specs import built_in_kind
    from cardenvs.core.run_folders import SETTINGS
    from cardenvs.records.match_record import RECORDS

    if subject.lower().endswith((".jsonl", ".json")):
        return "records"
    if built_in_kind(subject) or not os.path.isfile(users_path(subject) / SETTINGS):  # noqa: PTH113
        return "agents"
    return "records" if (users_path(subject) / RECORDS).exists() else "runs"
