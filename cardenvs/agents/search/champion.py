"""The `champion` agent, and the model of its opponents that it learns during a match.

It searches as `racing` describes, and models each opponent as a mixture of the `styles`.
"""

import copy
from typing import Any, Self

import numpy as np

from cardenvs.agents.networks.models import Model
from cardenvs.agents.search import racing, styles
from cardenvs.agents.search.base import Budget, Search
from cardenvs.agents.search.determinization import MOST_LAYOUTS
from cardenvs.agents.search.rollouts import RolloutPlayer
from cardenvs.agents.search.styles import NETWORK, STYLES, Rivals
from cardenvs.core.checks import true_or_false
from cardenvs.core.errors import ModelError
from cardenvs.core.streams import Stream, key_for
from cardenvs.core.thread_safety import per_thread, share_scratch
from cardenvs.core.types import Floats, Ints, Key
from cardenvs.engine.solver import ending_workspace
from cardenvs.engine.templates import kernels_for
from cardenvs.engine.views import View
from cardenvs.games.protocol import Game

_MOVES_TO_INFER_CARDS_FROM = 16
WORLDS_PER_SLICE, _LAYOUTS_ON_ANY_BUDGET = 100, 12
_MOST_WORLDS_TO_LEARN_FROM, _SHARE_OF_A_MOVE_TO_LEARN_IN = 64, 0.1

_PARTS = 10  # A mixture gives each style a whole number of tenths.
_PRIOR_MOVES = 2  # The prior is worth this many moves that only the network explains.

_COUNTS = np.indices((_PARTS + 1,) * len(STYLES)).reshape(len(STYLES), -1).T
_MIXTURES = _COUNTS[(_COUNTS.sum(axis=1) == _PARTS) & (_COUNTS[:, NETWORK] > 0)] / _PARTS


class OpponentModel:
    """A model of the opponents: for each seat, a posterior over the mixtures of styles."""

    def __init__(self, seats: int) -> None:
        self._log_posteriors = np.tile(_PRIOR_MOVES * np.log(_MIXTURES[:, NETWORK]), (seats, 1))

    @property
    def shares(self) -> Floats:
        """Return each seat's most probable mixture: (seats, STYLES)."""
        shares: Floats = _MIXTURES[self._log_posteriors.argmax(axis=1)]
        return shares

    def learn(self, chances: Floats) -> None:
        """Update the posteriors from the probabilities of one deal's moves.

        `chances` is (worlds, seats, moves, STYLES), with 1 where a seat had no choice.
        """
        for seat, own in enumerate(chances.swapaxes(0, 1)):
            choices = own[:, (own != 1).any(axis=(0, 2))]
            self._log_posteriors[seat] += np.log((choices @ _MIXTURES.T).prod(axis=1).mean(axis=0))


class ChampionAgent(Search):
    """An agent that searches with the shipped net, or with a `model` trained by lookahead.

    After `start` it plays one match, and learns from each deal how the other seats play.
    """

    DEFAULT_COUNT = 200
    MS_A_UNIT = 0.04

    def __init__(
        self,
        game: Game,
        seed: int | None,
        model: Model,
        worlds: int | None = None,
        ms: float | None = None,
        other_rules: bool = False,
        prior: bool = True,
    ) -> None:
        self._has_prior = true_or_false("prior", prior)
        self._other_rules = true_or_false("other_rules", other_rules)
        self.model = model
        self.model.check(game, self._other_rules)
        if not (
            self.model.architecture["kind"] == "suits" and "objective" in self.model.architecture
        ):
            raise ModelError("champion needs a model from cardenvs train --method lookahead")
        super().__init__(game, seed, worlds, ms, self.model.architecture["objective"])
        self.opponent_model, self._is_in_a_match = OpponentModel(game.players), False
        self._latest: View | None = None

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        """Copy the opponent model but share the net and scratch, since each match makes a copy."""
        copied = copy.copy(self)
        copied.opponent_model = copy.deepcopy(self.opponent_model)
        share_scratch(self, copied)
        return copied

    def start(self, game: Game, seat: int) -> None:
        self.opponent_model, self._is_in_a_match, self._latest = (
            OpponentModel(game.players),
            True,
            None,
        )

    def choose_batch(self, views: View) -> Ints:
        budget, latest = self._budget, self._latest
        if self._is_in_a_match and len(views) == 1:
            self._latest = views
            if latest and latest.states["deal"] != views.states["deal"]:
                self._learn_from(latest)
                self._budget = budget.share_of_the_time(1 - _SHARE_OF_A_MOVE_TO_LEARN_IN)
        try:
            return super().choose_batch(views)
        finally:
            self._budget = budget

    def plain_values(self, view: View) -> Any:
        plain = self.__deepcopy__({})
        plain._has_prior = False
        values, self._stream = plain.values(view), plain._stream
        return values

    def likelihoods(self, view: View, key: Key, count: int) -> Floats:
        """Return the likelihood of the others' moves in each of `view.sampled_with(key, count)`."""
        return self._weigh_worlds(
            view, key, count, _MOVES_TO_INFER_CARDS_FROM, self._prior_rivals.chances[np.newaxis]
        )

    def load_kernels(self, view: View) -> None:
        super().load_kernels(view)
        self.likelihoods(view, 0, 1)

    @per_thread
    def _player(self) -> RolloutPlayer:
        net, work = self.model.suits().packed, ending_workspace(self.game)
        return RolloutPlayer(net, work, self._objective, racing.TEMPERATURE, racing.TURNS)

    @per_thread
    def _prior_rivals(self) -> Rivals:
        game, most_moves = self.game, self.game.code.STATE["moves"].shape[0]
        return Rivals(
            OpponentModel(game.players).shares,
            game.skipped({}, default=False),
            np.empty(1, game.code.STATE),
            np.empty((game.players, most_moves, len(STYLES))),
        )

    @property
    def _rivals(self) -> Rivals:
        return self._prior_rivals._replace(shares=self.opponent_model.shares)

    def _weigh_worlds(
        self, view: View, key: Key, count: int, memory: int, chances: Floats
    ) -> Floats:
        """Return each sampled world's likelihood, and write each move's chance to `chances`."""
        worlds, out = self._as_the_net_sees(view).sampled_with(key, count), np.empty(count)
        weigh, seat = kernels_for(self.game)[styles.weigh_worlds], int(view.states["viewer"][0])
        weigh(
            worlds, seat, memory, self._player.net, self._rivals, self._scratch, key, out, chances
        )
        return out

    def _learn_from(self, last_view: View) -> None:
        """Update the opponent model from a deal's last view, in which little is still hidden."""
        budget = self._budget.share_of_the_time(_SHARE_OF_A_MOVE_TO_LEARN_IN)
        most = min(budget.count, _MOST_WORLDS_TO_LEARN_FROM)
        chances = np.ones((most, *self._prior_rivals.chances.shape))
        every_move = len(last_view.moves[0])
        for worlds in budget.slices(self._next_stream(), most):
            part = chances[worlds.first : worlds.last]
            self._weigh_worlds(last_view, key_for(*worlds), len(part), every_move, part)
            if worlds.last >= most:
                break
        self.opponent_model.learn(chances[: worlds.last])

    def _search(self, views: View, every_value: bool) -> tuple[Ints, Floats]:
        return super()._search(self._as_the_net_sees(views), every_value)

    def _as_the_net_sees(self, views: View) -> View:
        if views.game is not self.game:
            self.model.check(views.game, self._other_rules)
            self.game = views.game
        if self._other_rules:  # The network's values would not agree with any other scoring.
            views = views.as_if(**self.model.game.belief_options)
        return self.model.as_trained(views)

    def _estimate(
        self, view: View, budget: Budget, every_value: bool, stream: Stream, values: Floats
    ) -> int:
        run_race, races = kernels_for(self.game)[racing.run_race], np.zeros(1, racing.RACE)
        races["spread"], races["may_drop"] = self.game.spread, not every_value
        races["ignores_prior"] = not self._has_prior
        affordable = (
            budget.count if budget.seconds is None else 1000 * budget.seconds / self.MS_A_UNIT
        )
        races["layouts"] = min(max(affordable, _LAYOUTS_ON_ANY_BUDGET), MOST_LAYOUTS)
        states, rivals = view.states_to_move(), self._rivals
        for worlds in budget.slices(stream, WORLDS_PER_SLICE):
            if run_race(states, worlds, self._player, rivals, self._scratch, races, values):
                break
        return int(races["leader"][0])
