"""`cardenvs compare`."""

from pathlib import Path
from typing import Annotated

import typer

from cardenvs.cli import common


def compare(
    groups: Annotated[
        list[str],
        typer.Argument(
            metavar="GROUP...", help="Training runs, such as 'ppo=runs/66-ppo-*', in quotes."
        ),
    ],
    by: Annotated[str, typer.Option(help="The axis: steps or seconds.")] = "steps",
    out: Annotated[
        Path, typer.Option(help="For the picture and its tables.", metavar="DIR")
    ] = Path("comparison"),
) -> None:
    """Plot the learning curves of groups of training runs, with intervals over their seeds."""
    from cardenvs.analysis.curves import compare_runs
    from cardenvs.cli.printing import print_comparison

    print_comparison(compare_runs(common.groups_of_runs(groups), by=by, out=out), out)
