"""Playing the deals of a study: as they come, and then again from a true or a false past."""

import contextlib
import math
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cardenvs.agents.baseline_moves import NO_BASELINE
from cardenvs.agents.player import Player
from cardenvs.agents.probes import SEED, has_memory
from cardenvs.agents.seat import Seat
from cardenvs.agents.seating import seated, try_out
from cardenvs.core.arrays import gather
from cardenvs.core.checks import whole_number
from cardenvs.core.errors import BotError, OptionError
from cardenvs.core.streams import key_for, seed_for
from cardenvs.core.types import Ints, States, Structs
from cardenvs.core.workers import Job, Progress, Workers
from cardenvs.games.three_six_nine.game import ThreeSixNine
from cardenvs.records.match_record import MatchRecord
from cardenvs.study.habits import KINDS, stage_limits
from cardenvs.study.misleading import Briefed, Misled, positions_after
from cardenvs.study.pasts import STUDIED_SEAT, Lie, Pasts
from cardenvs.study.tallies import (
    MAX_DEALS,
    MIN_DEALS,
    add_deals,
    add_errors,
    add_habits,
    combined,
    no_tallies,
)
from cardenvs.tables.whole_matches import Played, play_matches

_FEWEST_DEALS_A_JOB, _MOST_MATCHES_A_JOB, _JOBS_WANTED = 100, 512, 8
_DEALS_A_DETAILED_ONE = 4  # Only one deal in this many is played for timing and kinds of move.
_DISOBEYS = (
    "it has memory, and when it is taken through a past it answers with cards other than the one "
    "that it is offered, so what it remembers is not known"
)


class Arm(NamedTuple):
    """One way of misleading an agent."""

    lie: str
    told: int | str = 0
    """When it hears the truth: a number of tricks left, or a kind of move."""


OWN, RIVALS = Arm("own count"), Arm("rivals' counts")
TOLD_FROM, TOLD_UNTIL, TOLD_AT = "told from", "told until", "told at"
DESCRIBED, HEADLINES_ONLY, IN_DETAIL = range(3)
"""How closely a subject is studied."""


class Subject(NamedTuple):
    name: str
    player: Player
    depth: int = DESCRIBED
    recorded_matches: int = 0
    cards: int = 0
    """Subjects with equal numbers get the same deals, and a field with the same streams."""


class Contrast(NamedTuple):
    """The same deals, played again from the true past and from the false ones."""

    truth: Structs
    misled: Structs
    differs: bool
    """Whether a lie changed any move."""

    def plus(self, other: Contrast) -> Contrast:
        truth, misled = combined(self.truth, other.truth), combined(self.misled, other.misled)
        return Contrast(truth, misled, self.differs or other.differs)


@dataclass
class Sample:
    """All that one subject did."""

    tallies: Structs = field(default_factory=no_tallies)
    checksum: int = 0
    """A digest of its moves."""
    contrasts: dict[Arm, Contrast] = field(default_factory=dict)
    fault: str | None = None
    """Why it cannot be misled, if so."""
    disobeyed: bool = False

    def add(self, other: Sample) -> None:
        self.tallies = combined(self.tallies, other.tallies)
        self.checksum = hash((self.checksum, other.checksum))
        self.fault, self.disobeyed = self.fault or other.fault, self.disobeyed or other.disobeyed
        for arm, each in other.contrasts.items():
            self.contrasts[arm] = self.contrasts[arm].plus(each) if arm in self.contrasts else each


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
        fewest = math.ceil(_FEWEST_DEALS_A_JOB / self.game.fixed_deals)
        size = min(max(math.ceil(self.matches / _JOBS_WANTED), fewest), _MOST_MATCHES_A_JOB)

        def jobs() -> Iterator[Job]:
            for subject in subjects:
                for first in range(0, self.matches, size):
                    yield self, subject, range(first, min(first + size, self.matches))

        samples, done, deals = list[Sample](), 0, self.game.fixed_deals
        for (_, subject, chunk), (part, records) in self.workers.run(_play, jobs()):
            if not chunk.start:
                samples.append(Sample())
            samples[-1].add(part)
            if records:
                on_records(subject, records)
            if progress:
                progress((done := done + len(chunk)) * deals, len(subjects) * self.matches * deals)
        for subject, sample in zip(subjects, samples, strict=True):
            if sample.disobeyed and not sample.fault and _has_memory(subject.player):
                sample.fault = _DISOBEYS
        return samples


def _has_memory(player: Player) -> bool:
    with seated([player], [SEED]) as (seat,):
        return has_memory(seat)


def _play(design: Design, subject: Subject, chunk: range) -> tuple[Sample, list[MatchRecord]]:
    job = _Job(design, subject, chunk)
    ends, records = job.play()
    sample = Sample(job.tallied(ends, solves=True), zlib.crc32(ends["moves"].tobytes()))
    try:
        if subject.depth != DESCRIBED:
            sample.contrasts = dict(job.contrasts(ends))
    except _CannotBeMisledError as error:
        sample.fault = str(error)
    sample.disobeyed = job.disobeyed
    return sample, records


class _CannotBeMisledError(Exception):
    pass


class _Job:
    """One subject's play in some matches. Every replay has fresh seats with the same seeds."""

    def __init__(self, design: Design, subject: Subject, chunk: range) -> None:
        self._game, self._subject, self._chunk = design.game, subject, chunk
        rivals, deals = design.game.players - 1, design.game.fixed_deals
        self._players = [subject.player, *[design.field] * rivals]
        self._names = [subject.name, *[f"{design.field.name} (field)"] * rivals]
        self._seed = design.seed
        if subject.cards:
            self._seed = seed_for(design.seed, "other cards", subject.cards)
        self._seeds = [seed_for(self._seed, "study", chunk.start, s) for s in range(rivals + 1)]
        self._numbers = np.arange(chunk.start * deals, chunk.stop * deals)
        self.disobeyed = False

    def play(self) -> tuple[States, list[MatchRecord]]:
        """Play whole matches, and return their deals in order, with any records that are wanted."""
        recorded = np.arange(
            min(self._subject.recorded_matches - self._chunk.start, len(self._chunk))
        )
        with seated(self._players, self._seeds) as seats:
            played = play_matches(
                seats, self._seed, np.array(self._chunk), keep_cards=len(recorded) > 0
            )
        records = played.records(self._game, self._names, recorded) if len(recorded) else []
        return self._ends_of(played), records

    def tallied(self, *plays: States, solves: bool = False) -> Structs:
        tallies = no_tallies()
        for ends in plays:
            seats = np.full(len(ends), STUDIED_SEAT)
            add_deals(self._game, tallies, ends, seats, self._numbers[: len(ends)], solves)
        return tallies

    def contrasts(self, ends: States) -> Iterator[tuple[Arm, Contrast]]:
        game, pasts = self._game, Pasts(self._game, ends)
        rng = np.random.default_rng(key_for(self._seed, "lies", self._chunk.start))
        own_lies, rivals_lies, cuts = pasts.own_lies(rng), pasts.rivals_lies(rng), pasts.cuts
        truth = self._replay(ends, cuts, ends)
        misled = [self._replay(ends, cuts, lie.ends) for lie in own_lies]
        own = self._contrast(truth, misled, own_lies)
        yield OWN, own
        plays = [self._replay(ends, cuts, lie.ends) for lie in rivals_lies]
        yield RIVALS, self._contrast(truth, plays, rivals_lies, of_rivals=True)
        if self._subject.depth != IN_DETAIL:
            return
        add_habits(game, own.truth, truth, cuts, self._numbers)
        for play in misled:
            add_habits(game, own.misled, play, cuts, self._numbers)

        few = slice(math.ceil(len(ends) / _DEALS_A_DETAILED_ONE))
        truth, cuts = truth[few], cuts[few]
        lies = [Lie(lie.ends[few], lie.errors[few]) for lie in own_lies]
        for left in stage_limits(game):
            later = np.full(len(cuts), game.hand_size - left)
            plays = [self._replay(play[few], later, play[few]) for play in misled]
            yield Arm(TOLD_FROM, left), self._contrast(truth, plays, lies)
            plays = [self._replay(ends[few], later, lie.ends) for lie in lies]
            yield Arm(TOLD_UNTIL, left), self._contrast(truth, plays, lies)
        for kind, name in enumerate(KINDS):
            plays = [self._replay(ends[few], cuts, lie.ends, kind) for lie in lies]
            yield Arm(TOLD_AT, name), self._contrast(truth, plays, lies)

    def _contrast(
        self, truth: States, plays: list[States], lies: list[Lie], of_rivals: bool = False
    ) -> Contrast:
        misled = self.tallied(*plays)
        seats = (np.arange(self._game.players) != STUDIED_SEAT) == of_rivals
        for lie in lies:
            add_errors(misled, lie.errors[:, seats], self._numbers[: len(truth)])
        differs = any((play["moves"] != truth["moves"]).any() for play in plays)
        return Contrast(self.tallied(truth), misled, differs)

    def _replay(
        self, ends: States, cuts: Ints, shown: States, told_at: int | None = None
    ) -> States:
        """Play each deal on from its cut, with the subject shown the opening of `shown`.

        At one kind of move, `told_at`, a second copy that was shown the truth moves instead.
        """
        true = positions_after(self._game, ends, cuts)
        players, seeds = self._players, self._seeds
        if told_at is not None:
            players, seeds = [*players, players[STUDIED_SEAT]], [*seeds, seeds[STUDIED_SEAT]]
        with seated(players, seeds) as seats, contextlib.ExitStack() as stack:
            first, second = Briefed(seats[STUDIED_SEAT], STUDIED_SEAT, true, shown, cuts), None
            if told_at is not None:
                second = Briefed(seats.pop(), STUDIED_SEAT, true, ends, cuts)
            subject = Misled(first, second, told_at)
            table = list[Seat]()
            for number, seat in enumerate(seats):
                if number == STUDIED_SEAT:
                    seat = subject
                elif seat.baseline == NO_BASELINE:  # A rival may have to remember the truth.
                    seat = Misled(Briefed(seat, number, true, ends, cuts))
                if isinstance(seat, Misled):
                    stack.callback(seat.end_matches)
                table.append(seat)
            matches = self._numbers[: len(ends)] // self._game.fixed_deals
            played = play_matches(table, self._seed, matches, starts=true, one_deal=True)
        self.disobeyed |= any(copy.disobeyed for copy in subject.copies)
        if played.forfeits:
            forfeit = played.forfeits[0]
            who = "it" if forfeit.seat == STUDIED_SEAT else self._names[forfeit.seat]
            raise _CannotBeMisledError(f"{who} forfeits when a deal is replayed: {forfeit.cause}")
        return self._ends_of(played)

    def _ends_of(self, played: Played) -> States:
        if played.forfeits:  # A stand-in's moves would pass for the agent's.
            forfeit = played.forfeits[0]
            error = BotError(f"{self._names[forfeit.seat]} cannot finish a study: {forfeit.cause}")
            error.add_note(forfeit.traceback)
            raise error
        rows, ends = played.finished
        return gather(ends, np.argsort(rows, kind="stable"))
