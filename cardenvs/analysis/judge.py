"""A bot's opinion of moves. It sees only what each mover could."""

from typing import Any, NamedTuple

import numpy as np

from cardenvs.agents.faults import describe, traceback_of
from cardenvs.agents.players.kinds import BuiltInPlayer
from cardenvs.agents.players.seating import seated
from cardenvs.agents.players.specs import AgentSpec, parse_player
from cardenvs.agents.search.champion import ChampionAgent
from cardenvs.core.errors import BotError, OptionError
from cardenvs.core.streams import seed_for
from cardenvs.core.structs import gather
from cardenvs.core.types import Floats, Ints, Key, States
from cardenvs.engine.views import View, views_of
from cardenvs.games.protocol import Game
from cardenvs.games.state import NOBODY
from cardenvs.tables.turns import ask_about

LOOKS = 8
"""How many fresh estimates an interval rests on."""
SMALLEST_LOSS = 0.005  # Less would be shown as 0.00.


class Verdicts(NamedTuple):
    """For each move that was judged."""

    better: Ints
    """The judge's own choice."""
    losses: Floats
    """What that would have gained. Noise can make it negative, but it is right on average."""


class Judge:
    def __init__(
        self, spec: AgentSpec, game: Game, seed: int = 0, *, needs_values: bool = True
    ) -> None:
        self.player, self._seed = parse_player(spec, game), seed
        self.name, self._game = self.player.name, game
        self._agent: Any = self.player.agent(seed)
        self._measurer: Any = self._agent
        if isinstance(self.player, BuiltInPlayer) and self.player.kind == "champion":
            # Its prior helps it to pick a move, but would pull a figure towards the net's guess.
            self._measurer = self.player.agent(seed_for(seed, "measures"), prior=False)
        self.has_values = hasattr(self._agent, "values")
        if needs_values and not self.has_values:
            raise OptionError(f"{self.name} has no values: choose a search, such as champion")
        self.unit = game.unit
        """Of its values. Those of the `match` objective are on the same scale."""

    def values(self, states: States, *, to_report: bool = False) -> Floats:
        """(states, actions), with NaN for illegal actions."""
        views = views_of(self._game, states, np.arange(len(states)), NOBODY)
        if isinstance(self.player, BuiltInPlayer):
            return self.values_in(views, to_report=to_report)
        values = np.array([self.values_in(view, to_report=to_report) for view in views], float)
        return values.reshape(len(states), len(self._game.action_names))

    def values_in(self, view: View, *, to_report: bool = False) -> Floats:
        """Those to report are noisier than those to choose by, but right on average."""
        agent = self._measurer if to_report else self._agent
        return np.where(view.action_mask, agent.values(view), np.nan)

    def likelihoods(self, view: View, key: Key, count: int) -> Floats | None:
        """Of the worlds `view.sampled_with(key, count)`, unless it takes them all as equal."""
        agent = self._agent
        return agent.likelihoods(view, key, count) if isinstance(agent, ChampionAgent) else None

    def verdicts(self, states: States, played: Ints) -> Verdicts:
        """The best of many noisy values is too high, so each loss comes from a second look."""
        if not self.has_values:
            better = self.moves(states)
            return Verdicts(better, np.where(better == played, 0, np.nan))
        values, rows = self.values(states), np.arange(len(states))
        better = np.nanargmax(values, axis=1)
        better = np.where(values[rows, better] > values[rows, played], better, played)
        losses, doubted = np.zeros(len(states)), np.flatnonzero(better != played)
        losses[doubted] = self.gains(gather(states, doubted), played[doubted], better[doubted])
        return Verdicts(better, losses)

    def gains(self, states: States, played: Ints, better: Ints) -> Floats:
        """A fresh estimate of what each better move gains."""
        values, rows = self.values(states, to_report=True), np.arange(len(states))
        gains: Floats = values[rows, better] - values[rows, played]
        return gains

    def moves(self, states: States) -> Ints:
        with seated([self.player], [self._seed]) as (occupant,):
            actions, faults = ask_about(occupant, self._game, states)
        for fault in faults.values():
            error = BotError(f"The judge {self.name} {describe(fault)}")
            error.add_note(traceback_of(fault))
            raise error
        return actions


def with_intervals(looks: Floats) -> Floats:
    """From (looks, figures) to (mean, low and high; figures). Looks that all agree are exact."""
    from cardenvs.arena.statistics import critical_value  # SciPy is slow to import.

    means = looks.mean(axis=0)
    reach = critical_value(len(looks)) * looks.std(axis=0, ddof=1) / np.sqrt(len(looks))
    return np.array([means, means - reach, means + reach])


def ranked(game: Game, values: Floats) -> list[tuple[str, float]]:
    """One position's legal actions with their values, best first."""
    order = np.argsort(-values, kind="stable")[: np.isfinite(values).sum()]
    return [(game.action_names[action], round(float(values[action]), 3)) for action in order]
