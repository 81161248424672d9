"""This module sets up a state of 66 from a diagram, or says why no deal could lead there.

A diagram seldom says who took which tricks, or who declared what. The points must be explained by
some tricks and marriages, and whatever all the explanations agree on is known.
"""

import functools
import itertools
import operator
from collections.abc import Iterator
from typing import NamedTuple

from cardenvs.core.cards import SUIT_COUNT, SUIT_NAMES, typed_cards, typed_suits
from cardenvs.core.checks import for_each_seat, whole_number
from cardenvs.core.compiler.intrinsics import members
from cardenvs.core.errors import OptionError
from cardenvs.core.text import counted
from cardenvs.core.types import Bitboard, State
from cardenvs.games.diagrams import Diagram
from cardenvs.games.protocol import Game
from cardenvs.games.sixty_six.rules import (
    CARD_COUNT,
    CARD_OF_ACTION,
    CARD_POINTS,
    DECK,
    FACE_UP,
    HALF_WAY,
    JACKS,
    KINGS,
    MARRIAGE,
    NINES,
    NO_TRICK_WIN,
    ONE_SUIT,
    PLAIN_WIN,
    PLAYERS,
    QUEENS,
    RANK_COUNT,
    ROYAL_MARRIAGE,
    UNDER_HALF_WIN,
    WINNING_POINTS,
)
from cardenvs.games.state import NOBODY

_SUITS = [ONE_SUIT << suit * RANK_COUNT for suit in range(SUIT_COUNT)]
_SEATS = range(PLAYERS)


class _Explanation(NamedTuple):
    tricks: list[int]
    shown: list[Bitboard]
    """These halves of each seat's marriages are still in its hand."""
    unevenness: float
    """This is how far the seats' shares of the tricks are from those of the cards' points."""


def arrange(game: Game, s: State, diagram: Diagram) -> None:
    names = "trumps", "card_points", "pending", "shown", "closer", "points_at_close"
    trumps, points, pending, shown, closer, at_close = diagram.only_facts(game.title, *names)
    _set_stock(game, s, diagram, closer)
    _set_trumps(game, s, diagram, trumps)
    _set_points(s, diagram, points, pending)
    if not (explanations := list(_explanations(s, diagram))):
        raise OptionError(_why_unexplained(s, diagram))
    s.tricks = min(explanations, key=lambda each: each.unevenness).tricks
    for seat in _SEATS:
        s.shown[seat] = functools.reduce(operator.and_, (e.shown[seat] for e in explanations))
    _add_known_cards(game, s, diagram, () if shown is None else shown)
    _set_close(game, s, diagram, at_close)
    s.dealt = 0


def _set_stock(game: Game, s: State, diagram: Diagram, closer: object) -> None:
    """Work out the stock's size: it has the cards that are neither gone nor in the two hands."""
    held, gone = diagram.holding.bit_count(), diagram.gone.bit_count()
    stock = game.cards.bit_count() - gone - PLAYERS * held
    most = min(game.hand_size, (game.cards.bit_count() - gone) // PLAYERS)
    if held > most or (held < most and closer is None):
        unless = ", unless you name the closer" if held < most else ""
        raise OptionError(
            f"With {counted(gone, 'card')} gone, holding must have {most}, not {held}{unless}"
        )
    if stock > game.stock_size:
        raise OptionError(
            f"With {counted(gone, 'card')} gone, holding must have "
            f"{game.hand_size - gone // PLAYERS} or more, not {held}"
        )
    s.stock_size, s.stock_open = stock, stock > 0 and closer is None
    s.closer = NOBODY if closer is None else whole_number("closer", closer, 0, PLAYERS - 1)


def _set_trumps(game: Game, s: State, diagram: Diagram, typed: object) -> None:
    card, suits = diagram.face_up, [] if typed is None else typed_suits("trumps", typed)
    if card is None and s.stock_size:
        raise OptionError(f"The stock has {s.stock_size} cards, so the diagram needs face_up")
    if card is not None:
        name, elsewhere = DECK.names[card], diagram.holding | diagram.gone | _on_the_table(diagram)
        if card not in game.card_numbers:
            raise OptionError(f"{name} is left out of the deck in {game}")
        if s.stock_size and elsewhere >> card & 1:
            raise OptionError(f"{name} lies face up, so it cannot be held, gone or in the trick")
        if suits not in ([], [suit := card // RANK_COUNT]):
            raise OptionError(f"{name} lies face up, so trumps are {SUIT_NAMES[suit]}")
        suits = [suit]
    if len(suits) != 1:
        raise OptionError("The stock is empty, so the diagram needs trumps: one suit")
    s.trumps = _SUITS[suits[0]]
    s.lowest_trump = s.trumps & (NINES if s.nines else JACKS)
    s.turned = s.stock[FACE_UP] = members(int(s.lowest_trump))[0] if card is None else card


def _set_points(s: State, diagram: Diagram, typed: object, pending: object) -> None:
    """Set the points as they were before the card on the table was led."""
    if typed is None and diagram.gone:
        raise OptionError("A diagram of 66 needs card_points: each seat's, with its marriages")
    name = "In a deal that is not over, each of card_points"
    s.card_points = [
        whole_number(name, points, 0, WINNING_POINTS - 1)
        for points in for_each_seat("card_points", [0, 0] if typed is None else typed, PLAYERS)
    ]
    s.pending = whole_number("pending", 0 if pending is None else pending, 0, ROYAL_MARRIAGE)
    if s.pending and not s.first_lead_marriage:
        raise OptionError("These rules allow no marriage on the first lead, so none is pending")
    if _leads_a_marriage(diagram):
        worth = _worth(s, _on_the_table(diagram))
        if diagram.gone:
            s.card_points[diagram.leader] -= worth
        elif s.pending == worth:
            s.pending = 0


def _explanations(s: State, diagram: Diagram) -> Iterator[_Explanation]:
    """Yield each count of tricks, with marriages, that gives both seats their points."""
    worths = CARD_POINTS[members(diagram.gone)].tolist()
    piles = {(0, 0)}  # The size and the points of each pile that player_0 could have taken.
    for worth in worths:
        piles |= {(size + 1, points + worth) for size, points in piles}
    finished, first_leader = len(worths) // PLAYERS, 1 - int(s.dealer)
    for couples in _marriages(s, diagram):
        points = [int(s.card_points[seat]) - _worth(s, couples[seat]) for seat in _SEATS]
        points[first_leader] += int(s.pending)
        for taken in range(finished + 1):
            tricks = [taken, finished - taken]
            if (
                sum(points) == sum(worths)
                and (PLAYERS * taken, points[0]) in piles
                and diagram.tricks in (None, tricks)
                and (tricks[diagram.leader] or not finished)
                and not (s.pending and tricks[first_leader])
                and all(_could_count(s, seat, couples[seat], tricks[seat]) for seat in _SEATS)
            ):
                unevenness = abs(taken * sum(worths) - finished * points[0])
                yield _Explanation(tricks, [own & ~diagram.gone for own in couples], unevenness)


def _marriages(s: State, diagram: Diagram) -> Iterator[list[Bitboard]]:
    """Yield the kings and queens, by seat, of each set of marriages that the cards allow."""
    not_the_rivals = diagram.holding | _face_up(s)
    choices = []
    for couple in (suit & (KINGS | QUEENS) for suit in _SUITS):
        left, seats = couple & ~diagram.gone, [NOBODY]
        if left != couple and not left & ~diagram.holding:
            seats.append(diagram.seat)
        if left != couple and not left & not_the_rivals:
            seats.append(1 - diagram.seat)
        choices.append([(seat, couple) for seat in seats])
    for chosen in itertools.product(*choices):
        yield [sum(couple for owner, couple in chosen if owner == seat) for seat in _SEATS]


def _could_count(s: State, seat: int, couples: Bitboard, tricks: int) -> bool:
    """Return whether a seat had a lead for each marriage, and a trick to make them count."""
    marriages = (couples & KINGS).bit_count()
    if not tricks:
        return not s.card_points[seat] and marriages <= 1
    return marriages <= tricks + bool(s.first_lead_marriage)


def _why_unexplained(s: State, diagram: Diagram) -> str:
    in_cards = int(CARD_POINTS[members(diagram.gone)].sum())
    table = _on_the_table(diagram)
    declared = _worth(s, table) if _leads_a_marriage(diagram) and diagram.gone else 0
    extra = int(s.card_points.sum()) + int(s.pending) - in_cards
    sums = (
        f"The seats have {in_cards + extra + declared} points, and the cards gone are worth "
        f"{in_cards}{f', with {declared} for the marriage on the table' if declared else ''}"
    )
    if extra < 0 or extra % MARRIAGE:
        return f"{sums}. Only marriages can add to that, by {MARRIAGE} or {ROYAL_MARRIAGE} each."
    if all(_worth(s, sum(couples)) != extra for couples in _marriages(s, diagram)):
        hint = ""
        if table & (KINGS | QUEENS) and not declared:
            hint = f" If the card on the table declared one, write marry-{DECK.names_in(table)[0]}."
        return f"{sums}. No marriages of the kings and queens gone add {extra}.{hint}"
    waiting = f", player_{1 - s.dealer}, who did not deal, has no trick yet" if s.pending else ""
    return (
        "The cards gone cannot be shared out in whole tricks so that the seats have these "
        f"{'counts and ' if diagram.tricks else ''}points{waiting}, and player_{diagram.leader}, "
        "who leads, took the last"
    )


def _add_known_cards(game: Game, s: State, diagram: Diagram, typed: object) -> None:
    rival = 1 - diagram.seat
    shown = sum({1 << card for card in DECK.numbers(typed_cards("shown", typed, len(DECK)))})
    if wrong := DECK.names_in(shown & (diagram.gone | _face_up(s) | ~game.cards)):
        raise OptionError(f"shown cannot have {wrong[0]}, which is in neither hand")
    s.shown[diagram.seat] |= shown & diagram.holding
    s.shown[rival] |= shown & ~diagram.holding
    if (known := int(s.shown[rival]).bit_count()) > diagram.holding.bit_count():
        raise OptionError(f"player_{rival} has shown {known} cards, which is more than it holds")
    if any(diagram.voids) and diagram.holding.bit_count() == game.hand_size:
        raise OptionError("voids are known only from tricks played since the last draw")
    s.ruled_out = [sum(_SUITS[suit] for suit in suits) for suits in diagram.voids]
    if wrong := DECK.names_in(s.shown[rival] & s.ruled_out[rival]):
        raise OptionError(f"player_{rival} holds {wrong[0]}, so it is not void in that suit")


def _set_close(game: Game, s: State, diagram: Diagram, at_close: object) -> None:
    if s.closer == NOBODY:
        if at_close is not None:
            raise OptionError("points_at_close needs the closer")
        return
    tricks_since, other = game.hand_size - diagram.holding.bit_count(), 1 - int(s.closer)
    if s.stock_size < s.min_stock:
        raise OptionError(
            f"The stock has {s.stock_size} cards, and needs at least {s.min_stock} to be closed"
        )
    if s.stock_size == game.stock_size and not s.first_lead_close:
        raise OptionError("These rules allow no close on the first lead")
    if not tricks_since and s.closer != diagram.leader:
        raise OptionError(f"No trick is over since the close, so player_{diagram.leader} closed")
    now = int(s.card_points[other])
    may_have_changed = tricks_since and s.tricks[other]
    if at_close is None and may_have_changed and (s.count_at_close or s.failed_close_extra):
        raise OptionError(
            f"These rules score a close by what player_{other} had then: give points_at_close"
        )
    points = now
    if at_close is not None:
        points = whole_number("points_at_close", at_close, 0 if may_have_changed else now, now)
    had_a_trick = points > 0 or s.tricks[other] > tricks_since
    with_a_trick = UNDER_HALF_WIN if points < HALF_WAY else PLAIN_WIN
    s.worth_at_close = with_a_trick if had_a_trick else NO_TRICK_WIN


def _worth(s: State, cards: Bitboard) -> int:
    """Return the points of a marriage in each suit that these cards are of."""
    return sum(ROYAL_MARRIAGE if suit == s.trumps else MARRIAGE for suit in _SUITS if suit & cards)


def _leads_a_marriage(diagram: Diagram) -> bool:
    return any(action >= CARD_COUNT for action in diagram.trick)


def _on_the_table(diagram: Diagram) -> Bitboard:
    return sum(1 << int(CARD_OF_ACTION[action]) for action in diagram.trick)


def _face_up(s: State) -> Bitboard:
    return 1 << int(s.stock[FACE_UP]) if s.stock_size else 0
