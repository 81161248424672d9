"""A scene holds what there is to see at a table. This module builds one, and prints it as text.

Pictures and the replay page are drawn from scenes too.
"""

import itertools
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from cardenvs.core.cards import SUITS
from cardenvs.core.text import printable, shortened
from cardenvs.core.types import State
from cardenvs.games.protocol import Game
from cardenvs.games.state import EARLIER_MOVES_UNKNOWN

Trick = list[tuple[int, str]]
"""A trick is a list of (seat, card), in the order played."""
_LONGEST_NAME = 24
COLUMNS = 80
_LONGEST_NAME_IN_TEXT = 20


class SeatScene(NamedTuple):
    name: str
    score: int
    tricks: int
    in_danger: bool
    notes: list[str]
    is_dealer: bool
    to_move: bool
    hand: list[str] | None
    """The hand is None if it is hidden."""
    hand_size: int
    shown: list[str]
    """Everyone knows these cards of the hand."""
    captured: list[str]

    @property
    def cards(self) -> list[str | None]:
        """Return the hand, with None for each card that lies face down."""
        known: list[str | None] = [*(self.shown if self.hand is None else self.hand)]
        return known + [None] * (self.hand_size - len(known))


class Scene(NamedTuple):
    heading: str
    facts: list[str]
    face_up: str | None
    seats: list[SeatScene]
    trick: Trick
    last_trick: Trick
    last_winner: int | None = None
    """This seat took the last trick."""
    gone: Sequence[str] = ()
    """These cards were played before a diagram, in tricks that are not known."""


def scene_of(
    game: Game, s: State, seat: int | None = None, names: Sequence[str] | None = None
) -> Scene:
    """Return the table as one seat sees it, or for `None` with all hands open."""
    display, seats = game.display(s), []
    for other, own in enumerate(display.seats):
        seats.append(
            SeatScene(
                name=names[other] if names else f"player_{other}",
                score=int(s.scores[other]),
                tricks=int(s.tricks[other]),
                in_danger=own.in_danger,
                notes=own.notes,
                is_dealer=bool(other == s.dealer),
                to_move=bool(other == s.player and not s.deal_over),
                hand=_sorted(game, s.hands[other]) if seat in (None, other) else None,
                hand_size=game.cards_held(s, other),
                shown=_sorted(game, own.shown),
                captured=_sorted(game, own.captured),
            )
        )
    played = _cards_played(game, s)
    start = len(played) - len(played) % game.players
    # Whoever takes a trick is the next to lead.
    leader = played[start][0] if played[start:] else int(s.player)
    stage = f"deal {s.deal} is over" if s.deal_over else f"deal {s.deal + 1}"
    return Scene(
        f"{game.variant_title}: {'match over' if s.match_over else stage}",
        display.facts,
        None if display.face_up is None else game.deck.names[display.face_up],
        seats,
        played[start:],
        played[max(start - game.players, 0) : start],
        leader if start else None,
        _gone_before(game, s, played) if s.moves[-1] == EARLIER_MOVES_UNKNOWN else (),
    )


def scene_text(scene: Scene) -> str:
    names = [shortened(printable(seat.name), _LONGEST_NAME_IN_TEXT) for seat in scene.seats]
    face_up = [f"face up {scene.face_up}"] if scene.face_up else []
    lines = [", ".join([scene.heading, *scene.facts, *face_up])]
    for name, seat in zip(names, scene.seats, strict=True):
        lines.append(f"{'>' if seat.to_move else ' '} {name}: {', '.join(_about(seat))}")
        if seat.hand is not None:
            suits = itertools.groupby(seat.hand, key=lambda card: card[1])
            lines.append("    " + ("  ".join(" ".join(cards) for _, cards in suits) or "-"))
    if scene.gone:
        lines.append(f"Gone: {' '.join(scene.gone)}")
    if scene.last_trick:
        lines.append(f"Last trick: {_trick(scene.last_trick, names)}")
    lines.append(f"Trick: {_trick(scene.trick, names) or '-'}")
    return "\n".join(textwrap.fill(line, COLUMNS, subsequent_indent="      ") for line in lines)


def distinct_names(names: Sequence[str]) -> list[str]:
    """Shorten names to fit a table, and add the seat to any that would look the same."""
    whole = [printable(name) for name in names]
    short = [_short_name(name, whole) for name in whole]
    room = _LONGEST_NAME - len(" (0)")
    return [
        f"{shortened(name, room)} ({seat})" if short.count(name) > 1 else name
        for seat, name in enumerate(short)
    ]


def _short_name(name: str, names: list[str]) -> str:
    """Shorten a name to its two ends or, if others share those, its start and where it differs."""
    ends = shortened(name, _LONGEST_NAME)
    alike = {other for other in names if shortened(other, _LONGEST_NAME) == ends}
    if len(alike) == 1:
        return ends
    parting = next(at for at in itertools.count() if len({each[: at + 1] for each in alike}) > 1)
    return f"{name[:10]}...{name[max(parting - 7, 10) : parting + 4].rstrip(', ')}"


def _sorted(game: Game, cards: int) -> list[str]:
    """Return the cards' names by suit, and from high to low."""
    if not cards:
        return []
    names = game.deck.names_in(cards)[::-1]
    return [name for suit in SUITS for name in names if name[1] == suit]


def _cards_played(game: Game, s: State) -> Trick:
    owners = {
        card: seat for seat in range(game.players) for card in game.deck.names_in(s.played[seat])
    }
    actions = s.moves[: s.move_count].tolist()
    cards = (game.action_names[action].rpartition("-")[2] for action in actions)
    return [(owners[card], card) for card in cards if card in owners]


def _gone_before(game: Game, s: State, played: Trick) -> list[str]:
    since = game.deck.bitboard(*(card for _, card in played))
    return _sorted(game, sum(s.played.tolist()) ^ since)


def _about(seat: SeatScene) -> list[str]:
    warning = " (!)" if seat.in_danger else ""
    parts = [f"score {seat.score}", f"tricks {seat.tricks}{warning}", *seat.notes]
    for verb, cards in ("caught", seat.captured), ("holds", seat.shown):
        if cards:
            parts.append(f"{verb} {' '.join(cards)}")
    return [*parts, "dealer"] if seat.is_dealer else parts


def _trick(trick: Trick, names: list[str]) -> str:
    return ", ".join(f"{card} ({names[seat]})" for seat, card in trick)
