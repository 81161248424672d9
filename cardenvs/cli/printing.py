"""Results in the terminal."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table

from cardenvs.arena import ArenaResult
from cardenvs.arena.metrics import METRICS, RAW, metric_label, usual_metric
from cardenvs.arena.stopping import UNCLEAR, WITHIN
from cardenvs.core.statistics import Estimate
from cardenvs.core.text import printable

if TYPE_CHECKING:
    from cardenvs.analysis.advice import Advice
    from cardenvs.analysis.curves import Comparison
    from cardenvs.analysis.exploit.run import Exploit
    from cardenvs.analysis.review import Review
    from cardenvs.games.protocol import Game
    from cardenvs.study import Study

_ROWS_SHOWN = 5
_WIDEST_LOOK = 2  # In stakes. A wider interval rules out no result.
_FEW = 4  # With more columns than this, headings take two lines.


def print_result(result: ArenaResult) -> None:
    console = _console()
    standings = result.standings.to_dict("records")
    primary = metric_label(result.game, result.metric).lower()
    console.print(f"{result.game}: {result.matches:,} matches in {result.blocks:,} blocks")
    console.print(f"{printable(result.field[0].upper() + result.field[1:])}; ranked by {primary}\n")

    headings = [metric_label(result.game, metric) for metric in METRICS]
    rows = ([row["agent"], *(_estimate(row, metric) for metric in METRICS)] for row in standings)
    console.print(_table(["Agent", *headings], rows))
    if result.luck:
        rows = ([row["agent"], *(_estimate(row, RAW + m) for m in METRICS)] for row in standings)
        console.print("", _table(["With luck left in", *headings], rows))

    others = [name for name in result.standings.columns[1:] if not name.startswith((*METRICS, RAW))]
    others = [name for name in others if not name.endswith(("_low", "_high"))]
    headings = [name.replace("_", " ").capitalize() for name in others]
    rows = ([row["agent"], *(_figure(row, name) for name in others)] for row in standings)
    console.print("", _table(["Agent", *headings], rows))

    if len(result.differences):
        headings = ["Pair", f"Difference in {primary}"]
        rows = (
            [
                f"{row.agent} - {row.other}",
                _gap(row, result.metric),
                "<0.001" if row.p_holm < 0.001 else f"{row.p_holm:.3f}",
                f"within ±{result.decide:g}" if row.verdict == WITHIN else row.verdict,
            ]
            for row in result.differences.itertuples()
        )
        console.print("", _table([*headings, "Holm p", "Verdict"], rows))
    console.print("\nIntervals are 95%. Figures of style are for each deal.")
    for note in result.notes:
        console.print(printable(note))


def print_look(result: ArenaResult) -> None:
    """Print the pair that is furthest from settled, as the run goes."""
    if len(pairs := result.differences):
        still_open = pairs[pairs.verdict == UNCLEAR]
        pairs = still_open if len(still_open) else pairs
        row = pairs.loc[(pairs.high - pairs.low).idxmax()]
        gap = _gap(row, result.metric)
        if row.high - row.low > _WIDEST_LOOK * result.game.stake:
            gap = "too few to tell"
        line = f"{result.blocks:9,} blocks: {gap} for {row.agent} - {row.other}"
        print(printable(line), file=sys.stderr)


def print_exploit(found: "Exploit", folder: Path) -> None:
    from cardenvs.analysis.exploit.run import REPORT

    console = _console()
    console.print(printable(f"{found.game}: {found.deals:,} deals against {found.agent}\n"))
    console.print(
        f"A local best response wins {_estimate(found.about(), 'margin')} {found.game.unit} a "
        "deal, with a 95% interval.\n"
        "That is a lower bound: a better response may win more.\n"
    )
    parts = found.breakdown.head(_ROWS_SHOWN).itertuples()
    rows = ([row.stage, row.kind, row.own_kind, f"{row.gain:+.3f}"] for row in parts)
    console.print(_table(["Stage", "It plays", "Instead of", "Gain a deal"], rows))
    console.print("\n" + printable(f"The replays are linked in {folder / REPORT}"), soft_wrap=True)


def print_study(study: "Study", folder: Path) -> None:
    from cardenvs.study.findings import REPORT
    from cardenvs.study.wording import opening, summary_text

    console, headlines = _console(), summary_text(study)
    table = Table(*headlines.columns, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for name, *figures in headlines.to_numpy():
        table.add_row(
            printable(name),
            *(
                figure.replace(" ± ", "\n± ").replace(" (", "\n(").replace(" to ", " to\n")
                for figure in figures
            ),
        )
    table.columns[0].overflow = "fold"
    console.print(table, "")
    answer = " ".join(opening(study)) if "habits" in study.tables else ""
    for line in answer, *study.notes, f"Intervals are 95%. The report is {folder / REPORT}":
        console.print(printable(line))


def print_comparison(comparison: "Comparison", folder: Path) -> None:
    console, metric = _console(), usual_metric(comparison.game)
    final = comparison.final[comparison.final.metric == metric]
    for judge, groups in final.groupby("opponent", sort=False):
        rows = (
            [
                row.group,
                str(row.runs),
                Estimate.in_row(row).text(metric),
                _gap(row, metric),
            ]
            for row in groups.itertuples()
        )
        console.print(printable(f"At the end, against {judge}:"))
        console.print(_table(["Group", "Runs", metric.capitalize(), "Less the first"], rows), "")
    for line in "Intervals are 95%, over the runs of each group.", *comparison.notes:
        console.print(printable(line))
    console.print(printable(f"The curves are in {folder / 'comparison.png'}"), soft_wrap=True)


def print_advice(advice: "Advice", game: "Game") -> None:
    console = _console()
    rows = (
        [row.action, Estimate.in_row(row).text(signed=True)] for row in advice.values.itertuples()
    )
    console.print(printable(f"Values by {advice.judge}, in {game.unit}, with 95% intervals:"))
    console.print(_table(["Move", "Value"], rows))
    if len(advice.cards):
        rows = (
            [card, *(f"{chance:.0%}" for chance in row)] for card, *row in advice.cards.itertuples()
        )
        premise = "the others play like net" if advice.reads_moves else "only the rules are known"
        console.print(f"\nWhere the unseen cards are, if {premise}:")
        console.print(_table(["Card", *advice.cards], rows))


def print_review(review: "Review", folder: Path) -> None:
    from cardenvs.analysis.review import REPORT

    console, valued = _console(), review.summary.loss.notna().any()
    console.print(printable(f"{review.game}, judged by {review.judge}"))
    for agent in review.summary.itertuples():
        verdict = f"differs on {agent.differences:.2f} moves a deal"
        if valued:
            verdict = f"gives away {_estimate(agent, 'loss')} {review.game.unit} a deal"
        console.print("\n" + printable(f"{agent.agent} {verdict}, over {agent.deals:,} deals."))
        parts = review.breakdown[review.breakdown.agent == agent.agent].head(_ROWS_SHOWN)
        rows = (
            [part.stage, part.kind, f"{part.loss if valued else part.differences:.2f}"]
            for part in parts.itertuples()
        )
        console.print(
            _table(["Stage", "Move played", f"{'Loss' if valued else 'Differences'} a deal"], rows)
        )
        for move in review.worst[review.worst.agent == agent.agent].head(_ROWS_SHOWN).itertuples():
            console.print(_mistake(move, valued))
    console.print(
        "\n" + printable(f"The whole list, with replays, is in {folder / REPORT}"), soft_wrap=True
    )


def _mistake(move: Any, valued: bool) -> str:
    trick = f" on {move.trick}" if move.trick else ""
    gain = f", which gains {_estimate(move, 'loss')}" if valued else ""
    standing = f"trumps {move.trumps}, card points {move.card_points}"
    return (
        f"It played {move.action}{trick} where the judge plays {move.better}{gain}.\n"
        f"  Hand {move.hand}; {standing if move.trumps else f'tricks {move.all_tricks}'} by seat.\n"
        f"  Match {move.match}, deal {move.deal}, move {move.move}, seat {move.seat}: {move.stage}."
    )


def _console() -> Console:
    return Console(markup=False, emoji=False, highlight=False)


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    table.add_column(headings[0], overflow="fold")
    for heading in headings[1:]:
        two_lines = "\n".join(heading.split(maxsplit=1)) if len(headings) > _FEW else heading
        table.add_column(two_lines, justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*map(printable, row))
    return table


def _estimate(row: Any, metric: str) -> str:
    return Estimate.in_row(row, metric).text(metric.removeprefix(RAW))


def _gap(row: Any, metric: str) -> str:
    return Estimate.in_row(row, "difference").text(metric, signed=True)


def _figure(row: dict[str, Any], name: str) -> str:
    if f"{name}_low" in row:
        return _estimate(row, name)
    return format(row[name], {"forfeits": ",", "ms_a_move": ".3g"}.get(name, ".3f"))
