"""An environment's hooks, and asking them what they add for a move."""

import operator
from typing import Any

import numpy as np

from cardenvs.core.compiler.direct_calls import direct
from cardenvs.core.structs import empty, read_only
from cardenvs.core.types import Bits, Ints, Rewards, States
from cardenvs.engine import stepping, transitions
from cardenvs.engine.built_in_hooks import WEIGHTS
from cardenvs.engine.hook_results import LARGEST_REWARD, checked
from cardenvs.engine.inputs import check_legal, refuse
from cardenvs.engine.shaping import Danger, Points, Shaping, make_hooks
from cardenvs.engine.templates import kernels_for
from cardenvs.engine.transitions import AFTER, BEFORE, NEXT, STAGES
from cardenvs.games.protocol import Game, Hook, Transition
from cardenvs.games.state import NOBODY

_TABLES_AT_ONCE = 2048  # So that the copies stay in the processor's cache.
_ALONE = [read_only(np.array([number])) for number in range(np.iinfo(np.int64).bits)]


class Hooks:
    """Python hooks see copies, so a fault in one changes nothing."""

    def __init__(self, shaping: Shaping, game: Game) -> None:
        self._game, self._kernels = game, kernels_for(game)
        self.in_python: list[Hook] = []
        weights = np.zeros(1, WEIGHTS)
        for hook in (hooks := make_hooks(shaping, game)):
            if isinstance(hook, Points):
                weights["points"] += hook.weight
                weights["discounted_points"] += hook.weight * hook.gamma
            elif isinstance(hook, Danger):
                weights["danger"] += hook.weight
            else:
                self.in_python.append(hook)
        self.built_in = weights[: len(hooks) > len(self.in_python)]
        """Their weights; empty if there are none."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, built_in=np.array(state["built_in"]).view(WEIGHTS))

    def from_all(self, states: States, rows: Ints, actions: Ints, chosen: Bits) -> Rewards | None:
        """(rows, players), for moves that are about to be made. None if there are no hooks."""
        added = self.from_python(states, rows, actions, chosen)
        if not len(self.built_in):
            return added
        paid, scratch = np.empty((len(rows), self._game.players), np.float32), states[:1].copy()
        self._kernels[stepping.preview_hooks](states, rows, actions, self.built_in, scratch, paid)
        return paid if added is None else paid + added

    def from_python(
        self, states: States, rows: Ints, actions: Ints, chosen: Bits
    ) -> Rewards | None:
        if not self.in_python:
            return None
        added = np.zeros((len(rows), self._game.players), np.float32)
        for first in range(0, len(rows), _TABLES_AT_ONCE):
            part = slice(first, first + _TABLES_AT_ONCE)
            transition = self._preview(states, rows[part], actions[part], chosen)
            for hook in self.in_python:
                added[part] += checked(hook, hook(transition), added[part].shape)
        check_legal(self._game, states, rows, actions)  # A hook may have had its hands on them.
        return added

    def from_python_at_one_table(self, states: States, action: int, chosen: Bits) -> list[float]:
        """By seat. It checks the move. At this size lists are quicker than arrays."""
        game, stages = self._game, empty(len(STAGES), states.dtype)[:, np.newaxis]
        mover = direct[self._kernels[transitions.preview_one]](states, action, chosen, stages)
        if mover == NOBODY:
            refuse(game, states[0], action)
        stages.setflags(False)  # type: ignore[call-arg]  # The keyword would double its cost.
        transition = Transition(
            game, _ALONE[mover], _ALONE[action], stages[BEFORE], stages[AFTER], stages[NEXT]
        )
        added, shape = list[float](), (1, game.players)
        for hook in self.in_python:
            result = hook(transition)
            usual = (
                type(result) is np.ndarray and result.shape == shape and result.dtype.kind in "fi"
            )
            paid = result.tolist()[0] if usual else []  # type: ignore[union-attr]
            if not (usual and sum(map(abs, paid)) <= LARGEST_REWARD):
                paid = checked(hook, result, shape)[0].tolist()
            added = [*map(operator.add, added, paid)] if added else paid
        return added

    def _preview(self, states: States, rows: Ints, actions: Ints, chosen: Bits) -> Transition:
        movers = np.empty(len(rows), np.int64)
        stages = np.empty((len(STAGES), len(rows)), states.dtype)
        self._kernels[transitions.preview](states, rows, actions, chosen, movers, stages)
        movers.setflags(write=False)
        stages.setflags(write=False)
        return Transition(
            self._game, movers, read_only(actions), stages[BEFORE], stages[AFTER], stages[NEXT]
        )
