"""The `cardenvs` command."""

import io
import itertools
import signal
import sys
import traceback
from typing import Annotated

import typer

from cardenvs.cli.advise import advise
from cardenvs.cli.arena import arena
from cardenvs.cli.compare import compare
from cardenvs.cli.exploit import exploit
from cardenvs.cli.export import export
from cardenvs.cli.play import play
from cardenvs.cli.replay import replay
from cardenvs.cli.review import review
from cardenvs.cli.study import study
from cardenvs.cli.train import train
from cardenvs.core.errors import CardEnvsError
from cardenvs.core.text import printable

_MOVES = ("choose", "choose_batch")

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in arena, review, advise, exploit, train, compare, study, play, replay, export:
    app.command(no_args_is_help=True)(command)


def _print_version(asked: bool) -> None:
    if asked:
        import importlib.metadata  # It would slow the start of every command.

        print("cardenvs", importlib.metadata.version("cardenvs"))
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Bots and environments for the card games 3-6-9 and 66."""


def main() -> None:
    # Treat SIGTERM as Ctrl-C, so that bots' processes are ended and folders unlocked.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in sys.stdin, sys.stdout:  # No stray byte or odd name is worth stopping for.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="cardenvs", windows_expand_args=False)  # Windows expands even quoted ones.
    except (CardEnvsError, OSError) as error:
        if _was_raised_under_a_bot(error):
            raise
        notes = (line for note in getattr(error, "__notes__", ()) for line in note.splitlines())
        sys.exit("\n".join(map(printable, [*f"Error: {error}".split("\n"), *notes])))


def _was_raised_under_a_bot(error: BaseException) -> bool:
    """Return whether the error came from a user's bot's move, whose author needs the traceback."""
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    in_a_move = itertools.dropwhile(lambda frame: frame.f_code.co_name not in _MOVES, frames)
    return any(
        not frame.f_globals.get("__name__", "").startswith("cardenvs.") for frame in in_a_move
    )
