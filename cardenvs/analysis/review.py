"""A review of a run: what each agent gives away, where, and its worst moves."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from cardenvs.agents.seating import versioned
from cardenvs.agents.specs import AgentSpec, strongest
from cardenvs.analysis.examples import Example, example_of
from cardenvs.analysis.habits import headline
from cardenvs.analysis.judge import MOVES_LISTED, Judge, judge_moves
from cardenvs.analysis.replay import Replay, mistakes_in
from cardenvs.core.checks import as_list, one_of, whole_number
from cardenvs.core.digests import file_digest
from cardenvs.core.errors import RecordError
from cardenvs.core.files import users_path, write_atomically
from cardenvs.core.results import Result
from cardenvs.core.run_folders import run_folder
from cardenvs.core.versions import Versioned, Watch
from cardenvs.core.workers import EVERY_CORE, Progress, Workers
from cardenvs.games.protocol import Game
from cardenvs.records.decisions import Decisions, decisions_in
from cardenvs.records.match_record import MatchRecord, read_records, records_file, skim_records
from cardenvs.render.pages import html_page
from cardenvs.render.scene import distinct_names

JUDGE_WORLDS = 16
FORMAT, REPORT = "cardenvs review 1", "review.html"
_POSITIONS_A_JOB = 2048


@dataclass(frozen=True)
class Review(Result):
    """What `review` returns. Losses are in the game's points, or NaN if the judge has none."""

    game: Game
    judge: str
    summary: pd.DataFrame
    """A row an agent: its `loss` a deal with `low` and `high`, and its `differences` a deal."""
    habits: pd.DataFrame
    """A row for each `habit` of each agent, with its `remedy` and that one's `gain` a deal."""
    breakdown: pd.DataFrame
    """The summary's figures by stage and kind of move."""
    worst: pd.DataFrame
    """Each agent's worst moves, or first differences."""
    decisions: pd.DataFrame
    """The decision table, with the judge's `better` move, the `loss`, `habit` and `remedy`."""
    records: Mapping[int, MatchRecord]
    """The matches that hold the worst moves, by their numbers."""

    LONG_TABLES = ("decisions",)

    def headline(self, agent: str) -> str:
        """Name this agent's costliest habit, in a sentence."""
        one_of("agent", agent, self.summary.agent.tolist())
        return headline(agent, self.habits[self.habits.agent == agent], self.game.unit)

    def examples(self, agent: str) -> Iterator[tuple[Any, Example]]:
        # The agent's rows of `worst`, each with its position in words.
        for move in self.worst[self.worst.agent == agent].itertuples():
            yield move, example_of(move, distinct_names(self.records[move.match].players))

    def about(self) -> dict[str, Any]:
        return {"judge": self.judge}

    def write_pages(self, folder: Path) -> None:
        for match, moves in self.worst.groupby("match"):
            replay = replay_of(self.records[match], moves, self.judge)
            replay.save(folder / "replays" / f"{match}.html")
        page = html_page("cardenvs.analysis", "review.html", review=self)
        write_atomically(folder / REPORT, page.encode())


def review(
    run: str | Path,
    *,
    judge: AgentSpec | None = None,
    agents: Sequence[str] | None = None,
    deals: int | None = None,
    listed: int = MOVES_LISTED,
    seed: int = 0,
    jobs: int = EVERY_CORE,
    ray: bool = False,
    out: str | Path | None = None,
    progress: Progress | None = None,
) -> Review:
    """Judge every choice in some recorded matches, and find each agent's worst moves.

    Args:
        run: An arena run's folder, or a file of records.
        judge: Any agent. By default it is the strongest that knows the rules.
        agents: The names to review. By default all are.
        deals: How many of each agent's deals to stop after, rounded up to whole matches.
        listed: How many moves to list for each agent.
        seed: Fixes the judge's worlds.
        jobs: How many processes to work in; -1 for every core.
        ray: Whether those processes are on a Ray cluster.
        out: A folder for the report and its replays.
        progress: Called now and then with how much is done, and how much there is to do.

    Raises:
        RecordError: If the records cannot be read.
        OptionError: If a name is not in them.
        RunFolderError: If the folder is in use, or holds anything but this review.
    """
    folder, workers = None if out is None else users_path(out), Workers(jobs, ray)
    listed = whole_number("listed", listed, 0, 1000)
    most = math.inf if deals is None else whole_number("deals", deals, 1)
    game, last_matches, total = _survey(run, as_list("agents", agents or []), most)
    judge, done = judge or strongest(game, JUDGE_WORLDS), 0
    chosen = Judge(judge, game, whole_number("seed", seed, 0), needs_values=False)
    judges = {f"The judge {chosen.name}": versioned(chosen.player)}
    watch = Watch(judges)

    def parts() -> Iterator[Decisions]:
        records = itertools.islice(read_records(run), max(last_matches.values()) + 1)
        for part in decisions_in(records, _POSITIONS_A_JOB):
            last = pd.Series(part.columns["agent"]).map(last_matches).to_numpy()
            if len(wanted := part.where(part.columns["match"] <= last)):
                yield wanted

    def report(more: int) -> None:
        nonlocal done
        if progress:
            progress(done := done + more, total)

    settings: dict[str, Any] = {"format": FORMAT, "judge": chosen.name, "agents": [*last_matches]}
    settings |= {"deals": deals, "listed": listed, "seed": seed}
    inputs = {**judges, "the records": Versioned(file_digest(records_file(run)))} if folder else {}
    with run_folder(folder, settings, inputs):
        judged = judge_moves(chosen, parts(), workers, report)
        worst = judged.worst(listed, workers).moves
        watch.verify()
        worst = worst.assign(replay=[*map(replay_link, worst.itertuples())])
        tables = judged.given_away(), judged.habits(), judged.breakdown(), worst, judged.decisions
        result = Review(game, chosen.name, *tables, records_of(run, worst))
        if folder:
            result.write_into(folder)
    return result


def _survey(
    run: str | Path, agents: Sequence[str], most_deals: float
) -> tuple[Game, dict[str, int], int]:
    """Find the game, each agent's last match to judge, and how many deals that makes."""
    game, total, last_matches, deals = None, 0, dict[str, int](), Counter[str]()

    def due_in(record: MatchRecord) -> list[str]:
        return [name for name in dict.fromkeys(record.players) if deals[name] < most_deals]

    for match, record in enumerate(skim_records(run, lambda record: bool(due_in(record)))):
        if (game := game or record.game) != record.game:
            raise RecordError(
                f"Match {match} is of {record.game}, but those before it are of {game}"
            )
        due = due_in(record)
        last_matches |= dict.fromkeys(due, match)
        deals.update(dict.fromkeys(due, len(record.deals)))
        total += len(record.deals) if {*due} & {*(agents or due)} else 0
        if agents and all(deals[name] >= most_deals for name in agents):
            break
    if game is None:
        raise RecordError(f"{records_file(run)} holds no matches")
    wanted = [one_of("agent", name, last_matches) for name in agents] or last_matches
    return game, {name: last_matches[name] for name in wanted}, total


def records_of(run: str | Path, moves: pd.DataFrame) -> dict[int, MatchRecord]:
    """Read the matches of a run in which these moves were made, by their numbers."""
    wanted = {*moves["match"]}
    records = itertools.islice(skim_records(run, lambda _: False), max(wanted, default=-1) + 1)
    return {match: record for match, record in enumerate(records) if match in wanted}


def replay_link(move: Any) -> str:
    return f"replays/{move.match}.html#deal={move.deal}&move={move.move}&seat={move.seat}"


def replay_of(
    record: MatchRecord, moves: pd.DataFrame, judge: str | None, **options: Any
) -> Replay:
    """Make a replay with these judged moves marked, which opens at the first of them."""
    mistakes = mistakes_in(moves)
    start: dict[str, Any] = {"deal": mistakes[0].deal, "move": mistakes[0].move}
    return Replay(record, mistakes=mistakes, judge_name=judge, **start | options)
