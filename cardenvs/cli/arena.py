"""`cardenvs arena`."""

from __future__ import annotations  # Some annotations name what only type checkers import.

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cardenvs.cli import common
from cardenvs.core.errors import BotError
from cardenvs.core.text import in_words
from cardenvs.games import make_game

if TYPE_CHECKING:
    from cardenvs.arena import ArenaResult

_CARDS_JUDGED, _WORST_MOVES = 120, 3  # Of each bot, for its page.


@common.with_game_options
def arena(
    game: common.GameName,
    agents: Annotated[
        list[str],
        typer.Argument(
            metavar="AGENT...",
            help="Such as heuristic, montecarlo:worlds=20, a model's path, bot.py:MyBot, "
            "'exec:node bot.js', NAME=SPEC, or a glob in quotes: 'class/*/bot.py:choose'.",
        ),
    ],
    field: Annotated[
        str | None, typer.Option(help="Seat each agent alone among copies of this one.")
    ] = None,
    round_robin: Annotated[
        bool, typer.Option("--round-robin", help="Play each pair head to head, for a cross-table.")
    ] = False,
    metric: Annotated[
        str | None, typer.Option(help="points, margin, wins or penalty_rate.")
    ] = None,
    blocks: Annotated[
        int | None,
        typer.Option(help="Sets of cards, each played in every seating. Default: 1,000 matches."),
    ] = None,
    precision: Annotated[
        float | None, typer.Option(help="Play enough blocks for intervals of about ± this.")
    ] = None,
    decide: Annotated[
        float | None,
        typer.Option(
            help="Play until each pair is better, worse, or within ± this.", metavar="DELTA"
        ),
    ] = None,
    luck: Annotated[
        bool | None,
        typer.Option(help="Take luck out of the figures. Default: where it saves time."),
    ] = None,
    critic: Annotated[
        Path | None, typer.Option(help="A model, or net, to measure luck with.")
    ] = None,
    minutes: Annotated[float | None, typer.Option(help="Stop after this long.")] = None,
    ms_a_move: Annotated[
        float | None, typer.Option(help="A time limit. Bots then run in their own processes.")
    ] = None,
    jobs: Annotated[int, typer.Option(help="Processes to play in; -1 for every core.")] = 1,
    ray: common.Ray = False,
    as_json: common.AsJson = False,
    out: Annotated[
        Path | None, typer.Option(help="Keep the run here, to read or to resume.", metavar="DIR")
    ] = None,
    recorded_blocks: Annotated[
        int | None, typer.Option(help="With --out, record only this many blocks, and forfeits.")
    ] = None,
    stop_at_fault: Annotated[
        bool, typer.Option("--stop-at-fault", help="Let a bot's first fault through, for pdb.")
    ] = False,
    seed: common.Seed = 0,
    starts: common.Starts = None,
    **game_options: Any,
) -> None:
    """Compare agents on the same cards from every seat."""
    from cardenvs.arena import run_arena
    from cardenvs.cli.arena_printing import print_look, print_result

    chosen = make_game(game, **game_options)
    with (
        common.resumable(out),
        common.output_kept_clear(),
        common.progress_bar("matches", not stop_at_fault) as progress,
    ):
        result = run_arena(
            chosen,
            agents,
            field=field,
            round_robin=round_robin,
            metric=metric,
            blocks=blocks,
            precision=precision,
            decide=decide,
            luck=luck,
            critic=critic,
            minutes=minutes,
            ms_a_move=ms_a_move,
            seed=seed,
            starts=starts,
            jobs=jobs,
            ray=ray,
            out=out,
            recorded_blocks=recorded_blocks,
            stop_at_fault=stop_at_fault,
            progress=progress,
            on_look=print_look,
        )
        if out and result.cross_table is not None and recorded_blocks != 0:
            _add_worst_moves(result, out, seed=seed, jobs=jobs, ray=ray, progress=progress)
    if as_json:
        print(result.to_json())
    else:
        print_result(result, out)
    failures = []
    if result.broken:
        failures.append(f"half or more of the games were forfeited by {in_words(result.broken)}")
    if result.unloadable:
        failures.append(f"{in_words([*result.unloadable])} could not be loaded")
    if failures:
        raise BotError(f"No verdict for some: {'; '.join(failures)}")


def _add_worst_moves(result: ArenaResult, folder: Path, **options: Any) -> None:
    """Review each sound bot's first deals, and put its worst moves on its page."""
    import cardenvs

    if agents := [name for name in result.standings.agent if name not in result.broken]:
        deals = _CARDS_JUDGED // result.game.hand_size
        review = cardenvs.review(folder, agents=agents, deals=deals, listed=_WORST_MOVES, **options)
        result.write_leaderboard(folder, review)
