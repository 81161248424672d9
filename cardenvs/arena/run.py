"""An arena run, from its settings to its result."""

import contextlib
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cardenvs.agents.players.seating import try_out
from cardenvs.agents.players.specs import AgentSpec, named_players, parse_player, spec_name
from cardenvs.arena import schedule, statistics
from cardenvs.arena.chunks import MIN_BLOCKS, Run
from cardenvs.arena.journal import Journal, journal_in
from cardenvs.arena.luck import LuckMeter
from cardenvs.arena.play import METRICS, Plan
from cardenvs.arena.report import write_report
from cardenvs.arena.results import ArenaResult, scale_of, sum_up, usual_metric
from cardenvs.arena.stopping import (
    FIRST_LOOK,
    MAX_BLOCKS,
    PILOT_BLOCKS,
    blocks_to_decide,
    looking_for,
)
from cardenvs.arena.tally import Tally
from cardenvs.arena.workers import Progress, Workers
from cardenvs.core.checks import one_of, real_number, true_or_false, whole_number
from cardenvs.core.errors import OptionError
from cardenvs.core.files import users_path
from cardenvs.core.run_folders import run_folder, stored_settings
from cardenvs.games import game_for
from cardenvs.games.protocol import Game
from cardenvs.records.starts import Starts, pool_of, pool_summary

DEFAULT_MATCHES = 1000
MIN_DEFAULT_BLOCKS = 10
_LENGTHS = ("blocks", "precision", "decide")
MAX_AGENTS = 64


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
    seatings, company = _schedule(
        game, len(entrants), field, true_or_false("round_robin", round_robin)
    )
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
        [player.frozen() for player in (*entrants.values(), *extra)],
        seatings,
        seed,
        ms_a_move and ms_a_move / 1000,
        None if out is None else MAX_BLOCKS if recorded_blocks is None else recorded_blocks,
        stop_at_fault,
        pool,
    )
    for player in plan.players:
        try_out(player, plan.seconds_a_move, warm_up=minutes is not None)

    folder = None if out is None else users_path(out)
    stored = stored_settings(folder) if folder else {}
    if luck is None and stored and critic is None:  # A kept run goes on as it began.
        luck = bool(stored.get("luck"))
    plan = replace(plan, luck=_luck_meter(plan, luck, critic))
    settings |= {"luck": bool(plan.luck) or None, "critic": critic and str(critic)}
    rated = game.players == 2 and field is None and len(entrants) > 1

    def result_of(tally: Tally) -> ArenaResult:
        return sum_up(plan, tally, company, metric, rated, decide)

    def blocks_wanted(tally: Tally) -> int:
        if on_look:
            on_look(result_of(tally))
        moments, scale = tally.moments[metric], scale_of(game, seatings, metric)
        if decide:
            return blocks_to_decide(decide, moments, looking_for(decide, scale, len(entrants)))
        return statistics.blocks_for(settings["precision"], moments, scale)

    with contextlib.ExitStack() as stack:
        journal = Journal()
        if folder:
            labels = [*entrants, *(f"the field, {player.name}" for player in extra)]
            versions = {label: p.fingerprint for label, p in zip(labels, plan.players, strict=True)}
            longer = bool(stored) and not minutes and (blocks or 0) > (stored.get("blocks") or 0)
            stack.enter_context(run_folder(folder, settings, versions, _LENGTHS if longer else ()))
            journal = stack.enter_context(journal_in(folder))
        run = Run(plan, len(entrants), journal, settings["minutes"], workers, progress)
        if precision or decide:
            tally = run.play_in_stages(FIRST_LOOK if decide else PILOT_BLOCKS, blocks_wanted)
        else:
            tally = run.play_at_least(blocks or MAX_BLOCKS)
        result = result_of(tally)
        if folder:
            write_report(folder, result)
    return result


def _luck_meter(plan: Plan, luck: bool | None, critic: str | Path | None) -> LuckMeter | None:
    has_starts, meter = bool(plan.pool and len(plan.pool.ends)), LuckMeter.of(plan.players, critic)
    if luck is None:
        luck = critic is not None or (not has_starts and meter.saves_time(plan.players))
    if true_or_false("luck", luck) and has_starts:
        raise OptionError("Luck is measured against shuffled cards, so it cannot be with starts")
    return meter if luck else None


def _schedule(
    game: Game, entrants: int, field: AgentSpec | None, round_robin: bool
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
