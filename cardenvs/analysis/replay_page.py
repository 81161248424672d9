"""What the replay page is given: every position ready to draw, so that it needs no rules."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from cardenvs.core.cards import SUIT_NAMES, SUITS
from cardenvs.core.statistics import Estimate
from cardenvs.core.types import State
from cardenvs.records.match_record import MatchRecord, Position
from cardenvs.render.pages import html_page
from cardenvs.render.scene import SeatScene, distinct_names, scene_of

Frame = dict[str, Any]


class Mistake(NamedTuple):
    deal: int
    move: int
    """In its deal. Both count from 0."""
    better: str
    loss: float
    """In the game's unit. NaN, like its bounds, where a bot merely prefers `better`."""
    low: float
    high: float


class Departure(NamedTuple):
    """A recorded move that gains on the `own` move of an agent that was asked in its place."""

    deal: int
    move: int
    own: str
    gain: float
    agent: str


class ReplayPage:
    """A frame for each position. Where it says `place`, that is an index into both."""

    def __init__(self, record: MatchRecord, positions: Sequence[Position], names: list[str]):
        self._record, self._positions, self._names = record, positions, names
        self._frames = [self._frame(position) for position in positions]
        self._judge: dict[str, str] | None = None
        self._name_marriages()

    def show_values(self, values: Mapping[int, list[tuple[str, float]]], judge_name: str) -> None:
        self._judge = {"name": judge_name, "unit": self._record.game.unit}
        for place, ranked in values.items():
            self._frames[place]["values"] = ranked

    def mark(self, mistakes: Mapping[int, Mistake], judge_name: str | None) -> None:
        for place, mistake in mistakes.items():
            self._frames[place]["mistake"] = {
                "better": mistake.better,
                "loss": float(mistake.loss) if math.isfinite(mistake.loss) else None,
                "text": Estimate.in_row(mistake, "loss").text(),
                "judge": judge_name,
                "unit": self._record.game.unit,
            }

    def mark_departures(self, departures: Mapping[int, Departure]) -> None:
        """Show each as a mistake that the agent would have made, had it sat there."""
        for place, departure in departures.items():
            frame = self._frames[place]
            frame["mistake"] = {
                "better": frame["action"],
                "own": departure.own,
                "agent": distinct_names([departure.agent])[0],
                "loss": float(departure.gain),
                "text": Estimate(departure.gain).text(),
                "unit": self._record.game.unit,
            }

    def html(self, start: int, seat: int | None) -> str:
        game = self._record.game
        match = {
            "title": game.variant_title,
            "unit": game.unit,
            "hand_size": game.hand_size,
            "players": self._names,
            "full_names": self._record.players,
            "frames": self._frames,
            "start": start,
            "seat": seat,
            "judge": self._judge,
        }
        return html_page("cardenvs.analysis", "replay.html", match=match)

    def _frame(self, position: Position) -> Frame:
        game, s = self._record.game, position.states[0]
        scene, move = scene_of(game, s, None, self._names), int(s.move_count)
        out_of_stock = sum(seat.hand_size for seat in scene.seats)
        out_of_stock += sum(cards.bit_count() for cards in s.played.tolist())
        frame: Frame = {
            "deal": position.deal,
            "move": move,
            "seat": int(s.player),
            "action": None if position.action is None else game.action_names[position.action],
            "facts": scene.facts,
            "stock": game.cards.bit_count() - out_of_stock,
            "face_up": scene.face_up,
            "seats": [_seat(seat) for seat in scene.seats],
            "trick": scene.trick,
            "last_trick": scene.last_trick,
            "last_winner": scene.last_winner,
        }
        if s.deal_over:
            frame["result"] = self._result(s)
        if forfeits := [
            {"seat": forfeit["seat"], "cause": str(forfeit.get("cause") or "")}
            for forfeit in self._record.forfeits
            if (forfeit["deal"], forfeit["move"]) == (position.deal, move)
        ]:
            frame["forfeits"] = forfeits
        return frame

    def _result(self, s: State) -> dict[str, Any]:
        game = self._record.game
        result: dict[str, Any] = {
            "points": s.points[: game.players].tolist(),
            "explanation": game.explain(s, self._names),
        }
        return result | self._ending(s.scores[: game.players].tolist()) if s.match_over else result

    def _ending(self, totals: list[int]) -> dict[str, str]:
        """Who won the match: in a few words for the table, and in full."""
        best = max(totals)
        *others, last = (n for n, total in zip(self._names, totals, strict=True) if total == best)
        outcome = f"{last} wins the match"
        if others:
            outcome = f"{', '.join(others)} and {last} share the win"
        unit = self._record.game.unit
        verdict = f"{outcome} with {best} {unit.removesuffix('s') if best == 1 else unit}."
        if forfeiters := sorted({forfeit["seat"] for forfeit in self._record.forfeits}):
            names = " and ".join(self._names[seat] for seat in forfeiters)
            outcome = f"{names} forfeited the match"
            verdict = f"{outcome}. As a stand-in played it out, {verdict}"
        return {"outcome": outcome, "verdict": verdict}

    def _name_marriages(self) -> None:
        """In the game's own words for the declarer, such as "40 in hearts"."""
        for frame, after in zip(self._frames, self._frames[1:], strict=False):
            if (frame["action"] or "").startswith("marry-"):
                suit = SUIT_NAMES[SUITS.index(frame["action"][-1])]
                notes = after["seats"][frame["seat"]]["notes"]
                frame["marriage"] = next((note for note in notes if suit in note), suit)


def _seat(seat: SeatScene) -> dict[str, Any]:
    return {
        "score": seat.score,
        "tricks": seat.tricks,
        "in_danger": seat.in_danger,
        "notes": seat.notes,
        "is_dealer": seat.is_dealer,
        "hand": seat.hand,
        "shown": seat.shown,
        "captured": seat.captured,
    }
