"""Following typed moves without knowing the hands: each mover is lent the cards that it shows."""

import numpy as np

from cardenvs.core.compiler.intrinsics import members
from cardenvs.core.errors import IllegalActionError, OptionError
from cardenvs.core.structs import clone
from cardenvs.core.types import Bitboard, State, States
from cardenvs.engine import reading, stepping
from cardenvs.engine.inputs import refuse
from cardenvs.engine.templates import kernels_for
from cardenvs.engine.views import View, views_of
from cardenvs.games.protocol import Game

ROW = np.zeros(1, np.int64)
SOME_OTHER_CARD = 1 << 62  # Of no suit. It keeps a hand that is not known from being empty.


def check_is_a_move(game: Game, s: State, action: int, where: str) -> None:
    if s.deal_over:
        raise IllegalActionError(f"{where}the deal is already over")
    if not 0 <= action < len(game.action_names):
        refuse(game, s, action, where)


def check_move(game: Game, states: States, action: int, where: str) -> None:
    if not _is_legal(game, states, action):
        refuse(game, states[0], action, where)


def received_cards(opening: View, actions: list[int], held: list[int]) -> list[int]:
    """The cards that the seat got face down, in an order that allows its moves and leaves `held`.

    Of `opening`, only the public part counts.
    """
    game, seat, kernels = opening.game, opening.seat, kernels_for(opening.game)
    states, own_moves = opening.sampled_with(0, 1), list[tuple[States, int]]()
    s, waiting, turned_up = states[0], dict[int, int](), 0

    def note(cards: Bitboard) -> None:
        for card in set(members(cards & ~turned_up)) - waiting.keys():
            waiting[card] = _first_place(game, own_moves, card)

    for number, action in enumerate(actions):
        check_is_a_move(game, s, action, where := f"Move {number}: ")
        needed = kernels[reading.cards_shown_by](states, action)
        s.hands[s.player] = needed | SOME_OTHER_CARD
        check_move(game, states, action, where)
        turned_up |= _face_up(game, states)
        if s.player == seat:
            note(needed)
            own_moves.append((clone(states), action))
        kernels[stepping.move](states, ROW, np.array([action]))
    turned_up |= _face_up(game, states)
    note(_checked_holding(game, s, seat, held, turned_up))
    # Each place takes the card that shows soonest, among those that the seat can have had by then.
    received = list[int]()
    while waiting:
        received.append(min(waiting, key=lambda card: waiting[card] > len(received)))
        del waiting[received[-1]]
    return received


def _first_place(game: Game, own_moves: list[tuple[States, int]], card: int) -> int:
    """How many cards came before this one, at the least, since it would have forbidden a move."""
    for before, action in reversed(own_moves):
        s = (states := clone(before))[0]
        s.hands[s.player] |= 1 << card
        if not _is_legal(game, states, action):
            return game.cards_held(s, s.player) + int(s.played[s.player]).bit_count()
    return 0


def _checked_holding(
    game: Game, s: State, seat: int, held: list[int], turned_up: Bitboard
) -> Bitboard:
    s.hands = 0
    shown, count = game.display(s).seats[seat].shown, game.cards_held(s, seat)
    if not len(set(held)) == len(held) == count:
        raise OptionError(f"After these moves, holding must be {count} different cards")
    holding = sum(1 << card for card in held)
    gone = int(np.bitwise_or.reduce(s.played)) | turned_up & ~shown
    for name in game.deck.names_in(holding & gone):
        raise OptionError(f"holding cannot have {name}, which has been played or turned up")
    for name in game.deck.names_in(shown & ~holding):
        raise OptionError(f"holding must have {name}, which the seat has shown or taken face up")
    return holding


def _is_legal(game: Game, states: States, action: int) -> bool:
    first_illegal = kernels_for(game)[stepping.first_illegal]
    return first_illegal(states, ROW, np.array([action])) == stepping.ALL_LEGAL


def _face_up(game: Game, states: States) -> Bitboard:
    card = game.stock_size and views_of(game, states, ROW, 0, single=True).face_up
    return game.deck.bitboard(card) if card else 0
