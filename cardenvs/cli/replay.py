"""The `cardenvs replay` command."""

from pathlib import Path
from typing import Annotated

import typer

from cardenvs.cli import common
from cardenvs.core.files import unused_name, users_path


def replay(
    file: Annotated[Path, typer.Argument(help="Game records, or the folder of an arena or study.")],
    match: Annotated[int, typer.Option(help="Which match of the file, counted from 0.")] = 0,
    deal: Annotated[
        int | None, typer.Option(help="Open at this deal, from 0. A GIF shows only this deal.")
    ] = None,
    move: Annotated[int, typer.Option(help="Open at this move of the deal, from 0.")] = 0,
    costly: Annotated[
        int | None, typer.Option(help="Open this costly move of a study, by its number.")
    ] = None,
    seat: Annotated[int | None, typer.Option(help="Show this seat's view, not open cards.")] = None,
    values: Annotated[
        str | None, typer.Option(help="Show this bot's values, such as champion:worlds=100.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="A name ending in .html, .gif or .png. Default: a new page.")
    ] = None,
) -> None:
    """Write a match as a page to step through, an animation or a picture."""

    from cardenvs.analysis.replay import Replay
    from cardenvs.core.errors import OptionError
    from cardenvs.core.text import printable

    if out is None:
        out = unused_name(Path("replay.html"))
    elif users_path(out).exists():
        raise OptionError(f"{out} already exists: choose a new name")
    with common.resumable(None), common.progress_bar("replay"):
        if costly is None:
            Replay(file, match, deal=deal, move=move, seat=seat, values=values).save(out)
        elif match or move or deal is not None:
            raise OptionError("Give --costly, or --match, --deal and --move, not both")
        else:
            from cardenvs.study import costly_move

            costly_move(file, costly, seat=seat, values=values).save(out)
    print(printable(f"Wrote {out}"))
