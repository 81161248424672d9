"""Counts over deals, kept in groups. The spread between the groups gives every interval."""

import math

import numpy as np

from cardenvs.core.arrays import gather
from cardenvs.core.errors import OptionError
from cardenvs.core.types import Ints, States, Structs
from cardenvs.engine.templates import kernels_for
from cardenvs.games.protocol import Game
from cardenvs.games.solving import workspace
from cardenvs.games.three_six_nine import endings
from cardenvs.games.three_six_nine.game import ThreeSixNine
from cardenvs.study import counting
from cardenvs.study.habits import CHANCES, TAKEN, habits_shown
from cardenvs.study.misleading import turns_of
from cardenvs.study.pasts import STUDIED_SEAT

GROUPS, _HASH_BITS = 100, 10
MIN_DEALS, MAX_DEALS = 200, 10**9


def checked_game(game: Game) -> ThreeSixNine:
    if not isinstance(game, ThreeSixNine):
        raise OptionError(f"A study is of the thresholds in 3-6-9, and {game.title} has none")
    if not game.penalty_counts:
        raise OptionError("With no penalty counts there is nothing to avoid, and so to study")
    return game


def no_tallies() -> Structs:
    return np.zeros(GROUPS, counting.TALLY)


def cards_dealt(states: Structs) -> list[bytes]:
    """Return a key for each deal's cards, which duplicate play repeats."""
    return [hands.tobytes() for hands in np.sort(states["hands"] | states["played"])]


def add_deals(
    game: Game, tallies: Structs, finished: States, seats: Ints, numbers: Ints, solves: bool = True
) -> None:
    """Count some deals. Those with the same cards are not independent, and must share a number."""
    turns = np.empty(counting.SOLVED_TRICKS + 1, game.code.STATE)
    work = workspace(endings, game.code.STATE, _HASH_BITS)
    count_deals = kernels_for(game)[counting.count_deals]
    count_deals(finished, seats, numbers % GROUPS, solves, turns, work, tallies)


def add_errors(tallies: Structs, errors: Ints, numbers: Ints) -> None:
    """Count how far some lies put counts out: (deals, the seats that were lied about)."""
    np.add.at(tallies["errors"], (numbers[:, None] % GROUPS, errors - counting.ERRORS.start), 1)


def add_habits(
    game: ThreeSixNine, tallies: Structs, finished: States, cuts: Ints, numbers: Ints
) -> None:
    """Count the studied seat's habits from each deal's cut on. No lie reaches earlier moves."""
    views, cards = turns_of(game, finished, STUDIED_SEAT)
    deals, tricks = np.nonzero(np.arange(game.hand_size - 1) >= cuts[:, np.newaxis])
    views = gather(views.reshape(-1), deals * game.hand_size + tricks)
    distances, stages, shown = habits_shown(game, views, cards[deals, tricks])
    shape = tallies["habits"].shape[:3]
    cells = np.ravel_multi_index((numbers[deals] % GROUPS, distances, stages), shape)
    for habit, (could, did) in enumerate(shown):
        for column, where in (CHANCES, could), (TAKEN, could & did):
            counts = np.bincount(cells[where], minlength=math.prod(shape))
            tallies["habits"][..., habit, column] += counts.reshape(shape)


def combined(*parts: Structs) -> Structs:
    total: Structs = np.sum([part.view(np.int64) for part in parts], axis=0).view(counting.TALLY)
    return total


def replicates(tallies: Structs) -> Structs:
    """Return the total, and then for the jackknife the total without each group in turn."""
    rows = tallies.view(np.int64).reshape(len(tallies), -1)
    total = rows.sum(axis=0)
    return np.vstack([total, total - rows]).view(counting.TALLY)[:, 0]
