"""These functions check users' actions and seats, and convert them to what kernels take."""

import operator
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from cardenvs.core.checks import shown, whole_number
from cardenvs.core.errors import IllegalActionError, MalformedActionError, OptionError
from cardenvs.core.types import Ints, State, States
from cardenvs.engine.kernels import stepping
from cardenvs.engine.kernels.stepping import ALL_LEGAL
from cardenvs.engine.templates import kernels_for
from cardenvs.games.protocol import Game

MAX_TABLES = 50_000_000
_INT64 = np.dtype(np.int64)


def as_action(game: Game, action: Any, where: str = "") -> int:
    """Return an action's number, given that number or its name."""
    try:
        if isinstance(action, str):
            return game.action(action)
        if not isinstance(action, bool | np.bool_):
            return operator.index(action)
    except OptionError as error:
        raise MalformedActionError(f"{where}{error}") from None
    except TypeError:
        pass
    raise MalformedActionError(
        f"{where}{shown(action)} is not an integer or a name, as an action must be"
    )


def as_actions(game: Game, actions: Any, tables: int) -> Ints:
    is_usual = type(actions) is np.ndarray and actions.dtype is _INT64
    if is_usual and actions.shape == (tables,) and actions.flags.carray:
        return actions  # type: ignore[no-any-return]
    try:
        array = np.asarray(actions)
    except ValueError as error:
        raise MalformedActionError(f"Expected one action for each table: {error}") from None
    if array.shape != (tables,):
        raise MalformedActionError(f"Expected actions of shape ({tables},), not {array.shape}")
    if array.dtype.kind not in "iu" and tables:
        numbers = [as_action(game, each, f"Table {row}: ") for row, each in enumerate(actions)]
        if (array := np.asarray(numbers)).dtype.kind != "i":
            raise MalformedActionError(f"Actions must be small integers, not {shown(actions)}")
    return array.astype(np.int64)


def check_legal(game: Game, states: States, rows: Ints, actions: Ints, noun: str = "") -> None:
    place = kernels_for(game)[stepping.first_illegal](states, rows, actions)
    if place != ALL_LEGAL:
        where = f"{noun} {rows[place]}: " if noun else ""
        refuse(game, states[rows[place]], int(actions[place]), where)


def refuse(game: Game, s: State, action: int, where: str = "") -> NoReturn:
    last = len(game.action_names) - 1
    if not 0 <= action <= last:
        raise MalformedActionError(
            f"{where}{action} is not an action: those of {game.title} run from 0 to {last}"
        )
    raise IllegalActionError(
        f"{where}player_{s.player} cannot play {game.action_names[action]} (action {action}): "
        f"{game.why_illegal(s, action)}"
    )


def as_seat(game: Game, seat: object) -> int:
    return whole_number("seat", seat, 0, game.players - 1)


def as_seats(game: Game, seats: ArrayLike, tables: int) -> Ints:
    """Return a seat for each table, given one for all of them or one for each."""
    if type(seats) is int:
        return np.full(tables, as_seat(game, seats), np.int64)
    array = np.asarray(seats)
    if array.shape not in ((), (tables,)) or array.dtype.kind not in "iu":
        raise OptionError(f"Expected one seat or {tables} seats, as integers, not {shown(seats)}")
    for extreme in (array.min(), array.max()):
        as_seat(game, int(extreme))
    return np.full(tables, array, np.int64)
