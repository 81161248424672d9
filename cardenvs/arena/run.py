"""An arena run, from its settings to its result."""

import contextlib
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from cardenvs.agents.hosted.python_process import HOSTS
from cardenvs.agents.logs import capturing
from cardenvs.agents.player import Player
from cardenvs.agents.seating import try_out, versioned
from cardenvs.agents.specs import AgentSpec, parse_player
from cardenvs.arena import kept_entries
from cardenvs.arena.chunks import play_together
from cardenvs.arena.entries import load_entries, read_entries
from cardenvs.arena.journal import FolderJournal, Journal
from cardenvs.arena.legs import Leg
from cardenvs.arena.metrics import METRICS
from cardenvs.arena.play import Plan
from cardenvs.arena.results import ArenaResult
from cardenvs.arena.round_robin import RoundRobin
from cardenvs.arena.schedule import StartOrder
from cardenvs.arena.settings import LENGTHS, Settings
from cardenvs.arena.stopping import MAX_BLOCKS
from cardenvs.arena.tally import Tally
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
        agents: Up to 64, in a list or in a dict by name. A spec's path may be a glob.
        field: Seats each agent alone among copies of this one.
        round_robin: Plays each pair head to head, for a cross-table. Kept, it takes late entries.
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
        BotError: If bots cannot start, and fewer than two can. A fault in play is a forfeit.
        RunFolderError: If the folder is in use, or holds another run.
    """
    game = game_for(run_arena, game, game_options)
    folder, pool = None if out is None else users_path(out), pool_of(starts, game)
    stored = stored_settings(folder) if folder else {}
    settings = Settings.checked(
        game=game,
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
    # The bots of a kept round robin are too many to listen to, so they print only to their logs.
    echoes = stop_at_fault or not (folder and settings.by_pairs)
    with contextlib.ExitStack() as stack:
        stack.enter_context(HOSTS.for_a_run())
        if not echoes:
            stack.enter_context(capturing(echoes))
        entrants, unloadable = load_entries(read_entries(agents), partial(_loaded, settings))
        settings = settings.entered(entrants)
        plan = replace(_plan(settings, pool, bool(folder), stop_at_fault), echoes=echoes)
        if not settings.by_pairs:
            settings = replace(settings, luck=bool(plan.luck))
        contest = _Contest(settings, folder, stack, workers, progress, on_look)
        result = contest.by_pairs(plan) if settings.by_pairs else contest.all_together(plan)
        notes = [f"{name} is set aside: {cause}" for name, cause in unloadable.items()]
        result = replace(result, unloadable=unloadable, notes=[*result.notes, *notes])
        if folder:
            result.write_into(folder)
    return result


def _loaded(settings: Settings, spec: AgentSpec) -> Player:
    """Make a player, and raise if it cannot start."""
    player = parse_player(spec, settings.game)
    try_out(player, settings.seconds_a_move, warm_up=settings.minutes is not None)
    return player


def _plan(settings: Settings, pool: Dealing, keeps_records: bool, stop_at_fault: bool) -> Plan:
    fields = [_loaded(settings, settings.field)] if settings.field else []
    players, recorded = [*settings.entrants.values(), *fields], settings.recorded_blocks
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
        StartOrder.of(pool, settings.seed),
        settings.luck_meter(players),
    )


def _versions(settings: Settings) -> dict[str, Versioned]:
    players = dict(settings.entrants)
    if settings.field:
        players[f"the field, {settings.field.name}"] = settings.field
    return {name: versioned(player, settings.seconds_a_move) for name, player in players.items()}


@dataclass(frozen=True)
class _Contest:
    """Plays a plan, and makes sure that its result belongs to one version of each player."""

    settings: Settings
    folder: Path | None
    stack: contextlib.ExitStack
    """Holds the folder until the result is written."""
    workers: Workers
    progress: Progress | None
    on_look: Callable[[ArenaResult], object] | None

    def all_together(self, plan: Plan) -> ArenaResult:
        inputs, journal = _versions(self.settings), Journal[Tally]()
        watch = Watch(inputs if self._is_watched(plan) else {})
        if self.folder:
            self._hold(self.folder, inputs)
            journal = FolderJournal(self.folder, Tally.from_json)
            self.stack.callback(journal.close)
        result = play_together(
            self.settings, plan, journal, self.workers, self.progress, self.on_look
        )
        try:
            return replace(result, notes=[*result.notes, *watch.verify()])
        except BotError:
            journal.take_back()
            raise

    def by_pairs(self, plan: Plan) -> ArenaResult:
        # An entry's name may pass to another spec, so the spec is part of its version.
        inputs = {
            name: replace(each, settings=[self.settings.entrants[name].name, each.settings])
            for name, each in _versions(self.settings).items()
        }
        if self.folder:
            kept_entries.refuse_another_tournament(self.folder, plan.names)
            self._hold(self.folder, {}, "agents")
        folder = self.folder or Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        journal = FolderJournal(folder, Leg.in_line)
        self.stack.callback(journal.close)
        watches = {name: Watch({name: inputs[name]}) for name in inputs if self._is_watched(plan)}
        notes = kept_entries.admit(folder, journal, inputs) if self.folder else []
        run = RoundRobin(self.settings, plan, journal, self.workers, self.progress, self.on_look)
        result = run.result()
        return replace(
            result, notes=[*result.notes, *notes, *kept_entries.verify(journal, watches)]
        )

    def _is_watched(self, plan: Plan) -> bool:
        # Under a debugger, the first moves that a bot makes should be those of the run.
        return bool(self.folder or not plan.stop_at_fault)

    def _hold(self, folder: Path, inputs: Mapping[str, Versioned], *may_change: str) -> None:
        now, stored = self.settings.stored(), stored_settings(folder)
        if stored and not now["minutes"] and (now["blocks"] or 0) > (stored.get("blocks") or 0):
            may_change += LENGTHS
        self.stack.enter_context(run_folder(folder, now, inputs, may_change))
