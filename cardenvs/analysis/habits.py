"""Habits: the kind of move that an agent makes in a kind of position, and what is better there.

A move is described by its kind in the decision table, and by the height of its card.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr

from cardenvs.core.cards import Card
from cardenvs.core.statistics import CONFIDENCE, Estimate, critical_value, holm, mean_of
from cardenvs.core.types import Ints, States
from cardenvs.engine.views import View, views_of
from cardenvs.games.protocol import Game
from cardenvs.games.state import NOBODY
from cardenvs.records.card_heights import HEIGHTS, heights
from cardenvs.records.decisions import move_kind

MIN_DEALS_FOR_AN_INTERVAL = 10
_COLUMNS = ["habit", "remedy", "times", "gain", "low", "high"]

_AS_PLAYED = {
    "lead": "leads {}",
    "take": "takes the trick with {}",
    "follow low": "ducks with {}",
    "trump": "trumps with {}",
    "discard": "discards {}",
    "marry": "declares a marriage",
    "exchange": "exchanges for the face-up trump",
    "close": "closes",
}
_AS_A_REMEDY = {
    "lead": "a plain lead",
    "take": "taking the trick",
    "follow low": "ducking",
    "trump": "trumping",
    "discard": "discarding",
    "marry": "declaring a marriage",
    "exchange": "exchanging",
    "close": "closing",
}
_WHEN = {
    "opening": "early in the deal",
    "middle": "in the middle of the deal",
    "ending": "late in the deal",
    "stock open": "while the stock is open",
    "stock closed": "once the stock is closed",
    "stock empty": "once the stock is empty",
}


def describe(game: Game, states: States, own: Ints, better: Ints) -> dict[str, list[str]]:
    """Return the `habit` and the `remedy` in each position, or blanks where the moves agree."""
    habits, remedies = [""] * len(states), [""] * len(states)
    rows = np.flatnonzero(own != better)
    views, actions = views_of(game, states, rows, NOBODY), np.array([own[rows], better[rows]])
    cards = game.card_of_action[actions].clip(0)
    levels = np.array([heights(game, views.states, each) for each in cards])
    stages = game.stage(views.states)
    for row, view, stage, pair, level in zip(rows, views, stages, actions.T, levels.T, strict=True):
        moves: list[Any] = [game.actions_in.items[action] for action in pair]
        kind, other_kind = (move_kind(move, view.trick, view.winners) for move in moves)
        card, other = (_card(view, *each) for each in zip(moves, level, strict=True))
        habits[row] = f"{_AS_PLAYED[kind].format(card)} {_when(view, game.stages[stage])}"
        if other_kind != kind:
            remedies[row] = _AS_A_REMEDY[other_kind]
        elif other != card and kind != "marry":
            remedies[row] = other
        else:
            remedies[row] = _difference(view, *moves)
    return {"habit": habits, "remedy": remedies}


def _card(view: View, move: Card | str, height: int) -> str:
    if not isinstance(move, Card):
        return ""
    if "trumps" in view.game.facts:
        return f"a {HEIGHTS[height]} {'trump' if move.suit == view.trumps else 'side card'}"
    scores = "threes" in view.game.facts and move.rank == "3"
    return "a 3" if scores else f"a {HEIGHTS[height]} card"


def _when(view: View, stage: str) -> str:
    """Describe the position. A count of tricks matters most when few are left to change it."""
    if stage == view.game.stages[-1] and "penalty_counts" in view.game.facts:
        if (count := view.tricks[view.seat]) in view.penalty_counts:
            return f"{_WHEN[stage]} when on a threshold"
        if count + 1 in view.penalty_counts:
            return f"{_WHEN[stage]} when one trick below a threshold"
    return _WHEN[stage]


def _difference(view: View, own: Card, better: Card) -> str:
    """Tell apart two cards of one kind and one height."""
    if own.suit == better.suit:
        return f"a {'higher' if better.strength > own.strength else 'lower'} card of that suit"
    suits = [card.suit for card in view.hand]
    if longer := suits.count(better.suit) - suits.count(own.suit):
        return f"one from a {'longer' if longer > 0 else 'shorter'} suit"
    return "one from another suit"


def tabulate(moves: pd.DataFrame, deals: pd.Series) -> pd.DataFrame:
    """Sum one agent's moves by habit and remedy, ordered by sure gain and then by likely gain.

    `moves` has `habit`, `remedy`, `gain` and `cards`. `deals` has the `cards` of each of its deals:
    those with the same cards are not independent, and count as one. The order keeps a few large
    swings from coming first. Where no gains are known, the most frequent habit is first.
    """
    counts, rows, p_values = deals.value_counts(), [], []
    for (habit, remedy), own in moves[moves.habit != ""].groupby(["habit", "remedy"]):
        places = counts.index.get_indexer(own.cards)
        gains = np.bincount(places, own.gain, len(counts)) / counts.to_numpy()
        enough = len(counts) >= MIN_DEALS_FOR_AN_INTERVAL
        gain = mean_of(gains) if enough else Estimate(gains.mean())
        rows.append((habit, remedy, len(own) / len(deals), *gain))
        p_values.append(_p_value(gain, len(counts)))
    table = pd.DataFrame(rows, columns=_COLUMNS)
    table["clear"] = np.array(holm(p_values)) < 1 - CONFIDENCE
    ranked = table.assign(sure=table.low.clip(lower=0)).sort_values(
        ["sure", "gain", "times"], ascending=False, kind="stable", ignore_index=True
    )
    return ranked.drop(columns="sure")


def _p_value(gain: Estimate, deals: int) -> float:
    """Return the two-sided p-value of a gain, or 1 if it is no gain or has no interval."""
    if not 0 < gain.mean < gain.high:
        return 1.0
    errors = critical_value(deals) * gain.mean / (gain.high - gain.mean)
    return float(2 * stdtr(deals - 1, -errors))


def habit_text(row: Any, unit: str) -> str:
    """Say a row of `tabulate` in words, as the predicate of a sentence about the agent."""
    if np.isnan(row.gain):
        return f"{row.habit}, where the judge prefers {row.remedy}, {row.times:.2f} times a deal"
    return f"{row.habit}, where {row.remedy} gains {Estimate.in_row(row, 'gain')} {unit} a deal"


def headline(agent: str, habits: pd.DataFrame, unit: str) -> str:
    """Name the first of an agent's habits, and say so if chance could explain it."""
    row = next(habits.itertuples(), None)
    if row is None or row.gain <= 0:
        return f"{agent} shows no habit that costs it anything."
    doubt = "" if row.clear or np.isnan(row.gain) else " That could be chance: try more deals."
    return f"{agent} {habit_text(row, unit)}.{doubt}"
