"""The `cardenvs` command."""

import signal
import sys

import typer

from cardenvs.cli.arena import arena
from cardenvs.cli.export import export
from cardenvs.cli.train import train
from cardenvs.core.errors import CardEnvsError
from cardenvs.core.text import printable

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command(no_args_is_help=True)(arena)
app.command(no_args_is_help=True)(train)
app.command(no_args_is_help=True)(export)


@app.callback()
def _about() -> None:
    """Bots and environments for the card games 3-6-9 and 66."""


def main() -> None:
    # As Ctrl-C does, so that bots' processes are ended and folders unlocked.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="cardenvs")
    except (CardEnvsError, OSError) as error:
        sys.exit(f"Error: {printable(str(error))}")
