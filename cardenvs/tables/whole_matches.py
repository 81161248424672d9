"""Whole matches between seated agents."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cardenvs.agents.baseline_moves import FIRST_LEGAL, NO_BASELINE
from cardenvs.agents.faults import call_ignoring_faults, describe, traceback_of
from cardenvs.agents.seat import Seat, refusal
from cardenvs.core.arrays import as_bytes, clone, empty, gather, join
from cardenvs.core.compiler.jit import direct, timing_compilation
from cardenvs.core.types import Floats, Ints, State, States
from cardenvs.engine.matches import Matches
from cardenvs.engine.rewinding import rewound
from cardenvs.engine.views import single_view
from cardenvs.games.protocol import Game
from cardenvs.records.match_record import MatchRecord, deal_entries
from cardenvs.tables import match_moves
from cardenvs.tables.match_moves import BASELINE, DEAL_OVER, ILLEGAL, MOVES, NO_MOVE

FORFEITS_REPORTED = 1000
"""The most forfeits of one agent that are reported in detail."""


class OutOfTimeError(Exception):
    pass


class Forfeit(NamedTuple):
    row: int
    seat: int
    position: States
    deal: int
    """The deal's number, counted from the episode's first."""
    cause: str
    traceback: str


class Deals(NamedTuple):
    """States of deals, with the table of each. Each table's deals are in the order played."""

    rows: Ints
    states: States


@dataclass(frozen=True)
class Played:
    first: States
    """Each table's state at the start of its match."""
    final: States
    """Each table's last state. After a forfeit, that seat played its first legal moves."""
    finished: Deals
    dealt: Deals | None
    forfeits: list[Forfeit]
    seconds: Floats
    """Each seat's thinking time, spent on the number of moves in `moves`."""
    moves: Ints

    def records(self, game: Game, names: list[str], rows: Ints) -> list[MatchRecord]:
        """Return the records of these tables. `rows` must be sorted, and the cards kept."""
        assert self.dealt

        def by_table(deals: Deals) -> States:
            order = np.argsort(deals.rows, kind="stable")
            return gather(deals.states, order[np.isin(deals.rows[order], rows)])

        dealt = by_table(self.dealt)
        entries = deal_entries(game, dealt, by_table(self.finished))
        lengths = (self.final["deal"] - self.first["deal"])[rows]
        ends = np.cumsum(lengths)
        return [
            MatchRecord(
                game, names, int(s["dealer"]), entries[end - length : end], start=start_of(game, s)
            )
            for s, length, end in zip(
                self.first[rows], lengths.tolist(), ends.tolist(), strict=True
            )
        ]


def play_matches(
    seats: Sequence[Seat],
    seed: int,
    numbers: Ints,
    *,
    starts: States | None = None,
    one_deal: bool = False,
    keep_cards: bool = False,
    deadline: float | None = None,
    on_fault: Callable[[Forfeit, Exception], object] | None = None,
) -> Played:
    """Play the first match of `seed` at the tables with these numbers, or from their `starts`.

    If every seat takes batches the matches go on together, and otherwise one after another.
    With `one_deal`, each stops at the end of its current deal, and listeners are not told so.
    Raises `OutOfTimeError` once `time.time()` passes the deadline.
    """
    matches = Matches(seats[0].game, len(numbers))
    matches.keep_events(number for number, seat in enumerate(seats) if seat.listens)
    matches.reset(seed, numbers=numbers)
    if starts is not None:
        keys = matches.states["key"].copy()
        as_bytes(matches.states)[:] = as_bytes(starts)
        matches.states["key"] = keys
    for seat in seats:
        call_ignoring_faults(seat.launch)  # Starting up is not time spent on a move.
    with timing_compilation() as seconds_compiling:
        play = _Play(matches, seats, one_deal, keep_cards, deadline, on_fault, seconds_compiling)
        if in_order := [seat for seat in seats if not seat.takes_batches]:
            play_one = play.together if matches.events else play.alone
            with in_order[0].scope:  # Entering it again for each move then costs next to nothing.
                for rows in matches.rows.reshape(-1, 1):
                    for seat in seats:
                        seat.move_to(rows)
                    play_one(rows)
        else:
            play.together(matches.rows)
    return play.result()


class _Play:
    """Matches under way, and what is kept of them."""

    def __init__(
        self,
        matches: Matches,
        seats: Sequence[Seat],
        one_deal: bool,
        keep_cards: bool,
        deadline: float | None,
        on_fault: Callable[[Forfeit, Exception], object] | None,
        seconds_compiling: Callable[[], float],
    ) -> None:
        self._matches, self._seats, self._game = matches, seats, matches.game
        self._deadline, self._on_fault, self._compiling = deadline, on_fault, seconds_compiling
        self._first, self._scratch = clone(matches.states), clone(matches.game.blank)
        self._one_deal = one_deal
        self._finished, self._forfeits = list[Deals](), list[Forfeit]()
        self._dealt = [Deals(matches.rows, rewound(self._game, self._first))] if keep_cards else []
        self._has_forfeited = np.zeros((len(seats), len(matches.rows)), np.bool_)
        self._seconds = [0.0] * len(seats)
        self._lineup = np.array([[seat.baseline, seat.key, 0] for seat in seats]).T.copy()
        self._play_to_next_view = direct[matches.kernels[match_moves.play_to_next_view]]

    def result(self) -> Played:
        finished, dealt = _joined(self._finished), _joined(self._dealt) if self._dealt else None
        timings = np.array(self._seconds), self._lineup[MOVES]
        return Played(self._first, self._matches.states, finished, dealt, self._forfeits, *timings)

    def together(self, live: Ints) -> None:
        """Play these tables' matches, asking each seat for all its moves at once."""
        matches, states = self._matches, self._matches.states
        span = slice(live[0], live[-1] + 1)
        movers, deal_over = states["player"][span], states["deal_over"]
        while len(live):
            for seat in range(len(self._seats)):
                self._check_deadline()
                rows = ((movers == seat) & ~deal_over[span]).nonzero()[0] + span.start
                if self._forfeits and (out := self._has_forfeited[seat, rows]).any():
                    matches.play(rows[out], self._baseline_moves(rows[out], FIRST_LEGAL, 0))
                    rows = rows[~out]
                if len(rows):
                    matches.play(rows, self._moves_of(seat, rows))
            if len(ended := live[deal_over[live]]):
                self._end_deals(ended)
                live = live[~states["match_over"][live]]

    def alone(self, rows: Ints) -> None:
        """Play one table's match with as little Python as possible. No seat may be a listener."""
        game, states, row, lineup = self._game, self._matches.states, rows.item(), self._lineup
        play_on, clock, seconds = self._play_to_next_view, time.perf_counter, self._seconds
        choosers, match_over = [seat.choose for seat in self._seats], states["match_over"]
        answer: Any = NO_MOVE
        seat = 0
        while not match_over[row]:
            view = empty(1, states.dtype)
            if (mover := play_on(states, row, answer, lineup, view)) >= 0:
                seat, start = mover, clock()
                answer = choosers[seat](single_view(game, view))
                seconds[seat] += clock() - start
                if type(answer) is not int or not NO_MOVE < answer < -NO_MOVE:
                    answer = self._forfeit_alone(row, seat, answer)
                if self._deadline:
                    self._check_deadline()
            elif mover == DEAL_OVER:
                answer = NO_MOVE
                self._end_deals(rows)
            elif mover == ILLEGAL:
                answer = self._forfeit_alone(row, seat, answer)
        if self._forfeits:
            lineup[BASELINE] = [seat.baseline for seat in self._seats]

    def _moves_of(self, number: int, rows: Ints) -> Ints:
        seat, start = self._seats[number], time.perf_counter() - self._compiling()
        if seat.baseline == NO_BASELINE:
            actions, faults = seat.ask(self._matches, rows)
        else:
            actions, faults = self._baseline_moves(rows, seat.baseline, seat.key), {}
        self._seconds[number] += time.perf_counter() - self._compiling() - start
        self._lineup[MOVES, number] += len(rows)
        for place, fault in faults.items():
            self._forfeit(int(rows[place]), number, fault)
        return actions

    def _baseline_moves(self, rows: Ints, baseline: int, key: int) -> Ints:
        choose = direct[self._matches.kernels[match_moves.choose_for_baseline]]
        actions = np.empty(len(rows), np.int64)
        choose(self._matches.states, rows, baseline, key, self._scratch, actions)
        return actions

    def _forfeit(self, row: int, seat: int, fault: Exception) -> None:
        self._has_forfeited[seat, row] = True
        position = clone(self._matches.states[row : row + 1])
        trace = traceback_of(fault) if self._has_forfeited[seat].sum() <= FORFEITS_REPORTED else ""
        deal = int(position["deal"][0] - self._first["deal"][row])
        self._forfeits.append(Forfeit(row, seat, position, deal, describe(fault), trace))
        if self._on_fault:
            self._on_fault(self._forfeits[-1], fault)

    def _forfeit_alone(self, row: int, seat: int, answer: int | Exception) -> int:
        if not isinstance(answer, Exception):
            answer = refusal(self._game, self._matches.states[row], answer)
        self._forfeit(row, seat, answer)
        self._lineup[BASELINE, seat] = FIRST_LEGAL
        return NO_MOVE

    def _end_deals(self, ended: Ints) -> None:
        matches, states = self._matches, self._matches.states
        self._finished.append(Deals(ended, gather(states, ended)))
        if self._one_deal:
            states["match_over"][ended] = True
        matches.start_next_deals(ended)
        matches.notify_match_ends()
        if self._dealt:
            going_on = ended[~states["match_over"][ended]]
            self._dealt.append(Deals(going_on, gather(states, going_on)))

    def _check_deadline(self) -> None:
        if self._deadline and time.time() > self._deadline:
            raise OutOfTimeError


def start_of(game: Game, s: State) -> dict[str, Any] | None:
    scores = s["scores"][: game.players].tolist()
    start = {"deals_played": int(s["deal"]), "scores": scores, "moves": int(s["move_count"])}
    return start if start["deals_played"] or start["moves"] or any(scores) else None


def _joined(parts: list[Deals]) -> Deals:
    rows, states = zip(*parts, strict=True)
    return Deals(np.concatenate(rows), join(states))
