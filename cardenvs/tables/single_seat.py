"""One learner's seat among opponents, at each table of a batch.

The Gymnasium and Stable-Baselines3 environments are thin adapters over this.
"""

import enum
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cardenvs.core.arrays import as_bytes, clone, gather
from cardenvs.core.checks import one_of, true_or_false
from cardenvs.core.compiler.jit import direct
from cardenvs.core.errors import OptionError, OutOfOrderError
from cardenvs.core.streams import key_for
from cardenvs.core.types import Bits, Flags, Floats, Ints, Scores, States
from cardenvs.engine.actions import NO_ACTION
from cardenvs.engine.arrays import action_masks, histories, observe
from cardenvs.engine.inputs import as_actions, as_seat, check_legal, refuse
from cardenvs.engine.kernel_types import reward_span
from cardenvs.engine.kernels import stepping
from cardenvs.engine.matches import Matches
from cardenvs.engine.shaping import Shaping
from cardenvs.engine.views import View
from cardenvs.games import game_for
from cardenvs.games.protocol import Game
from cardenvs.games.state import NOBODY
from cardenvs.records.starts import Starts, pool_of
from cardenvs.tables import opponent_moves
from cardenvs.tables.opponent_moves import ACTION, ADDED, DEALS_ENDED, OPPONENT, TABLE, UNSHAPED
from cardenvs.tables.opponents import Opponents, Roster

ON_ILLEGAL = ("penalize", "raise")
_NO_ACTIONS = np.empty(0, np.int64)
_TRIES_FOR_A_TURN = 1000


class Restart(enum.Enum):
    """When a finished table begins its next episode."""

    ON_RESET, SAME_STEP, NEXT_STEP = range(3)


class Seen(NamedTuple):
    """What the learner sees at some tables."""

    observations: Bits
    masks: Bits
    histories: Bits | None


class Endings(NamedTuple):
    """The episodes that ended in a step."""

    rows: Ints
    seen: Seen
    seats: Ints
    scores: Scores


class Turn(NamedTuple):
    """The outcome at each table, from the learner's move to its next turn."""

    rewards: Floats
    unshaped_rewards: Floats
    deals_ended: Floats
    illegal: Flags
    endings: Endings | None


class SingleSeatTables:
    """A batch of tables, each with one learner's seat and opponents in the others.

    `seen` holds what the learner sees, in new arrays after every step.
    """

    def __init__(
        self,
        game: str | Game,
        num_envs: int,
        *,
        opponents: Opponents = "random",
        seat: int | None = None,
        seed: int | None = None,
        reward: str = "score",
        shaping: Shaping = None,
        starts: Starts = None,
        history: bool = False,
        on_illegal: str = "penalize",
        **game_options: Any,
    ) -> None:
        self.game = game_for(SingleSeatTables, game, game_options)
        self.matches = Matches(self.game, num_envs, reward, shaping, pool_of(starts, self.game))
        self.roster = Roster(self.game, num_envs, opponents, key_for(seed, "roster"))
        self.seats = np.zeros(num_envs, np.int64)
        self.has_history = true_or_false("history", history)
        self.illegal_actions = np.zeros(num_envs, np.int64)
        self.illegal_penalty = reward_span(self.game, self.matches.reward)
        self._fixed_seat = NOBODY if seat is None else as_seat(self.game, seat)
        self._strict = one_of("on_illegal", on_illegal, ON_ILLEGAL) == "raise"
        self._first_seed = seed
        self._seed(seed)
        self._over = False
        self._awaiting_restart = _NO_ACTIONS
        """The tables that ended in the last step, and restart in this one."""
        self._scratch = clone(self.game.blank)
        self._waiting = np.empty((3, num_envs), np.int64)

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        with self.matches.lock:
            seed = self._first_seed if seed is None else seed
            self.matches.reset(seed, options)
            self._first_seed, self._awaiting_restart = None, _NO_ACTIONS
            if seed is not None:
                self._seed(seed)
            self.roster.release_outgoing()
            self._over = True  # Until every table has reached the learner's turn.
            self._start_matches(self.matches.rows, may_redraw=not options)
            self._over = False
            self.seen = self._see(self.matches.states, self.seats)

    def step(self, actions: ArrayLike, restart: Restart) -> Turn:
        """Play the learner's moves and the opponents' replies. If that fails, no table changes."""
        matches = self.matches
        with matches.lock:
            states = matches.states
            if self._over:
                raise OutOfOrderError("The episode is over: call reset()")
            actions, illegal = self._made_legal(as_actions(self.game, actions, len(states)))
            self.roster.release_outgoing()
            if matches.hooks.in_python or self.roster.needs_python:
                before = clone(states), self.seats.copy(), self.roster.lineups.copy()
                try:
                    turn = self._play(actions, illegal, restart)
                except BaseException:
                    as_bytes(states)[:] = as_bytes(before[0])
                    self.seats, self.roster.lineups = before[1:]
                    self._over = any(each.remembers_events for each in self.roster.seats)
                    raise
            else:
                turn = self._play(actions, illegal, restart)
            self._over = turn.endings is not None and restart is Restart.ON_RESET
            self.seen = self._see(states, self.seats)
            if restart is Restart.NEXT_STEP:
                self._awaiting_restart = turn.endings.rows if turn.endings else _NO_ACTIONS
                self.seen.masks[self._awaiting_restart] = 1  # Any action will do: it is ignored.
            return turn

    def set_opponents(self, opponents: Opponents) -> None:
        with self.matches.lock:
            self.roster.offer(opponents)

    def view(self, *, single: bool = False) -> View:
        """Return the learner's view, so that an agent can play its seat."""
        with self.matches.lock:
            seat = int(self.seats[0]) if single else None
            return self.matches.view(self.matches.rows, seat, single=single)

    def state(self) -> Bits:
        with self.matches.lock:
            return self.matches.state(self.seats)

    def close(self) -> None:
        for seat in self.roster.seats:
            seat.close()

    def _seed(self, seed: int | None) -> None:
        self._seating_key, self._moves_key = key_for(seed, "seating"), key_for(seed, "opponents")
        self.roster.reseed(key_for(seed, "roster"))

    def _see(self, states: States, seats: Ints) -> Seen:
        past = histories(self.game, states, seats) if self.has_history else None
        return Seen(*observe(self.game, states, seats), past)

    def _made_legal(self, actions: Ints) -> tuple[Ints, Flags]:
        matches, states = self.matches, self.matches.states
        first_illegal = direct[matches.kernels[stepping.first_illegal]]
        if first_illegal(states, matches.rows, actions) == stepping.ALL_LEGAL:
            return actions, np.zeros(len(actions), np.bool_)
        if self._strict:
            check_legal(self.game, states, matches.rows, actions, "Table")
        actions = np.where(states["match_over"], 0, actions)
        for row in np.flatnonzero((actions < 0) | (actions >= len(self.game.action_names))):
            refuse(self.game, states[row], int(actions[row]), f"Table {row}: ")
        masks = action_masks(self.game, states, self.seats)
        illegal = (masks[matches.rows, actions] == 0) & ~states["match_over"]
        if not self.illegal_actions.any():
            warnings.warn(
                f"An illegal action was replaced by the first legal one, at a cost of "
                f"{self.illegal_penalty:g}. Use the mask, as MaskablePPO does, or pass "
                f'on_illegal="raise". Later ones are only counted, in illegal_actions.',
                stacklevel=4,
            )
        self.illegal_actions += illegal
        return np.where(illegal, masks.argmax(axis=1), actions), illegal

    def _play(self, actions: Ints, illegal: Flags, restart: Restart) -> Turn:
        matches, rows, restarting = self.matches, self.matches.rows, self._awaiting_restart
        if len(restarting):
            rows = np.delete(rows, restarting)
            actions = actions[rows]
        paid = np.zeros((3, len(self.seats)))
        self._play_on(rows, actions, paid)
        matches.notify_match_ends()
        endings, ended = None, matches.states["match_over"].nonzero()[0]
        if len(restarting):
            ended = np.setdiff1d(ended, restarting, assume_unique=True)
        if len(ended):
            finished, seats = gather(matches.states, ended), self.seats[ended]
            scores = finished["scores"][:, : self.game.players].copy()
            endings = Endings(ended, self._see(finished, seats), seats, scores)
        if len(restarting := ended if restart is Restart.SAME_STEP else restarting):
            matches.start_next_deals(restarting, restart=True)
            self._start_matches(restarting)
        rewards = paid[UNSHAPED] + paid[ADDED]
        if np.count_nonzero(illegal):
            rewards[illegal] -= self.illegal_penalty
        return Turn(rewards, paid[UNSHAPED], paid[DEALS_ENDED], illegal, endings)

    def _start_matches(self, rows: Ints, may_redraw: bool = True) -> None:
        """Seat the players for new matches, and play up to the learner's first turn."""
        matches, chances = self.matches, self.roster.cumulative_chances
        if self.roster.listens:
            matches.keep_events(range(self.game.players))
        elif matches.events:  # The last listener has left, so kernels may make the moves again.
            matches.notify_match_ends()
            matches.events = None
        for _ in range(_TRIES_FOR_A_TURN if may_redraw else 1):
            matches.kernels[opponent_moves.take_seats](
                matches.states,
                rows,
                self._seating_key,
                self._fixed_seat,
                chances,
                self._seat_config(),
            )
            self._play_on(rows, _NO_ACTIONS, np.zeros((3, len(self.seats))))
            if not len(rows := rows[matches.states["match_over"][rows]]):
                return
            matches.start_next_deals(rows, restart=may_redraw)  # The learner had no turn.
        raise OptionError("From these starts, the episode ends before the learner's seat can move")

    def _seat_config(self) -> opponent_moves.SeatConfig:
        matches, roster = self.matches, self.roster
        return opponent_moves.SeatConfig(
            self.seats,
            roster.lineups,
            roster.baselines,
            self._moves_key,
            not (matches.hooks.in_python or matches.events),
            matches.reward,
            matches.hooks.built_in,
            matches.dealing.chosen,
        )

    def _play_on(self, rows: Ints, actions: Ints, paid: Floats) -> None:
        """Make the moves and play until the learner's turn, adding up what it is paid."""
        matches, config = self.matches, self._seat_config()
        play_on = direct[matches.kernels[opponent_moves.play_on]]
        while True:
            if len(actions) and not config.may_move:
                if (added := matches.play(rows, actions)) is not None:
                    paid[ADDED, rows] += added[np.arange(len(rows)), self.seats[rows]]
                actions = _NO_ACTIONS
            stopped = play_on(
                matches.states, rows, actions, config, self._scratch, paid, self._waiting
            )
            if not stopped:
                return
            waiting = self._waiting[:, :stopped].copy()
            rows, opponents, actions = waiting[TABLE], waiting[OPPONENT], waiting[ACTION]
            for opponent in set(opponents[actions == NO_ACTION].tolist()):
                own = opponents == opponent
                actions[own], faults = self.roster.seats[opponent].ask(matches, rows[own])
                for fault in faults.values():
                    raise fault
