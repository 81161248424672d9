"""This module gathers the compiled functions of 66 into a `CompiledGame`."""

from cardenvs.games.sixty_six.equity import (
    danger,
    match_worth,
    points_so_far,
    points_to_come,
    win_chance,
)
from cardenvs.games.sixty_six.heuristic import heuristic
from cardenvs.games.sixty_six.observation import TOKENS, disclose, observe, recall, write_history
from cardenvs.games.sixty_six.rules import (
    ACTION_COUNT,
    STATE,
    ZERO_SUM,
    begin_deal,
    cards_shown_by,
    heading,
    lay_out,
    legal,
    next_dealer,
    play,
    shuffle,
    target_reached,
)
from cardenvs.games.sixty_six.sampling import (
    SAMPLER_SIZE,
    align_draws,
    count_layouts,
    draws_remain,
    hide,
    prepare_sampler,
    reshuffle,
    retrace,
    sample,
)

distinct = legal  # Cards of one suit all differ in their points.

__all__ = [
    "ACTION_COUNT",
    "SAMPLER_SIZE",
    "STATE",
    "TOKENS",
    "ZERO_SUM",
    "align_draws",
    "begin_deal",
    "cards_shown_by",
    "count_layouts",
    "danger",
    "disclose",
    "distinct",
    "draws_remain",
    "heading",
    "heuristic",
    "hide",
    "lay_out",
    "legal",
    "match_worth",
    "next_dealer",
    "observe",
    "play",
    "points_so_far",
    "points_to_come",
    "prepare_sampler",
    "recall",
    "reshuffle",
    "retrace",
    "sample",
    "shuffle",
    "target_reached",
    "win_chance",
    "write_history",
]
