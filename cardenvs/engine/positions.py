"""This module builds a view from the cards and moves that a player knows, and the reverse."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from cardenvs.core.arrays import clone
from cardenvs.core.cards import typed_cards
from cardenvs.core.compiler.intrinsics import members
from cardenvs.core.errors import IllegalActionError, OptionError
from cardenvs.core.types import Bitboard, State, States
from cardenvs.engine.diagrams import read_diagram, view_before_the_trick
from cardenvs.engine.inputs import as_seat, refuse
from cardenvs.engine.kernels import reading, stepping
from cardenvs.engine.matches import Matches
from cardenvs.engine.reset_options import read_moves
from cardenvs.engine.templates import kernels_for
from cardenvs.engine.views import View, views_of
from cardenvs.games import game_for
from cardenvs.games.diagrams import Diagram
from cardenvs.games.protocol import Game

ROW = np.zeros(1, np.int64)
SOME_OTHER_CARD = 1 << 62  # Of no suit. It keeps a hand that is not known from being empty.


def position(
    game: str | Game,
    *,
    hand: str | Sequence[str] = (),
    holding: str | Sequence[str] = (),
    seat: int = 0,
    dealer: int | None = None,
    face_up: str | None = None,
    moves: str | Sequence[str] = (),
    draws: str | Sequence[str] = (),
    gone: str | Sequence[str] | None = None,
    trick: str | Sequence[str] | None = None,
    tricks: Sequence[int] | None = None,
    voids: Sequence[str | Sequence[str]] | None = None,
    threes: Sequence[str | Sequence[str]] | None = None,
    card_points: Sequence[int] | None = None,
    trumps: str | None = None,
    shown: str | Sequence[str] | None = None,
    closer: int | None = None,
    points_at_close: int | None = None,
    pending: int | None = None,
    scores: Sequence[int] | None = None,
    deals_played: int = 0,
    **game_options: Any,
) -> View:
    """Return a seat's view, from the moves that it has seen or from a diagram.

    A diagram has `holding`, and any of the arguments from `gone` to `pending`. The seat is to move.

    Args:
        game: A game, or its name.
        hand: The seat's cards as they were dealt, such as `"AH TH KS QS 9C JD"`.
        holding: The cards that it holds after the moves, in place of `hand` and `draws`.
        seat: Whose view it is.
        dealer: By default the seat to its right, so that it led first.
        face_up: In 66, the card that was turned up; in a diagram, the one that lies there now.
        moves: The moves of all the seats in this deal, in order.
        draws: In 66, the cards that the seat has drawn, in order.
        gone: The cards of the finished tricks, in any order.
        trick: The cards on the table, in the order played.
        tricks: How many tricks each seat has taken. In 66 it may be left out.
        voids: The suits that each seat has failed to follow.
        threes: In 3-6-9, the 3s that each seat has caught.
        card_points: In 66, each seat's points, with its marriages.
        trumps: In 66, the suit of trumps, once no card lies face up.
        shown: In 66, the cards in either hand that both players know of.
        closer: In 66, the seat that closed the stock.
        points_at_close: In 66, the points that the closer's opponent had then.
        pending: In 66, the points of a first-lead marriage that do not count yet.
        scores: The totals before this deal, by seat.
        deals_played: How many deals came before it.
        **game_options: The game's options, such as `players=5` or `max_deals=1`.

    Raises:
        IllegalActionError: If no deal could have had these moves.
        OptionError: If the cards or the draws do not fit, or the diagram is impossible.
    """
    game = game_for(position, game, game_options)
    seat = as_seat(game, seat)
    diagram: dict[str, Any] = {
        "gone": gone,
        "trick": trick,
        "tricks": tricks,
        "voids": voids,
        "threes": threes,
        "card_points": card_points,
        "trumps": trumps,
        "shown": shown,
        "closer": closer,
        "points_at_close": points_at_close,
        "pending": pending,
    }
    if given := {name: value for name, value in diagram.items() if value is not None}:
        if read_moves(game, moves) or _cards(game, "hand", hand) or _cards(game, "draws", draws):
            raise OptionError(
                f"{next(iter(given))} belongs to a diagram, which has holding in place of hand, "
                "moves and draws"
            )
        start = {"dealer": dealer, "scores": scores, "deals_played": deals_played}
        return _view_of(game, read_diagram(game, seat, holding, face_up, given), start)
    hint = "" if dealer is not None else ". If another seat led first, name the dealer"
    dealer = (seat - 1) % game.players if dealer is None else dealer
    start = {"dealer": dealer, "scores": scores, "deals_played": deals_played}
    actions, held = read_moves(game, moves), _cards(game, "holding", holding)
    dealt, drawn = _cards(game, "hand", hand), _cards(game, "draws", draws)
    if bool(held) == bool(dealt) or (held and drawn):
        raise OptionError("Give either hand, as dealt, with any draws; or holding, as it is now")
    if held:
        turned = game.deck.numbers([face_up] if face_up else [])
        any_hand = [card for card in game.card_numbers if card not in turned][: game.hand_size]
        received = received_cards(_opening(game, seat, any_hand, face_up, start), actions, held)
        dealt, drawn = received[: game.hand_size], received[game.hand_size :]
    else:
        hint += ". For the cards that are left after the moves, give holding in place of hand"
    builder = _ViewBuilder(_opening(game, seat, dealt, face_up, start), drawn)
    for number, action in enumerate(actions):
        try:
            builder.see(action, f"Move {number}: ")
        except IllegalActionError as error:
            raise IllegalActionError(f"{error}{hint if number == 0 else ''}") from None
    if builder.draws:
        extra = " ".join(game.deck.names[card] for card in builder.draws)
        raise OptionError(f"draws has {extra} left over: the moves give the seat no more to draw")
    return builder.view


def _view_of(game: Game, diagram: Diagram, start: dict[str, Any]) -> View:
    builder = _ViewBuilder(view_before_the_trick(game, diagram, start), [])
    if not builder.has_a_deal():
        raise OptionError("The unseen cards cannot be dealt so that the seats have these voids")
    for action in diagram.trick:
        builder.see(action, "In the trick, ")
    return builder.view


def knowledge_of(view: View) -> dict[str, Any]:
    """Return the arguments of `position` that give this single view."""
    game, names = view.game, [view.game.history_names[t] for t in view.history.tolist() if t >= 0]
    received = [name.removeprefix("got-") for name in names if name.startswith("got-")]
    turned = [name.removeprefix("face-up-") for name in names if name.startswith("face-up-")]
    known = {
        "hand": " ".join(received[: game.hand_size]),
        "face_up": "".join(turned),
        "moves": " ".join(view.moves),
        "draws": " ".join(received[game.hand_size :]),
        "scores": view.scores.tolist() if view.scores.any() else None,
        "deals_played": view.deals_played,
    }
    return {"seat": view.seat, "dealer": view.dealer} | {k: v for k, v in known.items() if v}


def _cards(game: Game, name: str, typed: object) -> list[int]:
    return game.deck.numbers(typed_cards(name, typed, len(game.deck)))


def _opening(
    game: Game, seat: int, hand: list[int], face_up: str | None, start: dict[str, Any]
) -> View:
    matches = Matches(game, 1)
    matches.reset(0, start | {"deals": [_any_deal(game, seat, hand, face_up)]})
    return matches.view(ROW, seat, single=True)


def _any_deal(game: Game, seat: int, own: list[int], face_up: str | None) -> dict[str, Any]:
    if bool(face_up) != bool(game.stock_size):
        raise OptionError(
            f"{game.title} {'needs the' if game.stock_size else 'has no'} face_up card"
        )
    if len(own) != game.hand_size:
        raise OptionError(f"hand is the {game.hand_size} cards as they were dealt, not {len(own)}")
    known = [
        game.deck.names[card] for card in own + game.deck.numbers([face_up] if face_up else [])
    ]
    for name in known:
        if known.count(name) > 1 or name not in game.deck.names_in(game.cards):
            fault = "is there twice" if known.count(name) > 1 else "is left out of this deck"
            raise OptionError(f"{name} {fault}")
    rest = iter(name for name in game.deck.names_in(game.cards) if name not in known)
    hands = [
        known[: len(own)] if each == seat else [*itertools.islice(rest, len(own))]
        for each in range(game.players)
    ]
    return {"hands": hands, "stock": [*rest, *known[len(own) :]]}


def received_cards(opening: View, actions: list[int], held: list[int]) -> list[int]:
    """Return the cards that the seat got face down, ordered to allow its moves and leave `held`.

    Only the public part of `opening` is used.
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
    """Return the least number of cards that the seat must have received before this one.

    The card cannot have been in hand at a move that holding it would have forbidden.
    """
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
    if wrong := game.deck.names_in(holding & gone):
        raise OptionError(f"holding cannot have {wrong[0]}, which has been played or turned up")
    if lost := game.deck.names_in(shown & ~holding):
        raise OptionError(f"holding must have {lost[0]}, which the seat has shown or taken face up")
    return holding


def check_is_a_move(game: Game, s: State, action: int, where: str) -> None:
    if s.deal_over:
        raise IllegalActionError(f"{where}the deal is already over")
    if not 0 <= action < len(game.action_names):
        refuse(game, s, action, where)


def check_move(game: Game, states: States, action: int, where: str) -> None:
    if not _is_legal(game, states, action):
        refuse(game, states[0], action, where)


def _is_legal(game: Game, states: States, action: int) -> bool:
    first_illegal = kernels_for(game)[stepping.first_illegal]
    return first_illegal(states, ROW, np.array([action])) == stepping.ALL_LEGAL


def _face_up(game: Game, states: States) -> Bitboard:
    card = game.stock_size and views_of(game, states, ROW, 0, single=True).face_up
    return game.deck.bitboard(card) if card else 0


class _ViewBuilder:
    """This replays moves in a view, lending another seat the cards that its move needs."""

    def __init__(self, view: View, draws: list[int]) -> None:
        self.view, self.draws = view, draws
        self._game, self._seat, self._kernels = view.game, view.seat, kernels_for(view.game)

    def see(self, action: int, where: str) -> None:
        game, before, states = self._game, self.view, clone(self.view.states)
        s, mover = states[0], int(states["player"][0])
        check_is_a_move(game, s, action, where)
        if mover != self._seat:
            needed = self._kernels[reading.cards_shown_by](states, action)
            lent = self._shown(mover) | needed & self._possible(mover)
            s.hands[mover] = lent | SOME_OTHER_CARD * (game.cards_held(s, mover) > lent.bit_count())
            if lacking := members(needed & ~lent & game.cards):
                raise IllegalActionError(
                    f"{where}player_{mover} cannot play {game.action_names[action]}: "
                    f"{self._why_not_held(mover, lacking[0])}"
                )
        check_move(game, states, action, where)
        if game.stock_size:
            game.put_on_stock(s, self.draws[0] if self.draws else game.card_numbers[0])
        self._kernels[stepping.move](states, ROW, np.array([action]))
        self.view = views_of(game, states, ROW, self._seat, single=True)
        self._check_draw(before, where)
        if not self.has_a_deal():
            self.view, states = before, clone(before.states)
            states["hands"][0, mover] |= self._shown(mover) | self._possible(mover)
            check_move(game, states, action, f"{where}whichever of the unseen cards it holds, ")
            raise IllegalActionError(
                f"{where}after {game.action_names[action]}, the unseen cards cannot be dealt so "
                "that every move so far kept the rules"
            )

    def _check_draw(self, before: View, where: str) -> None:
        game, after = self._game, self.view
        if not game.stock_size or after.stock_size == before.stock_size:
            return
        if self._shown(self._seat) & game.deck.bitboard(before.face_up) and not after.stock_size:
            if self.draws[:1] == [game.deck.number(before.face_up)]:  # Naming it is optional.
                del self.draws[0]
        elif not self.draws:
            raise OptionError(f"{where}the seat draws a card now, so give it in draws")
        else:
            card = game.deck.names[self.draws.pop(0)]
            if card not in before.unseen or card in after.moves:
                raise OptionError(f"{where}the seat cannot draw {card}, which it has seen already")

    def _shown(self, seat: int) -> Bitboard:
        return self._game.display(self.view.states[0]).seats[seat].shown

    def _possible(self, seat: int) -> Bitboard:
        """Return the unseen cards that the seat may hold."""
        game, s = self._game, self.view.states[0]
        cards = game.deck.numbers(self.view.unseen)
        return sum(1 << card for card in cards if not game.why_not_held(s, seat, card))

    def _why_not_held(self, seat: int, card: int) -> str:
        game, view, name = self._game, self.view, self._game.deck.names[card]
        if name in view.unseen:
            return f"it has no {name}, since {game.why_not_held(view.states[0], seat, card)}"
        if name in view.hand:
            return f"{name} is in the hand of player_{self._seat}"
        played = (view.states["played"] >> card & 1).any()
        return f"{name} {'has been played already' if played else 'lies face up'}"

    def has_a_deal(self) -> bool:
        """Return whether the unseen cards can be dealt to fit the view.

        By Hall's theorem they can if every group of seats has enough cards that it may hold.
        """
        game, s = self._game, self.view.states[0]
        others = [
            (self._possible(seat), game.cards_held(s, seat) - self._shown(seat).bit_count())
            for seat in range(game.players)
            if seat != self._seat
        ]
        return all(
            np.bitwise_or.reduce([cards for cards, _ in group]).bit_count()
            >= sum(room for _, room in group)
            for size in range(1, len(others) + 1)
            for group in itertools.combinations(others, size)
        )
