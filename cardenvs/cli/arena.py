"""`cardenvs arena`."""

from typing import TYPE_CHECKING, Annotated

import typer

from cardenvs.cli import common

if TYPE_CHECKING:
    from cardenvs.arena import ArenaResult


def arena(
    game: common.GameName,
    agents: Annotated[
        list[str],
        typer.Argument(metavar="AGENT...", help="Such as random, heuristic, montecarlo:worlds=20."),
    ],
    field: Annotated[
        str | None, typer.Option(help="Seat each agent alone among copies of this one.")
    ] = None,
    blocks: Annotated[
        int | None,
        typer.Option(help="Sets of cards, each played in every seating. Default: 1,000 matches."),
    ] = None,
    seed: common.Seed = 0,
    players: common.Players = None,
    penalty_counts: common.PenaltyCounts = None,
    rules: common.Rules = None,
    max_deals: common.MaxDeals = None,
) -> None:
    """Compare agents on the same cards from every seat."""
    from cardenvs.arena import run_arena

    chosen = common.game_from(game, players, penalty_counts, rules, max_deals)
    with common.progress_bar("matches") as progress:
        result = run_arena(chosen, agents, field=field, blocks=blocks, seed=seed, progress=progress)
    _print(result)


def _print(result: "ArenaResult") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    console = Console(markup=False, emoji=False, highlight=False)
    field = "" if result.field is None else f", each alone in a field of {result.field}"
    console.print(f"{result.game}: {result.matches:,} matches in {result.blocks:,} blocks{field}")
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    table.add_column("Agent", overflow="fold")
    for heading in "Points a deal", "Margin a deal", "Matches won":
        table.add_column(heading, justify="right", no_wrap=True)
    for row in result.standings.itertuples():
        table.add_row(
            row.agent,
            f"{row.points:.2f} ± {row.points_high - row.points:.2f}",
            f"{row.margin:+.2f} ± {row.margin_high - row.margin:.2f}",
            f"{row.wins:.1%} ({100 * row.wins_low:.1f}-{100 * row.wins_high:.1f})",
        )
    console.print(table)
    console.print("Intervals are 95%. Margin is points less the mean of the other seats'.")
