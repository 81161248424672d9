"""A study of agents, each told the truth and then misled, in the same cards."""

import contextlib
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cardenvs.agents.seating import try_out
from cardenvs.agents.specs import AgentSpec, named_players, parse_player
from cardenvs.core.checks import one_of, whole_number
from cardenvs.core.csv_files import csv_writer
from cardenvs.core.errors import OptionError
from cardenvs.core.files import users_path
from cardenvs.core.workers import Progress, Workers
from cardenvs.games import game_for
from cardenvs.games.protocol import Game
from cardenvs.records.decisions import decisions_in
from cardenvs.records.match_record import MatchRecord
from cardenvs.study.controls import as_control, own_control
from cardenvs.study.costly import DEFAULT_JUDGED_DEALS, CostlyMoves
from cardenvs.study.design import IN_DETAIL, Design, Subject
from cardenvs.study.findings import DECISION_TABLE, MAX_SUBJECTS, Measured, joined
from cardenvs.study.measures import Measures, differences
from cardenvs.study.pasts import STUDIED_SEAT
from cardenvs.study.results import Study, kept_study
from cardenvs.study.tallies import checked_game

DEFAULT_DEALS = 36_000


def study_agents(
    game: str | Game,
    agents: Sequence[AgentSpec] | Mapping[str, AgentSpec],
    *,
    controls: Mapping[str, AgentSpec] | None = None,
    field: AgentSpec = "heuristic",
    deals: int = DEFAULT_DEALS,
    judge: AgentSpec | None = None,
    judged_deals: int = DEFAULT_JUDGED_DEALS,
    saved_deals: int = 0,
    seed: int = 0,
    jobs: int = 1,
    ray: bool = False,
    out: str | Path | None = None,
    progress: Progress | None = None,
    **game_options: Any,
) -> Study:
    """Measure how agents treat the thresholds of 3-6-9, each alone in a field.

    Args:
        game: 3-6-9, with any options.
        agents: Up to 32, in a list or in a dict by name.
        controls: By an agent's name, its twin that knows no penalties.
        field: The opponents.
        deals: For each agent, rounded up to whole matches.
        judge: Whose values find the costly moves. By default it is the strongest search.
        judged_deals: In how many deals it looks for them.
        saved_deals: How many of each agent's deals go to a decision table in `out`.
        seed: Fixes the cards and the agents' random choices.
        jobs: How many processes to work in; -1 for every core.
        ray: Whether those processes are on a Ray cluster.
        out: A folder for the report, its tables and its figures.
        progress: Called now and then with how much is done, and how much there is to do.
        **game_options: The game's options, such as `players=5` or `max_deals=1`.

    Raises:
        OptionError: If the game is not 3-6-9, or a control knows of the penalties.
        RunFolderError: If the folder is in use, or holds another study.
    """
    game = checked_game(game_for(study_agents, game, game_options))
    design = Design(game, parse_player(field, game), deals, seed, Workers(jobs, ray))
    entrants = named_players(agents, game, MAX_SUBJECTS)
    costly = CostlyMoves(game, judge, whole_number("judged_deals", judged_deals, 0), seed)
    if whole_number("saved_deals", saved_deals, 0) and out is None:
        raise OptionError("saved_deals writes a file, so it needs out")
    judged, saved = (math.ceil(count / game.fixed_deals) for count in (judged_deals, saved_deals))
    given = {one_of("agent", name, entrants): spec for name, spec in (controls or {}).items()}
    subjects, found = [], {}
    for name, player in entrants.items():
        try_out(player)
        subjects.append(Subject(name, player, IN_DETAIL, max(judged, saved)))
        found[name] = as_control(given[name], game) if name in given else own_control(player)
        if control := found[name]:
            subjects.append(Subject(f"the control of {name}", control))
    settings = {
        "agents": {name: player.name for name, player in entrants.items()},
        "controls": {name: control and control.name for name, control in found.items()},
        "field": design.field.name,
        "deals": design.matches * game.fixed_deals,
        "saved_deals": saved_deals or None,
        "seed": seed,
        **costly.settings,
    }

    def work() -> Measured:
        seen = Counter[str]()

        def keep(subject: Subject, records: list[MatchRecord]) -> None:
            first, seen[subject.name] = seen[subject.name], seen[subject.name] + len(records)
            costly.add(subject.name, records[: max(judged - first, 0)])
            for part in decisions_in(records[: max(saved - first, 0)]):
                frame = part.where(part.columns["seat"] == STUDIED_SEAT).choices().frame()
                save(frame.assign(match=frame["match"] + first))

        with contextlib.ExitStack() as stack:
            if saved and out is not None:
                save = stack.enter_context(csv_writer(users_path(out) / DECISION_TABLE))
            samples = iter(design.play(subjects, progress, keep))
        measured = [
            Measures(game, name, next(samples), next(samples) if found[name] else None)
            for name in entrants
        ]
        tables = joined([each.frames() for each in measured]) | costly.tables(design.workers)
        tables["differences"] = differences(measured)
        return Measured(
            tables, [note for each in measured for note in each.notes()], costly.records
        )

    inputs = {subject.name: subject.player for subject in subjects}
    return kept_study(
        out, game, settings, inputs | {"the field": design.field, **costly.players}, work
    )
