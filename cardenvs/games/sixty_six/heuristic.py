"""The heuristic plays 66 as a club player would.

It exchanges and declares whenever it can, keeps halves of marriages that may still come together,
takes aces and tens with small trumps, counts the cards that are out, and closes when its sure
winners should carry it to 66.
"""

from cardenvs.core.bitboards import above, bit, has, preferring
from cardenvs.core.cards import SUIT_COUNT
from cardenvs.core.compiler.intrinsics import count, highest, lowest, members
from cardenvs.core.compiler.jit import compiled
from cardenvs.core.types import Bitboard, State
from cardenvs.games.sixty_six.rules import (
    CARD_COUNT,
    CARD_POINTS,
    CLOSE,
    DECK,
    EXCHANGE,
    ONE_SUIT,
    RANK_COUNT,
    SUIT_OF_CARD,
    WINNING_POINTS,
    beating,
    hand_size,
    legal,
    marriage_actions,
    marriage_points,
    may_marry,
    opponent,
    partners,
)
from cardenvs.games.sixty_six.sampling import unseen
from cardenvs.games.state import NO_CARD

BIG_CARDS = DECK.rank("T") | DECK.rank("A")

# What it costs to part with a card, in card points, beyond its own.
TRUMP_COST = 12
MARRIAGE_COST = 20
HALF_MARRIAGE_COST = 4
EXCHANGE_COST = 5
# What the opponent's card is expected to add to a trick that a sure winner takes.
POINTS_PER_REPLY = 3


@compiled
def heuristic(view: State) -> int:
    actions = legal(view)
    if view.led != NO_CARD:
        return reply(view, actions)
    if has(actions, EXCHANGE):
        return EXCHANGE
    card = choose_lead(view, has(actions, CLOSE))
    if card == CLOSE:
        return CLOSE
    declared = actions & marriage_actions(bit(card))
    return lowest(declared) if declared else card


@compiled
def rival_may_hold(view: State) -> Bitboard:
    return unseen(view) & ~int(view.ruled_out[opponent(view.player)])


@compiled
def cheapest(view: State, cards: Bitboard) -> int:
    """Return the one of these cards that costs least to part with."""
    hand = view.hands[view.player]
    drawable = unseen(view) & ~view.shown[opponent(view.player)] if view.stock_open else 0
    best_card, best_cost = NO_CARD, 0
    for card in members(cards):
        cost = (
            CARD_POINTS[card]
            + TRUMP_COST * has(view.trumps, card)
            + MARRIAGE_COST * has(partners(hand), card)
            + HALF_MARRIAGE_COST * has(partners(drawable), card)
            + EXCHANGE_COST * (has(view.lowest_trump, card) and drawable != 0)
        )
        if best_card == NO_CARD or cost < best_cost:
            best_card, best_cost = card, cost
    return best_card


@compiled
def masters(view: State) -> Bitboard:
    """Return the cards in hand that no card of their suit in the opponent's hand could beat."""
    out, found = rival_may_hold(view), 0
    for suit in range(SUIT_COUNT):
        cards = ONE_SUIT << suit * RANK_COUNT
        found |= cards & above(highest(out & cards)) if out & cards else cards
    return found & int(view.hands[view.player])


@compiled
def points_from_cashing(cards: Bitboard) -> int:
    """Estimate the card points from cashing these winners."""
    points = 0
    for card in members(cards):
        points += CARD_POINTS[card] + POINTS_PER_REPLY
    return points


@compiled
def choose_lead(view: State, may_close: bool) -> int:
    """Return the card to lead, or CLOSE."""
    hand, out = view.hands[view.player], rival_may_hold(view)
    needed = WINNING_POINTS - int(view.card_points[view.player])
    winners = masters(view)
    top_trumps = winners & view.trumps
    couples = hand & partners(hand)
    marriage_lead = NO_CARD
    if couples and may_marry(view):
        best = preferring(view.trumps, couples)
        marriage_lead = lowest(preferring(winners, best))
        needed -= marriage_points(view, marriage_lead)
        if needed <= 0 or not view.late_marriages:
            return marriage_lead

    if view.stock_open:
        # Side winners count only if the trumps in hand should outlast the opponent's.
        rival_trumps = count(out & view.trumps) * min(hand_size(view) / max(count(out), 1), 1)
        in_control = count(top_trumps) + 0.5 * count(hand & view.trumps) >= rival_trumps
        if may_close and points_from_cashing(winners if in_control else top_trumps) >= needed:
            return CLOSE
        if marriage_lead != NO_CARD:
            return marriage_lead
        if top_trumps and points_from_cashing(top_trumps) >= needed:
            return highest(top_trumps)
        return cheapest(view, hand)

    if top_trumps and out & view.trumps:
        return highest(top_trumps)  # Draw the trumps first.
    safe = winners
    if out & view.trumps:
        safe = winners & suits_held(out)
    if safe:
        return highest(preferring(BIG_CARDS, safe))
    return marriage_lead if marriage_lead != NO_CARD else cheapest(view, hand)


@compiled
def suits_held(cards: Bitboard) -> Bitboard:
    """Return every card of the suits that these cards are in."""
    suits = 0
    for first in range(0, CARD_COUNT, RANK_COUNT):
        suits |= SUIT_OF_CARD[first] if cards & SUIT_OF_CARD[first] else 0
    return suits


@compiled
def reply(view: State, cards: Bitboard) -> int:
    hand, led = view.hands[view.player], view.led
    takers = cards & beating(view, led)
    if not takers:
        return cheapest(view, cards)
    in_suit = takers & SUIT_OF_CARD[led]
    couples = hand & partners(hand)
    needed = WINNING_POINTS - view.card_points[view.player] - CARD_POINTS[led]
    for biggest in (in_suit, takers & view.trumps):
        if biggest and CARD_POINTS[highest(biggest)] >= needed:
            return highest(biggest)
    if not view.stock_open:
        return cheapest(view, preferring(in_suit, takers))
    if in_suit & ~couples & ~view.trumps:
        return highest(in_suit & ~couples)  # Bank the points while side suits can be ignored.

    losers = cards & ~takers
    if not losers:
        return cheapest(view, takers)
    discard = cheapest(view, losers)
    rival_points = view.card_points[opponent(view.player)] + CARD_POINTS[led] + CARD_POINTS[discard]
    worth_a_trump = (
        has(BIG_CARDS, led)
        or has(BIG_CARDS, discard)
        or rival_points >= WINNING_POINTS
        or (couples != 0 and takers & ~couples != 0)  # The lead is needed to declare.
    )
    return cheapest(view, takers) if worth_a_trump else discard
