"""Hooks that add to the reward."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from cardenvs.core.checks import one_of, real_number, shown
from cardenvs.core.errors import HookError, OptionError
from cardenvs.core.specs import build, parse_spec
from cardenvs.core.types import Floats, Records, Rewards
from cardenvs.games.protocol import Game, Hook, Transition

Shaping: TypeAlias = str | Hook | Iterable[str | Hook] | None

_LARGEST_REWARD = 1e30  # Sums of these still fit in a float32.


class Potential:
    """Potential-based shaping, which cannot change the best policy.

    `phi(states)` gives a value for every table and seat. A seat gets `g * phi(next) -
    phi(before)`, where `g` is `gamma` if the seat moves next and 1 otherwise, and `phi` counts as
    0 once the episode is over. So the seat is discounted once a turn, as its learner is.
    `gamma` must be that learner's discount.
    """

    def __init__(
        self, phi: Callable[[Records], ArrayLike], gamma: float = 1.0, weight: float = 1.0
    ) -> None:
        if not callable(phi):
            raise OptionError(f"phi must be a function of the states, not {shown(phi)}")
        self.phi = phi
        self.gamma = real_number("gamma", gamma, 0, 1)
        self.weight = real_number("weight", weight, 0)

    def __call__(self, transition: Transition) -> Floats:
        before = _checked(self.phi, self.phi(transition.before), transition)
        later = _checked(self.phi, self.phi(transition.next), transition)
        later[np.arange(len(later)), transition.next["player"]] *= self.gamma
        later[transition.done] = 0
        return self.weight * (later - before)


def make_hooks(shaping: Shaping, game: Game, gamma: float = 1.0) -> tuple[Hook, ...]:
    """Hooks from functions, and from specs such as `points:weight=2`; `gamma` is their default."""
    if shaping is None:
        return ()
    if isinstance(shaping, Mapping):
        raise OptionError(f'shaping is a list, such as ["points:weight=2"], not {shown(shaping)}')
    several = isinstance(shaping, Iterable) and not isinstance(shaping, str)
    given: Any = shaping if several else [shaping]
    return tuple(_make_hook(hook, game, gamma) for hook in given)


def _make_hook(hook: str | Hook, game: Game, gamma: float) -> Hook:
    if isinstance(hook, str):
        points = functools.partial(Potential, game.points_so_far, gamma=gamma)
        named: dict[str, Callable[..., Hook]] = {"points": points, **game.hooks}
        name, options = parse_spec(hook)
        return build(name, named[one_of(f"{game.title} shaping hook", name, named)], options)
    if not callable(hook) or isinstance(hook, type):
        raise OptionError(f"A shaping hook is a name, a function or an instance, not {shown(hook)}")
    return hook


def shaping_rewards(hooks: Sequence[Hook], transition: Transition) -> Rewards:
    first, *rest = (_checked(hook, hook(transition), transition) for hook in hooks)
    return sum(rest, first).astype(np.float32)


def _checked(source: object, result: ArrayLike, transition: Transition) -> Floats:
    """A copy of what a hook or potential returned, if it is a number for each table and seat."""
    shape = (len(transition.mover), transition.game.players)
    try:
        values = np.asarray(result).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        fault = f"{shown(result)}, which is not an array of numbers"
    else:
        if values.shape != shape:
            fault = f"shape {values.shape}, not {shape}: one value for each table and seat"
        elif not np.abs(values).max() <= _LARGEST_REWARD:
            fault = f"NaN, or a value beyond {_LARGEST_REWARD:g}"
        else:
            return values
    raise HookError(f"{getattr(source, '__name__', type(source).__name__)} returned {fault}")
