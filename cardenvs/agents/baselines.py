"""The random and heuristic players."""

import numpy as np

from cardenvs.agents import baseline_moves
from cardenvs.agents.agent import Agent
from cardenvs.agents.baseline_moves import HEURISTIC, NO_BASELINE
from cardenvs.agents.compiled import ReflexAgent, one_hot_policy
from cardenvs.core.compiler.intrinsics import members
from cardenvs.core.compiler.jit import direct
from cardenvs.core.types import Floats, Ints
from cardenvs.engine.templates import kernels_for
from cardenvs.engine.views import View
from cardenvs.games.protocol import Game


class RandomAgent(ReflexAgent):
    """An agent that picks uniformly among the legal actions. In 66, `close=False` never closes."""

    def __init__(self, game: Game, seed: int | None, /, **switches: bool) -> None:
        super().__init__(game, seed)
        self.skipped = game.skipped(switches, default=True)

    def choose_batch(self, views: View) -> Ints:
        states = self._checked_states(views)
        actions = np.empty(len(states), np.int64)
        play = direct[kernels_for(self.game)[baseline_moves.play_random]]
        key, turn = self._next_stream()
        play(states, self.skipped, key, turn, actions)
        return actions

    def _probabilities(self, views: View) -> Floats:
        self._checked_states(views)
        weights: Floats = views.action_mask.astype(np.float64)
        weights[:, members(self.skipped)] = 0  # A card can always be played instead.
        weights /= weights.sum(axis=1, keepdims=True)
        return weights


class HeuristicAgent(ReflexAgent):
    """An agent that follows the game's rules of thumb, with no randomness."""

    def choose_batch(self, views: View) -> Ints:
        actions = np.empty(len(views), np.int64)
        direct[kernels_for(self.game)[baseline_moves.play_heuristic]](
            self._checked_states(views), actions
        )
        return actions

    def _probabilities(self, views: View) -> Floats:
        return one_hot_policy(self.choose_batch(views), self.game)


def as_baseline(agent: Agent | None) -> int:
    """Return the agent's number for `baseline_moves.move`, or `NO_BASELINE`.

    A subclass of a baseline has no number, since it may override anything.
    """
    if type(agent) is RandomAgent:
        return agent.skipped
    return HEURISTIC if type(agent) is HeuristicAgent else NO_BASELINE
