"""This module holds the matches that the batch, the environments and the arena play."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cardenvs.core.arrays import as_bytes, clone, gather, writable
from cardenvs.core.checks import whole_number
from cardenvs.core.compiler.jit import direct
from cardenvs.core.errors import OptionError, OutOfOrderError
from cardenvs.core.streams import key_for
from cardenvs.core.thread_safety import Lock
from cardenvs.core.types import Bits, Ints, Key, Rewards, States
from cardenvs.engine.arrays import full_states, observe
from cardenvs.engine.events import EventLog
from cardenvs.engine.inputs import MAX_TABLES, as_seat, as_seats, refuse
from cardenvs.engine.kernel_types import Dealing, no_pool, reward_kind
from cardenvs.engine.kernels import stepping
from cardenvs.engine.reset_options import read_options
from cardenvs.engine.shaping import Hooks, Shaping
from cardenvs.engine.templates import kernels_for
from cardenvs.engine.views import View, Worlds, views_of, worlds_of
from cardenvs.games.protocol import Game
from cardenvs.games.state import NOBODY


class Matches:
    """This holds each table's state, with the hooks and events. It trusts rows and actions.

    A match's cards depend on the seed, its table's number, and how many matches that table has
    started since the seed was given.
    """

    def __init__(
        self,
        game: Game,
        tables: int,
        reward: str = "score",
        shaping: Shaping = None,
        pool: Dealing | None = None,
    ) -> None:
        self.game = game
        self.kernels = kernels_for(game)
        self.reward = reward_kind(reward)
        self.hooks = Hooks(shaping, game)
        self.rows = np.arange(whole_number("num_envs", tables, 1, MAX_TABLES))
        self.dealing = pool or no_pool(game)
        self.events: EventLog | None = None
        self.lock = Lock()
        """Hold this from checking a move to making it, since a kernel trusts what was checked."""
        self._key: Key = 0
        self.started = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(writable(state))
        # Numba recognises its own dtype object much sooner than an equal one.
        chosen, starts, ends = map(np.array, self.dealing)
        self.dealing = Dealing(chosen, starts.view(self.game.code.STATE), ends)
        if self.started:
            self.states = self.states.view(self.game.code.STATE)

    @cached_property
    def states(self) -> States:
        """Raise until the first `reset`, which replaces this property with the array of states."""
        raise OutOfOrderError("Call reset() first")

    def keep_events(self, seats: Iterable[int]) -> None:
        """Log what these seats hear, from the start of each table's deal."""
        if (seats := list(seats)) and not self.events:
            self.events = EventLog(self.game, len(self.rows), seats)

    def reset(
        self,
        seed: int | None = None,
        options: Mapping[str, Any] | None = None,
        numbers: Ints | None = None,
    ) -> None:
        """Start a match at every table: the first of `seed`, or without one the table's next."""
        opening, chosen, moves = read_options(self.game, options)
        if len(self.dealing.ends) and not (options and options.keys() - {"options"}):
            opening = opening._replace(from_the_pool=True)
        continues = seed is None and self.started
        key = self._key if continues else key_for(seed, "cards")
        dealing = Dealing(chosen, self.dealing.starts, self.dealing.ends)
        numbers = self.rows if numbers is None else _packed(numbers)
        if not self.started:
            states = gather(self.game.blank, np.zeros_like(self.rows))
        else:  # A move may yet be refused, and then no table must change.
            states = clone(self.states) if moves else self.states
        direct[self.kernels[stepping.start_matches]](
            states, key, numbers, continues, opening, dealing
        )
        if moves:
            self._make_first_moves(states, moves)
        if not self.started:
            self.states, self.started = states, True
        elif moves:
            as_bytes(self.states)[:] = as_bytes(states)
        self._key, self.dealing = key, dealing
        self.events = self.events and self.events.restarted()

    def play(self, rows: Ints, actions: Ints) -> Rewards | None:
        """Move, and return what the hooks add. A finished deal stays until `start_next_deals`."""
        added = self.hooks.from_all(self.states, rows, actions, self.dealing.chosen)
        move = self.events.move if self.events else direct[self.kernels[stepping.move]]
        move(self.states, _packed(rows), _packed(actions))
        return added

    def start_next_deals(self, rows: Ints, restart: bool = False) -> None:
        """Where a deal is over, deal the next; where the match is, a new one if `restart`."""
        direct[self.kernels[stepping.start_next_deals]](
            self.states, _packed(rows), self.dealing, restart
        )

    def notify_match_ends(self) -> None:
        """Send listeners the last events of the matches that have ended."""
        if self.events:
            self.events.notify_match_ends()

    def observe(self, seats: ArrayLike) -> Bits:
        with self.lock:
            return observe(self.game, self.states, self._seats(seats))[0]

    def state(self, seats: ArrayLike) -> Bits:
        with self.lock:
            return full_states(self.game, self.states, self._seats(seats))

    def view(self, rows: Ints, seat: int | None = None, *, single: bool = False) -> View:
        seat = NOBODY if seat is None else as_seat(self.game, seat)
        with self.lock:
            return views_of(self.game, self.states, rows, seat, single)

    def worlds(self) -> Worlds:
        with self.lock:
            return worlds_of(self.game, self.states)

    def _seats(self, seats: ArrayLike) -> Ints:
        return as_seats(self.game, seats, len(self.rows))

    def _make_first_moves(self, states: States, moves: list[int]) -> None:
        for number, action in enumerate(moves):
            if not 0 <= action < len(self.game.action_names):
                refuse(self.game, states[0], action, f"Move {number}: ")
            actions = np.full(len(states), action)
            row = self.kernels[stepping.first_illegal](states, self.rows, actions)
            if row != stepping.ALL_LEGAL:
                refuse(self.game, states[row], action, f"Move {number}: ")
            self.kernels[stepping.move](states, self.rows, actions)
            if states["deal_over"].any():
                name = self.game.action_names[action]
                raise OptionError(
                    f"Move {number}, {name}, finishes the deal: nothing is left to play"
                )


def _packed(numbers: Ints) -> Ints:
    """Return the numbers as a contiguous int64 array, which a direct call needs."""
    return np.ascontiguousarray(numbers, np.int64)
