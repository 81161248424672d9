"""A study of saved matches."""

import math
import zlib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from cardenvs.agents.specs import AgentSpec
from cardenvs.core.checks import shown, whole_number
from cardenvs.core.errors import RecordError
from cardenvs.core.types import States
from cardenvs.core.workers import Progress, Workers
from cardenvs.games import variant
from cardenvs.games.three_six_nine.game import ThreeSixNine
from cardenvs.records.match_record import MatchRecord, read_records, records_file
from cardenvs.study.costly import DEFAULT_JUDGED_DEALS, CostlyMoves
from cardenvs.study.design import Sample
from cardenvs.study.findings import MAX_SUBJECTS, Measured, joined
from cardenvs.study.measures import Measures
from cardenvs.study.results import Study, kept_study
from cardenvs.study.tallies import MIN_DEALS, add_deals, cards_dealt, checked_game, no_tallies


class _Player:
    def __init__(self) -> None:
        self.tallies = no_tallies()
        self.cards: set[int] = set()
        """The different deals that it has played, collected until there are enough."""
        self.records: list[MatchRecord] = []

    def add(self, record: MatchRecord, seat: int, finished: States, numbers: list[int]) -> None:
        add_deals(
            record.game, self.tallies, finished, np.full(len(numbers), seat), np.array(numbers)
        )
        if len(self.cards) < MIN_DEALS:
            self.cards.update(numbers)


def study_records(
    paths: str | Path | Iterable[str | Path],
    *,
    judge: AgentSpec | None = None,
    judged_deals: int = DEFAULT_JUDGED_DEALS,
    seed: int = 0,
    jobs: int = 1,
    ray: bool = False,
    out: str | Path | None = None,
    progress: Progress | None = None,
) -> Study:
    """Describe each player in some records. They cannot be played again, so none is misled.

    Args:
        paths: Files of records of 3-6-9, or arena runs' folders.
        judge: Whose values find the costly moves. By default it is the strongest search.
        judged_deals: In how many deals it looks for them.
        seed: Fixes the judge's worlds.
        jobs: How many processes to judge in; -1 for every core.
        ray: Whether those processes are on a Ray cluster.
        out: A folder for the report, its tables and its figures.
        progress: Called now and then with how much is done, and how much there is to do.

    Raises:
        RecordError: If the records cannot be read.
        RunFolderError: If the folder is in use, or holds another study.
    """
    paths = [paths] if isinstance(paths, str | Path) else list(paths)
    whole_number("judged_deals", judged_deals, 0)
    workers = Workers(jobs, ray)
    game: ThreeSixNine | None = None
    players, deals, forfeited = defaultdict[str, _Player](_Player), 0, 0
    for path in paths:
        for match, record in enumerate(read_records(path)):
            own = checked_game(variant(record.game, max_deals=None))
            if own != (game := game or own):
                raise RecordError(
                    f"{path}, match {match} is of {own}, but those before it are of {game}: "
                    "study each table size and set of penalty counts apart"
                )
            forfeited += bool(record.forfeits)
            if (
                record.forfeits
                or (record.start and record.start["moves"])
                or not len(finished := record.course().finished)
            ):
                continue
            deals += len(finished)
            numbers = [zlib.crc32(cards) for cards in cards_dealt(finished)]
            for seat, name in enumerate(record.players):
                players[name].add(record, seat, finished, numbers)
            for name in set(record.players):
                if len(players[name].records) < math.ceil(judged_deals / len(finished)):
                    players[name].records.append(record)
            if len(players) > MAX_SUBJECTS:
                raise RecordError(f"{path} brings the players' names to more than {MAX_SUBJECTS}")
            if progress:
                progress(deals, 0)

    few = [name for name, player in players.items() if len(player.cards) < MIN_DEALS]
    too_few = f"too few deals for an estimate, which takes {MIN_DEALS} different ones"
    if game is None or len(few) == len(players):
        raise RecordError(f"Every player in these records has {too_few}")
    notes = ["Records cannot be played again, so sabotage and avoidance are not measured."]
    notes += [f"{shown(name)} is left out: it has {too_few}." for name in few]
    if forfeited:
        notes.append(f"Matches with a forfeit are left out: {forfeited:,}.")
    costly = CostlyMoves(game, judge, judged_deals, seed)
    settings = {"records": list(map(str, paths)), "deals": deals, "seed": seed, **costly.settings}

    def work() -> Measured:
        parts = []
        for name, player in players.items():
            if name not in few:
                parts.append(Measures(game, name, Sample(player.tallies)).frames())
                costly.add(name, player.records)
        return Measured(joined(parts) | costly.tables(workers), notes, costly.records)

    files = {str(path): records_file(path) for path in paths}
    return kept_study(out, game, settings, {**files, **costly.players}, work)
