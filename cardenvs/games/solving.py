"""This module defines the interface and the workspace of an open-card solver.

It is also the `Solver` of a game that has none, and solves nothing.
"""

from typing import NamedTuple, Protocol

import numpy as np

from cardenvs.core.compiler.jit import compiled
from cardenvs.core.types import Singles, State, States, Structs

UNLIMITED = 1 << 62
MAX_MOVES = 0
_KINDS_OF_POSITION, _MOST_ACTIONS = 384, 40  # Room for 66's, the only solver to keep credits.

_FRAME = np.dtype((np.record, [("untried", np.int64), ("action", np.int64)]))
_CONTROL = np.dtype(
    (
        np.record,
        [
            (name, np.int64)
            for name in ("stamp", "effort", "paused", "depth", "low", "high", "guess")
        ],
    )
)
_BOUNDS = [("low", np.int16), ("high", np.int16), ("best", np.int32)]
_ENTRY = np.dtype((np.record, [("hands", np.int64), ("rest", np.int64), *_BOUNDS]))


class Workspace(NamedTuple):
    trial: States
    """(1,). This holds the caller's position, which must outlast a pause."""
    stack: States
    """(MAX_MOVES + 1,). This holds the state at each depth, as `frames` holds its actions."""
    frames: Structs
    transpositions: Structs
    """The transposition table is indexed by a position's hash."""
    credits: Singles
    """(kinds of position, actions). These are the history heuristic's scores."""
    control: Structs
    """(1,). This holds the table's `stamp`, the `effort` left in nodes, and the search's state."""


class Solver(Protocol):
    """A solver is a module of compiled functions that solve a deal with all cards open."""

    MAX_MOVES: int

    def nothing_hidden(self, s: State) -> bool:
        """Return whether every seat can work out every card. `solve` is then quick."""

    def solve(self, s: State, work: Workspace) -> bool:
        """End the deal with the `points` of perfect play.

        If the effort runs out, return False. The next call, with the same `s`, goes on from there.
        """


class Searcher(Protocol):
    MAX_MOVES: int


def workspace(solver: Searcher, state: np.dtype[np.void], hash_bits: int) -> Workspace:
    depth = solver.MAX_MOVES + 1
    stack, frames = np.empty(depth, state), np.empty(depth, _FRAME)
    transpositions = np.zeros(1 << hash_bits, _ENTRY)
    credits = np.zeros((_KINDS_OF_POSITION, _MOST_ACTIONS), np.float32)
    return Workspace(
        np.empty(1, state), stack, frames, transpositions, credits, np.zeros(1, _CONTROL)
    )


@compiled
def start_afresh(work: Workspace) -> None:
    """Invalidate the transposition table, as a new deal requires, and lift the limit on effort."""
    work.control[0].stamp += 1
    work.control[0].effort, work.control[0].paused = UNLIMITED, False


@compiled
def nothing_hidden(s: State) -> bool:
    return False


@compiled
def solve(s: State, work: Workspace) -> bool:
    return False
