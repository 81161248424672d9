"""The `cardenvs play` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cardenvs.cli import common
from cardenvs.core.files import users_path
from cardenvs.games import GAMES, make_game


@common.with_game_options
def play(
    game: Annotated[
        str, typer.Argument(metavar="GAME", help="369 or 66, or the file of a match to go on with.")
    ],
    against: Annotated[
        list[str] | None,
        typer.Option(help="One agent for all, or repeat it for each seat. Default: champion."),
    ] = None,
    seat: Annotated[int, typer.Option(help="Your seat.")] = 0,
    hints: Annotated[str | None, typer.Option(help="Who gives hints. Default: champion.")] = None,
    out: Annotated[
        Path | None, typer.Option(help="Where the match is kept. Default: a new file here.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Fixes the cards. Default: fresh ones.")] = None,
    **game_options: Any,
) -> None:
    """Play a match in the terminal. It is saved after every move."""
    import contextlib
    import time

    from cardenvs.cli.terminal import converse
    from cardenvs.core.errors import OptionError
    from cardenvs.tables.human_match import HumanMatch

    out = out and users_path(out)
    if game.lower().endswith((".jsonl", ".json")) or (
        game not in GAMES and users_path(game).is_file()
    ):
        if seat or game_options or out:
            raise OptionError("A saved match keeps its own seat, options and file")
        match = HumanMatch.resume(users_path(game), against or (), seed)
    else:
        chosen = make_game(game, **game_options)
        out = out or Path(f"{chosen.name}-{time.strftime('%Y%m%d-%H%M%S')}.jsonl")
        match = HumanMatch(chosen, out, against or (), seat, seed)
    with contextlib.closing(match):
        converse(match, hints)
