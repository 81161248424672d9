"""The arena's results in the terminal."""

import sys
from collections.abc import Iterator
from pathlib import Path
from textwrap import shorten
from typing import Any

from cardenvs.arena import ArenaResult
from cardenvs.arena.leaderboard import LEADERBOARD
from cardenvs.arena.metrics import METRICS, RAW, metric_label
from cardenvs.arena.ranking import places, rank_text
from cardenvs.arena.stopping import UNCLEAR, WITHIN
from cardenvs.cli.text_tables import print_sentences, print_table
from cardenvs.core.statistics import Estimate
from cardenvs.core.text import counted, printable

_WIDEST_LOOK = 2  # In stakes. A wider interval rules out no result.
_MOST_AGENTS_IN_FULL = 4  # More have too many pairs for a screen.
_ROWS_OF_A_SCREEN, _NOTES_OF_A_SCREEN, _LONGEST_NOTE = 12, 3, 160


def print_result(result: ArenaResult, folder: Path | None = None) -> None:
    """Print about one screen. Rows and notes are left out only if the folder's pages have them."""
    primary = metric_label(result.game, result.metric).lower()
    is_paged = folder is not None and result.has_leaderboard
    is_small = len(result.standings) <= _MOST_AGENTS_IN_FULL
    print_sentences(
        f"{result.game}: {result.matches:,} matches in {result.blocks:,} blocks",
        f"{result.field[0].upper() + result.field[1:]}; ranked by {primary}",
    )
    if in_full := is_small and result.cross_table is None:
        _print_every_figure(result)
    else:
        _print_ranking(result, _ROWS_OF_A_SCREEN if is_paged else None)
    if is_small and len(result.differences):
        _print_pairs(result, primary)
    legend = " ".join(_legend(result, in_full, is_small))
    if not (folder and is_paged):
        print_sentences("", legend, *result.notes)
        return
    notes = [shorten(note, _LONGEST_NOTE) for note in result.notes[:_NOTES_OF_A_SCREEN]]
    print_sentences("", legend, *notes)
    more = len(result.notes) - len(notes)
    with_more = f", with {counted(more, 'more note')}," if more else ""
    print(printable(f"The leaderboard{with_more} is {folder / LEADERBOARD}"))


def print_look(result: ArenaResult) -> None:
    """Print the pair that is furthest from settled, as the run goes."""
    if len(pairs := result.differences.dropna(subset="difference")):
        still_open = pairs[pairs.verdict == UNCLEAR]
        pairs = still_open if len(still_open) else pairs
        row = pairs.loc[(pairs.high - pairs.low).idxmax()]
        gap = _gap(row, result.metric)
        if row.high - row.low > _WIDEST_LOOK * result.game.stake:
            gap = "too few to tell"
        line = f"{result.blocks:9,} blocks: {gap} for {row.agent} - {row.other}"
        print(printable(line), file=sys.stderr)


def _print_ranking(result: ArenaResult, most: int | None) -> None:
    ranked = result.standings[~result.standings.agent.isin(result.set_aside)]
    ranked = ranked.assign(place=places(ranked, result.metric))
    others = ["forfeits", "ms_a_move"]
    rows = (
        [row["agent"], f"{row['place']} {rank_text(row)}".strip()]
        + [_figure(row, name) for name in (result.metric, *others)]
        for row in ranked.iloc[:most].to_dict("records")
    )
    label = metric_label(result.game, result.metric)
    print_table(["Agent", "Rank", label, *map(_heading, others)], rows)
    if most and len(ranked) > most:
        print_sentences(f"... and {len(ranked) - most} more")


def _print_every_figure(result: ArenaResult) -> None:
    standings = result.standings.to_dict("records")

    def print_figures(title: str, names: list[str], headings: list[str]) -> None:
        rows = ([row["agent"], *(_figure(row, name) for name in names)] for row in standings)
        print_table([title, *headings], rows, two_line_headings=len(names) > len(METRICS))

    headings = [metric_label(result.game, metric) for metric in METRICS]
    print_figures("Agent", [*METRICS], headings)
    if result.luck:
        print_figures("With luck left in", [RAW + metric for metric in METRICS], headings)
    others = [name for name in result.standings.columns[1:] if not name.startswith((*METRICS, RAW))]
    others = [name for name in others if not name.endswith(("_low", "_high"))]
    print_figures("Agent", others, [*map(_heading, others)])


def _print_pairs(result: ArenaResult, primary: str) -> None:
    rows = (
        [
            f"{row.agent} - {row.other}",
            _gap(row, result.metric),
            "<0.001" if row.p_holm < 0.001 else f"{row.p_holm:.3f}",
            f"within ±{result.decide:g}" if row.verdict == WITHIN else row.verdict,
        ]
        for row in result.differences.dropna(subset="difference").itertuples()
    )
    print_table(["Pair", f"Difference in {primary}", "Holm p", "Verdict"], rows)


def _legend(result: ArenaResult, in_full: bool, has_pairs: bool) -> Iterator[str]:
    yield "Intervals are 95%."
    yield "Figures of style are for each deal." if in_full else "So is the range beside a rank."
    if has_pairs and result.cross_table is not None:
        yield "Pairs are head to head."
    elif has_pairs and len(result.standings) > 2:
        yield "A pair's difference is between its averages over all their games."
    elif not has_pairs:
        yield "--json has every pair."


def _heading(column: str) -> str:
    return column.replace("_", " ").capitalize()


def _gap(row: Any, metric: str) -> str:
    return Estimate.in_row(row, "difference").text(metric, signed=True)


def _figure(row: dict[str, Any], name: str) -> str:
    if f"{name}_low" in row:
        return Estimate.in_row(row, name).text(name.removeprefix(RAW))
    return format(row[name], {"forfeits": ",", "ms_a_move": ".3g"}.get(name, ".3f"))
