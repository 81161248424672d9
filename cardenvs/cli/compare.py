"""`cardenvs compare`."""

from pathlib import Path
from typing import Annotated

import typer

from cardenvs.cli import common
from cardenvs.core.files import unused_name


def compare(
    groups: Annotated[
        list[str],
        typer.Argument(
            metavar="GROUP...", help="Training runs, such as 'ppo=runs/66-ppo-*', in quotes."
        ),
    ],
    by: Annotated[str, typer.Option(help="The axis: steps or seconds.")] = "steps",
    as_json: common.AsJson = False,
    out: Annotated[
        Path | None,
        typer.Option(help="For the picture and its tables. Default: a new folder.", metavar="DIR"),
    ] = None,
) -> None:
    """Plot the learning curves of groups of training runs, with intervals over their seeds."""
    from cardenvs.analysis.curves import compare_runs
    from cardenvs.cli.printing import print_comparison

    out = out or unused_name(Path("comparison"))
    comparison = compare_runs(common.groups_of_runs(groups), by=by, out=out)
    if as_json:
        print(comparison.to_json())
    else:
        print_comparison(comparison, out)
