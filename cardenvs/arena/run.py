"""An arena run, from its settings to its result."""

import contextlib
import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from cardenvs.agents.hosted.python_process import HOSTS
from cardenvs.agents.seating import try_out, versioned
from cardenvs.agents.specs import AgentSpec, named_players, parse_player, spec_name
from cardenvs.arena import schedule
from cardenvs.arena.chunks import MIN_BLOCKS, Run
from cardenvs.arena.journal import Journal, journal_in
from cardenvs.arena.luck import LuckMeter
from cardenvs.arena.play import METRICS, Plan
from cardenvs.arena.report import write_report
from cardenvs.arena.results import (
    ArenaResult,
    broken_entrants,
    scale_of,
    sum_up,
    usual_metric,
    with_broken_of,
)
from cardenvs.arena.schedule import StartOrder
from cardenvs.arena.stopping import (
    FIRST_LOOK,
    MAX_BLOCKS,
    PILOT_BLOCKS,
    blocks_to_decide,
    looking_for,
)
from cardenvs.arena.tally import Tally
from cardenvs.core import statistics
from cardenvs.core.checks import one_of, real_number, true_or_false, whole_number
from cardenvs.core.errors import BotError, OptionError
from cardenvs.core.files import users_path
from cardenvs.core.run_folders import run_folder, stored_settings
from cardenvs.core.versions import Watch
from cardenvs.core.workers import Progress, Workers
from cardenvs.games import game_for
from cardenvs.games.protocol import Game
from cardenvs.records.starts import Starts, pool_of, pool_summary

DEFAULT_MATCHES = 1000
MIN_DEFAULT_BLOCKS = 10
_LENGTHS = ("blocks", "precision", "decide")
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
        metric: What ranks them: `points`, `margin` or `wins`.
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
    entrants = named_players(agents, game, MAX_AGENTS)
    schedule_for = partial(_schedule, game, field, true_or_false("round_robin", round_robin))
    seatings, company = schedule_for(len(entrants))
    metric = one_of("metric", metric or usual_metric(game), METRICS)
    lengths = sum(length is not None for length in (blocks, precision, decide))
    if lengths > 1:
        raise OptionError("Give one of blocks, precision and decide, not two")
    if decide is not None and len(entrants) < 2:
        raise OptionError("decide compares agents, so it needs two or more")
    if not lengths and minutes is None:
        blocks = max(MIN_DEFAULT_BLOCKS, math.ceil(DEFAULT_MATCHES / len(seatings)))
    pool = pool_of(starts, game)
    settings = {
        "format": "cardenvs arena run 1",
        "game": game.name,
        **game.options,
        "agents": [[name, spec_name(spec)] for name, spec in entrants.items()],
        "field": company,
        "metric": metric,
        "blocks": _optional(whole_number, "blocks", blocks, MIN_BLOCKS, MAX_BLOCKS),
        "precision": _optional(real_number, "precision", precision, 1e-6),
        "decide": _optional(real_number, "decide", decide, 1e-6),
        "minutes": _optional(real_number, "minutes", minutes, 1e-4),
        "ms_a_move": _optional(real_number, "ms_a_move", ms_a_move, 1, 1e9),
        "starts": pool_summary(pool),
        "seed": whole_number("seed", seed, 0),
        "recorded_blocks": _optional(whole_number, "recorded_blocks", recorded_blocks, 0),
    }
    workers = Workers(jobs, ray)
    if true_or_false("stop_at_fault", stop_at_fault) and (jobs != 1 or ms_a_move):
        raise OptionError("stop_at_fault keeps bots in this process: leave out jobs and ms_a_move")
    extra = [] if field is None else [parse_player(field, game)]
    plan = Plan(
        game,
        [*entrants, *(player.name for player in extra)],
        [*entrants.values(), *extra],
        seatings,
        seed,
        ms_a_move and ms_a_move / 1000,
        None if out is None else MAX_BLOCKS if recorded_blocks is None else recorded_blocks,
        stop_at_fault,
        StartOrder.of(pool, seed),
    )
    folder = None if out is None else users_path(out)
    stored = stored_settings(folder) if folder else {}
    with contextlib.ExitStack() as stack:
        stack.callback(HOSTS.close_if_unused)
        for player in plan.players:
            try_out(player, plan.seconds_a_move, warm_up=minutes is not None)
        if luck is None and stored and critic is None:  # A kept run goes on as it began.
            luck = bool(stored.get("luck"))
        plan = replace(plan, luck=_luck_meter(plan, luck, critic))
        settings |= {"luck": bool(plan.luck) or None, "critic": critic and str(critic)}
        if blocks and stored.get("decide"):
            # It stopped when it looked decided, which no later play can undo: its rule stays.
            settings |= {"decide": stored["decide"], "blocks": None}
        labels = [*entrants, *(f"the field, {player.name}" for player in extra)]
        inputs = {
            label: versioned(player, plan.seconds_a_move)
            for label, player in zip(labels, plan.players, strict=True)
        }
        # Under a debugger, the first moves that a bot makes should be those of the run.
        watch, journal = Watch(inputs if folder or not stop_at_fault else {}), Journal()
        if folder:
            longer = (
                stored and not minutes and (settings["blocks"] or 0) > (stored.get("blocks") or 0)
            )
            stack.enter_context(run_folder(folder, settings, inputs, _LENGTHS if longer else ()))
            journal = stack.enter_context(journal_in(folder))
        began = time.time() - (journal.earlier[-1][1] if journal.earlier else 0)
        contest = _Contest(
            settings,
            blocks,
            field is not None,
            schedule_for,
            journal,
            began,
            workers,
            progress,
            on_look,
        )
        result = contest.result_of(plan)
        try:
            result = replace(result, notes=[*result.notes, *watch.verify()])
        except BotError:
            journal.take_back()
            raise
        if folder:
            write_report(folder, result)
    return result


@dataclass(frozen=True)
class _Contest:
    """How long to play a plan, and what to make of it."""

    settings: Mapping[str, Any]
    blocks: int | None
    has_field: bool
    schedule_for: Callable[[int], tuple[list[schedule.Seating], str]]
    journal: Journal
    began: float
    workers: Workers
    progress: Progress | None
    on_look: Callable[[ArenaResult], object] | None

    def result_of(self, plan: Plan) -> ArenaResult:
        """A broken bot would hand out points, so the others then begin again without it."""
        tally = self._play(plan)
        result = self._sum_up(plan, tally)
        if not (sound := self._to_go_on(plan, tally)):
            return result
        without_broken = replace(
            plan,
            names=[plan.names[entrant] for entrant in sound],
            players=[plan.players[entrant] for entrant in sound],
            seatings=self.schedule_for(len(sound))[0],
            set_aside=(*plan.set_aside, *result.broken),
        )
        return with_broken_of(result, self.result_of(without_broken))

    def _to_go_on(self, plan: Plan, tally: Tally) -> list[int]:
        """The sound entrants, if they have met broken ones and can be compared without them."""
        broken = [] if self.has_field else broken_entrants(plan, tally)
        sound = [entrant for entrant in range(len(plan.names)) if entrant not in broken]
        return sound if broken and len(sound) > 1 else []

    def _play(self, plan: Plan) -> Tally:
        def is_spoilt(tally: Tally) -> bool:
            return tally.blocks >= _BLOCKS_TO_TELL_A_BROKEN_BOT and bool(
                self._to_go_on(plan, tally)
            )

        entrants, minutes = len(plan.names) - self.has_field, self.settings["minutes"]
        run = Run(
            plan,
            entrants,
            self.journal,
            minutes,
            self.began,
            self.workers,
            self.progress,
            is_spoilt,
        )
        if self.blocks or not (self.settings["precision"] or self.settings["decide"]):
            return run.play_at_least(self.blocks or plan.units_in(MAX_BLOCKS))
        first = plan.units_in(FIRST_LOOK if self.settings["decide"] else PILOT_BLOCKS)
        return run.play_in_stages(first, partial(self._blocks_wanted, plan))

    def _blocks_wanted(self, plan: Plan, tally: Tally) -> int:
        if self.on_look:
            self.on_look(self._sum_up(plan, tally))
        metric, delta = self.settings["metric"], self.settings["decide"]
        moments, scale = tally.moments[metric], scale_of(plan.game, plan.seatings, metric)
        if delta:
            wanted = blocks_to_decide(delta, moments, looking_for(delta, scale, len(moments.sums)))
        else:
            wanted = statistics.blocks_for(self.settings["precision"], moments, scale)
        return plan.units_in(wanted)

    def _sum_up(self, plan: Plan, tally: Tally) -> ArenaResult:
        rated = plan.game.players == 2 and not self.has_field and len(plan.names) > 1
        field, metric, delta = (self.settings[name] for name in ("field", "metric", "decide"))
        return sum_up(plan, tally, field, metric, rated, delta)


def _luck_meter(plan: Plan, luck: bool | None, critic: str | Path | None) -> LuckMeter | None:
    has_starts, meter = plan.starts is not None, LuckMeter.of(plan.players, critic)
    if luck is None:
        luck = critic is not None or (not has_starts and meter.saves_time(plan.players))
    if true_or_false("luck", luck) and has_starts:
        raise OptionError("Luck is measured against shuffled cards, so it cannot be with starts")
    return meter if luck else None


def _schedule(
    game: Game, field: AgentSpec | None, round_robin: bool, entrants: int
) -> tuple[list[schedule.Seating], str]:
    if field is not None:
        if round_robin:
            raise OptionError("Choose a field or a round robin, not both")
        company = f"each alone in a field of {spec_name(field)}"
        return schedule.alone_in_a_field(entrants, game.players), company
    if round_robin:
        return schedule.round_robin(entrants, game.players), "round robin"
    company = {1: "against itself", 2: "head to head"}.get(entrants, "all against all")
    return schedule.all_against_all(entrants, game.players), company


def _optional(check: Callable[..., Any], name: str, value: object, *limits: float) -> Any:
    return None if value is None else check(name, value, *limits)
