"""The arena's result, as tidy tables and a picture."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from cardenvs.arena.leaderboard import Leaderboard, Review
from cardenvs.arena.metrics import metric_label, unit_of
from cardenvs.core.errors import RunFolderError
from cardenvs.core.files import users_path, write_atomically
from cardenvs.core.results import Result
from cardenvs.core.text import printable
from cardenvs.games.protocol import Game
from cardenvs.render.plots import png_bytes

_WHERE_GIVEN = ("broken", "unloadable", "luck", "decide", "notes")
_LONGEST_LABEL = 40


@dataclass(frozen=True)
class ArenaResult(Result):
    """What `run_arena` returns, after so many `blocks` and `matches`."""

    game: Game
    field: str
    """Who each agent played against, in words."""
    metric: str
    blocks: int
    matches: int
    standings: pd.DataFrame
    """A row an agent, best first: each metric with `_low` and `_high`, then how it played."""
    differences: pd.DataFrame
    """A row a pair, in the primary metric, with the better agent first.

    In a round robin it comes from the pair's own games.
    """
    forfeits: pd.DataFrame
    """Each agent's first 1,000, with the cause, position, traceback and a command to repeat it."""
    broken: list[str]
    """The agents, or the field, that forfeited half of their games or more. They get no verdict."""
    luck: bool = False
    """Whether luck is taken out of the figures. Columns that start `raw_` then leave it in."""
    decide: float | None = None
    notes: Sequence[str] = ()
    """What limits the figures, in sentences."""
    cross_table: pd.DataFrame | None = None
    """In a round robin, each `agent`'s figure against each `other`, from their own games alone."""
    set_aside: Sequence[str] = ()
    """The broken agents that the others' figures leave out. They come last in `standings`."""
    unloadable: Mapping[str, str] = dataclasses.field(default_factory=dict)
    """The entries that could not be loaded, each with the cause. They took no part."""

    @property
    def unit(self) -> str:
        """What points and margins are counted by: `deal` or `match`."""
        return unit_of(self.game)

    def about(self) -> dict[str, Any]:
        names = ["field", "metric", "unit", "blocks", "matches"]
        names += [name for name in _WHERE_GIVEN if getattr(self, name)]
        return {name: getattr(self, name) for name in names}

    @property
    def has_leaderboard(self) -> bool:
        """Whether this is a round robin, or has three entries or more."""
        return self.cross_table is not None or len(self.standings) + len(self.unloadable) > 2

    def write_leaderboard(self, folder: str | Path, review: Review | None = None) -> None:
        """Write `leaderboard.html` and a page for each bot, with the logs that the folder holds.

        Args:
            folder: The run's folder.
            review: What `cardenvs.review` returned for this run. It adds each bot's worst moves.

        Raises:
            RunFolderError: If the folder holds no result.
        """
        if not (users_path(folder) / self.JSON_FILE).is_file():
            raise RunFolderError(f"{folder} holds no result: give the run's folder, or use save")
        unranked = [*self.set_aside, *self.unloadable]
        board = Leaderboard(
            self.metric, self.standings, self.differences, self.cross_table, unranked
        )
        board.write(
            users_path(folder), review, result=self, label=metric_label(self.game, self.metric)
        )

    def write_pages(self, folder: Path) -> None:
        write_atomically(folder / "standings.png", _picture(self))
        if self.has_leaderboard:
            self.write_leaderboard(folder)


def _picture(result: ArenaResult) -> bytes:
    from matplotlib.figure import Figure  # Slow to import, and most runs draw nothing.

    frame, metric = result.standings, result.metric
    figure = Figure(figsize=(8, 1.6 + 0.4 * len(frame)), layout="constrained")
    axes, places = figure.subplots(), range(len(frame))
    axes.hlines(places, frame[f"{metric}_low"], frame[f"{metric}_high"], linewidth=2)
    axes.plot(frame[metric], places, "o")
    names = [printable(name)[-_LONGEST_LABEL:] for name in frame.agent]
    axes.set_yticks(places, names, parse_math=False)
    axes.set(
        ylim=(len(frame) - 0.5, -0.5),
        xlabel=f"{metric_label(result.game, metric)}, with 95% intervals",
    )
    title = f"{result.game}\n{result.matches:,} matches, {printable(result.field)}"
    figure.suptitle(title, parse_math=False, fontsize="medium")
    axes.grid(axis="x", alpha=0.3)
    return png_bytes(figure)
