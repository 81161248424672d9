"""The course of an arena run: its chunks of blocks, its clock and its running total."""

import contextlib
import itertools
import math
import time
from collections.abc import Callable, Iterator
from typing import Any

from cardenvs.arena.journal import Journal
from cardenvs.arena.play import FORFEITS_REPORTED, Plan, play_job
from cardenvs.arena.tally import Gatherer, Tally
from cardenvs.arena.workers import run_jobs

MIN_BLOCKS = 2
# Quick agents need large chunks to be efficient. Slow ones need enough to share out
# and to resume from.
QUICK_CHUNK, SLOW_CHUNK, SLOW_CHUNKS_AT_LEAST = 4096, 256, 4

Progress = Callable[[int, int], object]


class Run:
    """Plays blocks a chunk at a time, after those that the journal already holds."""

    def __init__(
        self,
        plan: Plan,
        entrants: int,
        journal: Journal,
        minutes: float | None,
        quick: bool,
        jobs: int,
        ray: bool,
        progress: Progress | None,
    ) -> None:
        self._plan, self._entrants, self._journal = plan, entrants, journal
        self._quick, self._workers = quick, (jobs, ray)
        self._progress = progress or (lambda *_: None)
        self._earlier = list(journal.earlier())
        self._start = time.time() - (self._earlier[-1][1] if self._earlier else 0)
        self._deadline = minutes and self._start + 60 * minutes
        self._out_of_time = journal.out_of_time
        self._total: Tally | None = None

    def play_up_to(self, last: int) -> Tally:
        """The total, once this many blocks are played or the time is up."""
        chunks = self._chunks(self._total.blocks if self._total else 0, last)
        while self._earlier and next(chunks, None) is not None:
            self._add(self._earlier.pop(0)[0])
        if not self._out_of_time:
            self._play(chunks, last)
        assert self._total
        return self._total

    def _chunks(self, first: int, last: int) -> Iterator[range]:
        """They depend on the settings alone, since the agents' seeds depend on them."""
        share = math.ceil((last - first) / SLOW_CHUNKS_AT_LEAST)
        size = QUICK_CHUNK if self._quick else max(MIN_BLOCKS, min(SLOW_CHUNK, share))
        while first < last:
            # Against the clock they start small, so that the one that is cut off costs little.
            step = min(size, max(MIN_BLOCKS, first // 2)) if self._deadline else size
            yield range(first, min(first + step, last))
            first += step

    def _play(self, chunks: Iterator[range], last: int) -> None:
        seatings = range(len(self._plan.seatings))
        done = self._total.blocks * len(seatings) if self._total else 0
        self._report(done, last)
        started: list[range] = []

        def jobs() -> Iterator[tuple[Any, ...]]:
            for chunk in chunks:
                deadline = self._deadline if chunk.start else None  # There is always a result.
                if deadline and time.time() > deadline:
                    self._out_of_time = True
                    return
                started.append(chunk)
                yield from ((self._plan, chunk, index, deadline) for index in seatings)

        cut_off = False
        with contextlib.closing(run_jobs(play_job, jobs(), *self._workers)) as outcomes:
            for outcome, index in zip(outcomes, itertools.cycle(seatings)):
                cut_off = cut_off or outcome is None
                if cut_off or outcome is None:
                    continue  # The jobs under way see the deadline too, and close their bots.
                if index == 0:
                    chunk = started.pop(0)
                    gatherer = Gatherer(self._plan, self._entrants, len(chunk))
                gatherer.add(index, outcome)
                self._journal.add_records(outcome.records)
                if index == seatings[-1]:
                    tally = gatherer.tally(self._room_for_forfeits())
                    self._journal.commit(tally, time.time() - self._start)
                    self._add(tally)
                done += len(chunk)
                self._report(done, last)
        self._out_of_time |= cut_off
        if self._out_of_time:
            self._journal.run_out_of_time()

    def _room_for_forfeits(self) -> int:
        return FORFEITS_REPORTED - (len(self._total.forfeits) if self._total else 0)

    def _add(self, tally: Tally) -> None:
        self._total = self._total + tally if self._total else tally

    def _report(self, matches: int, last: int) -> None:
        planned = last * len(self._plan.seatings)
        if self._deadline and matches:  # As many as the pace so far will fit in.
            share = (time.time() - self._start) / (self._deadline - self._start)
            planned = min(planned, max(matches, int(matches / share)))
        self._progress(matches, planned)
