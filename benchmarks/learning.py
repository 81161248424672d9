"""The speed of the learner's seat and of training: `python benchmarks/learning.py`."""

import itertools

import gymnasium
import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import DummyVecEnv
from threadpoolctl import threadpool_limits
from timing import fastest, per_second, rates, show

import cardenvs
from cardenvs.envs.sb3 import make_vec_env
from cardenvs.games import GAMES
from cardenvs.training.learner import Experiment
from cardenvs.training.ppo.learner import PpoLearner
from cardenvs.training.ppo_policy import SuitPolicy
from cardenvs.training.tuning import recipe_for

TABLES, THREADS = 1024, torch.get_num_threads()


def dummy(game, copies=TABLES, **options):
    return DummyVecEnv([lambda: gymnasium.make(GAMES[game].gymnasium_id, **options)] * copies)


def stepping(env):
    """Masks are fetched as MaskablePPO fetches them, and the first legal action is played."""
    env.seed(0)
    env.reset()

    def work():
        env.step(np.array(env.env_method("action_masks")).argmax(axis=1))
        return env.num_envs

    return work


def environments(game):
    """Each side at its best size."""
    options = {"opponents": "heuristic", "on_illegal": "raise"}
    ours = {n: stepping(make_vec_env(game, n, **options)) for n in (256, 1024, 4096)}
    theirs = {n: stepping(dummy(game, n, **options)) for n in (8, 16, 64, 256)}
    return rates({"ours": fastest(ours)[1], "dummy": fastest(theirs)[1]})


def training(game):
    """Both sides have our network and tuning, and play among `heuristic`."""
    rules = cardenvs.make_game(game)
    tuning = recipe_for(rules).ppo
    ours = PpoLearner(Experiment(rules, "score", opponents={0: "heuristic"}), tuning)
    ours.start(Logger(None, []), None)
    stock = MaskablePPO(
        SuitPolicy,
        dummy(game, tuning.num_envs, opponents="heuristic", dtype=np.int8),
        n_steps=tuning.n_steps,
        batch_size=tuning.batch_size,
        n_epochs=tuning.n_epochs,
        policy_kwargs=ours.ppo.policy_kwargs,
        device="cpu",
    )
    steps = tuning.num_envs * tuning.n_steps
    works = {
        "ours": lambda: ours.improve() and steps,
        "dummy": lambda: stock.learn(steps, reset_num_timesteps=False, log_interval=None) and steps,
    }
    torch.set_num_threads(1)  # As under `train`: the network has brought its own.
    with threadpool_limits(1, "blas"):
        return rates(works)


def rows():
    paths = {"VecEnv, heuristic opponents": environments, "Training": training}
    for game, (path, measure) in itertools.product(GAMES, paths.items()):
        torch.set_num_threads(THREADS)
        measured = measure(game)
        ratio = f"{measured['ours'] / measured['dummy']:.1f}x"
        yield path, game, *map(per_second, measured.values()), ratio


if __name__ == "__main__":
    show(["Learner steps a second", "Game", "Ours", "DummyVecEnv", "Ratio"], rows())
