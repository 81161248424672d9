"""These are the rules of 66, as compiled functions on one state."""

import numpy as np

from cardenvs.core.bitboards import above, bit, has, preferring
from cardenvs.core.cards import SUIT_COUNT, SUITS, Deck
from cardenvs.core.compiler.intrinsics import choose, count, lowest
from cardenvs.core.compiler.jit import compiled
from cardenvs.core.streams import draw, pick_several, stack
from cardenvs.core.types import Bitboard, Bits, Key, State
from cardenvs.games.state import NO_CARD, NOBODY, state_dtype

PLAYERS = 2
_POINTS_BY_RANK = [0, 2, 3, 4, 10, 11]
DECK = Deck("9JQKTA", _POINTS_BY_RANK)
RANK_COUNT = len(DECK.ranks)
CARD_COUNT = len(DECK)
ALL_CARDS = DECK.cards
ONE_SUIT = (1 << RANK_COUNT) - 1
NINES, JACKS, QUEENS, KINGS = map(DECK.rank, "9JQK")
QUEEN = DECK.ranks.index("Q")
CARD_POINTS = np.array(_POINTS_BY_RANK * SUIT_COUNT)
SUIT_OF_CARD = np.array([ONE_SUIT << card - card % RANK_COUNT for card in range(CARD_COUNT)])
HAND_SIZE, STOCK_SIZE = 6, 12
"""These are the sizes with the nines. The stock is always as large as the two hands."""
SHORT_PACK, SHORT_HAND = ALL_CARDS ^ NINES, 5
FACE_UP = 0  # Its place in the stock, which is stored from the bottom.

WINNING_POINTS, HALF_WAY = 66, 33
MARRIAGE, ROYAL_MARRIAGE, LAST_TRICK_BONUS = 20, 40, 10
PLAIN_WIN, UNDER_HALF_WIN, NO_TRICK_WIN = 1, 2, 3
ZERO_SUM = True

# The actions: the cards, then the queen and king of each suit led as a marriage, then two more.
MARRIAGE_LEADS = [rank + suit for suit in SUITS for rank in "QK"]
ACTION_NAMES = (*DECK.names, *(f"marry-{card}" for card in MARRIAGE_LEADS), "exchange", "close")
ACTION_COUNT = len(ACTION_NAMES)
EXCHANGE, CLOSE = ACTION_NAMES.index("exchange"), ACTION_NAMES.index("close")
CARD_OF_ACTION = np.array([*range(CARD_COUNT), *map(DECK.number, MARRIAGE_LEADS)])
BOTH_HALVES = 0b11

STATE = state_dtype(
    PLAYERS,
    CARD_COUNT + 2,  # One exchange and one close at most.
    ("target", np.int8),
    ("must_beat", np.bool_),
    ("failed_close_points", np.int8),
    ("min_stock", np.int8),
    ("first_lead_close", np.bool_),
    ("auto_marriage", np.bool_),
    ("nines", np.bool_),
    ("first_lead_exchange", np.bool_),
    ("first_lead_marriage", np.bool_),
    ("late_marriages", np.bool_),
    ("last_trick_bonus", np.bool_),
    ("last_trick_wins", np.bool_),
    ("count_at_close", np.bool_),
    ("failed_close_extra", np.bool_),
    ("winner_deals", np.bool_),
    ("has_stakes", np.bool_),  # Whether these rules lengthen the observation.
    ("trumps", np.int32),
    ("lowest_trump", np.int32),  # As a bitboard: the card that can be exchanged.
    ("turned", np.int8),  # The card that lay face up at the start.
    ("stock", np.int8, (STOCK_SIZE,)),
    ("stock_size", np.int8),
    ("stock_open", np.bool_),  # Neither closed nor empty.
    ("closer", np.int8),
    ("worth_at_close", np.int8),  # What beating the closer's opponent was worth then; else 0.
    ("pending", np.int8),  # The points of a first-lead marriage, until the non-dealer has a trick.
    ("led", np.int8),  # The card on the table, or NO_CARD.
    ("card_points", np.int16, (PLAYERS,)),
    ("shown", np.int32, (PLAYERS,)),  # Cards that both know to be in that hand.
    ("dealt", np.int32, (PLAYERS,)),  # Each hand at the start; 0 where that is not known.
    ("drawn", np.int16, (PLAYERS,)),  # The depths in the stock of the cards that each has drawn.
    ("ruled_out", np.int32, (PLAYERS,)),  # Cards that its moves prove not to be there.
)


@compiled
def opponent(seat: int) -> int:
    return seat ^ 1


@compiled
def pack_of(s: State) -> Bitboard:
    return ALL_CARDS if s.nines else SHORT_PACK


@compiled
def hand_size(s: State) -> int:
    return SHORT_HAND + int(s.nines)


@compiled
def whole_suit(card: int) -> Bitboard:
    return int(SUIT_OF_CARD[np.uint8(card)])


@compiled
def points_of(card: int) -> int:
    return int(CARD_POINTS[np.uint8(card)])


@compiled
def partners(cards: Bitboard) -> Bitboard:
    """Return the kings of these queens and the queens of these kings."""
    return (cards & QUEENS) << 1 | (cards & KINGS) >> 1


@compiled
def marriage_points(s: State, card: int) -> int:
    return choose(has(s.trumps, card), ROYAL_MARRIAGE, MARRIAGE)


@compiled
def marriage_actions(couples: Bitboard) -> Bitboard:
    actions = 0
    for suit in range(SUIT_COUNT):
        actions |= (couples >> (suit * RANK_COUNT + QUEEN) & BOTH_HALVES) << (2 * suit)
    return actions << CARD_COUNT


@compiled
def beating(s: State, led: int) -> Bitboard:
    suit = whole_suit(led)
    return int(suit & above(led) | s.trumps & ~suit)


@compiled
def heading(s: State) -> Bitboard:
    return pack_of(s) if s.led == NO_CARD else beating(s, s.led)


@compiled
def cards_shown_by(s: State, action: int) -> Bitboard:
    """Return the cards that the mover must hold to make this move."""
    if action >= EXCHANGE:
        return choose(action == EXCHANGE, s.lowest_trump, 0)
    card = bit(CARD_OF_ACTION[action])
    return card | choose(action >= CARD_COUNT, partners(card), 0)


@compiled
def deal_from(s: State, undealt: Bitboard, each: int, key: Key) -> None:
    for seat in range(PLAYERS):
        s.hands[seat] = pick_several(undealt, each, draw(key, seat))
        undealt ^= s.hands[seat]
    stack(undealt, s.stock, FACE_UP, draw(key, PLAYERS))


@compiled
def shuffle(s: State, key: Key) -> None:
    if s.nines:  # Each branch has constant sizes, so its loops are unrolled.
        deal_from(s, ALL_CARDS, HAND_SIZE, key)
    else:
        deal_from(s, SHORT_PACK, SHORT_HAND, key)


@compiled
def lay_out(s: State, cards: Bits) -> None:
    each = hand_size(s)
    for seat in range(PLAYERS):
        s.hands[seat] = 0
        for place in range(each):
            s.hands[seat] |= bit(cards[seat * each + place])
    for place in range(PLAYERS * each):
        s.stock[place] = cards[count(pack_of(s)) - 1 - place]


@compiled
def begin_deal(s: State) -> None:
    s.turned = s.stock[FACE_UP]
    s.trumps = whole_suit(s.turned)
    s.lowest_trump = s.trumps & (NINES if s.nines else JACKS)
    s.stock_size = PLAYERS * hand_size(s)
    for unused in range(s.stock_size, STOCK_SIZE):
        s.stock[unused] = NO_CARD
    s.worth_at_close = s.pending = 0
    s.stock_open = True
    s.closer = NOBODY
    s.led = NO_CARD
    for seat in range(PLAYERS):
        s.card_points[seat] = s.shown[seat] = s.ruled_out[seat] = s.drawn[seat] = 0
        s.dealt[seat] = s.hands[seat]


@compiled
def may_touch_stock(s: State) -> bool:
    return bool(s.stock_open & (s.stock_size >= s.min_stock))


@compiled
def may_close(s: State) -> bool:
    return bool(may_touch_stock(s) & ((s.tricks[s.player] > 0) | s.first_lead_close))


@compiled
def may_marry(s: State) -> bool:
    is_early_enough = s.stock_open | s.late_marriages
    return bool(((s.tricks[s.player] > 0) | s.first_lead_marriage) & is_early_enough)


@compiled
def legal(s: State) -> Bitboard:
    hand = s.hands[s.player]
    if s.led != NO_CARD:
        first, second, third = duties(s)
        dutiful = preferring(third, preferring(second, preferring(first, hand)))
        return choose(s.stock_open, hand, dutiful)

    has_trick = s.tricks[s.player] > 0  # Only on the first lead has the leader none.
    couples = (hand & partners(hand)) * may_marry(s)
    may_exchange = (
        may_touch_stock(s) & (has_trick | s.first_lead_exchange) & (hand & s.lowest_trump != 0)
    )
    plain_leads = hand ^ couples if s.auto_marriage else hand
    return int(
        plain_leads
        | marriage_actions(couples)
        | bit(EXCHANGE) * may_exchange
        | bit(CLOSE) * may_close(s)
    )


@compiled
def duties(s: State) -> tuple[Bitboard, Bitboard, Bitboard]:
    """Return three sets of cards, in order of duty, for when the stock is closed or empty.

    The follower must play from the first set of which it holds a card.
    """
    suit = whole_suit(s.led)
    if s.must_beat:
        return suit & above(s.led), suit, s.trumps
    return 0, suit, 0


@compiled
def play(s: State, action: int) -> None:
    seat = s.player
    if s.led != NO_CARD:
        follow(s, seat, action)
    elif action < CARD_COUNT:
        if s.auto_marriage and may_marry(s):
            s.ruled_out[seat] |= partners(bit(action))  # Holding it would have made a marriage.
        lead(s, seat, action)
    elif action == EXCHANGE:
        exchange(s, seat)
    elif action == CLOSE:
        s.closer, s.worth_at_close = seat, worth_of_beating(s, opponent(seat))
        s.stock_open = False
    else:
        marry(s, seat, CARD_OF_ACTION[action])


@compiled
def put_down(s: State, seat: int, card: int) -> None:
    s.hands[seat] ^= bit(card)
    s.shown[seat] &= ~bit(card)
    s.played[seat] |= bit(card)


@compiled
def lead(s: State, seat: int, card: int) -> None:
    put_down(s, seat, card)
    s.led = card
    s.player = opponent(seat)


@compiled
def marry(s: State, seat: int, card: int) -> None:
    if s.tricks[seat] > 0:
        s.card_points[seat] += marriage_points(s, card)
    else:
        s.pending = marriage_points(s, card)
    s.shown[seat] |= partners(bit(card))
    lead(s, seat, card)
    if s.card_points[seat] >= WINNING_POINTS:
        win_deal(s, seat)


@compiled
def exchange(s: State, seat: int) -> None:
    s.hands[seat] ^= s.lowest_trump
    take_face_up(s, seat)
    s.stock[FACE_UP] = lowest(s.lowest_trump)


@compiled
def take_face_up(s: State, seat: int) -> None:
    card = bit(s.stock[FACE_UP])
    s.hands[seat] |= card
    s.shown[seat] |= card
    s.ruled_out[seat] &= ~card


@compiled
def draw_cards(s: State, winner: int, loser: int) -> None:
    s.drawn[winner] |= bit(STOCK_SIZE - int(s.stock_size))
    s.drawn[loser] |= bit(STOCK_SIZE - int(s.stock_size) + 1)
    s.stock_size -= PLAYERS
    draw_face_down(s, winner, s.stock_size + 1)
    if s.stock_size == FACE_UP:
        take_face_up(s, loser)
        s.stock_open = False
    else:
        draw_face_down(s, loser, s.stock_size)


@compiled
def draw_face_down(s: State, seat: int, place: int) -> None:
    s.hands[seat] |= bit(s.stock[np.uint8(place)])
    s.ruled_out[seat] = 0  # The new card could be any of them.


@compiled
def trick_winner(s: State, reply: int) -> int:
    return choose(has(beating(s, s.led), reply), s.player, opponent(s.player))


@compiled
def follow(s: State, seat: int, card: int) -> None:
    put_down(s, seat, card)
    winner = trick_winner(s, card)
    s.card_points[winner] += points_of(s.led) + points_of(card)
    s.tricks[winner] += 1
    s.player = winner
    if s.pending and winner != s.dealer:
        s.card_points[winner] += s.pending
        s.pending = 0

    cards_ran_out = s.hands[seat] == 0
    if cards_ran_out and s.closer == NOBODY and s.last_trick_bonus:
        s.card_points[winner] += LAST_TRICK_BONUS
    if s.card_points[winner] >= WINNING_POINTS:
        win_deal(s, winner)
    elif cards_ran_out and s.closer != NOBODY:
        win_deal(s, opponent(s.closer))
    elif cards_ran_out:
        s.points[winner] = PLAIN_WIN * s.last_trick_wins  # Otherwise the deal is drawn.
        s.deal_over = True
    elif s.stock_open:
        draw_cards(s, winner, opponent(winner))
    else:
        s.ruled_out[seat] |= duties_passed_over(s, card)
    s.led = NO_CARD


@compiled
def duties_passed_over(s: State, card: int) -> Bitboard:
    """Return the cards that this reply rules out, since holding one would have forbidden it."""
    first, second, third = duties(s)
    passed = choose(has(second, card), first, choose(has(third, card), second, second | third))
    return choose(has(first, card), 0, passed)


@compiled
def worth_of_beating(s: State, loser: int) -> int:
    with_a_trick = choose(s.card_points[loser] < HALF_WAY, UNDER_HALF_WIN, PLAIN_WIN)
    return choose(s.tricks[loser] == 0, NO_TRICK_WIN, with_a_trick)


@compiled
def earned_against(s: State, loser: int) -> int:
    """Return the game points that the loser's opponent would get for winning the deal now."""
    is_frozen = s.count_at_close & (s.closer != NOBODY)
    earned = choose(is_frozen, s.worth_at_close, worth_of_beating(s, loser))
    extra = s.failed_close_extra & (s.worth_at_close == NO_TRICK_WIN)
    return choose(s.closer == loser, s.failed_close_points + extra, earned)


@compiled
def win_deal(s: State, winner: int) -> None:
    s.points[winner] = earned_against(s, opponent(winner))
    s.deal_over = True


@compiled
def next_dealer(s: State) -> int:
    """Return the next dealer. If the winner deals, the same player deals again after a draw."""
    passes = (s.points[opponent(s.dealer)] > 0) | (not s.winner_deals)
    return choose(passes, opponent(s.dealer), s.dealer)


@compiled
def target_reached(s: State) -> bool:
    return bool(max(s.scores[0], s.scores[1]) >= s.target)
