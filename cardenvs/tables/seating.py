"""Whole matches between seated agents."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cardenvs.agents.agent import Agent
from cardenvs.core.types import Ints, Rewards, Scores
from cardenvs.engine.inputs import as_actions, check_legal
from cardenvs.engine.matches import Matches
from cardenvs.games.protocol import Game


class Results(NamedTuple):
    """By table, and where there is a second axis, by seat."""

    scores: Scores
    deals: Ints
    wins: Rewards
    """The seat's share of the match: 1 for a sole winner, and a tie split evenly."""


def checked_actions(agent: Agent, matches: Matches, rows: Ints) -> Ints:
    """The agent's moves at these tables. It sees views only, and is not trusted to be legal."""
    actions = as_actions(agent.act(matches.view(rows)), len(rows))
    check_legal(matches.game, matches.states, rows, actions, "Table")
    return actions


def play_matches(game: Game, seated: Sequence[Agent], seed: int, numbers: Ints) -> Results:
    """Play the first match of `seed` at the tables with these numbers, an agent to a seat."""
    matches = Matches(game, len(numbers))
    matches.reset(seed, numbers=numbers)
    states = matches.states
    while not states["match_over"].all():
        for seat, agent in enumerate(seated):
            rows = np.flatnonzero((states["player"] == seat) & ~states["match_over"])
            if len(rows):
                matches.play(rows, checked_actions(agent, matches, rows))
                matches.carry_on(rows)
    scores = states["scores"][:, : game.players].copy()
    winners = scores == scores.max(axis=1, keepdims=True)
    return Results(scores, states["deal"].astype(np.int64), winners / winners.sum(1, keepdims=True))
