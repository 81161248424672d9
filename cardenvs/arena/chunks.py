"""The course of a run whose seatings all share each chunk of blocks: its clock and its total."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from cardenvs.arena.forfeits import FaultTeller
from cardenvs.arena.journal import Journal
from cardenvs.arena.metrics import scale_of
from cardenvs.arena.play import Plan, play_job
from cardenvs.arena.results import ArenaResult
from cardenvs.arena.settings import Settings
from cardenvs.arena.stopping import BLOCKS_TO_TELL_A_BROKEN_BOT, MAX_BLOCKS, MIN_BLOCKS
from cardenvs.arena.summing_up import broken_entrants, sum_up, with_broken_of
from cardenvs.arena.tally import Gatherer, Tally
from cardenvs.core.workers import Progress, Workers

# Quick agents need large chunks to be efficient. Slow ones need enough to share out
# and to resume from.
QUICK_CHUNK, SLOW_CHUNK, SLOW_CHUNKS_AT_LEAST = 4096, 256, 4


def play_together(
    settings: Settings,
    plan: Plan,
    journal: Journal[Tally],
    workers: Workers,
    progress: Progress | None,
    on_look: Callable[[ArenaResult], object] | None,
) -> ArenaResult:
    """Play the plan. A broken bot hands out points, so the others begin again without it."""
    began = time.time() - journal.seconds

    def result_of(plan: Plan) -> ArenaResult:
        tally = Run(settings, plan, journal, began, workers, progress).play(on_look)
        result = sum_up(settings, plan, tally)
        if not (sound := _to_begin_again(settings, plan, tally)):
            return result
        without_broken = replace(
            plan,
            names=[plan.names[entrant] for entrant in sound],
            players=[plan.players[entrant] for entrant in sound],
            seatings=settings.seatings(len(sound)),
            set_aside=(*plan.set_aside, *result.broken),
        )
        return with_broken_of(result, result_of(without_broken))

    return result_of(plan)


def _to_begin_again(settings: Settings, plan: Plan, tally: Tally) -> list[int]:
    """List the sound entrants, if they have met broken ones and can do without them."""
    broken = [] if settings.field else broken_entrants(plan, tally)
    sound = [entrant for entrant in range(len(plan.names)) if entrant not in broken]
    return sound if broken and len(sound) > 1 else []


class Run:
    """Plays one plan's blocks a chunk at a time, after those that the journal already holds.

    It stops early once it is plain that the sound entrants will begin again.
    """

    def __init__(
        self,
        settings: Settings,
        plan: Plan,
        journal: Journal[Tally],
        began: float,
        workers: Workers,
        progress: Progress | None,
    ) -> None:
        self._settings, self._plan, self._journal, self._workers = settings, plan, journal, workers
        self._entrants = len(plan.names) - bool(settings.field)
        self._progress = progress or (lambda *_: None)
        self._earlier = [tally for tally in journal.earlier if tally.set_aside == plan.set_aside]
        self._seconds, self._start = settings.minutes and 60 * settings.minutes, began
        self._stopped = journal.out_of_time and bool(self._earlier)
        self._total: Tally | None = None
        self._faults = FaultTeller()

    def play(self, on_look: Callable[[ArenaResult], object] | None) -> Tally:
        """Play for as long as the settings say. All blocks in the journal count."""
        settings, plan = self._settings, self._plan
        if not settings.plays_in_stages:
            kept = sum(tally.blocks for tally in self._earlier)
            return self._play_up_to(max(settings.blocks or plan.units_in(MAX_BLOCKS), kept))
        self._stopped |= self._was_finished() and bool(self._earlier)
        last = plan.units_in(settings.first_look)
        scale = scale_of(plan.game, plan.seatings, settings.metric)
        while (tally := self._play_up_to(last)).blocks >= last and not self._stopped:
            if on_look:
                on_look(sum_up(settings, plan, tally))
            wanted = settings.blocks_wanted(tally.moments[settings.metric], scale, self._entrants)
            last = plan.units_in(min(wanted, MAX_BLOCKS))
            if last <= tally.blocks or broken_entrants(plan, tally):
                break
        return tally

    def _play_up_to(self, last: int) -> Tally:
        """Play until there are this many blocks or the time is up, and return the total."""
        first = self._blocks
        while self._earlier and (self._stopped or self._blocks < last):
            self._add(self._earlier.pop(0))
        self._report(self._blocks * len(self._plan.seatings), last)
        if not (self._stopped or self._spoilt) and self._blocks < last:
            self._play(self._chunks(first, last), last)
        assert self._total
        return self._total

    def _was_finished(self) -> bool:
        """Return whether a result was written, and the journal has every block that it counts."""
        tallies = self._journal.earlier
        blocks = sum(each.blocks for each in tallies if each.set_aside == tallies[-1].set_aside)
        return blocks == self._journal.blocks_reported

    @property
    def _blocks(self) -> int:
        return self._total.blocks if self._total else 0

    @property
    def _spoilt(self) -> bool:
        if not self._total or self._total.blocks < BLOCKS_TO_TELL_A_BROKEN_BOT:
            return False
        return bool(_to_begin_again(self._settings, self._plan, self._total))

    def _chunks(self, first: int, last: int) -> Iterator[range]:
        """Yield the chunks still to play. They fix the seeds, so only the settings decide them."""
        share, played = math.ceil((last - first) / SLOW_CHUNKS_AT_LEAST), self._blocks
        quick = all(player.is_quick for player in self._plan.players)
        size = QUICK_CHUNK if quick else max(MIN_BLOCKS, min(SLOW_CHUNK, share))
        while first < last:
            # Against the clock they start small, so that the one that is cut off costs little.
            step = min(size, max(MIN_BLOCKS, first // 2)) if self._seconds else size
            if chunk := range(max(first, played), min(first + step, last)):
                yield chunk
            first += step

    def _play(self, chunks: Iterator[range], last: int) -> None:
        seatings = range(len(self._plan.seatings))
        done = self._blocks * len(seatings)
        end = self._seconds and self._start + self._seconds

        def jobs() -> Iterator[tuple[Any, ...]]:
            for chunk in chunks:
                deadline = end if chunk.start else None  # There is always a result.
                if self._spoilt:
                    return
                if deadline and time.time() > deadline:
                    self._stopped = True
                    return
                yield from ((*self._plan.job(index), chunk, index, deadline) for index in seatings)

        cut_off = False
        with contextlib.closing(self._workers.run(play_job, jobs())) as outcomes:
            for (*_, chunk, index, _), outcome in outcomes:
                cut_off = cut_off or outcome is None
                if cut_off or outcome is None or self._spoilt:
                    continue  # The jobs under way see the deadline too, and close their bots.
                if index == 0:
                    gatherer = Gatherer(self._plan, self._entrants, len(chunk))
                gatherer.add(index, outcome)
                self._faults.tell_of_new(outcome.forfeits)
                self._journal.add(outcome.records, outcome.printed)
                if index == seatings[-1]:
                    tally = gatherer.tally(self._total.forfeits if self._total else [])
                    self._journal.commit(tally.to_json(), time.time() - self._start)
                    self._add(tally)
                done += len(chunk)
                self._report(done, last)
        self._stopped |= cut_off
        if self._stopped:
            self._journal.run_out_of_time()

    def _add(self, tally: Tally) -> None:
        self._total = self._total + tally if self._total else tally
        self._faults.tell_of_new(tally.forfeits)

    def _report(self, matches: int, last: int) -> None:
        planned = last * len(self._plan.seatings)
        self._progress(matches, expected_matches(matches, planned, self._start, self._seconds))


def expected_matches(done: int, planned: int, began: float, seconds: float | None) -> int:
    """Return the matches planned, or as many as the pace so far will fit into a budget of time."""
    if not (seconds and done):
        return planned
    return min(planned, max(done, int(done * seconds / (time.time() - began))))
