"""What a seat does at its choices, in a player's words."""

from collections.abc import Iterator

import numpy as np

from cardenvs.core.types import Flags, Ints, States
from cardenvs.engine.arrays import action_masks
from cardenvs.games.facts import own_hands
from cardenvs.games.three_six_nine.game import ThreeSixNine
from cardenvs.games.three_six_nine.rules import ONE_SUIT, RANK_COUNT
from cardenvs.records.card_heights import HIGH, LOW, TOP, heights

KINDS = ("leads", "follows", "discards")
LEADS, FOLLOWS, DISCARDS = range(len(KINDS))
DISTANCES = ("on a threshold", "one trick below a threshold", "further from a threshold")
STAGES = 3
HABITS = (
    ("leads", "leads a top card"),
    ("leads", "leads a high card"),
    ("leads", "leads a low card"),
    ("follows", "takes over the trick"),
    ("follows", "ducks"),
    ("discards", "discards a top card"),
    ("discards", "discards a high card"),
    ("discards", "discards a low card"),
    ("keeps", "keeps its top cards"),
    ("keeps", "keeps its low cards"),
)
"""Each habit comes after the kind of choice of which it is a share."""
CHANCES, TAKEN = range(2)


def kinds_of(views: States) -> Ints:
    """Say whether the viewer is to lead, to follow suit or to discard."""
    can_follow = own_hands(views) >> (RANK_COUNT * views["suit_led"].astype(np.int64)) & ONE_SUIT
    return np.where(views["trick"] == 0, LEADS, np.where(can_follow, FOLLOWS, DISCARDS))


def stage_limits(game: ThreeSixNine) -> tuple[int, int]:
    """Return the tricks left at which the deal's last quarter and its last half begin."""
    return round(game.hand_size / 4), game.hand_size // 2


def stage_names(game: ThreeSixNine) -> list[str]:
    late, middle = stage_limits(game)
    return [f"up to {late}", f"{late + 1} to {middle}", f"{middle + 1} or more"]


def habits_shown(
    game: ThreeSixNine, views: States, cards: Ints
) -> tuple[Ints, Ints, list[tuple[Flags, Flags]]]:
    """Return each move's distance and stage, and where each habit could show and did."""
    seats = views["viewer"].astype(np.int64)
    ahead = views["penalty_counts"] >> views["tricks"][np.arange(len(views)), seats]
    distances = np.where(ahead & 1, 0, np.where(ahead & 2, 1, 2))
    stages = np.searchsorted(stage_limits(game), views["tricks_left"])
    return distances, stages, [*_habits(game, views, cards, action_masks(game, views, seats) != 0)]


def _habits(
    game: ThreeSixNine, views: States, cards: Ints, legal: Flags
) -> Iterator[tuple[Flags, Flags]]:
    # The legal cards come first, and a hand has only so many.
    options = np.argsort(~legal, axis=1, kind="stable")[:, : game.hand_size].T
    is_legal = np.take_along_axis(legal.T, options, axis=0)
    all_heights, height = heights(game, views, options), heights(game, views, cards)
    kind, takes = np.where(is_legal[1], kinds_of(views), -1), views["beating"] >> cards & 1 == 1
    for level in TOP, HIGH, LOW:
        yield kind == LEADS, height == level
    could_take_or_duck = _is_a_choice(is_legal, views["beating"] >> options & 1 == 1)
    yield could_take_or_duck, takes
    yield could_take_or_duck, ~takes
    for level in TOP, HIGH, LOW:
        yield kind == DISCARDS, height == level
    for level in TOP, LOW:
        yield _is_a_choice(is_legal, all_heights == level), height != level


def _is_a_choice(is_legal: Flags, is_such: Flags) -> Flags:
    """Say where some legal cards are of a sort and others are not. Both are (options, views)."""
    return np.asarray((is_legal & is_such).any(axis=0) & (is_legal & ~is_such).any(axis=0))
