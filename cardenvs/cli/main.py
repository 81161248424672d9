"""The `cardenvs` command."""

import sys

import typer

from cardenvs.cli.arena import arena
from cardenvs.cli.train import train
from cardenvs.core.errors import CardEnvsError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command(no_args_is_help=True)(arena)
app.command(no_args_is_help=True)(train)


@app.callback()
def _about() -> None:
    """Bots and environments for the card games 3-6-9 and 66."""


def main() -> None:
    try:
        app(prog_name="cardenvs")
    except (CardEnvsError, OSError) as error:
        sys.exit(f"Error: {error}")
