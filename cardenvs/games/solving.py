"""What a game may provide to be solved with open cards. As a `Solver`, this module solves none."""

from typing import NamedTuple, Protocol

import numpy as np

from cardenvs.core.jit import compiled
from cardenvs.core.types import Record, Records

UNLIMITED = 1 << 62
MAX_MOVES = 0

_FRAME = np.dtype((np.record, [("untried", np.int64), ("action", np.int64)]))
_CONTROL = np.dtype(
    (
        np.record,
        [(name, np.int64) for name in ("stamp", "effort", "paused", "depth", "low", "high")],
    )
)
_BOUNDS = [("low", np.int16), ("high", np.int16), ("best", np.int32)]
_ENTRY = np.dtype((np.record, [("hands", np.int64), ("rest", np.int64), *_BOUNDS]))


class Workspace(NamedTuple):
    stack: Records
    frames: Records
    table: Records
    """What is known of positions, each at a place given by its hash."""
    control: Records
    """One record: the table's `stamp`, the `effort` left in nodes, and where a search paused."""


class Solver(Protocol):
    """A module of compiled functions."""

    MAX_MOVES: int

    def nothing_hidden(self, s: Record) -> bool:
        """Whether every seat can work out every card. `solve` is then quick."""

    def solve(self, s: Record, work: Workspace) -> bool:
        """End the deal with the `points` of perfect play.

        If the effort runs out, return False. The next call, with the same `s`, goes on from there.
        """


def workspace(solver: Solver, state: np.dtype[np.void], table_bits: int) -> Workspace:
    depth = solver.MAX_MOVES + 1
    stack, frames = np.empty(depth, state), np.empty(depth, _FRAME)
    return Workspace(stack, frames, np.zeros(1 << table_bits, _ENTRY), np.zeros(1, _CONTROL))


@compiled
def start_afresh(work: Workspace) -> None:
    """Forget the table, as one must before solving other cards, and lift any limit on effort."""
    work.control[0].stamp += 1
    work.control[0].effort, work.control[0].paused = UNLIMITED, False


@compiled
def nothing_hidden(s: Record) -> bool:
    return False


@compiled
def solve(s: Record, work: Workspace) -> bool:
    return False
