"""`Batch`, which steps many tables at once, and `make_batch`, which creates one."""

import copy
from collections.abc import Mapping
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from cardenvs.core.arrays import Recycler, read_only, writable
from cardenvs.core.checks import true_or_false, whole_number
from cardenvs.core.compiler.jit import direct
from cardenvs.core.errors import OutOfOrderError
from cardenvs.core.streams import key_for
from cardenvs.core.types import Bits, Ints, Rewards, Scores, States
from cardenvs.engine.actions import all_legal, random_actions
from cardenvs.engine.inputs import as_actions, check_legal
from cardenvs.engine.kernel_types import Step, StepWithHistory
from cardenvs.engine.kernels import stepping
from cardenvs.engine.kernels.stepping import BatchTables
from cardenvs.engine.matches import Matches
from cardenvs.engine.shaping import Shaping
from cardenvs.engine.threads import MAX_THREADS, run_shared
from cardenvs.engine.views import View, Worlds
from cardenvs.games import game_for
from cardenvs.games.protocol import Game
from cardenvs.records.starts import Starts, pool_of

_NO_ACTIONS, _NO_HISTORIES = np.empty(0, np.int64), np.empty((0, 0), np.int8)


class Batch:
    """Many tables of one game. Threads that share it take turns.

    Args:
        game: A game, or its name.
        num_envs: How many tables.
        seed: Fixes the cards, if the first `reset` is given none.
        threads: The most threads to step in. One is used for each 4,096 tables.
        reward: `score`, `margin` or `win`.
        shaping: Hooks whose pay is added to the reward: names, functions or a `Potential`.
        starts: Deals, positions, worlds or records for every episode to begin at.
        history: Whether each observation comes with the seat's history of the deal.
        **game_options: The game's options, such as `players=5` or `max_deals=1`.
    """

    def __init__(
        self,
        game: str | Game,
        num_envs: int = 1,
        *,
        seed: int | None = None,
        threads: int = 1,
        reward: str = "score",
        shaping: Shaping = None,
        history: bool = False,
        starts: Starts = None,
        **game_options: Any,
    ) -> None:
        game = game_for(Batch, game, game_options)
        self._matches = Matches(game, num_envs, reward, shaping, pool_of(starts, game))
        self._histories = true_or_false("history", history) and Recycler(
            num_envs, game.history_size
        )
        self._threads = whole_number("threads", threads, 1, MAX_THREADS)
        self._observations = Recycler(num_envs, self.game.observation_layout.size)
        self._masks = Recycler(num_envs, len(self.game.action_names))
        self._first_seed = seed
        self._actions_key = key_for(seed, "random actions")
        self._actions_drawn = 0
        # Kept apart from the states, so that checking and choosing actions read little memory.
        self._legal: Ints | None = None

    @property
    def game(self) -> Game:
        return self._matches.game

    @property
    def num_envs(self) -> int:
        return len(self._matches.rows)

    @property
    def states(self) -> States:
        """Return the live states, read-only. They hold every hidden card: give bots `view()`."""
        return read_only(self._matches.states)

    @property
    def scores(self) -> Scores:
        """Return the totals in each table's match: (tables, players)."""
        return self._matches.states["scores"][:, : self.game.players].copy()

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> Step:
        """Start a new match at every table. Chosen cards in `options` apply to all of them."""
        with self._matches.lock:
            seed = self._first_seed if seed is None else seed
            self._matches.reset(seed, options)
            self._first_seed = None
            if seed is not None:
                self._actions_key, self._actions_drawn = key_for(seed, "random actions"), 0
            self._legal = np.empty(self.num_envs, np.int64)
            return self._advance(_NO_ACTIONS, None)

    def step(self, actions: ArrayLike) -> Step:
        """Make one move at every table. A table that finishes starts its next match.

        Args:
            actions: (tables,), for the seat to move at each.

        Raises:
            IllegalActionError: If the rules forbid any of them. No table changes then.
            MalformedActionError: If they have the wrong shape, type or range.
            OutOfOrderError: If `reset` has not been called.
        """
        matches = self._matches
        actions = as_actions(matches.game, actions, len(matches.rows))
        with matches.lock:
            if not direct[all_legal](self._legal_actions(), actions):
                check_legal(matches.game, matches.states, matches.rows, actions, "Table")
            added = None
            if matches.hooks.in_python:
                chosen = matches.dealing.chosen
                added = matches.hooks.from_python(matches.states, matches.rows, actions, chosen)
            return self._advance(actions, added)

    def random_actions(self, **switches: bool) -> Ints:
        """Return a uniformly random legal action for each table.

        In 66, `close=False` never closes.
        """
        legal = self._legal_actions()
        skipped = self.game.skipped(switches, default=True) if switches else 0
        actions = np.empty(len(legal), np.int64)
        with self._matches.lock:
            direct[random_actions](legal, skipped, self._actions_key, self._actions_drawn, actions)
            self._actions_drawn += 1
        return actions

    def observe(self, seats: ArrayLike) -> Bits:
        """Return observations, (tables, observation size), for one seat or a seat at each table."""
        return self._matches.observe(seats)

    def state(self, seats: ArrayLike = 0) -> Bits:
        """Return a critic's input, (tables, state size): a seat's observation and hidden cards."""
        return self._matches.state(seats)

    def view(self, seat: int | None = None) -> View:
        """Return the view of the seat to move at each table, or of `seat` at every table."""
        return self._matches.view(self._matches.rows, seat)

    def worlds(self) -> Worlds:
        """Return a copy of the tables with all their cards, for analysis. Give bots `view()`."""
        return self._matches.worlds()

    def copy(self) -> Batch:
        """Return an independent batch in the same state."""
        with self._matches.lock:
            return copy.deepcopy(self)

    __copy__ = copy

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(writable(state))

    def _legal_actions(self) -> Ints:
        if self._legal is None:
            raise OutOfOrderError("Call reset() first")
        return self._legal

    def _advance(self, actions: Ints, added: Rewards | None) -> Step:
        matches, game = self._matches, self._matches.game
        tables, hooks = len(matches.rows), matches.hooks.built_in
        unshaped = np.empty((tables, game.players), np.float32)
        step = Step(
            self._observations.take(),
            self._masks.take(),
            np.empty(tables, np.int64),
            np.empty_like(unshaped) if len(hooks) and len(actions) else unshaped,
            np.empty(tables, np.bool_),
            np.empty(tables, np.bool_),
            np.empty((tables, game.players), np.int16),
            unshaped,
        )
        histories = self._histories.take() if self._histories else _NO_HISTORIES
        inputs = BatchTables(
            matches.states, self._legal_actions(), matches.reward, hooks, matches.dealing
        )
        kernel = direct[matches.kernels[stepping.step_batch]]
        run_shared(kernel, tables, self._threads, inputs, actions, step, histories)
        if added is not None:
            step = step._replace(rewards=step.rewards + added)
        return cast(Step, StepWithHistory._make((*step, histories))) if self._histories else step


def make_batch(game: str | Game, num_envs: int = 1, **options: Any) -> Batch:
    """Create a batch of tables that are stepped at once.

    Args:
        game: A game, or its name.
        num_envs: How many tables, up to 50 million.
        **options: The arguments of `Batch`, and the game's options.

    Raises:
        OptionError: If a name or an option is unknown or impossible.
    """
    return Batch(game, num_envs, **options)
