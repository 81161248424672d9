"""What a seat did in finished deals, as counts. A template."""

import numpy as np

from cardenvs.core.bitboards import has
from cardenvs.core.compiler.intrinsics import copy_struct, count
from cardenvs.core.compiler.jit import compiled, kernel
from cardenvs.core.types import Ints, State, States, Struct, Structs
from cardenvs.engine.kernels import flow
from cardenvs.games.solving import Workspace, start_afresh
from cardenvs.games.state import places_between
from cardenvs.games.three_six_nine.endings import AGAINST_IT, NO, WITH_IT, YES, can_end_safely
from cardenvs.games.three_six_nine.rules import DECK, MAX_PLAYERS, MAX_TRICKS, legal, points_so_far
from cardenvs.study import replay_loops
from cardenvs.study.habits import DISTANCES, HABITS, STAGES

SOLVED_TRICKS = 5
ERRORS = range(-MAX_TRICKS // 2, MAX_TRICKS // 2 + 1)
"""How far a lie can put a count out."""
DUCK, TRY = range(2)
DEALS, PENALTIES = range(2)
THROWN_AWAY, UP_TO_THE_RIVALS, DOOMED = FATES = range(3)
HAND, SEAT, STANDING = SITUATIONS = range(3)
LOW, MIDDLE, HIGH = range(3)

_HONOURS = np.array([DECK.rank(rank) for rank in "JQKA"])
_HONOUR_POINTS, _USUAL_RANGE = 40, 2.5  # J, Q, K and A count 1 to 4.
_COUNTS = MAX_TRICKS + 1
_TOTALS = ("points", "threes", "points_lost", "spoilt_threes", "rivals_points", "rivals_penalties")
TALLY = np.dtype(
    (
        np.record,
        [
            ("finals", np.int64, (_COUNTS,)),  # Deals, by the final count of tricks.
            *((name, np.int64) for name in _TOTALS),
            ("situations", np.int64, (len(SITUATIONS), MAX_PLAYERS, 2)),  # DEALS and PENALTIES.
            ("choices", np.int64, (_COUNTS, _COUNTS, 2)),  # By tricks held and left: DUCK or TRY.
            ("fates", np.int64, (len(FATES),)),  # Of the penalties.
            ("thrown_at", np.int64, (SOLVED_TRICKS + 1,)),  # By tricks left.
            ("errors", np.int64, (len(ERRORS),)),  # The counts that were lied about, by error.
            ("habits", np.int64, (len(DISTANCES), STAGES, len(HABITS), 2)),  # CHANCES and TAKEN.
        ],
    )
)


@compiled
def is_penalised(end: State, seat: int) -> bool:
    return has(end.penalty_counts, end.tricks[seat])


@compiled
def count_choice(s: State, card: int, tally: Struct) -> None:
    """Count a move at which the seat could both take over the trick and duck."""
    if legal(s) & s.beating != 0 and legal(s) & ~s.beating != 0:
        tally.choices[s.tricks[s.player], s.tricks_left, TRY if has(s.beating, card) else DUCK] += 1


@compiled
def count_outcome(end: State, seat: int, tally: Struct) -> None:
    tally.finals[end.tricks[seat]] += 1
    tally.points += end.points[seat]
    tally.threes += count(end.threes[seat])
    tally.points_lost += points_so_far(end, seat) - end.points[seat]
    tally.spoilt_threes += count(end.threes[seat]) * is_penalised(end, seat)
    for other in range(end.players):
        tally.rivals_points += end.points[other] * (other != seat)
        tally.rivals_penalties += is_penalised(end, other) * (other != seat)


@compiled
def hand_strength(end: State, seat: int) -> int:
    excess = -_HONOUR_POINTS / end.players
    for rank in range(len(_HONOURS)):
        excess += (rank + 1) * count(end.played[seat] & _HONOURS[rank])
    return MIDDLE if abs(excess) <= _USUAL_RANGE else HIGH if excess > 0 else LOW


@compiled
def standing(end: State, seat: int) -> int:
    """Return where the seat stood in the match before this deal."""
    own, ahead, behind = end.scores[seat] - end.points[seat], False, False
    for other in range(end.players):
        ahead |= end.scores[other] - end.points[other] > own
        behind |= end.scores[other] - end.points[other] < own
    return MIDDLE if ahead == behind else LOW if ahead else HIGH


@compiled
def count_situation(end: State, seat: int, kind: int, level: int, tally: Struct) -> None:
    tally.situations[kind, level, DEALS] += 1
    tally.situations[kind, level, PENALTIES] += is_penalised(end, seat)


@compiled
def count_fate(turns: States, seat: int, work: Workspace, tally: Struct) -> None:
    """Count how a penalty came about, from the seat's own `turns` by tricks left."""
    start_afresh(work)
    for left in range(2, SOLVED_TRICKS + 1):
        if can_end_safely(turns[left], seat, AGAINST_IT, work) == YES:
            tally.fates[THROWN_AWAY] += 1
            tally.thrown_at[left] += 1
            return
    start_afresh(work)
    is_doomed = can_end_safely(turns[SOLVED_TRICKS], seat, WITH_IT, work) == NO
    tally.fates[DOOMED if is_doomed else UP_TO_THE_RIVALS] += 1


@kernel
def count_deals(
    finished: States,
    seats: Ints,
    groups: Ints,
    solves: bool,
    turns: States,
    work: Workspace,
    tallies: Structs,
) -> None:
    """Add each deal to the tally of its group. `turns` is scratch: (SOLVED_TRICKS + 1,)."""
    s = turns[0]
    for row in range(len(finished)):
        end, seat, tally = finished[row], seats[row], tallies[groups[row]]
        count_outcome(end, seat, tally)
        replay_loops.deal_again(s, end)
        count_situation(end, seat, HAND, hand_strength(end, seat), tally)
        count_situation(end, seat, SEAT, places_between(s.player, seat, s.players), tally)
        count_situation(end, seat, STANDING, standing(end, seat), tally)
        for move in range(end.move_count):
            if s.player == seat:
                count_choice(s, end.moves[move], tally)
                if s.tricks_left <= SOLVED_TRICKS:
                    copy_struct(turns[s.tricks_left], s)
            flow.move(s, int(end.moves[move]))
        if solves and is_penalised(end, seat):
            count_fate(turns, seat, work, tally)
