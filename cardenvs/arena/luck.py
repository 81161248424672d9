"""Luck correction: when it is worth its time, which critic it uses, and how it is scaled."""

import math
import os
from collections.abc import Iterable, Sequence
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

_MS_A_NETWORKS_PLAYOUT, _MS_A_BASELINES_PLAYOUT = 0.035, 0.002
_FEWEST_PLAYOUTS, _MOST_PLAYOUTS = 10, 128
_PLAYOUTS_A_FRESH_DEAL = 2  # A block's seatings share fresh deals, so most error cancels.
_MS_OF_A_QUICK_BOT, _MS_OF_A_USERS_BOT = 0.01, 5.0  # For a choice.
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
        playouts = _best_playouts(map(_ms_of_a_search, players), self.game, bool(self.model))
        return bool(self.game.stock_size) and playouts >= _FEWEST_PLAYOUTS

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
        best = _best_playouts(map(ms_a_choice, seated), self.game, NO_BASELINE in baselines)
        playouts = min(max(best, _FEWEST_PLAYOUTS), _MOST_PLAYOUTS)
        return Critic(
            np.array(baselines),
            np.array(temperatures, float),
            model.suits().packed,
            model.game.max_deals == 1,
            int(shown.max_deals),
            playouts // _PLAYOUTS_A_FRESH_DEAL,
            playouts,
        )

    def _policy_of(self, player: Player) -> tuple[int, float]:
        """Return the baseline and the temperature with which the critic plays for this player."""
        agent = player.agent(0) if player.origin is Origin.OURS else None
        if (baseline := as_baseline(agent)) != NO_BASELINE:
            return baseline, 0
        if not self.model:
            return HEURISTIC, 0
        return NO_BASELINE, getattr(agent, "temperature", 0) if player.model is self.model else 0


def _best_playouts(ms_of_choices: Iterable[float], game: Game, by_a_network: bool) -> int:
    """Return the playouts of a move that give a verdict soonest, among bots of these speeds.

    A deal's variance is about 1 + 1/n with n playouts, and its time is thinking + n playouts.
    Their product is least where n is the square root of thinking over a playout's time.
    """
    thinking = _CHOICES_A_DEAL * game.players * np.mean([*ms_of_choices])
    playout = _MS_A_NETWORKS_PLAYOUT if by_a_network else _MS_A_BASELINES_PLAYOUT
    return round(math.sqrt(thinking / playout))


def ms_a_choice(player: Player) -> float:
    """Guess a player's time from its settings alone, so that the seed still fixes a result."""
    return _MS_OF_A_QUICK_BOT if player.is_quick else _ms_of_a_search(player) or _MS_OF_A_USERS_BOT


def _ms_of_a_search(player: Player) -> float:
    """Return a built-in search's milliseconds a choice, or 0 for any other player."""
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
