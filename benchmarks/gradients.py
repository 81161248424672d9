"""What the hand-written gradients gain over torch's: `python benchmarks/gradients.py`."""

from unittest import mock

import torch
from stable_baselines3.common.logger import Logger
from threadpoolctl import threadpool_limits
from timing import per_second, rates, show

import cardenvs
from cardenvs.training.learner import Experiment
from cardenvs.training.methods import METHODS
from cardenvs.training.network import suits
from cardenvs.training.tuning import recipe_for

THREADS = torch.get_num_threads()


def training(game, method, is_compiled):
    """A round of the default learner. Each side has the threads that `train` would give it."""
    torch.set_num_threads(THREADS)
    experiment = Experiment(game, METHODS[method].default_reward)
    learner = METHODS[method].learner(experiment, recipe_for(game).tuning(method))
    learner.start(Logger(None, []), None)

    def work():
        before = learner.num_timesteps
        torch.set_num_threads(1 if is_compiled else learner.network.threads)
        with mock.patch.object(suits.TorchSuits, "is_compiled", is_compiled):
            learner.improve()
        return learner.num_timesteps - before

    return work


def rows():
    for game in map(cardenvs.make_game, ["369", "66"]):
        for method in "ppo", "lookahead":
            ours, torchs = rates(
                {each: training(game, method, each) for each in (True, False)}
            ).values()
            yield game.title, method, per_second(ours), per_second(torchs), f"{ours / torchs:.2f}x"


if __name__ == "__main__":
    with threadpool_limits(1, "blas"):
        show(["Game", "Method", "Steps a second, compiled", "By torch", "Ratio"], rows())
