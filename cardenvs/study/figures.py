"""A study's figures, each narrow enough to be read on a phone.

Colours are Okabe and Ito's, and no figure relies on colour alone.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator, PercentFormatter

from cardenvs.core.statistics import UNKNOWN
from cardenvs.core.text import printable, shortened
from cardenvs.render.plots import as_text
from cardenvs.study.findings import Findings
from cardenvs.study.measures import POOLED
from cardenvs.study.wording import LABELS

BLUE, VERMILION = "#0072b2", "#d55e00"
_COLOURS = (BLUE, VERMILION, "#009e73", "#cc79a7", "#000000", "#e69f00", "#56b4e9")
_MARKERS = "os^DvPX*"
_LONGEST_NAME, _INCHES_AN_AGENT = 20, 0.3
_INCHES, _DOTS_AN_INCH = (4.0, 3.1), 160


class Panel(NamedTuple):
    table: str
    title: str
    caption: str
    figure: Figure


def _reach(rows: pd.DataFrame) -> list[Any]:
    return [(rows.value - rows.low).abs(), (rows.high - rows.value).abs()]


def _tricks(axes: Axes, rows: pd.DataFrame, counts: tuple[int, ...]) -> None:
    for dangerous, part in rows.groupby(rows.tricks.isin(counts)):
        style: Any = {"fc": VERMILION, "hatch": "///"} if dangerous else {"fc": BLUE}
        axes.bar(part.tricks, part.value, yerr=_reach(part), ec="white", **style)
    if rows.misinformed.notna().any():
        axes.plot(
            rows.tricks,
            rows.misinformed,
            "D-",
            c="black",
            mfc="white",
            ms=4,
            lw=0.8,
            label="not knowing",
        )
        axes.legend(frameon=False)
    axes.set(
        xlabel="Tricks at the end of the deal", ylabel="Share of deals", xticks=rows.tricks[::3]
    )
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))


def _heat_map(axes: Axes, rows: pd.DataFrame, counts: tuple[int, ...]) -> None:
    grid = rows.pivot(index="tricks", columns="tricks_left", values="value")
    axes.patch.set(hatch="xxx", edgecolor="#bbbbbb")  # It shows through where there is no figure.
    image = axes.pcolormesh(grid.columns, grid.index, grid, cmap="viridis", vmin=0, vmax=1)
    for count in set(counts) & set(grid.index):
        row = Rectangle((1.5, count - 0.5), len(grid.columns) - count, 1, fill=False)
        axes.add_patch(row).set(edgecolor=VERMILION, linewidth=2)
    axes.set(xlabel="Tricks left", ylabel="Tricks held", xlim=(grid.columns.max() + 0.5, 1.5))
    axes.figure.colorbar(image, ax=axes, format=PercentFormatter(1))


def _over_the_deal(column: str, across: str, up: str) -> Callable[..., None]:
    def draw(axes: Axes, rows: pd.DataFrame, _: object) -> None:
        axes.errorbar(rows[column], rows.value, yerr=_reach(rows), fmt="o-", c=BLUE)
        axes.axhline(0, color="black", linewidth=0.8)
        axes.set(xlabel=across, ylabel=up)
        axes.xaxis.set(major_locator=MaxNLocator(integer=True), inverted=True)

    return draw


def _dots(label: Callable[[Any], str], across: str) -> Callable[..., None]:
    def draw(axes: Axes, rows: pd.DataFrame, _: object) -> None:
        axes.errorbar(rows.value, range(len(rows)), xerr=_reach(rows), fmt="o", c=BLUE)
        axes.set_yticks(range(len(rows)), [*map(label, rows.itertuples())])
        axes.axvline(0, color="black", linewidth=0.8)
        axes.set(xlabel=across, ylim=(len(rows) - 0.5, -0.5))
        axes.grid(axis="x", alpha=0.3)

    return draw


_PANELS = {
    "tricks": (
        "Final counts",
        "Hatched bars are the penalty counts. An avoider's fall below the line, which is the same "
        "agent when it does not know its count.",
        _tricks,
    ),
    "avoidance": (
        "Each threshold",
        "The share of penalties that it escapes by knowing its count. 1 would be all of them.",
        _dots(lambda row: "all" if row.tricks == POOLED else f"{row.tricks} tricks", "Avoidance"),
    ),
    "steering": (
        "When it steers",
        "How much more often it tries for a trick when on a threshold than when just below one, "
        "beyond what it does when misled.",
        _over_the_deal("tricks_left", "Tricks left", "Steering"),
    ),
    "timing": (
        "When steering pays",
        "Its avoidance if it is misled at first, and told its true count only later.",
        _over_the_deal("told_from", "Tricks left when it is told", "Avoidance"),
    ),
    "early_timing": (
        "When it is too early",
        "Its avoidance if it knows its true count at first, and is misled for the last tricks.",
        _over_the_deal("told_until", "Tricks left when the lie begins", "Avoidance"),
    ),
    "kinds": (
        "By kind of move",
        "Its avoidance if it is told its true count only when it makes one kind of move.",
        _dots(lambda row: "always" if row.told_at == POOLED else row.told_at, "Avoidance"),
    ),
    "situations": (
        "By hand, seat and standing",
        "Hands are ranked by their aces and court cards, and the standing is that before the deal.",
        _dots(
            lambda row: f"{row.situation}: {row.level}".replace(" of the leader", ""), "Avoidance"
        ),
    ),
    "endings": (
        "Its penalties, with open cards",
        "Thrown away: it could have forced a safe count late in the deal, and a move of its own "
        "lost that. Doomed: nothing that anybody played could have saved it. The rest were up to "
        "its rivals.",
        _dots(
            lambda row: row.measure.replace("thrown_away_", "").replace("_", " "),
            "Share of penalties",
        ),
    ),
    "heat_map": (
        "Trying and ducking",
        "How often it tries for the trick when it could also duck. Outlined rows are thresholds, "
        "and crossed cells have too few cases.",
        _heat_map,
    ),
}


def _blank() -> tuple[Figure, Axes]:
    figure = Figure(figsize=_INCHES, dpi=_DOTS_AN_INCH, layout="constrained")
    return figure, figure.subplots()


def agents_panels(study: Findings, agent: str) -> Iterator[Panel]:
    """Yield the agent's panels, but for those with only zeros or a single point to show."""
    for name, (title, caption, draw) in _PANELS.items():
        rows = study.rows(name, agent)
        if rows.value.fillna(0).any() and rows.value.count() > 1:
            figure, axes = _blank()
            draw(axes, rows, study.game.penalty_counts)
            yield Panel(name, title, caption, figure)


def overview(study: Findings) -> Iterator[Panel]:
    """Yield the one figure that compares the agents, if there are several."""
    measure = "avoidance" if study.summary.avoidance.notna().any() else "penalty_rate"
    rows = study.summary.dropna(subset=measure).sort_values(measure, ascending=False)
    if len(rows) > 1:
        figure, axes = _blank()
        figure.set_figheight(_INCHES_AN_AGENT * (len(rows) + 3))
        bounds = dict(zip(UNKNOWN.columns(measure), UNKNOWN.columns(), strict=True))
        _dots(_short_name, LABELS[measure])(axes, rows.rename(columns=bounds), None)
        yield Panel("summary", "The agents compared", "Bars are 95% intervals.", figure)


def _short_name(row: Any) -> str:
    return as_text(shortened(printable(row.agent), _LONGEST_NAME))


def learning_panels(study: Findings) -> Iterator[Panel]:
    learning = study.tables["learning"]
    for name, label in LABELS.items():
        (figure, axes), lines = _blank(), []
        groups = learning[learning.measure == name].groupby("agent", sort=False)
        for (_, rows), colour, marker in zip(
            groups, itertools.cycle(_COLOURS), itertools.cycle(_MARKERS)
        ):
            lines += axes.plot(rows.steps / 1e6, rows.value, c=colour, marker=marker, ms=4)
            axes.fill_between(rows.steps / 1e6, rows.low, rows.high, color=colour, alpha=0.18, lw=0)
        names = [as_text(shortened(printable(agent), _LONGEST_NAME)) for agent, _ in groups]
        axes.legend(lines, names, frameon=False)
        axes.set(xlabel="Million steps", ylabel=label)
        axes.grid(alpha=0.3)
        yield Panel(
            "learning", label, "Bands are 95% intervals over the runs of each group.", figure
        )
