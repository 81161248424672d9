"""A recorded match to look at: as a page, a picture or an animation."""

import dataclasses
import io
import numbers
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import markupsafe
import pandas as pd

from cardenvs.agents.specs import AgentSpec
from cardenvs.analysis.judge import MOVES_LISTED, Judge, judge_moves, ranked
from cardenvs.analysis.replay_page import Departure, Mistake, ReplayPage
from cardenvs.core.checks import real_number, shown, whole_number
from cardenvs.core.errors import OptionError
from cardenvs.core.files import users_path, write_atomically
from cardenvs.engine.inputs import as_seat
from cardenvs.engine.views import worlds_of
from cardenvs.records.decisions import decisions_in
from cardenvs.records.match_record import MatchRecord, Position, read_record
from cardenvs.render.pages import html_page
from cardenvs.render.picture import draw_scene, write_animation
from cardenvs.render.scene import Scene, distinct_names, scene_of

__all__ = ["Departure", "Mistake", "Replay"]

_PAUSE_AFTER_A_DEAL = 4  # In moves.


def mistakes_in(moves: pd.DataFrame) -> list[Mistake]:
    return [Mistake(*row) for row in moves[list(Mistake._fields)].itertuples(index=False)]


class Replay:
    """One recorded match, to look at. A notebook shows it as a page.

    Args:
        source: A record, a file of records, or an arena run's folder.
        match: Which match of the file, counted from 0.
        deal: Where the page opens, counted from 0. A GIF is of this deal if one is given.
        move: Where in that deal, counted from 0. A PNG is of this position.
        seat: Whose view to show. By default the cards are open.
        values: A search, whose opinion of each move is shown.
        mistakes: Moves to mark that were judged elsewhere.
        judge_name: Who judged those.
        departures: Moves to mark that gain on another agent's, as `exploit` finds them.

    Raises:
        RecordError: If the match cannot be read.
    """

    def __init__(
        self,
        source: str | Path | MatchRecord,
        match: int = 0,
        *,
        deal: int | None = None,
        move: int = 0,
        seat: int | None = None,
        values: AgentSpec | None = None,
        mistakes: Sequence[Mistake] = (),
        judge_name: str | None = None,
        departures: Sequence[Departure] = (),
    ) -> None:
        self.record = source if isinstance(source, MatchRecord) else read_record(source, match)
        game = self.record.game
        self._names = distinct_names(self.record.players)
        self._positions = list(self.record.replay(to_the_end=True))
        self._seat = None if seat is None else as_seat(game, seat)
        self._judge = None if values is None else Judge(values, game)
        self._deal = deal
        self._start = self._place(deal or 0, move)
        self._judge_name = judge_name
        self._mistakes = {}
        for mistake in mistakes:
            place = self._place(mistake.deal, mistake.move, "A mistake's ")
            self._mistakes[place] = self._checked(self._positions[place], mistake)
        self._departures = {}
        for each in departures:
            place = self._place(each.deal, each.move, "A departure's ")
            as_mistake = Mistake(each.deal, each.move, each.own, each.gain, each.gain, each.gain)
            own = self._checked(self._positions[place], as_mistake).better
            if each.gain > 0:
                self._departures[place] = each._replace(own=own)

    @cached_property
    def page(self) -> str:
        """Self-contained HTML."""
        page = ReplayPage(self.record, self._positions, self._names)
        if self._judge:
            self._add_opinion(page, self._judge)
        page.mark(self._mistakes, self._judge_name)
        page.mark_departures(self._departures)
        return page.html(self._start, self._seat)

    def save(self, path: str | Path, seconds_a_move: float = 0.6) -> None:
        """Write `.html`, `.gif` or `.png`."""
        path, content = users_path(path), io.BytesIO()
        if path.suffix.lower() in (".html", ".htm"):
            content.write(self.page.encode())
        elif path.suffix.lower() == ".png":
            picture = draw_scene(self._scene(self._positions[self._start], self._seat))
            picture.save(content, "png", optimize=True)
        elif path.suffix.lower() == ".gif":
            self._animate(content, 1000 * real_number("seconds_a_move", seconds_a_move, 0.02, 60))
        else:
            raise OptionError(f"The name {path} must end in .html, .gif or .png")
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content.getvalue())

    def _repr_html_(self) -> str:
        return html_page("cardenvs.analysis", "notebook.html", page=markupsafe.escape(self.page))

    def _add_opinion(self, page: ReplayPage, judge: Judge) -> None:
        """Show what a review of this match by that judge finds."""
        seats = [*map(str, range(self.record.game.players))]  # Namesakes each get their own list.
        parts = [*decisions_in([dataclasses.replace(self.record, players=seats)])]
        if not any(len(part.choices()) for part in parts):
            page.show_values({}, judge.name)
            return
        judged = judge_moves(judge, parts, every_value=True)
        worst = judged.worst(MOVES_LISTED)
        places = {
            (p.deal, int(p.states["move_count"][0])): n for n, p in enumerate(self._positions)
        }
        values = {
            places[deal, move]: ranked(judge.game, row)
            for moves, rows in ((judged.decisions, judged.values), worst)
            for deal, move, row in zip(moves.deal, moves.move, rows, strict=True)
        }
        page.show_values(values, judge.name)
        page.mark({places[each[:2]]: each for each in mistakes_in(worst.moves)}, judge.name)

    def _checked(self, position: Position, mistake: Mistake) -> Mistake:
        """Name its move as the game does. An illegal one might give away a hidden card."""
        game, where = self.record.game, f"The mistake at deal {mistake.deal}, move {mistake.move}"
        if position.action is None:
            raise OptionError(f"{where} is after the deal's last move")
        name = game.action_names[better := game.action(mistake.better)]
        if not worlds_of(game, position.states).action_mask[0, better]:
            raise OptionError(f"{where} prefers {name}, which is not legal there")
        for figure in mistake.loss, mistake.low, mistake.high:
            if not isinstance(figure, numbers.Real):
                raise OptionError(f"{where} must have numbers for its loss, not {shown(figure)}")
        return mistake._replace(better=name)

    def _place(self, deal: int, move: int, whose: str = "") -> int:
        deal = whole_number(f"{whose}deal", deal, 0, len(self.record.deals) - 1)
        places = [at for at, position in enumerate(self._positions) if position.deal == deal]
        return places[whole_number(f"{whose}move", move, 0, len(places) - 1)]

    def _scene(self, position: Position, seat: int | None) -> Scene:
        return scene_of(self.record.game, position.states[0], seat, self._names)

    def _animate(self, file: io.BytesIO, milliseconds: float) -> None:
        positions = [p for p in self._positions if self._deal in (None, p.deal)]
        scenes = (self._scene(position, self._seat) for position in positions)
        pauses = (_PAUSE_AFTER_A_DEAL if position.action is None else 1 for position in positions)
        write_animation(file, scenes, [milliseconds * pause for pause in pauses])
