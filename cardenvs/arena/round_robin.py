"""The course of a round robin, whose pairs are played and kept apart.

Every pair plays the same blocks, as the duel that it would be on its own. So an entry can come, go
or be replaced, and no other pair's games change.
"""

import contextlib
import itertools
import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

from cardenvs.arena.chunks import QUICK_CHUNK, SLOW_CHUNK, expected_matches
from cardenvs.arena.forfeits import FaultTeller
from cardenvs.arena.journal import FolderJournal
from cardenvs.arena.legs import Leg, Pair, PairMoments, add_up, pair_of, play_leg
from cardenvs.arena.luck import ms_a_choice
from cardenvs.arena.metrics import scale_of
from cardenvs.arena.play import Plan
from cardenvs.arena.results import ArenaResult
from cardenvs.arena.schedule import all_against_all
from cardenvs.arena.settings import Settings
from cardenvs.arena.stopping import BLOCKS_TO_TELL_A_BROKEN_BOT, MAX_BLOCKS, MIN_BLOCKS
from cardenvs.arena.summing_up import BROKEN_SHARE, sum_up, with_forfeiters
from cardenvs.core.workers import Job, Progress, Workers

SECONDS_A_LEG = 3.0
"""A leg is meant to take about this long, since a kill loses those that are under way."""
_USUAL_DEALS_A_MATCH = 7
_SHARE_OF_PLAY_A_LEG = 1 / 8  # In a long run they grow, since each loads both bots afresh.
_TRIAL_STOPS = 1, BLOCKS_TO_TELL_A_BROKEN_BOT
_HOPELESS_SHARE = 0.75  # Of its games forfeited in a trial. A bot nearer to half plays on.
_GROWTH_AGAINST_THE_CLOCK = 1.25


class RoundRobin:
    """Plays the legs that the journal lacks, and sums up those of the sound entrants."""

    def __init__(
        self,
        settings: Settings,
        plan: Plan,
        journal: FolderJournal[Leg],
        workers: Workers,
        progress: Progress | None,
        on_look: Callable[[ArenaResult], object] | None,
    ) -> None:
        self._settings, self._plan, self._journal = settings, plan, journal
        self._workers, self._progress, self._on_look = workers, progress, on_look
        self._seatings = all_against_all(2, plan.game.players)
        self._games_a_block = len(self._seatings) * plan.game.players / 2
        self._began, self._out_of_time = time.time() - journal.seconds, False
        self._seconds = settings.minutes and 60 * settings.minutes
        # The clock stops neither the first blocks nor those of an earlier result.
        self._assured = max(MIN_BLOCKS, journal.blocks_reported or 0)
        self._faults = FaultTeller(in_brief=not plan.echoes)
        self._expected_ms = {name: ms_a_choice(each) for name, each in settings.entrants.items()}
        self._plans: dict[Pair, Plan] = {}
        self._legs = defaultdict[Pair, list[Leg]](list)
        for leg in journal.earlier:
            if {*leg.pair} <= {*plan.names}:
                self._legs[leg.pair].append(leg)

    def result(self) -> ArenaResult:
        """Play for as long as the settings say, going on from the stage that was reached."""
        goals = (leg.goal for legs in self._legs.values() for leg in legs)
        goal = max(self._first_goal(), max(goals, default=0))
        if self._journal.out_of_time:  # Only new entries play, until they have caught up.
            goal = self._assured
        if self._seconds:
            self._play_up_to(self._assured)
        while True:
            self._play_up_to(goal)
            if self._out_of_time or self._journal.out_of_time:
                self._end_at_the_last_whole_block()
                break
            if (wanted := min(self._next_goal(goal), MAX_BLOCKS)) <= goal:
                break
            goal = wanted
        return self._sum_up()[0]

    def _first_goal(self) -> int:
        settings = self._settings
        if settings.plays_in_stages:
            return self._plan.units_in(settings.first_look)
        return MIN_BLOCKS if settings.minutes else settings.blocks or MIN_BLOCKS

    def _next_goal(self, goal: int) -> int:
        settings, plan = self._settings, self._plan
        if not settings.plays_in_stages:
            # Only blocks that every pair has finished count, so they go on in step.
            most = settings.blocks or plan.units_in(MAX_BLOCKS)
            return min(math.ceil(goal * _GROWTH_AGAINST_THE_CLOCK), most)
        result, pairs = self._sum_up()
        if self._on_look:
            self._on_look(result)
        if {*result.broken} & {*(ranked := self._ranked())}:
            return goal
        scale = scale_of(plan.game, self._seatings, settings.metric)
        moments = (each[settings.metric] for each in pairs.values())
        return plan.units_in(max(settings.blocks_wanted(m, scale, len(ranked)) for m in moments))

    def _play_up_to(self, goal: int) -> None:
        """Give each new entrant a trial against one other, and then let all but the hopeless meet.

        The trial's first block shows how fast it plays. All of the trial counts as that pair's.
        """
        for stop in _TRIAL_STOPS:
            self._play(self._trial_pairs(min(stop, goal)), min(stop, goal), goal)
        # If too few prove sound, the hopeless ones are needed after all.
        while not self._is_too_late_for(goal) and (behind := self._pairs_behind(goal)):
            self._play(behind, goal, goal)

    def _is_too_late_for(self, goal: int) -> bool:
        return self._out_of_time and goal > self._assured

    def _pairs_behind(self, goal: int) -> list[Pair]:
        return [pair for pair in _pairs_among(self._playing()) if self._played(pair) < goal]

    def _trial_pairs(self, blocks: int) -> list[Pair]:
        tried = self._tried(blocks)
        untried = [name for name in self._plan.names if name not in tried]
        if len(untried) % 2:
            untried.append(next(name for name in self._playing() if name != untried[-1]))
        return [*map(pair_of, untried[::2], untried[1::2])]

    def _tried(self, blocks: int) -> set[str]:
        return {name for pair in self._legs if self._played(pair) >= blocks for name in pair}

    def _play(self, pairs: Sequence[Pair], last: int, goal: int) -> None:
        if not pairs or self._is_too_late_for(goal):
            return
        seconds, seatings, everyone = (
            self._seconds,
            len(self._seatings),
            _pairs_among(self._playing()),
        )
        done = seatings * sum(map(self._played, everyone))
        # Against the clock, the goal is only that of a stage.
        blocks = max(goal, self._settings.blocks or MAX_BLOCKS) if seconds else goal

        def report() -> None:
            if self._progress:
                planned = max(done, seatings * len(everyone) * blocks)
                self._progress(done, expected_matches(done, planned, self._began, seconds))

        report()
        deadline = self._began + seconds if seconds and goal > self._assured else None
        jobs = self._jobs(pairs, last, goal, deadline)
        with contextlib.closing(self._workers.run(play_leg, jobs)) as outcomes:
            for _, played in outcomes:
                if played is None or self._is_too_late_for(goal):
                    self._out_of_time = True  # The jobs under way see the deadline too.
                    continue
                self._journal.add(played.records, played.printed)
                self._journal.commit(played.line, time.time() - self._began)
                leg = Leg.in_line(played.line)
                self._legs[leg.pair].append(leg)
                self._faults.tell_of_new(played.line["forfeits"])
                done += seatings * len(leg.blocks)
                report()

    def _jobs(
        self, pairs: Sequence[Pair], last: int, goal: int, deadline: float | None
    ) -> Iterator[Job]:
        """Return the missing legs, the next of each pair in turn."""
        firsts = {pair: self._played(pair) for pair in pairs}
        # Legs fix the seeds, so a clock may cut them only where one decides games anyway.
        is_paced = self._plan.seconds_a_move and self._plan.recorded_blocks is not None
        paces = self._per_block(lambda leg: leg.seconds) if is_paced else {}

        def jobs() -> Iterator[Job]:
            while behind := [pair for pair in pairs if firsts[pair] < last]:
                for pair in behind:
                    if self._is_too_late_for(goal):
                        return
                    first, pace = firsts[pair], sum(paces.get(name, 0) for name in pair)
                    stops = (stop for stop in (*_TRIAL_STOPS, last) if stop > first)
                    firsts[pair] = min(*stops, first + self._blocks_a_leg(pair, first, pace))
                    yield self._plan_of(pair), range(first, firsts[pair]), goal, deadline

        return jobs()

    def _blocks_a_leg(self, pair: Pair, played: int, seconds_a_block: float) -> int:
        game, players = self._plan.game, [self._settings.entrants[name] for name in pair]
        deals = game.fixed_deals or min(game.max_deals or math.inf, _USUAL_DEALS_A_MATCH)
        choices = self._games_a_block * deals * game.hand_size
        expected = choices * sum(self._expected_ms[name] for name in pair) / 1000
        blocks = SECONDS_A_LEG / expected
        if not all(player.kind or player.is_quick for player in players):
            blocks = max(blocks, min(played * _SHARE_OF_PLAY_A_LEG, SLOW_CHUNK / deals))
        if seconds_a_block:
            blocks = min(blocks, SECONDS_A_LEG / seconds_a_block)
        return int(min(max(blocks, 1), QUICK_CHUNK))

    def _plan_of(self, pair: Pair) -> Plan:
        if pair not in self._plans:
            players = [self._settings.entrants[name] for name in pair]
            luck = self._settings.luck_meter(players)
            self._plans[pair] = replace(
                self._plan, names=[*pair], players=players, seatings=self._seatings, luck=luck
            )
        return self._plans[pair]

    def _played(self, pair: Pair) -> int:
        return legs[-1].blocks.stop if (legs := self._legs.get(pair)) else 0

    def _sums(self, figures: Callable[[Leg], Sequence[float]]) -> dict[str, float]:
        """Add up a figure of each entrant over all of its legs."""
        sums = defaultdict[str, float](float)
        for leg in itertools.chain.from_iterable(self._legs.values()):
            for name, figure in zip(leg.pair, figures(leg), strict=True):
                sums[name] += figure
        return sums

    def _per_block(self, figures: Callable[[Leg], Sequence[float]]) -> dict[str, float]:
        blocks = self._sums(lambda leg: [len(leg.blocks)] * 2)
        return {name: total / blocks[name] for name, total in self._sums(figures).items()}

    def _without_forfeiters(self, share: float, among: Collection[str]) -> list[str]:
        """List the entrants but those that forfeit this share of their games, if two are left."""
        forfeits = self._per_block(lambda leg: leg.forfeits)
        out = {name for name in among if forfeits.get(name, 0) >= share * self._games_a_block}
        left = [name for name in self._plan.names if name not in out]
        return left if len(left) > 1 else self._plan.names

    def _playing(self) -> list[str]:
        return self._without_forfeiters(_HOPELESS_SHARE, self._tried(BLOCKS_TO_TELL_A_BROKEN_BOT))

    def _ranked(self) -> list[str]:
        sound, playing = self._without_forfeiters(BROKEN_SHARE, self._plan.names), self._playing()
        return [name for name in sound if name in playing]

    def _common_blocks(self, pairs: Sequence[Pair]) -> int:
        """Count the blocks up to the last at which a leg of every pair ends."""
        stops = Counter(leg.blocks.stop for pair in pairs for leg in self._legs[pair])
        return max(stop for stop, count in stops.items() if count == len(pairs))

    def _end_at_the_last_whole_block(self) -> None:
        if self._out_of_time:
            self._journal.run_out_of_time()
            self._play_up_to(self._assured)
        pairs = _pairs_among(self._ranked())
        blocks = self._common_blocks(pairs)
        spare = {pair for pair in pairs if self._played(pair) > blocks}
        if spare:
            self._journal.discard(
                lambda line: (leg := Leg.in_line(line)).pair in spare and leg.blocks.stop > blocks
            )
        for pair in spare:
            self._legs[pair] = [leg for leg in self._legs[pair] if leg.blocks.stop <= blocks]

    def _sum_up(self) -> tuple[ArenaResult, PairMoments]:
        settings, names = self._settings, self._ranked()
        plan = replace(self._plan, names=names, seatings=settings.seatings(len(names)))
        blocks, forfeits = (
            self._common_blocks(_pairs_among(names)),
            self._sums(lambda leg: leg.forfeits),
        )
        forfeiters = {name: int(forfeits[name]) for name in self._plan.names if name not in names}
        tally, pairs = add_up(self._journal.lines(), plan, blocks, settings.metric, forfeiters)
        return with_forfeiters(sum_up(settings, plan, tally, pairs), forfeiters), pairs


def _pairs_among(names: Sequence[str]) -> list[Pair]:
    return [*itertools.starmap(pair_of, itertools.combinations(names, 2))]
