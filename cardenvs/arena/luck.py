"""Luck correction: when it is worth its time, which critic it uses, and how it is scaled."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cardenvs.agents.baseline_moves import HEURISTIC, NO_BASELINE
from cardenvs.agents.baselines import as_baseline
from cardenvs.agents.networks.models import Model, shipped_model
from cardenvs.agents.player import Origin, Player
from cardenvs.agents.search.base import Search
from cardenvs.agents.wrappers import unwrapped
from cardenvs.arena import luck_playouts
from cardenvs.arena.luck_playouts import FIGURES, SCRATCH, Critic
from cardenvs.core.errors import ModelError
from cardenvs.core.streams import key_for
from cardenvs.core.types import Floats, Ints
from cardenvs.engine.matches import Matches
from cardenvs.engine.templates import kernels_for
from cardenvs.games.protocol import Game
from cardenvs.tables.whole_matches import Deals

FRESH_DEALS, PLAYOUTS = 64, 96
HEURISTIC_PLAYOUTS = 256  # They are much quicker than a network's.
# A deal's thinking, in milliseconds, above which correction gave a verdict sooner in 66.
_PAYS_WITH_A_NETWORK, _PAYS_WITH_THE_HEURISTIC = 6.0, 2.0
_CHOICES_A_DEAL = 6
_USUAL_FACTOR, _IMAGINARY_BLOCKS = 0.85, 8  # The prior on luck's scale, and its weight.
_DEALS_AT_ONCE = 8  # Ctrl-C takes effect only between kernel calls.


@dataclass(frozen=True)
class LuckMeter:
    game: Game
    model: Model | None
    """The network that plays for seats whose policy is unknown. With None, the heuristic does."""

    @staticmethod
    def of(players: Sequence[Player], critic: str | os.PathLike[str] | None) -> LuckMeter:
        """Make a meter with the given critic, or else with the players' first suit network.

        The closer the critic's play is to the bots', the more luck it finds.
        """
        game = players[0].game
        if critic is None:
            models = (each.model for each in players if each.model)
            return LuckMeter(
                game, next((m for m in models if m.architecture["kind"] == "suits"), None)
            )
        model = shipped_model(game) if os.fspath(critic) == "net" else Model.load(os.fspath(critic))
        model.check(game, other_rules=True)
        if model.architecture["kind"] != "suits":
            raise ModelError(f"A critic is a model from cardenvs train, unlike {critic}")
        return LuckMeter(game, model)

    def saves_time(self, players: Sequence[Player]) -> bool:
        """Estimate from the players' settings whether correction gives a verdict sooner.

        In a game without a stock it does not, since duplicate play leaves little luck.
        """
        thinking = _CHOICES_A_DEAL * self.game.players * np.mean([*map(ms_a_choice, players)])
        least = _PAYS_WITH_A_NETWORK if self.model else _PAYS_WITH_THE_HEURISTIC
        return bool(self.game.stock_size and thinking >= least)

    def measure(self, seated: Sequence[Player], finished: Deals, seed: int, blocks: Ints) -> Floats:
        """Return the luck at each table: (tables, FIGURES, players)."""
        # Bots without a network play like neither critic, so the two find different luck.
        adds_heuristic = self.model and not any(player.model for player in seated)
        meters = [self, LuckMeter(self.game, None)] if adds_heuristic else [self]
        luck: Floats = np.mean([m._measure(seated, finished, seed, blocks) for m in meters], axis=0)
        return luck

    def _measure(
        self, seated: Sequence[Player], finished: Deals, seed: int, blocks: Ints
    ) -> Floats:
        game, critic, key = self.game, self._critic(seated), key_for(seed, "luck")
        write_lucks = kernels_for(game)[luck_playouts.write_lucks]
        scratch, cards = np.empty(len(SCRATCH), game.code.STATE), np.empty(len(game.deck), np.int8)
        by_deal = np.zeros((len(finished.rows), len(FIGURES), game.players))
        numbers = blocks[finished.rows]
        for first in range(0, len(by_deal), _DEALS_AT_ONCE):
            part = slice(first, first + _DEALS_AT_ONCE)
            write_lucks(
                finished.states[part], numbers[part], critic, key, scratch, cards, by_deal[part]
            )
        by_table = np.zeros((len(blocks), *by_deal.shape[1:]))
        np.add.at(by_table, finished.rows, by_deal)
        return by_table

    def _critic(self, seated: Sequence[Player]) -> Critic:
        model, matches = self.model or shipped_model(self.game), Matches(self.game, 1)
        matches.reset(0)
        shown = model.as_trained(matches.view(matches.rows)).states[0]
        baselines, temperatures = zip(*map(self._policy_of, seated), strict=True)
        quick = NO_BASELINE not in baselines
        return Critic(
            np.array(baselines),
            np.array(temperatures, float),
            model.suits().packed,
            model.game.max_deals == 1,
            int(shown.max_deals),
            HEURISTIC_PLAYOUTS if quick else FRESH_DEALS,
            HEURISTIC_PLAYOUTS if quick else PLAYOUTS,
        )

    def _policy_of(self, player: Player) -> tuple[int, float]:
        """Return the baseline and the temperature with which the critic plays for this player."""
        agent = player.agent(0) if player.origin is Origin.OURS else None
        if (baseline := as_baseline(agent)) != NO_BASELINE:
            return baseline, 0
        if not self.model:
            return HEURISTIC, 0
        return NO_BASELINE, getattr(agent, "temperature", 0) if player.model is self.model else 0


def ms_a_choice(player: Player) -> float:
    """Estimate a player's milliseconds per choice from its settings, or return 0 if unknown."""
    agent = unwrapped(player.agent(0)) if player.kind else None
    return agent.ms_a_choice if isinstance(agent, Search) else 0


def corrected(raw: Floats, luck: Floats) -> Floats:
    """Subtract scaled luck from the raw results. Both are (entrants, blocks).

    An imperfect critic does best with its luck scaled down. Each block's factor is fitted on the
    other blocks, so the result stays unbiased.
    """
    results, lucks = (x - x.mean(axis=0) if len(x) > 1 else x for x in (raw, luck))
    others = max(raw.shape[1] - 1, 1)

    def covariation(first: Floats, second: Floats) -> Floats:
        sums = [x.sum(axis=1, keepdims=True) - x for x in (first, second, first * second)]
        without_each: Floats = (sums[2] - sums[0] * sums[1] / others).sum(axis=0)
        return without_each

    spread = covariation(lucks, lucks)
    imagined = _IMAGINARY_BLOCKS * spread / others + 1e-9
    factors = (covariation(results, lucks) + _USUAL_FACTOR * imagined) / (spread + imagined)
    less_luck: Floats = raw - factors.clip(0, 1) * luck
    return less_luck
