"""A recorded match to look at: as a page, a picture or an animation."""

import io
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import markupsafe

from cardenvs.agents.players.specs import AgentSpec
from cardenvs.analysis.judge import Judge
from cardenvs.analysis.replay_mistakes import Mistake, checked
from cardenvs.analysis.replay_page import ReplayPage
from cardenvs.core.checks import real_number, whole_number
from cardenvs.core.errors import OptionError
from cardenvs.core.files import users_path, write_atomically
from cardenvs.engine.inputs import as_seat
from cardenvs.records.match_record import MatchRecord, Position, read_record
from cardenvs.render.pages import html_page
from cardenvs.render.picture import draw_scene, write_animation
from cardenvs.render.scene import Scene, distinct_names, scene_of

__all__ = ["Mistake", "Replay"]

_PAUSE_AFTER_A_DEAL = 4  # In moves.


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
            self._mistakes[place] = checked(game, self._positions[place], mistake)

    @cached_property
    def page(self) -> str:
        """Self-contained HTML."""
        page = ReplayPage(self.record, self._positions, self._names)
        if self._judge:
            page.add_opinion(self._judge)
        page.mark(self._mistakes, self._judge_name, self.record.game.unit)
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
