"""Playing the deals of a study: the studied agent in seat 0, and the field in the others."""

import math
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cardenvs.agents.player import Player
from cardenvs.agents.seating import seated, try_out
from cardenvs.core.checks import whole_number
from cardenvs.core.errors import BotError, OptionError
from cardenvs.core.streams import seed_for
from cardenvs.core.types import Structs
from cardenvs.core.workers import Progress, Workers
from cardenvs.games.three_six_nine.game import ThreeSixNine
from cardenvs.records.match_record import MatchRecord
from cardenvs.study.shifts import TRUTH, Misled, Shift
from cardenvs.study.tallies import MAX_DEALS, MIN_DEALS, add_deals, combined, no_tallies
from cardenvs.tables.whole_matches import play_matches

STUDIED_SEAT = 0  # The first dealer is random and the deal goes round, so any seat is like it.
_MOST_MATCHES_A_JOB, _JOBS_AT_LEAST = 512, 8
_JOBS_A_LATE_TRUTH = 4  # Those shifts play only one job in this many.


class Subject(NamedTuple):
    name: str
    player: Player
    shifts: Sequence[Shift] = (TRUTH,)
    recorded_matches: int = 0
    cards: int = 0
    """Subjects with equal numbers get the same deals, and a field with the same streams."""


@dataclass
class Sample:
    """By shift. One under which the agent made a fault is in `faults`, and not in `tallies`."""

    tallies: dict[Shift, Structs] = field(default_factory=dict)
    checksums: dict[Shift, int] = field(default_factory=dict)
    """Of every move."""
    faults: dict[Shift, str] = field(default_factory=dict)

    def plays_the_same(self, shifts: Sequence[Shift]) -> bool:
        return all(
            s not in self.faults and self.checksums[s] == self.checksums[TRUTH] for s in shifts
        )


class _Part(NamedTuple):
    tallies: Structs
    checksum: int
    records: list[MatchRecord]
    fault: str | None = None


@dataclass(frozen=True)
class Design:
    game: ThreeSixNine
    field: Player
    deals: int
    seed: int
    workers: Workers

    def __post_init__(self) -> None:
        if whole_number("deals", self.deals, 1, MAX_DEALS) < MIN_DEALS:
            raise OptionError(
                f"{self.deals} deals are too few for an estimate: play {MIN_DEALS} or more"
            )
        whole_number("seed", self.seed, 0)
        try_out(self.field)

    @property
    def matches(self) -> int:
        return math.ceil(self.deals / self.game.fixed_deals)

    def play(
        self,
        subjects: Sequence[Subject],
        progress: Progress | None,
        on_records: Callable[[Subject, list[MatchRecord]], object] = lambda *_: None,
    ) -> list[Sample]:
        samples = [Sample() for _ in subjects]
        done = 0
        total = sum(len(j[-1]) for j in self._jobs(subjects))
        calls = ((self, subjects[place], *rest) for place, *rest in self._jobs(subjects))
        for (_, part), (place, shift, chunk) in zip(
            self.workers.run(_play, calls), self._jobs(subjects), strict=True
        ):
            sample = samples[place]
            if part.fault or shift in sample.faults:
                sample.faults.setdefault(shift, str(part.fault))
                sample.tallies.pop(shift, None)
            else:
                sample.tallies[shift] = combined(
                    sample.tallies.get(shift, no_tallies()), part.tallies
                )
                sample.checksums[shift] = hash((sample.checksums.get(shift, 0), part.checksum))
            if part.records:
                on_records(subjects[place], part.records)
            if progress:
                progress(
                    (done := done + len(chunk)) * self.game.fixed_deals,
                    total * self.game.fixed_deals,
                )
        return samples

    def _jobs(self, subjects: Sequence[Subject]) -> Iterator[tuple[int, Shift, range]]:
        size = min(_MOST_MATCHES_A_JOB, math.ceil(self.matches / _JOBS_AT_LEAST))
        for place, subject in enumerate(subjects):
            for shift in subject.shifts:
                for first in range(
                    0, self.matches, size * (_JOBS_A_LATE_TRUTH if shift.truth_from else 1)
                ):
                    yield place, shift, range(first, min(first + size, self.matches))


def _play(design: Design, subject: Subject, shift: Shift, chunk: range) -> _Part:
    game, rivals = design.game, design.game.players - 1
    names = [subject.name, *[f"{design.field.name} (field)"] * rivals]
    seed = seed_for(design.seed, "other cards", subject.cards) if subject.cards else design.seed
    recorded = np.arange(min(subject.recorded_matches - chunk.start, len(chunk)) * (shift == TRUTH))
    seeds = [seed_for(seed, "study", chunk.start, seat) for seat in range(game.players)]
    with seated([subject.player, *[design.field] * rivals], seeds) as seats:
        if shift.truth_from and seats[STUDIED_SEAT].remembers_events:
            return _Part(no_tallies(), 0, [], "what a listener has heard cannot be taken back")
        if shift != TRUTH:
            seats[STUDIED_SEAT] = Misled(seats[STUDIED_SEAT], shift, STUDIED_SEAT, game.players)
        played = play_matches(seats, seed, np.array(chunk), keep_cards=len(recorded) > 0)
    for forfeit in played.forfeits:  # A stand-in's moves would pass for the agent's.
        if shift != TRUTH and forfeit.seat == STUDIED_SEAT:
            return _Part(no_tallies(), 0, [], forfeit.cause)
        error = BotError(f"{names[forfeit.seat]} cannot finish a study: {forfeit.cause}")
        error.add_note(forfeit.traceback)
        raise error
    (rows, finished), tallies = played.finished, no_tallies()
    numbers = (chunk.start + rows) * game.fixed_deals + finished["deal"]
    add_deals(game, tallies, finished, np.full(len(rows), STUDIED_SEAT), numbers, shift == TRUTH)
    records = played.records(game, names, recorded) if len(recorded) else []
    return _Part(tallies, zlib.crc32(finished["moves"][numbers.argsort()].tobytes()), records)
