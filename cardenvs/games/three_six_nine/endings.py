"""This module solves whether a seat of 3-6-9 can avoid the penalty counts, with all cards open.

It is an AND/OR search with a transposition table. It keeps its own stack, since Numba cannot cache
recursion.
"""

from cardenvs.core.bitboards import above, below, bit, has
from cardenvs.core.compiler.intrinsics import choose, copy_struct, highest, lowest, members
from cardenvs.core.compiler.jit import compiled, kernel, subroutine
from cardenvs.core.streams import draw
from cardenvs.core.types import Bitboard, Bits, Ints, State, States, Struct
from cardenvs.games.solving import Workspace
from cardenvs.games.three_six_nine.rules import DECK, MAX_PLAYERS, cards_of, legal, play, suit_of

MAX_MOVES = len(DECK)
UNKNOWN, NO, YES = -1, 0, 1
AGAINST_IT, WITH_IT = range(2)
"""The other seats play either against the seat in question or with it."""
_TRICK_BITS, _SEAT_BITS = 5, 3


@compiled
def settled(s: State, seat: int) -> int:
    """Return YES if every count still within reach is safe, NO if none is, and else UNKNOWN."""
    within_reach = below(s.tricks_left + 1) << int(s.tricks[seat])
    dangerous = within_reach & s.penalty_counts
    return choose(dangerous == 0, YES, choose(dangerous == within_reach, NO, UNKNOWN))


@compiled
def cards_left(s: State) -> Bitboard:
    cards = int(s.trick)
    for seat in range(MAX_PLAYERS):
        cards |= s.hands[seat]
    return cards


@compiled
def distinct_cards(s: State) -> Bitboard:
    """Return the legal cards, keeping one of each run that has no live card between."""
    cards = distinct = legal(s)
    left = cards_left(s)
    for card in members(cards):
        higher = left & above(card) & cards_of(suit_of(card))
        distinct ^= choose(higher & -higher & cards != 0, bit(card), 0)
    return distinct


@compiled
def most_promising(s: State, seat: int, helps: bool, cards: Bitboard) -> int:
    """Guess the best card, supposing that the seat wants the trick only on a penalty count."""
    should_get_it = has(s.penalty_counts, s.tricks[seat]) == helps
    if should_get_it == (s.player == seat):
        return highest(choose(cards & s.beating != 0, cards & s.beating, cards))
    return highest(cards & ~s.beating) if s.trick and cards & ~s.beating else lowest(cards)


@compiled
def entry_for(s: State, seat: int, work: Workspace) -> Struct:
    """Return the transposition entry for a position between tricks.

    Within one deal, the cards that are left determine who holds them.
    """
    rest = (int(work.control[0].stamp) << _TRICK_BITS | int(s.tricks[seat])) << _SEAT_BITS
    cards, rest = cards_left(s), rest | int(s.player)
    entry = work.transpositions[draw(cards, rest) & (len(work.transpositions) - 1)]
    if (entry.hands != cards) | (entry.rest != rest):
        entry.hands, entry.rest, entry.low = cards, rest, UNKNOWN
    return entry


@subroutine
def can_end_safely(start: State, seat: int, others: int, work: Workspace) -> int:
    """Return whether the seat can end on a safe count, or UNKNOWN if the effort runs out.

    Another deal, seat or `others` needs a new stamp in the workspace.
    """
    depth, answer = 0, UNKNOWN
    copy_struct(work.stack[0], start)
    while depth >= 0:
        s, frame = work.stack[depth], work.frames[depth]
        helps = others == WITH_IT or s.player == seat
        if answer == UNKNOWN:  # The search has just come down to this node.
            if s.trick == 0:
                answer = settled(s, seat)
                if answer == UNKNOWN and s.tricks_left > 1:
                    answer = int(entry_for(s, seat, work).low)
            if answer != UNKNOWN:
                depth -= 1
                continue
            work.control[0].effort -= 1
            if work.control[0].effort < 0:
                return UNKNOWN
            frame.untried = distinct_cards(s)
        elif (answer == YES) == helps or frame.untried == 0:
            if s.trick == 0 and s.tricks_left > 1:
                entry_for(s, seat, work).low = answer
            depth -= 1
            continue
        card = most_promising(s, seat, helps, frame.untried)
        frame.untried ^= bit(card)
        answer = UNKNOWN
        # A node with no more to try or to store is not needed again, so its state is reused.
        if frame.untried or (s.trick == 0 and s.tricks_left > 1):
            depth += 1
            copy_struct(work.stack[depth], s)
        play(work.stack[depth], card)
    return answer


@kernel
def solve_rows(states: States, seats: Ints, effort: int, work: Workspace, answers: Bits) -> int:
    """Fill in `answers`, (states, 2), until the effort is spent. Return how many rows are done."""
    work.control[0].effort = effort
    for row in range(len(states)):
        for others in range(2):
            if others == WITH_IT and answers[row, AGAINST_IT] == YES:
                answers[row, others] = YES
            if answers[row, others] == UNKNOWN:
                work.control[0].stamp += not work.control[0].paused
                answers[row, others] = can_end_safely(states[row], seats[row], others, work)
                work.control[0].paused = answers[row, others] == UNKNOWN
                if work.control[0].paused:
                    return row
    return len(states)
