"""This `Solver` solves 66 exactly, with all cards open and the stock's order known.

A deal has only a few outcomes, so the search asks yes-or-no questions: can seat 0 force this
many game points? It keeps its own stack, since Numba cannot cache recursion.
"""

import numpy as np

from cardenvs.core.bitboards import above, below, bit, has, preferring
from cardenvs.core.compiler.intrinsics import choose, copy_struct, count, highest, lowest, members
from cardenvs.core.compiler.jit import compiled, subroutine
from cardenvs.core.streams import draw
from cardenvs.core.types import Bitboard, State, Struct
from cardenvs.games.sixty_six.rules import (
    ALL_CARDS,
    CARD_COUNT,
    CARD_POINTS,
    CLOSE,
    DECK,
    EXCHANGE,
    FACE_UP,
    MARRIAGE,
    ONE_SUIT,
    PLAIN_WIN,
    PLAYERS,
    QUEENS,
    RANK_COUNT,
    STATE,
    WINNING_POINTS,
    beating,
    earned_against,
    legal,
    may_close,
    opponent,
    partners,
    play,
    whole_suit,
)
from cardenvs.games.solving import Workspace
from cardenvs.games.state import NO_CARD, NOBODY

BY_RANK = np.array([DECK.rank(rank) for rank in DECK.ranks])
MAX_MOVES = STATE["moves"].shape[0]
MARRIAGES = (1 << EXCHANGE) - (1 << CARD_COUNT)

_FEWEST_CARDS_STORED = 3  # Shorter endings are quicker to search than to look up.
_CREDIT_STEP = 0.25  # How far one success or failure moves an action's credit.
_FIRST_GUESS_BONUS = 0.02  # Extra credit for the action that `most_promising` picks.
_NO_BOUND = 1000  # Beyond any count of card points.
_UNKNOWN, _NO, _YES = -1, 0, 1
_TOTAL_BITS, _GOAL_BITS, _SIZE_BITS, _SMALL_BITS = 8, 5, 4, 2
_UNSTAMPED_BITS = 27  # All of a fingerprint's second word but its stamp.


@compiled
def points_in(cards: Bitboard) -> int:
    points = 0
    for rank in range(RANK_COUNT):
        points += count(cards & BY_RANK[rank]) * CARD_POINTS[rank]
    return points


@compiled
def least_points_in(cards: Bitboard, how_many: int) -> int:
    points = 0
    for rank in range(RANK_COUNT):
        taken = min(how_many, count(cards & BY_RANK[rank]))
        points, how_many = points + taken * CARD_POINTS[rank], how_many - taken
    return points


@compiled
def masters(own: Bitboard, rival: Bitboard) -> Bitboard:
    """Return the cards of `own` that are above all of `rival`. Both sets are of one suit."""
    return choose(rival != 0, own & above(highest(rival | 1)), own)


@compiled
def leader_cashes_out(s: State) -> bool:
    """Return whether the leader reaches 66 by its winners and a marriage, losing no trick."""
    own, rival = s.hands[s.player], s.hands[opponent(s.player)]
    winners = masters(own & s.trumps, rival & s.trumps)
    draws_trumps = count(winners) >= count(rival & s.trumps)
    points, unforced = int(s.card_points[s.player]), 0
    for first in range(0, CARD_COUNT, RANK_COUNT):
        suit = ONE_SUIT << first
        mine, theirs = own & suit, rival & suit
        sure = masters(mine, theirs)
        if count(sure) >= count(theirs):  # The suit is drawn, so the small ones win too.
            may_run = draws_trumps | (suit == s.trumps)
            sure = mine if may_run else sure * (count(sure) == count(theirs))
        followed = min(count(sure), count(theirs))
        points += least_points_in(theirs, followed)
        winners, unforced = winners | sure, unforced + count(sure) - followed
    couples = (own & partners(own) & QUEENS) * (s.late_marriages & (s.tricks[s.player] > 0))
    points += MARRIAGE * ((couples != 0) + (couples & s.trumps != 0))
    return bool(points + points_in(winners) + least_points_in(rival, unforced) >= WINNING_POINTS)


@compiled
def closer_cannot_make_it(s: State) -> bool:
    """Return whether the closer, between tricks, must fall short of 66.

    The bound grants it its marriages, and every trick but those of the rival's top trumps.
    """
    own, rival = s.hands[s.closer], s.hands[opponent(s.closer)]
    couples, losers = own & partners(own) & QUEENS, masters(rival & s.trumps, own & s.trumps)
    most = int(s.card_points[s.closer]) + int(s.pending) + points_in(own | rival ^ losers)
    most += MARRIAGE * (count(couples) + count(couples & s.trumps))
    return bool(most - least_points_in(own, count(losers)) < WINNING_POINTS)


@compiled
def nothing_hidden(s: State) -> bool:
    return bool(s.stock_size == 0)


@compiled
def best_case(s: State, seat: int) -> int:
    """Return an upper bound on the game points that a seat can force.

    It holds because the opponent's card points only grow, and the opponent need never close.
    """
    return earned_against(s, opponent(seat))


@compiled
def of_extreme_rank(cards: Bitboard, high: bool) -> int:
    found = 0
    for step in range(len(BY_RANK)):
        rank = BY_RANK[step] if high else BY_RANK[len(BY_RANK) - 1 - step]
        found = choose(cards & rank != 0, cards & rank, found)
    return lowest(found)


@compiled
def most_promising(s: State, actions: Bitboard) -> int:
    cards = actions & ALL_CARDS
    if s.led != NO_CARD:
        takers = cards & beating(s, s.led)
        if takers:
            return highest(preferring(whole_suit(s.led), takers))
        return of_extreme_rank(preferring(~s.trumps, cards), False)
    if has(actions, EXCHANGE):
        return EXCHANGE
    if has(actions, CLOSE):  # Quick to settle, whichever way it goes.
        return CLOSE
    if actions & MARRIAGES:
        return highest(actions & MARRIAGES)
    rival, winners = s.hands[opponent(s.player)], 0
    for card in members(cards):
        replies = choose(s.stock_open, rival, preferring(whole_suit(card), rival))
        winners |= choose(replies & beating(s, card) == 0, bit(card), 0)
    if winners:
        return of_extreme_rank(preferring(s.trumps, winners), True)
    return of_extreme_rank(preferring(~s.trumps, cards), False)


@compiled
def position_kind(s: State) -> int:
    draws_left = int(s.stock_size) // PLAYERS
    return (draws_left * (CARD_COUNT + 1) + int(s.led) - NO_CARD) * PLAYERS + int(s.player)


@compiled
def next_to_try(s: State, actions: Bitboard, work: Workspace) -> int:
    """Return the action to search next, by the history heuristic while the stock is open."""
    best = most_promising(s, actions)
    if s.stock_open:
        credits = work.credits[position_kind(s)]
        most = credits[best] + _FIRST_GUESS_BONUS
        for action in members(actions):
            if credits[action] > most:
                best, most = action, credits[action]
    return best


@compiled
def fingerprint(s: State, goal: int, stamp: int) -> tuple[int, int]:
    """Return two words that identify a goal and a position between tricks.

    They hold the sum of the card points, but not how the seats share it.
    """
    rest = stamp << _GOAL_BITS | goal & below(_GOAL_BITS)
    rest = rest << _TOTAL_BITS | int(s.card_points[0]) + int(s.card_points[1])
    rest = rest << _SIZE_BITS | choose(s.stock_open, s.stock_size, 0)
    worth = int(s.worth_at_close) * (s.count_at_close | s.failed_close_extra)
    for small in int(s.closer) + 1, worth, int(s.pending) // MARRIAGE:
        rest = rest << _SMALL_BITS | small
    can_exchange = s.stock_open & (not has(s.lowest_trump, s.stock[FACE_UP]))
    for flag in s.player == 1, s.tricks[0] > 0, s.tricks[1] > 0, can_exchange:
        rest = rest << 1 | int(flag)
    return int(s.hands[0]) << CARD_COUNT | int(s.hands[1]), rest


@compiled
def is_stored(s: State) -> bool:
    return bool((s.led == NO_CARD) & (count(s.hands[0]) >= _FEWEST_CARDS_STORED))


@compiled
def entry_for(s: State, goal: int, work: Workspace) -> State:
    """Return the transposition entry for a position and goal, replacing any other in its slot.

    A larger share of the card points never hurts. So one entry serves every share: seat 0 fails
    with `low` of them or fewer, and succeeds with `high` or more.
    """
    hands, rest = fingerprint(s, goal, int(work.control[0].stamp))
    place = draw(hands, rest & below(_UNSTAMPED_BITS))
    entry = work.transpositions[place & (len(work.transpositions) - 1)]
    if (entry.hands != hands) | (entry.rest != rest):
        entry.hands, entry.rest = hands, rest
        entry.low, entry.high, entry.best = -_NO_BOUND, _NO_BOUND, NO_CARD
    return entry


@compiled
def answer_without_search(s: State, goal: int) -> int:
    """Return whether seat 0 can force the goal, or _UNKNOWN if that needs a search."""
    if s.deal_over:
        return int(s.points[0] - s.points[1] >= goal)
    if not -best_case(s, 1) < goal <= best_case(s, 0):
        return int(goal <= 0)
    if s.led == NO_CARD:
        if s.closer != NOBODY and closer_cannot_make_it(s):
            return int(s.closer == 1)
        if (not s.stock_open or may_close(s)) and leader_cashes_out(s):
            return int(s.player == 0)
    return _UNKNOWN


@compiled
def can_force(work: Workspace, goal: int) -> int:
    """Return whether seat 0 can force `goal` from `work.stack[0]`; _UNKNOWN if effort runs out."""
    control, answer = work.control[0], _UNKNOWN
    depth, control.depth = int(control.depth), 0
    while depth >= 0:
        s, frame = work.stack[depth], work.frames[depth]
        succeeded = (answer == _YES) == (s.player == 0)
        if answer != _UNKNOWN and s.stock_open:
            credits = work.credits[position_kind(s)]
            credits[frame.action] += _CREDIT_STEP * (2 * succeeded - 1 - credits[frame.action])
        if answer == _UNKNOWN:  # The search has just come down to this node.
            answer, hint = answer_without_search(s, goal), NO_CARD
            if answer == _UNKNOWN and is_stored(s):
                entry, share = entry_for(s, goal, work), s.card_points[0]
                answer = _YES if share >= entry.high else _NO if share <= entry.low else _UNKNOWN
                hint = int(entry.best)
            if answer != _UNKNOWN:
                depth -= 1
                continue
            control.effort -= 1
            if control.effort < 0:
                control.depth = depth
                return _UNKNOWN
            frame.untried = legal(s)
            frame.action = next_to_try(s, frame.untried, work) if hint == NO_CARD else hint
        elif succeeded or frame.untried == 0:
            if is_stored(s):
                entry = entry_for(s, goal, work)
                entry.low = choose(answer == _YES, entry.low, s.card_points[0])
                entry.high = choose(answer == _YES, s.card_points[0], entry.high)
                entry.best = choose(succeeded, frame.action, entry.best)
            depth -= 1
            continue
        else:
            frame.action = next_to_try(s, frame.untried, work)
        frame.untried ^= bit(frame.action)
        depth, answer = depth + 1, _UNKNOWN
        copy_struct(work.stack[depth], s)
        play(work.stack[depth], int(frame.action))
    return answer


@compiled
def next_goal(control: Struct) -> int:
    """Return the undecided goal nearest to the last result, since similar moves tend to agree."""
    goal = min(max(int(control.guess), int(control.low) + 1), int(control.high))
    # Draws are rare, so a goal of 0 mostly repeats the question of who wins. Ask it last.
    return choose((goal == 0) & (control.low < -PLAIN_WIN), -PLAIN_WIN, goal)


@subroutine
def solve(s: State, work: Workspace) -> bool:
    control = work.control[0]
    if not control.paused:
        copy_struct(work.stack[0], s)
        control.low, control.high, control.depth = -best_case(s, 1), best_case(s, 0), 0
    while control.low < control.high:
        goal = next_goal(control)
        answer = can_force(work, goal)
        control.paused = answer == _UNKNOWN
        if control.paused:
            return False
        control.low = choose(answer == _YES, goal, control.low)
        control.high = choose(answer == _YES, control.high, goal - 1)
    control.guess = control.low
    s.points[0], s.points[1] = max(control.low, 0), max(-control.low, 0)
    s.deal_over = True
    return True
