"""Self-play that tries the alternatives to each move in the same cards, so that luck cancels.

The policy climbs the gradient of all its actions at once, with an entropy bonus, and the value
learns what the policy is worth. The shipped nets are trained this way.
"""

import numpy as np
import torch
from stable_baselines3.common.logger import Logger

from cardenvs.agents.networks.suit_packing import with_new_scratch
from cardenvs.agents.search.rollouts import RolloutPlayer
from cardenvs.core.streams import key_for
from cardenvs.core.types import Ints, Key
from cardenvs.engine.matches import Matches
from cardenvs.engine.open_cards import ending_workspace
from cardenvs.engine.templates import kernels_for
from cardenvs.engine.threads import run_parts
from cardenvs.training import self_play
from cardenvs.training.learner import Experiment, SuitLearner
from cardenvs.training.self_play import CHOICE, DealScratch, RolloutBuffer, SelfPlayConfig
from cardenvs.training.tunings import LookaheadTuning

_FEWEST_ROWS_A_THREAD = 128  # Each plays whole deals, and what is over its share is wasted.


class LookaheadLearner(SuitLearner[LookaheadTuning]):
    """Each thread plays at a table of its own, into its own part of the buffer."""

    def __init__(self, experiment: Experiment, tuning: LookaheadTuning) -> None:
        super().__init__(experiment, tuning)
        game, wanted = self.game, tuning.batch_size * tuning.batches
        parts = max(1, min(self.network.threads, wanted // _FEWEST_ROWS_A_THREAD))
        longest, actions = game.code.STATE["moves"].shape[0], len(game.action_names)
        self._config = SelfPlayConfig(
            -(-wanted // parts), float(tuning.breadth), float(tuning.whims), float(tuning.trace)
        )
        self._matches = Matches(game, parts, pool=experiment.starts)
        self._workspaces = [ending_workspace(game) for _ in range(parts)]
        self._scratches = [
            DealScratch(
                trial=np.empty(1, game.code.STATE),
                choices=np.zeros(longest, CHOICE),
                states=np.empty(longest, game.code.STATE),
                probabilities=np.zeros((longest, actions)),
            )
            for _ in range(parts)
        ]
        self._room = self._config.rows + longest
        self._buffer = RolloutBuffer(
            np.zeros((parts * self._room, game.observation_layout.size), np.int8),
            np.zeros((parts * self._room, actions), np.int8),
            np.zeros((parts * self._room, actions), np.float32),
            np.zeros(parts * self._room, np.float32),
        )
        self._rows = np.flatnonzero(np.arange(parts * self._room) % self._room < self._config.rows)
        self._rows = self._rows[:wanted]

    def start(self, logger: Logger, steps: int | None) -> None:
        super().start(logger, steps)
        self._matches.reset(key_for(self.experiment.seed, "training deals", self.num_timesteps))

    def improve(self) -> bool:
        key = key_for(self.experiment.seed, "training", self.num_timesteps)
        self.play_deals(key)
        shuffled = np.random.default_rng(key).permutation(self._rows)
        for rows in shuffled.reshape(self.tuning.batches, -1):
            self._learn(rows)
        return True

    def play_deals(self, key: Key) -> RolloutBuffer:
        weights, matches = self.to_model().suits().packed, self._matches
        play_deals = kernels_for(self.game)[self_play.play_deals]
        shuffled = not len(matches.dealing.ends)

        def play(part: int) -> None:
            net = with_new_scratch(weights)
            play_deals(
                matches.states[part:],
                matches.dealing,
                self._config,
                RolloutPlayer(net, self._workspaces[part], self.objective, 1.0, 1, shuffled),
                self._scratches[part],
                key_for(key, part),
                RolloutBuffer._make(column[part * self._room :] for column in self._buffer),
            )

        run_parts(play, len(matches.rows))
        return self._buffer

    def _learn(self, rows: Ints) -> None:
        tuning, spread = self.tuning, self.game.spread
        observations, masks, advantages, targets = (
            torch.from_numpy(column.take(rows, 0)).to(self.device) for column in self._buffer
        )
        logs, entropies, values = self.network.evaluate(observations, masks)
        tried = advantages.nonzero(as_tuple=True)
        gain = (logs[tried].exp() * advantages[tried]).sum() / len(rows) / spread
        entropy, value_loss = entropies.mean(), (values - targets / spread).square().mean()
        bonus = tuning.last_ent_coef + self.share_left * (tuning.ent_coef - tuning.last_ent_coef)
        loss = -gain - bonus * entropy + tuning.vf_coef * value_loss / 2
        self.descend(loss, entropy=entropy, value_loss=value_loss)
