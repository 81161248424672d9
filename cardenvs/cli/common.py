"""What the commands share: the game's options, and a progress bar."""

import contextlib
import functools
import inspect
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from cardenvs.core.files import users_path
from cardenvs.games import GAMES

INTERRUPTED = 130
COMPILING = "Compiling the code that is used here for the first time. This takes some seconds."

GameName = Annotated[
    str,
    typer.Argument(
        metavar="GAME", help=f"{' or '.join(GAMES)}. Any option may follow: 66:target=5."
    ),
]
_GAME_OPTIONS = {
    "players": (int, "3-6-9: 3, 4 (default) or 5."),
    "penalty_counts": (str, "3-6-9: the dangerous trick counts, as 3,6,9, or none."),
    "penalty_factor": (int, "3-6-9: a penalty costs 0, 1 (default) or 2 times the points."),
    "rules": (str, "66: standard (default), santase or schnapsen."),
    "max_deals": (int, "End each match after this many deals."),
}
Starts = Annotated[
    Path | None,
    typer.Option(help="Game records whose deals the episodes begin at.", metavar="FILE"),
]
Ray = Annotated[bool, typer.Option("--ray", help="Run the jobs on Ray.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, not tables.")]
Seed = Annotated[int, typer.Option(help="Fixes the cards and the agents' random choices.")]


def with_game_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the game's flags. Those that were typed reach it as `**game_options`."""

    @functools.wraps(command)
    def with_flags(**arguments: Any) -> None:
        from cardenvs.core.specs import parse_value

        typed = {name: arguments.pop(name) for name in _GAME_OPTIONS}
        given = {name: parse_value(str(text)) for name, text in typed.items() if text is not None}
        command(**arguments, **given)

    *own, _ = inspect.signature(command).parameters.values()
    flags = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind | None, typer.Option(help=meaning)],
        )
        for name, (kind, meaning) in _GAME_OPTIONS.items()
    ]
    with_flags.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
    with_flags.__annotations__ = {each.name: each.annotation for each in (*own, *flags)}
    return with_flags


@contextlib.contextmanager
def resumable(folder: Path | None) -> Iterator[None]:
    from cardenvs.core.run_folders import SETTINGS
    from cardenvs.core.text import printable

    if folder and (users_path(folder) / SETTINGS).exists():
        typer.echo(printable(f"{folder} holds a run already."), err=True)
    try:
        yield
    except KeyboardInterrupt:
        advice = f" The same command goes on from what is saved in {folder}." if folder else ""
        typer.echo(f"Stopped.{advice}", err=True)
        raise typer.Exit(INTERRUPTED) from None


@contextlib.contextmanager
def progress_bar(unit: str, shown: bool = True) -> Iterator[Callable[[int, int], None]]:
    """A bar on standard error, which also says so if the wait is for the compiler."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    from cardenvs.core.compiler.jit import announcing_compilation

    # What bots print passes through this console, and is no markup.
    console = Console(stderr=True, highlight=False, markup=False, emoji=False)
    columns = BarColumn(), MofNCompleteColumn(), unit, TimeRemainingColumn()
    with (
        Progress(
            *columns,
            console=console,
            transient=True,
            disable=not (shown and console.is_terminal),
            redirect_stdout=sys.stdout.isatty(),  # Or it would take lines meant for a file.
        ) as bar,
        announcing_compilation(lambda: console.print(COMPILING)),
    ):
        task = bar.add_task(unit, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)


@contextlib.contextmanager
def output_kept_clear() -> Iterator[None]:
    """Send to standard error whatever a bot's compiled code or its subprocesses print."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)


def groups_of_runs(texts: Iterable[str]) -> dict[str, list[str]]:
    """From `name=pattern`, or a bare pattern. A folder's own name may hold an equals sign."""
    groups: dict[str, list[str]] = {}
    for text in texts:
        name, _, pattern = text.partition("=")
        if not pattern or matching(text) != [text] or users_path(text).exists():
            name = pattern = text
        groups.setdefault(name, []).extend(matching(pattern))
    return groups


def matching(pattern: str) -> list[str]:
    import glob

    return sorted(glob.glob(str(users_path(pattern)))) or [pattern]  # noqa: PTH207
