"""What the commands share: the game's options, and a progress bar."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cardenvs.games import GAMES, make_game

if TYPE_CHECKING:
    from cardenvs.games.protocol import Game

INTERRUPTED = 130
COMPILING = "Compiling the game. This takes some seconds, and only the first time."

GameName = Annotated[
    str,
    typer.Argument(
        metavar="GAME", help=f"{' or '.join(GAMES)}. Any option may follow: 66:target=5."
    ),
]
Players = Annotated[int | None, typer.Option(help="3-6-9: 3, 4 (default) or 5.")]
PenaltyCounts = Annotated[
    str | None, typer.Option(help="3-6-9: the dangerous trick counts, as 3,6,9, or none.")
]
Rules = Annotated[str | None, typer.Option(help="66: standard (default) or santase.")]
MaxDeals = Annotated[int | None, typer.Option(help="End each match after this many deals.")]
Seed = Annotated[int, typer.Option(help="Fixes the cards and the agents' random choices.")]


def game_from(
    name: str, players: int | None, penalty_counts: str | None, rules: str | None, deals: int | None
) -> Game:
    from cardenvs.core.specs import parse_value

    flags = {"players": players, "rules": rules, "max_deals": deals}
    options = {key: value for key, value in flags.items() if value is not None}
    if penalty_counts is not None:
        options["penalty_counts"] = parse_value(penalty_counts)
    return make_game(name, **options)


@contextlib.contextmanager
def resumable(folder: Path | None) -> Iterator[None]:
    from cardenvs.core.folders import SETTINGS
    from cardenvs.core.text import printable

    if folder and (folder / SETTINGS).exists():
        kept = f"Keeping what {folder} holds already. For changed code, choose a new folder."
        typer.echo(printable(kept), err=True)
    try:
        yield
    except KeyboardInterrupt:
        advice = f" The same command goes on from what is saved in {folder}." if folder else ""
        typer.echo(f"Stopped.{advice}", err=True)
        raise typer.Exit(INTERRUPTED) from None


@contextlib.contextmanager
def progress_bar(unit: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on standard error, which also says so if the wait is for the compiler."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    from cardenvs.core.jit import announcing_compilation

    console = Console(stderr=True, highlight=False)
    columns = BarColumn(), MofNCompleteColumn(), unit, TimeRemainingColumn()
    with (
        Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar,
        announcing_compilation(lambda: console.print(COMPILING)),
    ):
        task = bar.add_task(unit, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)
