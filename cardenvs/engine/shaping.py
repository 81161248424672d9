"""What can be given as `shaping`: built-in hooks, potentials, and users' functions."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from cardenvs.core.checks import one_of, real_number, shown
from cardenvs.core.errors import HookError, OptionError
from cardenvs.core.specs import build, parse_spec, with_options
from cardenvs.core.structs import read_only
from cardenvs.core.types import Floats, States
from cardenvs.core.user_code.named_code import PYTHON_SPEC, NamedCode
from cardenvs.core.user_code.scopes import ScopedCall
from cardenvs.engine import transitions
from cardenvs.engine.hook_results import checked
from cardenvs.engine.templates import kernels_for
from cardenvs.games.protocol import Game, Hook, Transition


class Discounted:
    """A hook whose `gamma` must be the learner's. Left out, it is 1, or under `train` the run's."""

    def __init__(self, gamma: float | None, weight: float) -> None:
        self.gamma = 1.0 if gamma is None else real_number("gamma", gamma, 0, 1)
        self.gamma_given = gamma is not None
        self.weight = real_number("weight", weight, 0)


class Points(Discounted):
    """The potential of what a seat has collected in the deal. Kernels pay it."""

    def __init__(self, gamma: float | None = None, weight: float = 1.0) -> None:
        super().__init__(gamma, weight)


class Danger:
    """After each trick, a charge for standing on a penalty count. Kernels pay it."""

    def __init__(self, weight: float = 0.5) -> None:
        self.weight = real_number("weight", weight, 0)


class Potential(Discounted):
    """Potential-based shaping (Ng, Harada and Russell), which cannot change the best policy.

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
        kernels_for(transition.game)[transitions.potential_changes](
            transition.next, self.gamma, self.weight, before, later
        )
        return later

    def credit(self, states: States) -> Floats:
        """What each seat has been paid for arriving in these states."""
        paid = self.weight * np.asarray(self.phi(read_only(states)), np.float64)
        paid[np.arange(len(states)), states["player"]] *= self.gamma
        return paid


AnyHook: TypeAlias = Hook | Points | Danger
Shaping: TypeAlias = str | AnyHook | Iterable[str | AnyHook] | None
_BUILT_IN: dict[str, Callable[..., AnyHook]] = {"points": Points, "danger": Danger}


def make_hooks(shaping: Shaping, game: Game) -> tuple[AnyHook, ...]:
    """Hooks from functions, and from specs such as `points:weight=2`."""
    return tuple(_make_hook(hook, game) for hook in listed_hooks(shaping))


def listed_hooks(shaping: Shaping) -> list[str | AnyHook]:
    if isinstance(shaping, Mapping):
        raise OptionError(f'shaping is a list, such as ["points:weight=2"], not {shown(shaping)}')
    several = isinstance(shaping, Iterable) and not isinstance(shaping, str)
    given: Any = shaping if several else [] if shaping is None else [shaping]
    return list(given)


def code_of_hook(spec: object) -> NamedCode | None:
    """The code that a spec such as `hooks.py:pay` names, and None for any other hook."""
    found = PYTHON_SPEC.fullmatch(spec) if isinstance(spec, str) else None
    is_users = found and found["source"] not in _BUILT_IN
    return NamedCode(found, "hook", HookError) if found and is_users else None


def discounted(hooks: Iterable[AnyHook], gamma: float) -> Iterator[AnyHook]:
    """The hooks for a learner with this discount. Any other would change its best policy."""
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
    return hook if isinstance(hook, Points | Danger) else _callable(hook)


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
