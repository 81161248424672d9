"""The pages that publish a tournament: a leaderboard, and a page for each bot."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import pandas as pd

from cardenvs.arena.logs import LOGS, file_stem, log_file
from cardenvs.arena.metrics import direction_of
from cardenvs.arena.ranking import places, rank_text, sure_wins, upsets
from cardenvs.core.cards import SUIT_NAMES, SUITS
from cardenvs.core.files import write_atomically
from cardenvs.core.statistics import Estimate
from cardenvs.render.pages import html_page

LEADERBOARD, _BOTS_PAGES = "leaderboard.html", "leaderboard"
_REVIEW = "review"
_LOG_BYTES_SHOWN, _FORFEITS_SHOWN = 20_000, 10


class Review(Protocol):
    """What the pages need of a review, which `analysis` makes from the arena's records."""

    @property
    def judge(self) -> str: ...

    @property
    def summary(self) -> pd.DataFrame: ...

    @property
    def worst(self) -> pd.DataFrame: ...

    def write_pages(self, folder: Path) -> None: ...


class Cell(NamedTuple):
    """One agent's result against another."""

    figure: Estimate
    lead: float
    """How far it is ahead, as a share of the table's largest gap: from -1 to 1."""
    outcome: str
    """`won` or `lost` if the pair has a verdict, and otherwise empty."""
    is_upset: bool


@dataclass(frozen=True)
class Leaderboard:
    metric: str
    standings: pd.DataFrame
    differences: pd.DataFrame
    cross_table: pd.DataFrame | None
    set_aside: Sequence[str]
    """The entries that have a page but no rank."""

    def write(self, folder: Path, review: Review | None, **values: Any) -> None:
        """Write the pages, in place of any earlier ones. Their templates also get `values`."""
        values |= {"board": self, "review": review, "stem": file_stem, "rank_text": rank_text}
        values["suits"] = dict(zip(SUITS, SUIT_NAMES, strict=True))
        pages = folder / _BOTS_PAGES
        for earlier in [*pages.rglob("*.html")]:  # Their entry or their games may be gone.
            earlier.unlink()
        (pages / _REVIEW if review else pages).mkdir(parents=True, exist_ok=True)
        if review:
            review.write_pages(pages / _REVIEW)
        for name in *self.rows, *self.set_aside:
            log, is_cut = _start_of(log_file(folder, name))
            own = {
                "name": name,
                "log": log,
                "is_cut": is_cut,
                "logs": LOGS,
                "most": _FORFEITS_SHOWN,
            }
            page = html_page(__package__, "bot.html", **own, **values)
            write_atomically(pages / f"{file_stem(name)}.html", page.encode())
        page = html_page(__package__, LEADERBOARD, **values)
        write_atomically(folder / LEADERBOARD, page.encode())

    @cached_property
    def rows(self) -> dict[str, dict[str, Any]]:
        """The standings of the ranked agents by name, best first, each with its `place`."""
        ranked = self.standings[~self.standings.agent.isin(self.set_aside)]
        return {
            row["agent"]: row
            for row in ranked.assign(place=places(ranked, self.metric)).to_dict("records")
        }

    @cached_property
    def cells(self) -> dict[tuple[str, str], Cell]:
        return dict(self._cells(self.cross_table)) if self.cross_table is not None else {}

    def position(self, figure: float) -> float:
        """Place a figure on the axis that spans every agent's interval, in percent."""
        low = min(row[f"{self.metric}_low"] for row in self.rows.values())
        high = max(row[f"{self.metric}_high"] for row in self.rows.values())
        return round(float(100 * (figure - low) / (high - low)), 1)

    def _cells(self, cross_table: pd.DataFrame) -> Iterator[tuple[tuple[str, str], Cell]]:
        figures = {(row.agent, row.other): Estimate.in_row(row) for row in cross_table.itertuples()}
        gaps = {pair: each.mean - figures[pair[::-1]].mean for pair, each in figures.items()}
        widest, wins = max(gaps.values()) or 1, sure_wins(self.differences)
        surprises = {*map(frozenset, upsets([*self.rows], wins))}
        for pair, figure in figures.items():
            outcome = "won" if pair in wins else "lost" if pair[::-1] in wins else ""
            lead = direction_of(self.metric) * gaps[pair] / widest
            yield pair, Cell(figure, lead, outcome, frozenset(pair) in surprises)


def _start_of(log: Path) -> tuple[str, bool]:
    """Return the start of a log, and whether more follows."""
    if not log.is_file():
        return "", False
    with log.open("rb") as file:
        return file.read(_LOG_BYTES_SHOWN).decode(errors="replace"), bool(file.read(1))
