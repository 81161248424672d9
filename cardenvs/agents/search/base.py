"""What every search shares: a budget, `values`, and perfect play once nothing is hidden."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from cardenvs.agents.agent import check_view
from cardenvs.agents.compiled import CompiledAgent
from cardenvs.agents.search.determinization import Scratch, Slice, scratch_for
from cardenvs.core.checks import real_number, whole_number
from cardenvs.core.errors import OptionError
from cardenvs.core.streams import Stream, key_for
from cardenvs.core.thread_safety import per_thread
from cardenvs.core.types import Floats, Ints
from cardenvs.engine.kernel_types import objective_kind
from cardenvs.engine.kernels import reading
from cardenvs.engine.solver import ENDING_HASH_BITS, OpenCardSolver
from cardenvs.engine.templates import kernels_for
from cardenvs.engine.views import View
from cardenvs.games import solving
from cardenvs.games.protocol import Game

MAX_COUNT = 10**9
MAX_MS = 10**9


@dataclass(frozen=True)
class Budget:
    """The search allowed for one move: `seconds` if that is given, and otherwise `count`."""

    count: int
    seconds: float | None = None

    def share_of_the_time(self, share: float) -> Budget:
        return Budget(self.count, self.seconds and share * self.seconds)

    def slices(self, stream: Stream, longest: int) -> Iterator[Slice]:
        """Split the budget into one or more slices, none longer than `longest`.

        Compiled code cannot be interrupted, so Ctrl-C takes effect between slices.
        """
        if self.seconds == 0:
            yield Slice(*stream, 0, 1)
            return
        if self.seconds is None:
            for first in range(0, self.count, longest):
                yield Slice(*stream, first, min(first + longest, self.count))
            return
        start, done, size = time.perf_counter(), 0, 1
        while size > 0:
            yield Slice(*stream, done, done + size)
            done += size
            spent = time.perf_counter() - start
            # A slice can be slow, so take half of what seems to fit, and grow only gradually.
            fitting = int(done * (self.seconds - spent) / spent / 2)
            size = min(fitting, 8 * done, longest, MAX_COUNT - done)


_SMALLEST_BUDGET = Budget(1, 0)


class Search(CompiledAgent):
    UNIT: ClassVar[str] = "worlds"
    DEFAULT_COUNT: ClassVar[int]
    MS_A_UNIT: ClassVar[float]
    """The rough cost of one world or simulation in 66, in milliseconds."""

    def __init__(
        self, game: Game, seed: int | None, count: int | None, ms: float | None, objective: str
    ) -> None:
        super().__init__(game, seed)
        if count is not None and ms is not None:
            raise OptionError(f"Give a search a budget of {self.UNIT} or of ms, not both")
        self._budget = Budget(
            whole_number(self.UNIT, self.DEFAULT_COUNT if count is None else count, 1, MAX_COUNT),
            None if ms is None else real_number("ms", ms, 0, MAX_MS) / 1000,
        )
        self._objective = objective_kind(objective)

    @property
    def ms_a_choice(self) -> float:
        count, seconds = self._budget.count, self._budget.seconds
        return count * self.MS_A_UNIT if seconds is None else 1000 * seconds

    def choose_batch(self, views: View) -> Ints:
        return self._search(views, every_value=False)[0]

    def values(self, view: View) -> Any:
        """Return the estimated value of each legal action, with NaN for the others."""
        check_view(view)
        return view.shaped(self._search(view.as_batch(), every_value=True)[1])

    def plain_values(self, view: View) -> Any:
        """Return `values` without any prior, which helps to pick a move but biases estimates."""
        return self.values(view)

    def load_kernels(self, view: View) -> None:
        self._estimate(
            view, _SMALLEST_BUDGET, True, Stream(0, 0), np.zeros(len(self.game.action_names))
        )
        self._loaded.append(True)
        self._search(view[:0], every_value=False)
        if self.game.solver is not solving:
            self._scratch_for_endings.solve(view[:0].sampled_with(0, 1), self._objective)

    def _estimate(
        self, view: View, budget: Budget, every_value: bool, stream: Stream, values: Floats
    ) -> int:
        """Fill in the values of a batch of one view, and return the action to play."""
        raise NotImplementedError

    def _estimate_rows(
        self, views: View, rows: Ints, every_value: bool, stream: Stream, values: Floats
    ) -> Ints:
        if self._budget.seconds and not self._loaded:
            self.load_kernels(views[rows[:1]])  # Loading must not use up the time budget.
        key, actions = key_for(*stream), np.empty(len(rows), np.int64)
        for place, row in enumerate(rows.tolist()):
            view = views if len(views) == 1 else views[[row]]
            actions[place] = self._estimate(
                view, self._budget, every_value, Stream(key, row), values[row]
            )
        return actions

    @per_thread
    def _loaded(self) -> list[bool]:
        """Return a list that is empty until this thread has loaded its kernels and scratch."""
        return []

    @per_thread
    def _scratch(self) -> Scratch:
        return scratch_for(self.game)

    @per_thread
    def _scratch_for_endings(self) -> OpenCardSolver:
        return OpenCardSolver(self.game, ENDING_HASH_BITS)

    def _search(self, views: View, every_value: bool) -> tuple[Ints, Floats]:
        states, masks = self._checked_states(views), views.action_mask
        actions, values = masks.argmax(axis=1), np.zeros(masks.shape)
        distinct, exact = np.empty(len(views), np.int64), np.empty(len(views), np.bool_)
        kernels_for(self.game)[reading.write_distinct](states, distinct, exact)
        wanted, stream = every_value | (np.bitwise_count(distinct) > 1), self._next_stream()
        if len(rows := np.flatnonzero(wanted & exact)):
            worlds = views[rows].sampled_with(0, 1)
            values[rows], margins = self._scratch_for_endings.solve(worlds, self._objective)
            actions[rows] = np.nanargmax(margins, axis=1)
        if len(rows := np.flatnonzero(wanted & ~exact)):
            actions[rows] = self._estimate_rows(views, rows, every_value, stream, values)
        return actions, np.where(masks, values, np.nan)


def best_legal(views: View, values: Floats) -> Ints:
    best: Ints = np.where(views.action_mask, values, -np.inf).argmax(axis=1)
    return best
