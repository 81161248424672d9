"""This module builds, checks and runs shaping hooks: built-in ones, potentials and users' own."""

import copy
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cardenvs.core.arrays import empty, read_only
from cardenvs.core.checks import one_of, real_number, shown
from cardenvs.core.compiler.jit import direct, kernel
from cardenvs.core.errors import HookError, OptionError
from cardenvs.core.specs import build, parse_spec, with_options
from cardenvs.core.types import Bits, Floats, Ints, Rewards, States
from cardenvs.core.user_code.named_code import PYTHON_SPEC, NamedCode
from cardenvs.core.user_code.scopes import ScopedCall
from cardenvs.engine.inputs import check_legal, refuse
from cardenvs.engine.kernels import hook_loops, stepping
from cardenvs.engine.kernels.hook_loops import AFTER, BEFORE, NEXT, STAGES, WEIGHTS
from cardenvs.engine.templates import kernels_for
from cardenvs.games.protocol import Game, Hook, Transition
from cardenvs.games.state import NOBODY

LARGEST_REWARD = 1e30  # Sums of these still fit in a float32.
_TABLES_AT_ONCE = 2048  # So that the copies stay in the processor's cache.
# `_ARRAY_OF[n]` is the array `[n]`, made once so that a move at one table need not allocate it.
_ARRAY_OF = [read_only(np.array([number])) for number in range(np.iinfo(np.int64).bits)]


class Discounted:
    """Such a hook's `gamma` must be the learner's. It defaults to 1, or under `train` the run's."""

    def __init__(self, gamma: float | None, weight: float) -> None:
        self.gamma = 1.0 if gamma is None else real_number("gamma", gamma, 0, 1)
        self.gamma_given = gamma is not None
        self.weight = real_number("weight", weight, 0)


class Points(Discounted):
    """This built-in hook is a potential: the points that a seat has collected in the deal."""

    def __init__(self, gamma: float | None = None, weight: float = 1.0) -> None:
        super().__init__(gamma, weight)


class Danger:
    """This built-in hook charges a seat that stands on a penalty count after a trick."""

    def __init__(self, weight: float = 0.5) -> None:
        self.weight = real_number("weight", weight, 0)


class Penalty:
    """The `penalty` hook charges each seat that ends a deal on a penalty count."""

    def __init__(self, weight: float = 5.0) -> None:
        self.weight = real_number("weight", weight, 0)


class Potential(Discounted):
    """This hook pays potential-based shaping (Ng, Harada and Russell), which keeps the best policy.

    A seat gets `g * phi(next) - phi(before)`, where `g` is `gamma` if the seat moves next and 1
    otherwise, and `phi` counts as 0 once the episode is over. So the seat is discounted once a
    turn, as its learner is.

    Args:
        phi: From states, (tables,), to a value for each table and seat, (tables, players).
        gamma: The learner's discount. Left out, it is 1, or under `train` the run's.
        weight: Multiplies what is paid.
    """

    def __init__(
        self, phi: Callable[[States], ArrayLike], gamma: float | None = None, weight: float = 1.0
    ) -> None:
        if not callable(phi):
            raise OptionError(f"phi must be a function of the states, not {shown(phi)}")
        super().__init__(gamma, weight)
        self.phi = phi

    def __call__(self, transition: Transition) -> Floats:
        shape = len(transition.mover), transition.game.players
        before = checked(self.phi, self.phi(transition.before), shape)
        later = checked(self.phi, self.phi(transition.next), shape)
        kernels_for(transition.game)[hook_loops.potential_changes](
            transition.next, self.gamma, self.weight, before, later
        )
        return later

    def credit(self, states: States) -> Floats:
        """Return what each seat has been paid for arriving in these states."""
        paid = self.weight * np.asarray(self.phi(read_only(states)), np.float64)
        paid[np.arange(len(states)), states["player"]] *= self.gamma
        return paid


type AnyHook = Hook | Points | Danger | Penalty
type Shaping = str | AnyHook | Iterable[str | AnyHook] | None
_BUILT_IN: dict[str, Callable[..., AnyHook]] = {
    "points": Points,
    "danger": Danger,
    "penalty": Penalty,
}


def make_hooks(shaping: Shaping, game: Game) -> tuple[AnyHook, ...]:
    """Build hooks from functions, and from specs such as `points:weight=2`."""
    return tuple(_make_hook(hook, game) for hook in listed_hooks(shaping))


def listed_hooks(shaping: Shaping) -> list[str | AnyHook]:
    if isinstance(shaping, Mapping):
        raise OptionError(f'shaping is a list, such as ["points:weight=2"], not {shown(shaping)}')
    several = isinstance(shaping, Iterable) and not isinstance(shaping, str)
    given: Any = shaping if several else [] if shaping is None else [shaping]
    return list(given)


def code_of_hook(spec: object) -> NamedCode | None:
    """Return the code that a spec such as `hooks.py:pay` names, or None for any other hook."""
    found = PYTHON_SPEC.fullmatch(spec) if isinstance(spec, str) else None
    is_users = found and found["source"] not in _BUILT_IN
    return NamedCode(found, "hook", HookError) if found and is_users else None


def discounted(hooks: Iterable[AnyHook], gamma: float) -> Iterator[AnyHook]:
    """Yield the hooks with the learner's discount, since another would change its best policy."""
    for hook in hooks:
        if isinstance(hook, Discounted):
            if hook.gamma_given and hook.gamma != gamma:
                raise OptionError(
                    f"A potential has gamma={hook.gamma:g}, but the learner discounts by "
                    f"{gamma:g}: leave the potential's gamma out, or make them equal"
                )
            hook = copy.copy(hook)
            hook.gamma = gamma
        yield hook


def _make_hook(hook: str | AnyHook, game: Game) -> AnyHook:
    if isinstance(hook, str):
        if code := code_of_hook(hook):
            return load_hook(code)
        name, options = parse_spec(hook)
        return build(
            name, _BUILT_IN[one_of(f"{game.title} shaping hook", name, game.hooks)], options
        )
    return hook if isinstance(hook, Points | Danger | Penalty) else _callable(hook)


def _callable(hook: Any) -> Hook:
    if not callable(hook) or isinstance(hook, type):
        raise OptionError(f"A shaping hook is a name, a function or an instance, not {shown(hook)}")
    function: Hook = hook
    return function


def load_hook(code: NamedCode) -> Hook:
    with code.loading() as (hook, scope):
        make = build if isinstance(hook, type) else with_options
        hook = _callable(make(code.name, hook, code.options))
    if not isinstance(hook, Potential):
        return ScopedCall(hook, scope)
    hook.phi = ScopedCall(hook.phi, scope)
    return hook


@kernel
def _within_bounds(values: Floats) -> bool:
    within: Any = True  # No early exit, so that the loop is vectorised.
    for value in values.flat:
        within &= abs(value) <= LARGEST_REWARD
    return bool(within)


def checked(source: object, result: ArrayLike, shape: tuple[int, int]) -> Floats:
    """Return a hook's or potential's result as a new array of this shape, or raise `HookError`."""
    try:
        values = np.asarray(result).astype(np.float64, "C", "same_kind")
    except TypeError, ValueError:
        fault = f"{shown(result)}, which is not an array of numbers"
    else:
        if values.shape != shape:
            fault = f"shape {values.shape}, not {shape}: one value for each table and seat"
        elif not _within_bounds(values):
            fault = f"NaN, or a value beyond {LARGEST_REWARD:g}"
        else:
            return values
    raise HookError(f"{getattr(source, '__name__', type(source).__name__)} returned {fault}")


class Hooks:
    """This runs a game's shaping hooks. Those in Python see copies, so a fault changes nothing."""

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
            elif isinstance(hook, Penalty):
                weights["penalty"] += hook.weight
            else:
                self.in_python.append(hook)
        self.built_in = weights if len(hooks) > len(self.in_python) else weights[:0]
        """This holds the built-in hooks' weights, and is empty if there are no such hooks."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, built_in=np.array(state["built_in"]).view(WEIGHTS))

    def from_all(self, states: States, rows: Ints, actions: Ints, chosen: Bits) -> Rewards | None:
        """Return the hooks' rewards for coming moves: (rows, players), or None without hooks."""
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
        check_legal(self._game, states, rows, actions)  # A hook may have altered the actions.
        return added

    def from_python_at_one_table(self, states: States, action: int, chosen: Bits) -> list[float]:
        """Check a move, and return the Python hooks' rewards by seat in a list, for speed."""
        game, stages = self._game, empty(len(STAGES), states.dtype)[:, np.newaxis]
        mover = direct[self._kernels[hook_loops.preview_one]](states, action, chosen, stages)
        if mover == NOBODY:
            refuse(game, states[0], action)
        stages.setflags(False)  # type: ignore[call-arg]  # `write=False` takes twice as long.
        transition = Transition(
            game, _ARRAY_OF[mover], _ARRAY_OF[action], stages[BEFORE], stages[AFTER], stages[NEXT]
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
        self._kernels[hook_loops.preview](states, rows, actions, chosen, movers, stages)
        movers.setflags(write=False)
        stages.setflags(write=False)
        return Transition(
            self._game, movers, read_only(actions), stages[BEFORE], stages[AFTER], stages[NEXT]
        )
