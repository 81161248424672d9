"""The function `train`, which turns its options into a run and starts it."""

import contextlib
import dataclasses
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from cardenvs.agents.specs import AgentSpec
from cardenvs.core.files import users_path
from cardenvs.core.global_generators import preserving_global_generators, seed_global_generators
from cardenvs.core.run_folders import run_folder
from cardenvs.core.versions import Watch
from cardenvs.engine.shaping import Shaping
from cardenvs.games import game_for
from cardenvs.games.protocol import Game
from cardenvs.records.starts import Starts
from cardenvs.tables.opponents import Opponents
from cardenvs.training.config import Agents, RunConfig, chosen_device
from cardenvs.training.demonstrations import Records
from cardenvs.training.learner import Experiment
from cardenvs.training.model_files import Source
from cardenvs.training.run import Progress, Run, TrainingResult


def train(
    game: str | Game,
    out: str | Path,
    *,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    method: str = "ppo",
    init: Source | None = None,
    reward: str | None = None,
    shaping: Shaping = None,
    opponents: Opponents | None = None,
    schedule: Mapping[float, Opponents] | None = None,
    self_play: float = 0.0,
    history: bool = False,
    policy: type | str | None = None,
    policy_kwargs: Mapping[str, Any] | None = None,
    teacher: AgentSpec | None = None,
    records: Records | None = None,
    starts: Starts = None,
    tuning: Mapping[str, Any] | None = None,
    judges: Agents | None = None,
    rungs: Agents | None = None,
    evaluation_matches: int = 200,
    device: str = "auto",
    callback: Any = None,
    on_progress: Callable[[Progress], object] | None = None,
    **game_options: Any,
) -> TrainingResult:
    """Train a model into a folder, or go on with the same run if it is already there.

    Args:
        game: A game, or its name.
        out: The run's folder.
        minutes: The budget, 10 by default. A run goes on with any budget that it has not spent.
        steps: A budget in steps instead, which makes the run reproducible.
        seed: Fixes the first weights, the cards and the random choices.
        method: `ppo`, `lookahead` or `clone`.
        init: Weights to start from: `net`, or the path of a model, a checkpoint or a run.
        reward: For PPO, `score` (default), `margin` or `win`. For the other methods, `match`
            (default), `score` or `margin`.
        shaping: PPO's shaping hooks.
        opponents: Who PPO plays against. By default it is `self`, and takes every seat.
        schedule: Later opponents, by the share of the budget at which they take over.
        self_play: The share of the opponents' seats that go to recent snapshots.
        history: Whether the `policy` is given a dict of `observation` and `history`.
        policy: A `MaskableActorCriticPolicy` subclass, `MlpPolicy` or `file.py:Name`, for PPO or
            cloning to train in place of our network.
        policy_kwargs: That policy's arguments.
        teacher: The agent to clone or, with `records`, its name in them.
        records: Game records to clone, or files of them.
        starts: Deals or positions that the episodes begin at.
        tuning: Changes to the method's `Tuning`, `LookaheadTuning` or `CloningTuning`.
        judges: The agents that the curve is measured against. By default they are the baselines
            and one that the run does not train on.
        rungs: The agents whose results are drawn on the curve, by default `heuristic` and `net`.
        evaluation_matches: How many matches each point of the curve takes against each judge.
        device: A torch device. `auto` is the processor, or for a `policy` of your own any CUDA
            device that works.
        callback: A Stable-Baselines3 callback for PPO, or a list of them.
        on_progress: Called with the `Progress` before each round of learning, and at the end.
        **game_options: The game's options, such as `players=5`.

    Raises:
        OptionError: If an argument is wrong. No folder is made then.
        ModelError: If `init` does not fit the game or the network.
        RunFolderError: If the folder is in use, or holds something else.
        DivergenceError: If the weights or the losses stop being usable numbers.
    """
    given = dict(locals())
    game, folder = game_for(train, game, game_options), users_path(out)
    config = RunConfig(game, folder, method, given)
    config.budget(minutes, steps)
    seed, reward, self_play = config.seed(seed), config.reward(reward), config.self_play(self_play)
    with preserving_global_generators():
        seed_global_generators(seed)  # Users' code may draw from them as it loads.
        experiment = Experiment(
            game,
            reward,
            seed,
            device=chosen_device(device, policy is not None),
            shaping=config.shaping(shaping, policy is not None),
            starts=config.starts(starts),
            opponents=config.opponents(opponents, schedule, self_play),
            self_play=self_play,
            history=history,
            policy=config.policy(policy, policy_kwargs, history),
            policy_kwargs=policy_kwargs,
            init=config.init(init),
            teacher=config.teacher(teacher, records, reward),
            callback=callback,
        )
        evaluator = config.evaluator(judges, rungs, evaluation_matches)
        parameters = config.tuning(experiment, tuning)

    watch = Watch(config.inputs)
    with (
        preserving_global_generators(),
        threadpool_limits(1, "blas"),  # NumPy's threads would fight torch's for the cores.
        contextlib.closing(config.method.learner(experiment, parameters)) as learner,
        run_folder(folder, config.settings, config.inputs, config.new_budget),
    ):
        result = Run(folder, config.settings, learner, evaluator).finish(on_progress)
        return dataclasses.replace(result, notes=watch.verify())
