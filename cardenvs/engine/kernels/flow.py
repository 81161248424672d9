"""This template runs a match on one state: it deals, moves, scores and pays."""

from cardenvs.core.bitboards import highest_up_to
from cardenvs.core.compiler.intrinsics import copy_struct, members
from cardenvs.core.compiler.jit import compiled
from cardenvs.core.streams import draw, fraction, uniform_below
from cardenvs.core.types import Bitboard, Bits, Floats, Key, Rewards, State
from cardenvs.engine.actions import random_action
from cardenvs.engine.kernel_types import MARGIN, MATCH, SCORE, WIN, Dealing
from cardenvs.engine.templates import game
from cardenvs.games.state import NOBODY, left_of

_DEALER_DRAW = 0  # In a match's stream; the deals follow it.


@compiled
def start_match(s: State, dealer: int) -> None:
    """Clear the scores and seat the dealer, a random one if NOBODY. `start_deal` comes next."""
    s.deal = 0
    s.match_over = False
    for seat in range(len(s.scores)):
        s.scores[seat] = 0
    random = draw(draw(s.key, s.match), _DEALER_DRAW)
    s.dealer = uniform_below(random, s.players) if dealer == NOBODY else dealer


@compiled
def start_deal(s: State, chosen: Bits) -> None:
    if s.deal > 0:
        s.dealer = game.next_dealer(s)
    deal_cards(s, chosen)


@compiled
def deal_cards(s: State, chosen: Bits) -> None:
    if s.deal < s.chosen_deals:
        game.lay_out(s, chosen[s.deal])
    else:
        game.shuffle(s, draw(draw(s.key, s.match), _DEALER_DRAW + 1 + s.deal))
    open_deal(s)


@compiled
def open_deal(s: State) -> None:
    """Clear the table for the cards just dealt."""
    for seat in range(len(s.scores)):
        s.played[seat] = s.tricks[seat] = s.points[seat] = 0
    for move in range(len(s.moves)):
        s.moves[move] = 0
    s.move_count = 0
    s.deal_over = False
    s.player = left_of(s.dealer, s.players)
    game.begin_deal(s)


@compiled
def rewind(start: State, world: State, cards: Bits, key: Key) -> None:
    """Make `start` the beginning of a deal that leads to the world. `cards` is scratch."""
    copy_struct(start, world)
    if start.deal_over:
        unscore_deal(start)
    game.retrace(start, key, cards)
    game.lay_out(start, cards)
    open_deal(start)


@compiled
def next_deal(s: State, chosen: Bits) -> None:
    """After a deal, start the next one, unless the match is over."""
    if not s.match_over:
        start_deal(s, chosen)


@compiled
def next_deal_or_match(s: State, dealing: Dealing) -> None:
    """After a deal, start the next one; after the last, the table's next episode."""
    if s.match_over:
        s.match += 1
        s.chosen_deals = 0
        if len(dealing.ends):
            begin_at_a_start(s, dealing)
            return
        start_match(s, NOBODY)
    start_deal(s, dealing.chosen)


@compiled
def begin_at_a_start(s: State, dealing: Dealing) -> None:
    key, match = s.key, s.match
    random = draw(draw(key, match), _DEALER_DRAW)
    entry = int(fraction(random) * len(dealing.ends))
    first = dealing.ends[entry - 1] if entry else 0
    variant = uniform_below(draw(random, 0), dealing.ends[entry] - first)
    copy_struct(s, dealing.starts[first + variant])
    s.key, s.match = key, match


@compiled
def legal_for(s: State, seat: int) -> Bitboard:
    """Return a seat's legal actions, or none unless it is to move, lest they reveal a hand."""
    return game.legal(s) if seat == s.player and not s.deal_over else 0


@compiled
def share_with_touching_cards(s: State, by_action: Floats | Rewards) -> None:
    """Give each legal action the figure of the distinct one that stands for it."""
    distinct = game.distinct(s)
    for action in members(game.legal(s) ^ distinct):
        by_action[action] = by_action[highest_up_to(distinct, action)]


@compiled
def move(s: State, action: int) -> None:
    s.moves[s.move_count] = action
    s.move_count += 1
    game.play(s, action)
    if s.deal_over:
        score_deal(s)


@compiled
def score_deal(s: State) -> None:
    for seat in range(len(s.scores)):
        s.scores[seat] += s.points[seat]
    s.deal += 1
    s.match_over = s.deal == s.max_deals or game.target_reached(s)


@compiled
def unscore_deal(s: State) -> None:
    """Take a finished deal's points back off the scores, so that it can be played again."""
    for seat in range(len(s.scores)):
        s.scores[seat] -= s.points[seat]
    s.deal -= 1
    s.match_over = False


@compiled
def play_out(s: State, skipped: Bitboard, key: Key) -> None:
    while not s.deal_over:
        move(s, random_action(game.legal(s), skipped, draw(key, s.move_count)))


@compiled
def make_view(view: State, s: State, seat: int) -> None:
    copy_struct(view, s)
    view.key = view.match = view.chosen_deals = 0
    view.viewer = seat
    game.hide(view, seat)


@compiled
def heuristic_move(s: State, scratch_view: State) -> int:
    """Return the heuristic's move for the seat to move, using `scratch_view` for its view."""
    make_view(scratch_view, s, s.player)
    return game.heuristic(scratch_view)


@compiled
def reward(s: State, seat: int, kind: int) -> float:
    """Return what a seat is paid for the deal that has just ended."""
    rivals = s.players - 1
    if kind == WIN:
        if not s.match_over:
            return 0.0
        ahead = level = 0
        for other in range(len(s.scores)):
            if other < s.players:
                ahead += s.scores[other] > s.scores[seat]
                level += s.scores[other] == s.scores[seat]
        share = 0.0 if ahead else 1 / level
        return float((share * s.players - 1) / rivals)
    if kind == MARGIN or (kind == SCORE and game.ZERO_SUM):
        others = -int(s.points[seat])
        for other in range(len(s.points)):
            others += s.points[other]
        return float(s.points[seat] - others / rivals)
    return float(s.points[seat])


@compiled
def worth(s: State, seat: int, objective: int) -> float:
    """Return what the finished deal is worth to a search: its reward, or its match equity."""
    return game.match_worth(s, seat) if objective == MATCH else reward(s, seat, objective)


@compiled
def pay(s: State, kind: int, rewards: Rewards) -> None:
    for seat in range(min(s.players, len(s.points))):
        rewards[seat] = reward(s, seat, kind)
