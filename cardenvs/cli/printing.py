"""Results in the terminal."""

from __future__ import annotations  # Some annotations name what only type checkers import.

import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box
from rich.table import Table

from cardenvs.arena.metrics import usual_metric
from cardenvs.cli.text_tables import plain_console, table_of
from cardenvs.core.statistics import Estimate
from cardenvs.core.text import printable

if TYPE_CHECKING:
    from cardenvs.analysis.advice import Advice
    from cardenvs.analysis.curves import Comparison
    from cardenvs.analysis.examples import Example
    from cardenvs.analysis.exploit.run import Exploit
    from cardenvs.analysis.review import Review
    from cardenvs.games.protocol import Game
    from cardenvs.study import Study

_ROWS_SHOWN, _HABITS_SHOWN, _EXAMPLES_SHOWN = 5, 3, 3


def print_exploit(found: Exploit, folder: Path) -> None:
    from cardenvs.analysis.exploit.run import REPORT

    lines = [found.headline(), *_other_habits(found.habits, found.game.unit), ""]
    lines.append(
        f"Over {found.deals:,} deals of {found.game}, a local best response won "
        f"{_estimate(found.about(), 'margin')} {found.game.unit} a deal from it in all. That is a "
        "lower bound: a better response may win more. Intervals are 95%."
    )
    for move, example in itertools.islice(found.examples(), _EXAMPLES_SHOWN):
        lines += _example(f"It plays {move.own}", f"{move.action} gains {move.gain:.2f}", example)
    _print_lines(lines, f"The whole list, with replays, is in {folder / REPORT}")


def print_study(study: Study, folder: Path) -> None:
    from cardenvs.study.findings import REPORT
    from cardenvs.study.wording import opening, summary_text

    console, headlines = plain_console(), summary_text(study)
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
    answer = [" ".join(opening(study))] if "habits" in study.tables else []
    _print_lines([*answer, *study.notes], f"Intervals are 95%. The report is {folder / REPORT}")


def print_comparison(comparison: Comparison, folder: Path) -> None:
    console, metric = plain_console(), usual_metric(comparison.game)
    final = comparison.final[comparison.final.metric == metric]
    for judge, groups in final.groupby("opponent", sort=False):
        rows = (
            [
                row.group,
                str(row.runs),
                Estimate.in_row(row).text(metric),
                Estimate.in_row(row, "difference").text(metric, signed=True),
            ]
            for row in groups.itertuples()
        )
        console.print(printable(f"At the end, against {judge}:"))
        console.print(table_of(["Group", "Runs", metric.capitalize(), "Less the first"], rows), "")
    for line in "Intervals are 95%, over the runs of each group.", *comparison.notes:
        console.print(printable(line))
    console.print(printable(f"The curves are in {folder / 'comparison.png'}"), soft_wrap=True)


def print_advice(advice: Advice, game: Game) -> None:
    console = plain_console()
    rows = (
        [row.action, Estimate.in_row(row).text(signed=True)] for row in advice.values.itertuples()
    )
    console.print(printable(f"Values by {advice.judge}, in {game.unit}, with 95% intervals:"))
    console.print(table_of(["Move", "Value"], rows))
    if len(advice.cards):
        rows = (
            [card, *(f"{chance:.0%}" for chance in row)] for card, *row in advice.cards.itertuples()
        )
        premise = "the others play like net" if advice.reads_moves else "only the rules are known"
        console.print(f"\nWhere the unseen cards are, if {premise}:")
        console.print(table_of(["Card", *advice.cards], rows))


def print_review(review: Review, folder: Path) -> None:
    from cardenvs.analysis.review import REPORT

    lines, valued, unit = [], review.summary.loss.notna().any(), review.game.unit
    for agent in review.summary.itertuples():
        verdict = f"differs on {agent.differences:.2f} moves a deal"
        if valued:
            verdict = f"gives away {_estimate(agent, 'loss')} {unit} a deal"
        lines.append(review.headline(agent.agent))
        lines += _other_habits(review.habits[review.habits.agent == agent.agent], unit)
        lines.append(f"In all, {agent.agent} {verdict}, over {agent.deals:,} deals.")
        for move, example in itertools.islice(review.examples(agent.agent), _ROWS_SHOWN):
            better = f"the judge plays {move.better}"
            if valued:
                better = f"{move.better} gains {_estimate(move, 'loss')}"
            lines += _example(f"It played {move.action}", better, example)
        lines.append("")
    lines.append(f"That is {review.game}, judged by {review.judge}.")
    _print_lines(lines, f"The whole list, with replays, is in {folder / REPORT}")


def _other_habits(habits: Any, unit: str) -> list[str]:
    from cardenvs.analysis.habits import habit_text

    others = habits[~(habits.gain <= 0)].iloc[1:_HABITS_SHOWN]
    return [f"It also {habit_text(row, unit)}." for row in others.itertuples()]


def _example(played: str, better: str, example: Example) -> list[str]:
    trick = f" on {example.trick}" if example.trick else ""
    return [
        "",
        f"{played}{trick}, where {better}.",
        f"  Hand {example.hand}, in {example.place}.",
        f"  {example.standing}",
    ]


def _print_lines(lines: Iterable[str], with_a_path: str) -> None:
    console = plain_console()
    for line in (*lines, ""):
        console.print(printable(line))
    console.print(printable(with_a_path), soft_wrap=True)


def _estimate(row: Any, metric: str) -> str:
    return Estimate.in_row(row, metric).text(metric)
