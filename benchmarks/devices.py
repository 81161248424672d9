"""How training scales over threads, and on a GPU: `python benchmarks/devices.py`."""

import contextlib
import dataclasses
import itertools
import os

import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.logger import Logger
from threadpoolctl import threadpool_limits
from timing import per_second, rate, show

import cardenvs
from cardenvs.agents.specs import parse_player
from cardenvs.training.learner import Experiment
from cardenvs.training.methods import METHODS
from cardenvs.training.tuning import recipe_for

THREADS = [count for count in (1, 2, 4, 8, 16) if count <= os.cpu_count()]
DEVICES = [("cpu", count) for count in THREADS] + [
    ("cuda", THREADS[-1])
] * torch.cuda.is_available()


def steps_a_second(game, method, device, threads, own_policy=None, **changes):
    """Time rounds of learning, with the threads that `train` would use."""
    torch.set_num_threads(threads)
    experiment = Experiment(
        game := cardenvs.make_game(game),
        METHODS[method].default_reward,
        device=device,
        teacher=parse_player("net", game),
        **(own_policy or {}),
    )
    tuning = dataclasses.replace(recipe_for(game).tuning(method), **changes)
    with contextlib.closing(METHODS[method].learner(experiment, tuning)) as learner:
        if learner.network.is_compiled:
            torch.set_num_threads(1)
        learner.start(Logger(None, []), None)

        def work():
            before = learner.num_timesteps
            learner.improve()
            return learner.num_timesteps - before

        work()
        return rate(work, 1)


def row(label, *arguments, **options):
    speeds = (steps_a_second(*arguments, *device, **options) for device in DEVICES)
    return label, *map(per_second, speeds)


def rows():
    for game, method in itertools.product(["369", "66"], METHODS):
        yield row(f"{game}, {method}", game, method)
    for method in METHODS:
        yield row(f"66, {method}, width=256", "66", method, width=256)
    for width in 64, 512:
        policy = {"policy": MaskableActorCriticPolicy, "policy_kwargs": {"net_arch": [width] * 2}}
        label = f"66, ppo, MlpPolicy of width {width}"
        yield row(label, "66", "ppo", own_policy=policy, muon=False, batch_size=1024)


if __name__ == "__main__":
    with threadpool_limits(1, "blas"):
        show(["Steps a second", *(f"{device}, {count}" for device, count in DEVICES)], rows())
