"""The metrics that can rank agents, and what is known of each before any play."""

import math
from collections.abc import Sequence

import numpy as np

from cardenvs.arena.schedule import Seating
from cardenvs.core import statistics
from cardenvs.games.protocol import Game

METRICS = ("points", "margin", "wins")
"""Every run measures these."""
PENALTY_RATE = "penalty_rate"
RAW = "raw_"
"""The prefix of a figure that has its luck left in."""
# How far a hand's reward moves when the play goes another way; see benchmarks/intervals.py.
_SPREADS_A_DEAL, _STAKES_A_MATCH, _DEALS_IN_A_LOST_MATCH = 2, 1 / 3, 4
_USUAL_HAND = 13


def metrics_of(game: Game) -> tuple[str, ...]:
    return (*METRICS, PENALTY_RATE) if game.options.get("penalty_counts") else METRICS


def direction_of(metric: str) -> int:
    """Return 1 if more is better, and -1 if less is."""
    return -1 if metric == PENALTY_RATE else 1


def metric_label(game: Game, metric: str) -> str:
    shares = {"wins": "Matches won", PENALTY_RATE: "Penalty rate"}
    return shares.get(metric, f"{metric.capitalize()} a {unit_of(game)}")


def usual_metric(game: Game) -> str:
    return "margin" if game.fixed_deals else "wins"


def unit_of(game: Game) -> str:
    """Name what points are counted by. Where play decides the number of deals, it is the match."""
    return "deal" if game.fixed_deals else "match"


def scale_of(game: Game, seatings: Sequence[Seating], metric: str) -> statistics.Scale:
    """Return the metric's scale, where a swing is one hand of a block going another way.

    More seatings do not dilute that, since a bot that misplays a hand does so in all of them.
    """
    swing = _hand_swing(game, metric) / game.players
    # What a seat gains the others lose, be they the rival's or the entrant's own. The seatings
    # treat all entrants alike, so the first two stand for any.
    held, rivals = (np.equal(seatings, entrant).sum(axis=1) for entrant in range(2))
    passed_on = float(np.average(rivals - (held - 1), weights=held)) / (game.players - 1)
    # A swing is diluted over a match's deals. A bot that goes wrong in all of them is not.
    worst_case = 1.0 if metric == "wins" else math.sqrt(game.fixed_deals or _DEALS_IN_A_LOST_MATCH)
    return statistics.Scale(
        swing, swing * (1 + passed_on), metric in ("wins", PENALTY_RATE), worst_case
    )


def _hand_swing(game: Game, metric: str) -> float:
    if metric == "wins":
        return 1.0
    if metric == PENALTY_RATE:
        return 1 / math.sqrt(game.fixed_deals or 1)
    reward = _SPREADS_A_DEAL * game.spread
    if game.fixed_deals:
        # A longer hand has more points at stake, and more tricks to lose them in.
        reward *= max(game.hand_size / _USUAL_HAND, 1) ** 2
        reward /= math.sqrt(game.fixed_deals)  # The figure is a mean over independent deals.
    else:
        reward = max(reward, _STAKES_A_MATCH * game.stake)
    margin_a_point = game.players / (game.players - 1)
    points = reward / margin_a_point if game.code.ZERO_SUM else reward  # There it is the margin.
    return points if metric == "points" else points * margin_a_point
