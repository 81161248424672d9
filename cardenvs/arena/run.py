"""An arena run, from its settings to its result."""

import contextlib
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from cardenvs.agents.hosted.python_process import HOSTS
from cardenvs.agents.player import Player
from cardenvs.agents.seating import try_out, versioned
from cardenvs.agents.specs import AgentSpec, named_players, parse_player
from cardenvs.arena.chunks import Run
from cardenvs.arena.journal import Journal, journal_in
from cardenvs.arena.luck import LuckMeter
from cardenvs.arena.metrics import METRICS, scale_of
from cardenvs.arena.play import Plan
from cardenvs.arena.results import (
    ArenaResult,
    broken_entrants,
    sum_up,
    with_broken_of,
)
from cardenvs.arena.schedule import StartOrder
from cardenvs.arena.settings import LENGTHS, Settings
from cardenvs.arena.stopping import (
    FIRST_LOOK,
    MAX_BLOCKS,
    PILOT_BLOCKS,
    blocks_to_decide,
    sequential,
)
from cardenvs.arena.tally import Tally
from cardenvs.core import statistics
from cardenvs.core.checks import true_or_false
from cardenvs.core.errors import BotError, OptionError
from cardenvs.core.files import users_path
from cardenvs.core.run_folders import run_folder, stored_settings
from cardenvs.core.versions import Versioned, Watch
from cardenvs.core.workers import Progress, Workers
from cardenvs.engine.kernel_types import Dealing
from cardenvs.games import game_for
from cardenvs.games.protocol import Game
from cardenvs.records.starts import Starts, pool_of, pool_summary

MAX_AGENTS = 64
_BLOCKS_TO_TELL_A_BROKEN_BOT = 10


def run_arena(
    game: str | Game,
    agents: Sequence[AgentSpec] | Mapping[str, AgentSpec],
    *,
    field: AgentSpec | None = None,
    round_robin: bool = False,
    metric: str | None = None,
    blocks: int | None = None,
    precision: float | None = None,
    decide: float | None = None,
    minutes: float | None = None,
    luck: bool | None = None,
    critic: str | Path | None = None,
    ms_a_move: float | None = None,
    starts: Starts = None,
    seed: int = 0,
    jobs: int = 1,
    ray: bool = False,
    out: str | Path | None = None,
    recorded_blocks: int | None = None,
    stop_at_fault: bool = False,
    progress: Progress | None = None,
    on_look: Callable[[ArenaResult], object] | None = None,
    **game_options: Any,
) -> ArenaResult:
    """Compare agents by playing each block of cards in every seating.

    Args:
        game: A game, or its name.
        agents: Up to 64, in a list or in a dict by name.
        field: Seats each agent alone among copies of this one.
        round_robin: Plays each pair head to head.
        metric: What ranks them: `points`, `margin`, `wins`, or in 3-6-9 `penalty_rate`.
        blocks: How many blocks to play. By default they make about 1,000 matches.
        precision: Instead, play until every difference is known to within this.
        decide: Instead, play until each pair is better, worse or within this of each other.
        minutes: Play until then, alone or as a cap on the three above.
        luck: Whether to take luck out of the figures. By default it is done where it saves time.
        critic: `net` or a model's path, to measure the luck with.
        ms_a_move: A time limit, past which an agent forfeits.
        starts: Deals or positions to draw the cards from.
        seed: Fixes the cards and the agents' random choices.
        jobs: How many processes to work in; -1 for every core.
        ray: Whether those processes are on a Ray cluster.
        out: A folder that keeps the run, so that it can be resumed, extended and reviewed.
        recorded_blocks: How many blocks it keeps the records of. By default all.
        stop_at_fault: Lets a bot's first fault through, for a debugger.
        progress: Called now and then with how much is done, and how much there is to do.
        on_look: Called with the result so far, under `precision` and `decide`.
        **game_options: The game's options, such as `players=5` or `max_deals=1`.

    Raises:
        OptionError: If an agent or an option is unknown, or options contradict each other.
        BotError: If a bot cannot start. A fault in play is a forfeit instead.
        RunFolderError: If the folder is in use, or holds another run.
    """
    game = game_for(run_arena, game, game_options)
    folder, pool = None if out is None else users_path(out), pool_of(starts, game)
    stored = stored_settings(folder) if folder else {}
    settings = Settings.checked(
        game=game,
        entrants=named_players(agents, game, MAX_AGENTS),
        field=None if field is None else parse_player(field, game),
        round_robin=round_robin,
        seed=seed,
        starts=pool_summary(pool),
        metric=metric,
        blocks=blocks,
        precision=precision,
        decide=decide,
        minutes=minutes,
        ms_a_move=ms_a_move,
        recorded_blocks=recorded_blocks,
        luck=luck,
        critic=critic,
    ).going_on_from(stored)
    workers = Workers(jobs, ray)
    if true_or_false("stop_at_fault", stop_at_fault) and (jobs != 1 or ms_a_move):
        raise OptionError("stop_at_fault keeps bots in this process: leave out jobs and ms_a_move")
    with contextlib.ExitStack() as stack:
        stack.callback(HOSTS.close_if_unused)
        plan = _plan(settings, pool, folder is not None, stop_at_fault)
        settings, inputs = replace(settings, luck=bool(plan.luck)), _versions(settings)
        # Under a debugger, the first moves that a bot makes should be those of the run.
        watch, journal = Watch(inputs if folder or not stop_at_fault else {}), Journal()
        if folder:
            now = settings.stored()
            longer = stored and not minutes and (now["blocks"] or 0) > (stored.get("blocks") or 0)
            stack.enter_context(run_folder(folder, now, inputs, LENGTHS if longer else ()))
            journal = stack.enter_context(journal_in(folder))
        began = time.time() - (journal.earlier[-1][1] if journal.earlier else 0)
        result = _Contest(settings, journal, began, workers, progress, on_look).result_of(plan)
        try:
            result = replace(result, notes=[*result.notes, *watch.verify()])
        except BotError:
            journal.take_back()
            raise
        if folder:
            result.write_into(folder)
    return result


def _plan(settings: Settings, pool: Dealing, keeps_records: bool, stop_at_fault: bool) -> Plan:
    """Make what the jobs need, once it is certain that every player can start."""
    fields = [settings.field] if settings.field else []
    players = [*settings.entrants.values(), *fields]
    starts, recorded = StartOrder.of(pool, settings.seed), settings.recorded_blocks
    for player in players:
        try_out(player, settings.seconds_a_move, warm_up=settings.minutes is not None)
    return Plan(
        settings.game,
        [*settings.entrants, *(player.name for player in fields)],
        players,
        settings.seatings(len(settings.entrants)),
        settings.seed,
        settings.seconds_a_move,
        (MAX_BLOCKS if recorded is None else recorded) if keeps_records else None,
        tuple(dict.fromkeys([*METRICS, settings.metric])),
        stop_at_fault,
        starts,
        _luck_meter(settings, players, starts is not None),
    )


def _luck_meter(settings: Settings, players: list[Player], has_starts: bool) -> LuckMeter | None:
    meter, luck = LuckMeter.of(players, settings.critic), settings.luck
    if luck is None:
        luck = settings.critic is not None or (not has_starts and meter.saves_time(players))
    if true_or_false("luck", luck) and has_starts:
        raise OptionError("Luck is measured against shuffled cards, so it cannot be with starts")
    return meter if luck else None


def _versions(settings: Settings) -> dict[str, Versioned]:
    players = dict(settings.entrants)
    if settings.field:
        players[f"the field, {settings.field.name}"] = settings.field
    return {name: versioned(player, settings.seconds_a_move) for name, player in players.items()}


@dataclass(frozen=True)
class _Contest:
    """Decides how long to play a plan, and sums it up."""

    settings: Settings
    journal: Journal
    began: float
    workers: Workers
    progress: Progress | None
    on_look: Callable[[ArenaResult], object] | None

    def result_of(self, plan: Plan) -> ArenaResult:
        """Play the plan. A broken bot hands out points, so the others begin again without it."""
        tally = self._play(plan)
        result = sum_up(self.settings, plan, tally)
        if not (sound := self._to_begin_again(plan, tally)):
            return result
        without_broken = replace(
            plan,
            names=[plan.names[entrant] for entrant in sound],
            players=[plan.players[entrant] for entrant in sound],
            seatings=self.settings.seatings(len(sound)),
            set_aside=(*plan.set_aside, *result.broken),
        )
        return with_broken_of(result, self.result_of(without_broken))

    def _to_begin_again(self, plan: Plan, tally: Tally) -> list[int]:
        """List the sound entrants, if they have met broken ones and can do without them."""
        broken = [] if self.settings.field else broken_entrants(plan, tally)
        sound = [entrant for entrant in range(len(plan.names)) if entrant not in broken]
        return sound if broken and len(sound) > 1 else []

    def _play(self, plan: Plan) -> Tally:
        def is_spoilt(tally: Tally) -> bool:
            can_tell = tally.blocks >= _BLOCKS_TO_TELL_A_BROKEN_BOT
            return can_tell and bool(self._to_begin_again(plan, tally))

        settings = self.settings
        run = Run(
            plan,
            len(plan.names) - bool(settings.field),
            self.journal,
            settings.minutes,
            self.began,
            self.workers,
            self.progress,
            is_spoilt,
        )
        if settings.blocks or not (settings.precision or settings.decide):
            return run.play_at_least(settings.blocks or plan.units_in(MAX_BLOCKS))
        first = plan.units_in(FIRST_LOOK if settings.decide else PILOT_BLOCKS)
        return run.play_in_stages(first, partial(self._blocks_wanted, plan))

    def _blocks_wanted(self, plan: Plan, tally: Tally) -> int:
        if self.on_look:
            self.on_look(sum_up(self.settings, plan, tally))
        metric, delta = self.settings.metric, self.settings.decide
        moments, scale = tally.moments[metric], scale_of(plan.game, plan.seatings, metric)
        if delta:
            wanted = blocks_to_decide(delta, moments, sequential(delta, scale, len(moments.sums)))
        else:
            assert self.settings.precision
            wanted = statistics.blocks_for(self.settings.precision, moments, scale)
        return plan.units_in(wanted)
