"""`cardenvs review`."""

from pathlib import Path
from typing import Annotated

import typer

from cardenvs.cli import common
from cardenvs.core.files import unused_name, users_path


def review(
    run: Annotated[Path, typer.Argument(help="The folder of an arena run, or a file of records.")],
    judge: Annotated[
        str | None,
        typer.Option(
            help="Default: champion or ismcts. A bot without values shows where it differs."
        ),
    ] = None,
    agent: Annotated[
        list[str] | None, typer.Option(help="Review only this one. Repeatable.")
    ] = None,
    deals: Annotated[int | None, typer.Option(help="Stop after this many. Default: all.")] = None,
    listed: Annotated[int, typer.Option(help="How many moves to list for each agent.")] = 10,
    jobs: Annotated[int, typer.Option(help="Processes to judge in; -1 for every core.")] = -1,
    ray: common.Ray = False,
    as_json: common.AsJson = False,
    out: Annotated[
        Path | None, typer.Option(help="Default: a new folder beside the records.", metavar="DIR")
    ] = None,
    seed: common.Seed = 0,
) -> None:
    """Name each agent's costliest habits, and list its worst moves."""
    import cardenvs
    from cardenvs.cli.printing import print_review

    if out is None:
        home = path if (path := users_path(run)).is_dir() else path.parent
        out = unused_name(home / "review")
    with (
        common.resumable(None),
        common.output_kept_clear(),
        common.progress_bar("deals") as progress,
    ):
        result = cardenvs.review(
            run,
            judge=judge,
            agents=agent,
            deals=deals,
            listed=listed,
            seed=seed,
            jobs=jobs,
            ray=ray,
            out=out,
            progress=progress,
        )
    if as_json:
        print(result.to_json())
    else:
        print_review(result, out)
