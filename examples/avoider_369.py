"""Nine rules for 3-6-9 that a person can follow at the table; see docs/rule-sheet.md.

cardenvs arena 369 examples/avoider_369.py:choose heuristic --field heuristic --metric points

The first rule that names a legal card decides. `choose:without=3` leaves out the third.
"""

from collections import Counter
from operator import attrgetter

TEN = "23456789TJQKA".index("T")
strength = attrgetter("strength")


class Counts:
    """This is what a player has to count before a move."""

    def __init__(self, view):
        self.legal, self.takers = view.legal_cards, view.winners
        self.leading = not view.trick
        self.last = len(view.trick) == view.game.players - 1
        self.three_on_table = any(card.rank == "3" for _, card in view.trick)
        self.tricks_left = view.tricks_left

        self.held = Counter(card.suit for card in view.hand)
        self.unseen = Counter(card.suit for card in view.unseen)
        best_unseen = {card.suit: card.strength for card in sorted(view.unseen, key=strength)}
        self.masters = [
            card for card in view.hand if card.strength > best_unseen.get(card.suit, -1)
        ]

        tricks, penalties = view.tricks[view.seat], view.penalty_counts
        forecast = tricks + len(self.masters)
        self.on_penalty = tricks in penalties
        self.one_short = tricks + 1 in penalties
        self.forecast_is_penalty = forecast in penalties
        self.forecast_reaches_first_penalty = forecast >= min(penalties, default=0)

    def masters_in(self, cards):
        return [card for card in cards if card in self.masters]

    def others_in(self, cards):
        return [card for card in cards if card not in self.masters]


def lowest(cards):
    return min(cards, key=strength, default=None)


def highest(cards):
    return max(cards, key=strength, default=None)


def open_a_long_suit(me):
    """With nine or more tricks left, lead your highest card below a ten, in the longest suit that
    has one."""
    if me.leading and me.tricks_left >= 9:
        small = [card for card in me.legal if card.strength < TEN]
        return max(small, key=lambda card: (me.held[card.suit], card.strength), default=None)


def keep_a_lone_master(me):
    """With exactly one master, lead your highest card of another suit, unless you are on a penalty
    count."""
    if me.leading and len(me.masters) == 1 and not me.on_penalty:
        return highest(card for card in me.legal if card.suit != me.masters[0].suit)


def shed_a_master(me):
    """In the last four tricks, if your forecast is a penalty count, throw your lowest master that
    loses this trick."""
    if me.tricks_left <= 4 and me.forecast_is_penalty:
        return lowest(card for card in me.masters_in(me.legal) if card not in me.takers)


def catch_a_three(me):
    """If a 3 is on the table, beat the trick with your highest card, unless you are one short."""
    if me.three_on_table and not me.one_short:
        return highest(me.takers)


def beat_cheaply(me):
    """While you hold a master, beat the trick with your lowest card that is not a master."""
    if not me.leading and me.masters:
        return lowest(me.others_in(me.takers))


def stay_short(me):
    """If you are one short and hold fewer than two masters, play your lowest card."""
    if me.one_short and len(me.masters) < 2:
        return lowest(me.legal)


def cash_in(me):
    """If your forecast is 3 or more, play your lowest card that is sure to win the trick, in the
    suit with the most cards unseen."""
    if me.forecast_reaches_first_penalty:
        sure = me.takers if me.last else me.masters_in(me.takers)
        return min(sure, key=lambda card: (-me.unseen[card.suit], card.strength), default=None)


def unload_high_cards(me):
    """In the last five tricks, if your forecast is safe, play your highest card that is not a
    master."""
    if me.tricks_left <= 5 and not me.forecast_is_penalty:
        return highest(me.others_in(me.legal))


def play_low(me):
    """Otherwise play the lowest card of your longest suit, keeping your 3s for last."""
    return min(me.legal, key=lambda card: (card.rank == "3", -me.held[card.suit], card.strength))


RULES = dict(
    enumerate(
        [
            open_a_long_suit,
            keep_a_lone_master,
            shed_a_master,
            catch_a_three,
            beat_cheaply,
            stay_short,
            cash_in,
            unload_high_cards,
            play_low,
        ],
        start=1,
    )
)


def choose(view, *, without=None):
    if without is not None and without not in RULES:
        raise ValueError(f"without must be a rule's number, 1 to {len(RULES)}, not {without!r}")
    me = Counts(view)
    for number, rule in RULES.items():
        if number != without and (card := rule(me)):
            return card
    return lowest(me.legal)  # Only without the last rule.


if __name__ == "__main__":
    for number, rule in RULES.items():
        print(f"{number}.", *rule.__doc__.split())
