"""This template solves every action of many states with open cards, a slice at a time."""

from typing import NamedTuple

from cardenvs.core.bitboards import below
from cardenvs.core.compiler.intrinsics import copy_struct, members
from cardenvs.core.compiler.jit import kernel
from cardenvs.core.types import Bitboard, Floats, States
from cardenvs.engine.kernel_types import MARGIN
from cardenvs.engine.kernels import flow
from cardenvs.engine.templates import solver
from cardenvs.games.solving import Workspace, start_afresh


class Solution(NamedTuple):
    """Both arrays are (states, actions), for the seat to move, with NaN for illegal actions."""

    worths: Floats
    margins: Floats


class SolverProgress(NamedTuple):
    row: int
    untried: Bitboard
    """These actions of the row are still unsolved. It is 0 before the row is begun."""


@kernel
def solve_actions(
    states: States,
    objective: int,
    progress: SolverProgress,
    effort: int,
    work: Workspace,
    out: Solution,
) -> tuple[int, Bitboard]:
    """Solve each legal action until the effort is spent. Return the progress to resume from."""
    trial, (row, untried) = work.trial[0], progress
    while row < len(states):
        s = states[row]
        if not untried:
            start_afresh(work)
            untried = flow.legal_for(s, s.player)
        work.control[0].effort = effort
        for action in members(untried):
            copy_struct(trial, s)
            flow.move(trial, action)
            if not trial.deal_over:
                if not solver.solve(trial, work):
                    return row, untried & ~below(action)
                flow.score_deal(trial)
            out.worths[row, action] = flow.worth(trial, s.player, objective)
            out.margins[row, action] = flow.reward(trial, s.player, MARGIN)
        row, untried, effort = row + 1, 0, work.control[0].effort - 1
    return row, 0  # Making a named tuple runs Python, where Ctrl-C would be a SystemError.
