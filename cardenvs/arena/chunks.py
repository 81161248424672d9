"""The course of an arena run: its chunks of blocks, its clock and its running total."""

import contextlib
import math
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from cardenvs.arena.forfeits import Report, fault_text
from cardenvs.arena.journal import Journal
from cardenvs.arena.play import Plan, play_job
from cardenvs.arena.results import broken_entrants
from cardenvs.arena.stopping import MAX_BLOCKS, MIN_BLOCKS
from cardenvs.arena.tally import Gatherer, Tally
from cardenvs.core.workers import Progress, Workers

# Quick agents need large chunks to be efficient. Slow ones need enough to share out
# and to resume from.
QUICK_CHUNK, SLOW_CHUNK, SLOW_CHUNKS_AT_LEAST = 4096, 256, 4


class Run:
    """Plays one plan's blocks a chunk at a time, after those that the journal already holds.

    It stops early once `is_spoilt` says that the total so far will not be used.
    """

    def __init__(
        self,
        plan: Plan,
        entrants: int,
        journal: Journal,
        minutes: float | None,
        began: float,
        workers: Workers,
        progress: Progress | None,
        is_spoilt: Callable[[Tally], bool],
    ) -> None:
        self._plan, self._entrants, self._journal, self._workers = plan, entrants, journal, workers
        self._progress, self._is_spoilt = progress or (lambda *_: None), is_spoilt
        self._earlier = [tally for tally, _ in journal.earlier if tally.set_aside == plan.set_aside]
        self._seconds, self._start = minutes and 60 * minutes, began
        self._stopped = journal.out_of_time and bool(self._earlier)
        self._total: Tally | None = None
        self._at_fault: set[str] = set()

    def play_up_to(self, last: int) -> Tally:
        """Play until there are this many blocks or the time is up, and return the total."""
        first = self._blocks
        while self._earlier and (self._stopped or self._blocks < last):
            self._add(self._earlier.pop(0))
        self._report(self._blocks * len(self._plan.seatings), last)
        if not (self._stopped or self._spoilt) and self._blocks < last:
            self._play(self._chunks(first, last), last)
        assert self._total
        return self._total

    def play_in_stages(self, first: int, wanted: Callable[[Tally], int]) -> Tally:
        """Play until `wanted` asks for no more blocks, the time is up, or the bots prove broken."""
        self._stopped |= self._journal.finished and bool(self._earlier)
        last = first
        while (tally := self.play_up_to(last)).blocks >= last and not self._stopped:
            last = min(wanted(tally), MAX_BLOCKS)
            if last <= tally.blocks or broken_entrants(self._plan, tally):
                break
        return tally

    def play_at_least(self, blocks: int) -> Tally:
        """Play this many blocks. If the journal holds more, they all count."""
        return self.play_up_to(max(blocks, sum(tally.blocks for tally in self._earlier)))

    @property
    def _blocks(self) -> int:
        return self._total.blocks if self._total else 0

    @property
    def _spoilt(self) -> bool:
        return self._total is not None and self._is_spoilt(self._total)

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
                yield from ((self._plan, chunk, index, deadline) for index in seatings)

        cut_off = False
        with contextlib.closing(self._workers.run(play_job, jobs())) as outcomes:
            for (_, chunk, index, _), outcome in outcomes:
                cut_off = cut_off or outcome is None
                if cut_off or outcome is None or self._spoilt:
                    continue  # The jobs under way see the deadline too, and close their bots.
                if index == 0:
                    gatherer = Gatherer(self._plan, self._entrants, len(chunk))
                gatherer.add(index, outcome)
                self._tell_of_new_faults(outcome.forfeits)
                self._journal.add_records(outcome.records)
                if index == seatings[-1]:
                    tally = gatherer.tally(self._total.forfeits if self._total else [])
                    self._journal.commit(tally, time.time() - self._start)
                    self._add(tally)
                done += len(chunk)
                self._report(done, last)
        self._stopped |= cut_off
        if self._stopped:
            self._journal.run_out_of_time()

    def _add(self, tally: Tally) -> None:
        self._total = self._total + tally if self._total else tally
        self._tell_of_new_faults(tally.forfeits)

    def _tell_of_new_faults(self, reports: list[Report]) -> None:
        for report in reports:
            if report["agent"] not in self._at_fault:
                self._at_fault.add(report["agent"])
                print(fault_text(report), file=sys.stderr)

    def _report(self, matches: int, last: int) -> None:
        planned = last * len(self._plan.seatings)
        if self._seconds and matches:  # As many as the pace so far will fit in.
            share = (time.time() - self._start) / self._seconds
            planned = min(planned, max(matches, int(matches / share)))
        self._progress(matches, planned)
