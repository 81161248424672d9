"""What each move is worth in one position, and where the hidden cards probably are."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cardenvs.agents.agent import check_view
from cardenvs.agents.specs import AgentSpec, strongest
from cardenvs.analysis.judge import Judge, with_intervals
from cardenvs.core.errors import OptionError, OutOfOrderError
from cardenvs.core.results import Result
from cardenvs.core.streams import key_for
from cardenvs.core.types import Floats, States
from cardenvs.engine.views import View
from cardenvs.games.state import any_from_a_diagram

JUDGE_WORLDS, POSTERIOR_WORLDS = 300, 10_000


@dataclass(frozen=True)
class Advice(Result):
    """What `advise` returns."""

    judge: str
    values: pd.DataFrame
    """A row for each legal `action`, best first: its `value`, with `low` and `high`."""
    cards: pd.DataFrame
    """By unseen card, the chance that each other seat holds it, and that it is in any stock."""
    reads_moves: bool
    """Whether the judge infers cards from how the others played, or only from the rules."""

    @cached_property
    def tables(self) -> Mapping[str, pd.DataFrame]:
        return {"values": self.values, "cards": self.cards.rename_axis("card").reset_index()}

    def about(self) -> dict[str, Any]:
        return {"judge": self.judge, "reads_moves": self.reads_moves}


def advise(view: View, judge: AgentSpec | None = None, seed: int = 0) -> Advice:
    """The value of each move, and where the unseen cards probably are.

    The 95% intervals are over the judge's own estimates, and cannot show where it is wrong.

    Args:
        view: Of one table, for the seat to move.
        judge: A search. By default it is the strongest that knows the rules.
        seed: Fixes the judge's worlds.

    Raises:
        OptionError: If the view is of a batch, or the judge gives no values.
    """
    check_view(view)
    if not view.single:
        raise OptionError("Advice is for one table: pass view[i]")
    if not view.all_to_move:
        s = view.states[0]
        cause = "the deal is over" if s.deal_over else f"player_{s.player} is to move"
        raise OutOfOrderError(f"player_{view.seat} has nothing to choose: {cause}")
    chosen = Judge(judge or strongest(view.game, JUDGE_WORLDS), view.game, seed)
    estimates = with_intervals(chosen.looks(view.states_to_move())[:, 0, view.action_mask != 0])
    figures = dict(zip(("value", "low", "high"), estimates, strict=True))
    values = pd.DataFrame({"action": [*map(str, view.legal)], **figures})
    key = key_for(seed, "beliefs")
    has_moves = not any_from_a_diagram(view.states)
    weights = chosen.likelihoods(view, key, POSTERIOR_WORLDS) if has_moves else None
    return Advice(
        chosen.name,
        values.sort_values("value", ascending=False, kind="stable", ignore_index=True),
        _likely_cards(view, view.sampled_with(key, POSTERIOR_WORLDS), weights),
        weights is not None,
    )


def _likely_cards(view: View, worlds: States, weights: Floats | None) -> pd.DataFrame:
    game = view.game
    names, others = view.unseen, [seat for seat in range(game.players) if seat != view.seat]
    held = (
        worlds["hands"][:, None, others] >> np.array(game.deck.numbers(names), np.int64)[:, None]
        & 1
    )
    columns = [f"player_{seat}" for seat in others]
    cards = pd.DataFrame(
        np.average(held, axis=0, weights=weights) if names else [], [*map(str, names)], columns
    )
    return cards.assign(stock=(1 - cards.sum(axis=1)).clip(0)) if game.stock_size else cards
