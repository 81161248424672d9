"""This is the `Game` of 66: its options and presets, its messages and its display."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cardenvs.core.cards import SUIT_NAMES
from cardenvs.core.checks import one_of, true_or_false, whole_number
from cardenvs.core.compiler.intrinsics import members
from cardenvs.core.text import counted
from cardenvs.core.types import Ints, State, States
from cardenvs.games.diagrams import Diagram
from cardenvs.games.protocol import Display, Game, SeatDisplay
from cardenvs.games.sixty_six import compiled, observation, solver
from cardenvs.games.sixty_six.diagram import arrange
from cardenvs.games.sixty_six.facts import FACTS
from cardenvs.games.sixty_six.rules import (
    ACTION_NAMES,
    CARD_COUNT,
    CARD_OF_ACTION,
    CLOSE,
    DECK,
    EXCHANGE,
    FACE_UP,
    HALF_WAY,
    HAND_SIZE,
    LAST_TRICK_BONUS,
    MARRIAGE,
    NO_TRICK_WIN,
    PLAIN_WIN,
    PLAYERS,
    RANK_COUNT,
    ROYAL_MARRIAGE,
    SHORT_HAND,
    SHORT_PACK,
    STOCK_SIZE,
    SUIT_OF_CARD,
    WINNING_POINTS,
)
from cardenvs.games.state import NO_CARD, NOBODY

MAX_TARGET = 100
MAX_FAILED_CLOSE_POINTS = 10
_STANDARD: dict[str, int] = {
    "target": 7,
    "must_beat": False,
    "failed_close_points": 2,
    "min_stock": 2,
    "first_lead_close": True,
    "auto_marriage": False,
    "nines": True,
    "first_lead_exchange": False,
    "first_lead_marriage": False,
    "late_marriages": True,
    "last_trick_bonus": True,
    "last_trick_wins": False,
    "count_at_close": False,
    "failed_close_extra": False,
    "winner_deals": True,
}
_SANTASE: dict[str, int] = {
    "target": 11,
    "must_beat": True,
    "failed_close_points": 3,
    "min_stock": 4,
    "first_lead_close": False,
    "auto_marriage": True,
}
_SCHNAPSEN: dict[str, int] = {
    "must_beat": True,
    "nines": False,
    "first_lead_exchange": True,
    "first_lead_marriage": True,
    "last_trick_bonus": False,
    "last_trick_wins": True,
    "count_at_close": True,
    "failed_close_extra": True,
    "winner_deals": False,
}
PRESETS = {
    "standard": _STANDARD,
    "santase": _STANDARD | _SANTASE,
    "schnapsen": _STANDARD | _SCHNAPSEN,
}
_MARRIAGE_CARD = np.array(
    [DECK.bitboard(name[-2:]) if name.startswith("marry") else 0 for name in ACTION_NAMES],
    np.int32,
)
_RANGES = {
    "target": (1, MAX_TARGET),
    "failed_close_points": (1, MAX_FAILED_CLOSE_POINTS),
    "min_stock": (PLAYERS, STOCK_SIZE),
}


class SixtySix(Game):
    name = title = "66"
    unit = "game points"
    code = compiled
    solver = solver
    deck = DECK
    action_names = ACTION_NAMES
    observation_version = 1
    spread = 2.0
    ruinous_actions = ("close",)

    players = PLAYERS
    history_size = observation.SIZE
    facts = FACTS
    stages = ("stock open", "stock closed", "stock empty")

    def __init__(self, /, rules: str = "standard", max_deals: int | None = None, **changes: Any):
        """Start from the preset that `rules` names, and replace single rules with `changes`."""
        self.rules = one_of("rules preset", rules, PRESETS)
        for name, value in changes.items():
            one_of("66 option", name, ["rules", "max_deals", *PRESETS[rules]])
            changes[name] = (
                whole_number(name, value, *_RANGES[name])
                if name in _RANGES
                else true_or_false(name, value)
            )
        self._settings = settings = PRESETS[rules] | changes
        self.cards, self.hand_size = (
            (DECK.cards, HAND_SIZE) if settings["nines"] else (SHORT_PACK, SHORT_HAND)
        )
        self.stock_size = PLAYERS * self.hand_size
        self._has_stakes = any(settings[name] for name in observation.RULES_WITH_STAKES)
        self.observation_layout, self.state_layout = observation.layouts(self._has_stakes)
        # One deal can change how the whole match goes.
        self._most_for_a_deal = max(
            NO_TRICK_WIN, settings["failed_close_points"] + settings["failed_close_extra"]
        )
        self.stake = 2 * (self._settings["target"] - 1 + self._most_for_a_deal)
        self.score_limits = 0, self._settings["target"] - 1
        super().__init__(max_deals, rules=rules, **changes)

    def settings(self) -> dict[str, int]:
        return dict(self._settings)

    @cached_property
    def blank(self) -> States:
        blank = super().blank
        blank["has_stakes"] = self._has_stakes
        return blank

    def why_illegal(self, s: State, action: int) -> str:
        if action < CARD_COUNT:
            return self._why_not_card(s, action)
        if s.led != NO_CARD:
            return "only the player on lead may declare, exchange or close"
        if action in (EXCHANGE, CLOSE):
            if not s.stock_open:
                return f"the stock is {'closed' if s.stock_size else 'empty'}"
            if s.stock_size < s.min_stock:
                return f"the stock must have at least {s.min_stock} cards"
        if action == CLOSE:
            return "these rules allow no close on the first lead"
        needs_no_trick = s.first_lead_exchange if action == EXCHANGE else s.first_lead_marriage
        if s.tricks[s.player] == 0 and not needs_no_trick:
            return "the player must have won a trick first"
        if action == EXCHANGE:
            return f"the player does not hold the {'9' if s.nines else 'jack'} of trumps"
        if not (s.stock_open or s.late_marriages):
            return "these rules allow no marriage once the stock is closed or empty"
        return f"the player does not hold both king and queen of {_suit(CARD_OF_ACTION[action])}"

    def _why_not_card(self, s: State, card: int) -> str:
        hand = s.hands[s.player]
        if not self.cards >> card & 1:
            return "these rules leave the 9s out"
        if not hand >> card & 1:
            return "it is not in the player's hand"
        if s.led == NO_CARD:
            return f"these rules always declare a marriage, so play marry-{DECK.names[card]}"
        if SUIT_OF_CARD[s.led] >> card & 1:
            duty = f"beat {DECK.names[s.led]}"
        elif hand & SUIT_OF_CARD[s.led]:
            duty = f"follow suit with {_suit(s.led)}"
        else:
            duty = f"trump, having no {_suit(s.led)}"
        return f"with the stock closed or empty, the player must {duty}"

    def why_not_held(self, view: State, seat: int, card: int) -> str | None:
        if not view.ruled_out[seat] >> card & 1:
            return None
        return "the duty to follow suit, beat, trump or marry would have changed an earlier move"

    def arrange(self, view: State, diagram: Diagram) -> None:
        arrange(self, view, diagram)

    @property
    def variant_title(self) -> str:
        return self.title if self.rules == "standard" else self.rules.capitalize()

    def stage(self, states: States) -> Ints:
        return np.select([states["stock_open"], states["stock_size"] > 0], [0, 1], 2)

    def cards_on_show(self, states: States) -> Ints:
        face_up = np.where(
            states["stock_size"], 1 << states["stock"][:, FACE_UP].astype(np.int64), 0
        )
        on_show: Ints = face_up | states["shown"][:, 0] | states["shown"][:, 1]
        return on_show

    def put_on_stock(self, view: State, card: int) -> None:
        view.stock[max(view.stock_size - PLAYERS, FACE_UP + 1) : view.stock_size] = card

    @property
    def resolved_rules(self) -> dict[str, Any]:
        points = {card.rank: card.points for card in DECK.cards_in(self.cards)}
        return super().resolved_rules | self._settings | {"card_points": points}

    def display(self, s: State) -> Display:
        closed = " (closed)" if s.closer != NOBODY else ""
        stock = f"stock {s.stock_size}{closed}" if s.stock_size else "stock empty"
        declared = np.bitwise_or.reduce(_MARRIAGE_CARD[s.moves])
        seats = []
        for seat in range(PLAYERS):
            notes = [f"points {s.card_points[seat]}"]
            for card in members(declared & s.played[seat]):
                worth = ROYAL_MARRIAGE if s.trumps >> card & 1 else MARRIAGE
                waits = ", not yet counted" if s.pending and seat != s.dealer else ""
                notes.append(f"{worth} in {_suit(card)}{waits}")
            notes += ["closed"] if s.closer == seat else []
            seats.append(SeatDisplay(notes, shown=int(s.shown[seat])))
        facts = [f"trumps {_suit(s.turned)}", stock, f"match to {s.target}"]
        return Display(facts, seats, int(s.stock[FACE_UP]) if s.stock_size else None)

    def explain(self, s: State, names: Sequence[str]) -> list[str]:
        bonus = []
        if s.last_trick_bonus and s.tricks.sum() == PLAYERS * self.hand_size:
            bonus = [f"The last trick is worth {LAST_TRICK_BONUS} more to {names[s.player]}."]
        if not s.points.any():
            first, second = s.card_points
            standing = f"{first} each" if first == second else f"{first} to {second}"
            return [*bonus, f"{standing}, so nobody scores."]
        winner = int(s.points.argmax())
        totals = ", ".join(f"{name} {score}" for name, score in zip(names, s.scores, strict=True))
        award = f"{counted(s.points[winner], 'game point')} to {names[winner]}"
        return [*bonus, f"{_why_won(s, winner, names)}: {award}.", f"Totals: {totals}."]

    def style(self, finished: States) -> dict[str, NDArray[Any]]:
        closed = finished["closer"][:, np.newaxis] == np.arange(PLAYERS)
        declared = np.bitwise_or.reduce(_MARRIAGE_CARD.take(finished["moves"].T))
        return {
            "closes": closed,
            "failed_closes": closed & (finished["points"] == 0),
            "marriages": np.bitwise_count(finished["played"] & declared[:, np.newaxis]),
        }

    def score_bounds(self, s: State) -> tuple[list[int], list[int]]:
        most, scores = self._most_for_a_deal, s.scores.tolist()
        ceiling = int(s.target) - 1 + most
        gain = most * int(s.max_deals - s.deal) if s.max_deals else ceiling
        return scores, [min(score + gain, ceiling) for score in scores]

    def cards_held(self, s: State, seat: int) -> int:
        return super().cards_held(s, seat) + (self.stock_size - int(s.stock_size)) // PLAYERS

    def stock(self, states: States) -> NDArray[np.int8]:
        return states["stock"][:, self.stock_size - 1 :: -1]


def _why_won(s: State, winner: int, names: Sequence[str]) -> str:
    loser, lost_with = names[1 - winner], s.card_points[1 - winner]
    if s.closer == 1 - winner:
        is_before_a_trick = s.failed_close_extra and s.worth_at_close == NO_TRICK_WIN
        when = f" before {names[winner]} had a trick" if is_before_a_trick else ""
        return f"{loser} closed{when}, and got only {lost_with} of {WINNING_POINTS}"
    if s.card_points[winner] < WINNING_POINTS:
        return f"Nobody reached {WINNING_POINTS}, and {names[winner]} took the last trick"
    if s.closer == winner and s.count_at_close:
        standings = f"{HALF_WAY} or more", f"under {HALF_WAY}", "no trick"
        standing = f"{standings[s.worth_at_close - PLAIN_WIN]} at the close"
    else:
        half = f"{lost_with}, under {HALF_WAY}" if lost_with < HALF_WAY else f"{lost_with}"
        standing = half if s.tricks[1 - winner] else "no trick"
    return f"{names[winner]} reached {s.card_points[winner]}, and {loser} had {standing}"


def _suit(card: int) -> str:
    return SUIT_NAMES[card // RANK_COUNT]
