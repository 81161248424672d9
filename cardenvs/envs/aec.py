"""`CardEnv`, the PettingZoo AEC environment, and `make`, which creates one.

It checks order and legality itself: PettingZoo's wrappers for that cost ten times a step.
"""

import copy
import itertools
import operator
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import DTypeLike, NDArray
from pettingzoo import AECEnv

from cardenvs.core.checks import one_of, true_or_false
from cardenvs.core.compiler.jit import direct
from cardenvs.core.errors import OptionError, OutOfOrderError
from cardenvs.core.types import Bits, Scores
from cardenvs.engine.arrays import observe
from cardenvs.engine.events import Event
from cardenvs.engine.inputs import as_action, as_seat, check_legal, refuse
from cardenvs.engine.kernels import reading, stepping
from cardenvs.engine.kernels.stepping import DEAL_ENDED, ILLEGAL, MATCH_ENDED
from cardenvs.engine.matches import Matches
from cardenvs.engine.shaping import Shaping
from cardenvs.engine.views import View, Worlds
from cardenvs.envs.spaces import Actions, as_dtype, bits_space, observation_dict
from cardenvs.games import GAMES, game_for
from cardenvs.games.protocol import Game
from cardenvs.records.starts import Starts, pool_of
from cardenvs.render.modes import RENDER_MODES, render

_NOTHING_ADDED: Sequence[float] = ()
_PLAIN_INTEGERS = frozenset({int, np.int64})


class CardEnv(AECEnv):  # type: ignore[misc]
    """One table, as a PettingZoo AEC environment. An episode is a match, or its first deals.

    Args:
        game: A game, or its name.
        reward: `score`, `margin` or `win`.
        shaping: Hooks whose pay is added to the reward: names, functions or a `Potential`.
        starts: Deals, positions, worlds or records for every episode to begin at.
        history: Whether each observation comes with the seat's history of the deal.
        render_mode: `ansi`, `human` or `rgb_array`.
        render_seat: The seat whose view is rendered. By default all hands are shown.
        events: Whether to keep what `events(seat)` returns.
        dtype: The type of the observations.
        **game_options: The game's options, such as `players=5` or `max_deals=1`.
    """

    def __init__(
        self,
        game: str | Game,
        *,
        reward: str = "score",
        shaping: Shaping = None,
        render_mode: str | None = None,
        render_seat: int | None = None,
        events: bool = False,
        history: bool = False,
        starts: Starts = None,
        dtype: DTypeLike = np.int8,
        **game_options: Any,
    ) -> None:
        game = game_for(CardEnv, game, game_options)
        self._matches = Matches(game, 1, reward, shaping, pool_of(starts, game))
        self._matches.keep_events(range(game.players) if true_or_false("events", events) else ())
        if render_mode is not None:
            one_of("render_mode", render_mode, RENDER_MODES)
        self.render_mode = render_mode
        self.render_seat = None if render_seat is None else as_seat(game, render_seat)
        self.metadata = {
            "name": GAMES[game.name].pettingzoo_id.partition("/")[2].replace("-", "_"),
            "render_modes": list(RENDER_MODES),
            "is_parallelizable": False,
            "render_fps": 2,
        }

        self.action_names = game.action_names
        self.possible_agents = [f"player_{seat}" for seat in range(game.players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self._action_count = len(game.action_names)
        self.action_spaces = {agent: Actions(self._action_count) for agent in self._seats}
        self._dtype, self._has_history = as_dtype(dtype), true_or_false("history", history)
        self.observation_spaces = {
            agent: observation_dict(game, self._dtype, mask=True, history=history)
            for agent in self._seats
        }
        self.state_space = bits_space(game.state_layout.size, self._dtype)
        self.agents: list[str] = []
        self.agent_selection = self.possible_agents[0]
        self._mover: str | None = None  # None unless a match is in play.
        self._observation = np.empty(game.observation_layout.size, np.int8)  # For the mover.
        self._mask = np.empty(self._action_count, np.int8)
        self._added = np.empty(game.players, np.float32)  # What the built-in hooks pay each seat.
        self._converts = self._dtype != np.int8
        self._paid = False  # Whether `rewards` may hold anything but zeros.
        self._nothing = dict.fromkeys(self.possible_agents, 0.0)
        hooks = self._matches.hooks
        self._is_plain = not (hooks.in_python or len(hooks.built_in) or events)

    @property
    def game(self) -> Game:
        """Return the game, with its options."""
        return self._matches.game

    @property
    def scores(self) -> Scores:
        """Return the totals by seat: points in 3-6-9, game points in 66."""
        totals: Scores = self._matches.states["scores"][0, : self.game.players].copy()
        return totals

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Actions:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Start a match.

        Args:
            seed: Starts that seed's first match. Without one, the next match follows.
            options: Any of `dealer`, `deals`, `scores`, `deals_played` and `moves`, for this match.

        Raises:
            OptionError: If an option is unknown, or the chosen cards are no whole deal.
        """
        with self._matches.lock:
            self._matches.reset(seed, options)
            self.agents = list(self.possible_agents)
            self.terminations = dict.fromkeys(self.agents, False)
            self.truncations = dict.fromkeys(self.agents, False)
            self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
            self._cumulative_rewards = self._nothing.copy()
            self._settle([])
        if self.render_mode == "human":
            self.render()

    def step(self, action: Any) -> None:
        """Make the move of the seat whose turn it is.

        Args:
            action: Its number or its name. Once the episode is over, None.

        Raises:
            IllegalActionError: If the rules forbid it. Nothing changes then.
            MalformedActionError: If it is no action of this game.
            OutOfOrderError: If `reset` has not been called.
        """
        matches = self._matches
        matches.lock.acquire()  # Here and in `observe`, `with` would cost 5% of a turn.
        try:
            if self._mover is None or (action is None and self._stopped_from_outside()):
                self._step_after_episode(action)
                return
            number = (
                int(action) if type(action) in _PLAIN_INTEGERS else as_action(self.game, action)
            )
            if not 0 <= number < self._action_count:
                refuse(self.game, matches.states[0], number)
            if self._is_plain:
                step_one, added = direct[matches.kernels[stepping.step_one]], _NOTHING_ADDED
                mover = step_one(matches.states, number, self._observation, self._mask)
            else:
                mover, added = self._move_with_hooks_or_events(number)
            if mover >= 0:
                self._cumulative_rewards[self.agent_selection] = 0.0
                self.agent_selection = self._mover = self.possible_agents[mover]
                if self._paid:
                    self.rewards, self.unshaped_rewards = self._nothing.copy(), self._nothing.copy()
                    self._paid = False
                if added:
                    self._add(added)
            elif mover == ILLEGAL:
                refuse(self.game, matches.states[0], number)
            else:
                self._settle(added)
        finally:
            matches.lock.release()
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, NDArray[Any]]:
        """Return a dict of `observation`, (observation size,), and `action_mask`, (actions,)."""
        matches = self._matches
        matches.lock.acquire()
        try:
            if agent == self._mover and agent is not None:
                seen = {"observation": self._observation.copy(), "action_mask": self._mask.copy()}
            else:
                observations, masks = observe(
                    self.game, matches.states, np.array([self._seat(agent)])
                )
                seen = {"observation": observations[0], "action_mask": masks[0]}
            if self._converts:
                seen["observation"] = seen["observation"].astype(self._dtype)
            if self._has_history:
                seen["history"] = history = np.empty(matches.game.history_size, np.int8)
                matches.kernels[reading.write_history](matches.states, self._seats[agent], history)
        finally:
            matches.lock.release()
        return seen

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self.agents:
            raise self._not_running()
        agent = self.agent_selection
        return (
            self.observe(agent) if observe else None,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
        )

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        if not self._matches.started:
            raise self._not_running()
        return self._turns(max_iter)

    def state(self) -> Bits:
        """Return the full state for a central critic: seat 0's observation, then hidden cards."""
        state: Bits = self._matches.state(0)[0].astype(self._dtype, copy=False)
        return state

    def view(self, seat: int | str | None = None) -> View:
        """Return what a seat knows, by default the seat to move. Bots act on views."""
        seat = self._seat(seat) if isinstance(seat, str) else seat
        return self._matches.view(self._matches.rows, seat, single=True)

    def worlds(self) -> Worlds:
        """Return a copy of the table with all its cards, for analysis. Give bots `view()`."""
        return self._matches.worlds()

    def events(self, seat: int) -> list[Event]:
        """Return the seat's events since the last call, for a bot's `observe`."""
        matches = self._matches
        if not matches.events:
            raise OptionError("Events are kept only with make(game, events=True)")
        seats = [as_seat(self.game, seat)]
        with matches.lock:
            return matches.events.queues(matches.states, matches.rows, seats)[0].news()

    def render(self) -> Any:
        """Render the table with all hands open, or as `render_seat` sees it."""
        return render(self.render_mode, self.game, self._matches.states[0], self.render_seat)

    def close(self) -> None:
        pass

    def __copy__(self) -> CardEnv:
        return copy.deepcopy(self)  # A shallow copy would share the state but not the turn.

    def _seat(self, agent: str) -> int:
        return self._seats[one_of("agent", agent, self._seats)]

    def _turns(self, most: int) -> Iterator[str]:
        for _ in itertools.repeat(None, min(most, sys.maxsize)):  # A huge range is slower.
            if not self.agents:
                return
            yield self.agent_selection

    def _move_with_hooks_or_events(self, action: int) -> tuple[int, Sequence[float]]:
        """Make the move. Return `step_one`'s result, and the hooks' pay by seat if any is paid."""
        matches, hooks, states = self._matches, self._matches.hooks, self._matches.states
        if matches.events:
            check_legal(self.game, states, matches.rows, actions := np.array([action]))
            paid = matches.play(matches.rows, actions)
            return DEAL_ENDED, _NOTHING_ADDED if paid is None else paid[0].tolist()
        added: list[float] = []
        if hooks.in_python:
            added = hooks.from_python_at_one_table(states, action, matches.dealing.chosen)
        if len(hooks.built_in):
            mover = direct[matches.kernels[stepping.step_one_shaped]](
                states, action, hooks.built_in, self._added, self._observation, self._mask
            )
            built_in = self._added.tolist()
            added = [*map(operator.add, added, built_in)] if added else built_in
        else:
            mover = direct[matches.kernels[stepping.step_one]](
                states, action, self._observation, self._mask
            )
        return mover, added if any(added) else _NOTHING_ADDED

    def _settle(self, added: Sequence[float]) -> None:
        """Pay every seat for the move just made, deal again if need be, and pass the turn."""
        matches, unshaped = self._matches, np.zeros(len(self.agents), np.float32)
        mover = direct[matches.kernels[stepping.settle_one]](
            matches.states,
            matches.reward,
            matches.dealing.chosen,
            unshaped,
            self._observation,
            self._mask,
        )
        self.rewards, self._cumulative_rewards[self.agent_selection] = self._nothing.copy(), 0.0
        self._add(unshaped.tolist())
        self.unshaped_rewards = self.rewards.copy()
        if added:
            self._add(added)
        if mover == MATCH_ENDED:
            self.terminations = dict.fromkeys(self.agents, True)
            self._mover = None
        else:
            self.agent_selection = self._mover = self.possible_agents[mover]

    def _add(self, paid: Sequence[float]) -> None:
        rewards, so_far, self._paid = self.rewards, self._cumulative_rewards, True
        for agent, reward in zip(self.possible_agents, paid):  # noqa: B905  # `strict` is slow.
            if reward:
                rewards[agent] += reward
                so_far[agent] += reward

    def _clear_rewards(self) -> None:
        """Zero the rewards. PettingZoo calls this as each player leaves."""
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self.unshaped_rewards = dict.fromkeys(self.agents, 0.0)
        self._paid = False

    def _stopped_from_outside(self) -> bool:
        """Return whether the episode is over, which a wrapper such as a time limit may decide."""
        if self.truncations[self.agent_selection] or self.terminations[self.agent_selection]:
            self._mover = None
        return self._mover is None

    def _step_after_episode(self, action: object) -> None:
        if not self.agents:
            raise self._not_running()
        if action is not None:
            raise OutOfOrderError(
                f"The episode is over, so {self.agent_selection} can only step(None)"
            )
        self._was_dead_step(None)

    def _not_running(self) -> OutOfOrderError:
        over = self._matches.started
        return OutOfOrderError(
            "The episode is over: call reset()" if over else "Call reset() first"
        )


def make(game: str | Game, **options: Any) -> CardEnv:
    """Create a PettingZoo AEC environment.

    Args:
        game: `"369"` or `"66"`, with any options as in `"66:rules=santase"`, or a `Game`.
        **options: The arguments of `CardEnv`, and the game's options.

    Raises:
        OptionError: If a name or an option is unknown or impossible.
    """
    return CardEnv(game, **options)
