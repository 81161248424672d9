"""A review of a run: what each agent gives away, where, and its worst moves."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from cardenvs.agents.seating import versioned
from cardenvs.agents.specs import AgentSpec, strongest
from cardenvs.analysis.judge import MOVES_LISTED, Judge, judge_moves
from cardenvs.analysis.replay import Replay, mistakes_in
from cardenvs.core.checks import as_list, one_of, whole_number
from cardenvs.core.csv_files import write_csv
from cardenvs.core.errors import OptionError, RecordError
from cardenvs.core.files import users_path, write_atomically
from cardenvs.core.versions import Watch
from cardenvs.core.workers import EVERY_CORE, Progress, Workers
from cardenvs.games.protocol import Game
from cardenvs.records.decisions import Decisions, decisions_in
from cardenvs.records.match_record import MatchRecord, read_records, records_file
from cardenvs.render.pages import html_page

JUDGE_WORLDS = 16
REPORT = "review.html"
_POSITIONS_A_JOB = 2048


@dataclass(frozen=True)
class Review:
    """What `review` returns. Losses are in the game's points, or NaN if the judge has none."""

    game: Game
    judge: str
    summary: pd.DataFrame
    """A row an agent: its `loss` a deal with `low` and `high`, and its `differences` a deal."""
    breakdown: pd.DataFrame
    """The same by stage and kind of move."""
    worst: pd.DataFrame
    """Each agent's worst moves, or first differences."""
    decisions: pd.DataFrame
    """The decision table, with the judge's `better` move and the `loss`."""


def review(
    run: str | Path,
    *,
    judge: AgentSpec | None = None,
    agents: Sequence[str] | None = None,
    deals: int | None = None,
    listed: int = MOVES_LISTED,
    seed: int = 0,
    jobs: int = EVERY_CORE,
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
        out: A new folder for the report and its replays.
        progress: Called now and then with how much is done, and how much there is to do.

    Raises:
        RecordError: If the records cannot be read.
        OptionError: If a name is not in them, or `out` holds something already.
    """
    folder, listed = (
        None if out is None else users_path(out),
        whole_number("listed", listed, 0, 1000),
    )
    if folder and folder.exists() and any(folder.iterdir()):
        raise OptionError(f"{out} already exists: choose a new name")
    most = math.inf if deals is None else whole_number("deals", deals, 1)
    game, last_matches, total = _survey(run, as_list("agents", agents or []), most)
    judge, done = judge or strongest(game, JUDGE_WORLDS), 0
    chosen = Judge(judge, game, whole_number("seed", seed, 0), needs_values=False)
    watch = Watch({f"The judge {chosen.name}": versioned(chosen.player)})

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

    judged = judge_moves(chosen, parts(), Workers(jobs), report)
    worst = judged.worst(listed).moves
    watch.verify()
    result = Review(
        game, chosen.name, judged.given_away(), judged.breakdown(), worst, judged.decisions
    )
    if folder:
        _write(folder, result, run)
    return result


def _survey(
    run: str | Path, agents: Sequence[str], most_deals: float
) -> tuple[Game, dict[str, int], int]:
    """The records' game, the last match to judge of each agent, and how many deals that makes."""
    game, total, last_matches, deals = None, 0, dict[str, int](), Counter[str]()
    for match, record in enumerate(read_records(run)):
        if (game := game or record.game) != record.game:
            raise RecordError(
                f"Match {match} is of {record.game}, but those before it are of {game}"
            )
        due = [name for name in dict.fromkeys(record.players) if deals[name] < most_deals]
        last_matches |= dict.fromkeys(due, match)
        deals.update(dict.fromkeys(due, len(record.deals)))
        total += len(record.deals) if {*due} & {*(agents or due)} else 0
        if agents and all(deals[name] >= most_deals for name in agents):
            break
    if game is None:
        raise RecordError(f"{records_file(run)} holds no matches")
    wanted = [one_of("agent", name, last_matches) for name in agents] or last_matches
    return game, {name: last_matches[name] for name in wanted}, total


def _write(folder: Path, result: Review, run: str | Path) -> None:
    save_replays(folder, run, result.worst, lambda r, own: replay_of(r, own, result.judge))
    links = [
        f"replays/{r.match}.html#deal={r.deal}&move={r.move}&seat={r.seat}"
        for r in result.worst.itertuples()
    ]
    worst = result.worst.assign(replay=links)
    for name in "summary", "breakdown", "decisions":
        write_csv(folder / f"{name}.csv", getattr(result, name))
    write_csv(folder / "worst.csv", worst)
    page = html_page(
        "cardenvs.analysis", "review.html", review=result, worst=worst, isnan=math.isnan
    )
    write_atomically(folder / REPORT, page.encode())


def save_replays(
    folder: Path,
    run: str | Path,
    moves: pd.DataFrame,
    replay: Callable[[MatchRecord, pd.DataFrame], Replay],
) -> None:
    """Write `replays/N.html` for each match of the run that has some of these moves."""
    (folder / "replays").mkdir(parents=True, exist_ok=True)
    by_match = dict(list(moves.groupby("match")))
    records = itertools.islice(read_records(run), max(by_match, default=-1) + 1)
    for match, record in enumerate(records):
        if match in by_match:
            replay(record, by_match[match]).save(folder / "replays" / f"{match}.html")


def replay_of(
    record: MatchRecord, moves: pd.DataFrame, judge: str | None, **options: Any
) -> Replay:
    """With these rows of judged moves marked. It opens at the first."""
    mistakes = mistakes_in(moves)
    start: dict[str, Any] = {"deal": mistakes[0].deal, "move": mistakes[0].move}
    return Replay(record, mistakes=mistakes, judge_name=judge, **start | options)
