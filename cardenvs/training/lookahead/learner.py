"""Self-play that tries the alternatives to each move in the same cards, so that luck cancels.

The policy climbs the gradient of all its actions at once, with an entropy bonus, and the value
learns what the policy is worth. The shipped nets are trained this way.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import numpy as np
import torch
from stable_baselines3.common.logger import Logger

from cardenvs.agents.networks.suit_packing import with_new_scratch
from cardenvs.agents.search.rollouts import RolloutPlayer
from cardenvs.core.compiler.jit import direct
from cardenvs.core.streams import key_for
from cardenvs.core.types import Key
from cardenvs.engine.matches import Matches
from cardenvs.engine.solver import ending_workspace
from cardenvs.engine.templates import kernels_for
from cardenvs.training.learner import Experiment, GradientLearner
from cardenvs.training.lookahead import self_play
from cardenvs.training.lookahead.self_play import CHOICE, DealScratch, RolloutBuffer, SelfPlayConfig
from cardenvs.training.network.suits import TorchSuits
from cardenvs.training.tuning import LookaheadTuning

_PARTS_A_THREAD = 4  # So that the thread that learns finds some left when it is done.
_MIN_ROWS_A_PART = 256  # Each plays whole deals, and what is over its share is wasted.


class LookaheadLearner(GradientLearner[LookaheadTuning]):
    """The deals are played in parts, each at a table of its own and into its own rows of a buffer.

    Much of an update can use only one thread. So given more, the others meanwhile play the next
    round's deals, with the weights from before this round.
    """

    network: TorchSuits

    def __init__(self, experiment: Experiment, tuning: LookaheadTuning) -> None:
        super().__init__(experiment, tuning)
        game, wanted, threads = self.game, tuning.batch_size * tuning.batches, self.network.threads
        parts = 1
        self._pool: ThreadPoolExecutor | None = None
        if threads > 1:
            parts = max(1, min(_PARTS_A_THREAD * threads, wanted // _MIN_ROWS_A_PART))
            self.network.threads = threads // 2
            self._pool = ThreadPoolExecutor(threads - threads // 2, "cardenvs")
        self._pending: list[tuple[Future[object], Callable[[], object]]] = []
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
        self._part_size = self._config.rows + longest
        self._buffer = RolloutBuffer(
            np.zeros((parts * self._part_size, game.observation_layout.size), np.int8),
            np.zeros((parts * self._part_size, actions), np.int8),
            np.zeros((parts * self._part_size, actions), np.float32),
            np.zeros(parts * self._part_size, np.float32),
        )
        self._rows = np.flatnonzero(
            np.arange(parts * self._part_size) % self._part_size < self._config.rows
        )
        self._rows = self._rows[:wanted]

    def start(self, logger: Logger, steps: int | None) -> None:
        super().start(logger, steps)
        self._matches.reset(key_for(self.experiment.seed, "training deals", self.num_timesteps))

    def improve(self) -> bool:
        key = key_for(self.experiment.seed, "training", self.num_timesteps)
        if not self._pending:
            self.play_deals(key)
        self._finish_deals()
        shuffled = np.random.default_rng(key).permutation(self._rows)
        batches = [
            RolloutBuffer._make(column.take(rows, 0) for column in self._buffer)
            for rows in shuffled.reshape(self.tuning.batches, -1)
        ]
        if self._pool:
            self._begin_deals(key_for(key, "ahead"))
        for batch in batches:
            self._learn(batch)
        return True

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def play_deals(self, key: Key) -> RolloutBuffer:
        self._begin_deals(key)
        self._finish_deals()
        return self._buffer

    def _begin_deals(self, key: Key) -> None:
        weights, matches = self.to_model().suits().packed, self._matches
        shuffled = not len(matches.dealing.ends)
        for part, work in enumerate(self._workspaces):
            play = partial(
                direct[kernels_for(self.game)[self_play.play_deals]],
                matches.states[part:],
                matches.dealing,
                self._config,
                RolloutPlayer(with_new_scratch(weights), work, self.objective, 1.0, 1, shuffled),
                self._scratches[part],
                key_for(key, part),
                RolloutBuffer._make(column[part * self._part_size :] for column in self._buffer),
            )
            self._pending.append((self._pool.submit(play) if self._pool else Future(), play))

    def _finish_deals(self) -> None:
        """Play here the parts that no other thread has begun, and wait for the rest."""
        while self._pending:
            future, play = self._pending.pop()
            if future.cancel():
                play()
            else:
                future.result()

    def _learn(self, batch: RolloutBuffer) -> None:
        tuning, spread = self.tuning, self.game.spread
        observations, masks, advantages, targets = (
            torch.from_numpy(column).to(self.device) for column in batch
        )
        logs, entropies, values = self.network.evaluate(observations, masks)
        tried = advantages.nonzero(as_tuple=True)
        gain = (logs[tried].exp() * advantages[tried]).sum() / len(targets) / spread
        entropy, value_loss = entropies.mean(), (values - targets / spread).square().mean()
        bonus = tuning.last_ent_coef + self.share_left * (tuning.ent_coef - tuning.last_ent_coef)
        loss = -gain - bonus * entropy + tuning.vf_coef * value_loss / 2
        self.gradient_step(loss, entropy=entropy, value_loss=value_loss)
