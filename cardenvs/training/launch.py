"""`train`: from its arguments to a run."""

import contextlib
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from threadpoolctl import threadpool_limits

from cardenvs.agents.networks.models import Model
from cardenvs.agents.player import Origin, Player
from cardenvs.agents.seating import try_out, versioned
from cardenvs.agents.specs import AgentSpec, parse_player, plays_the_shipped_net
from cardenvs.analysis.training_files import CHECKPOINT, JUDGE, MODEL, snapshots_in
from cardenvs.core.checks import one_of, real_number, whole_number
from cardenvs.core.errors import OptionError, RunFolderError
from cardenvs.core.files import users_path
from cardenvs.core.global_generators import preserving_global_generators, seed_global_generators
from cardenvs.core.run_folders import run_folder, stored_settings
from cardenvs.core.versions import Versioned, Watch
from cardenvs.engine.kernel_types import objective_kind
from cardenvs.engine.shaping import Shaping, listed_hooks
from cardenvs.games import game_for
from cardenvs.games.protocol import Game
from cardenvs.records.starts import Starts, pool_of, pool_summary
from cardenvs.tables.opponents import Opponents
from cardenvs.training.examples import Examples, Records, recorded_examples
from cardenvs.training.hook_checks import CheckedHook
from cardenvs.training.learner import SELF, Experiment
from cardenvs.training.loading import SHIPPED, Source, model_from
from cardenvs.training.methods import METHODS
from cardenvs.training.own_policy import policy_class
from cardenvs.training.recipes import recipe_for
from cardenvs.training.run import Progress, Run, TrainingResult
from cardenvs.training.settings import (
    budget,
    checked_device,
    described,
    jury_for,
    numbered,
    scheduled_opponents,
    tuned,
)

FIRST_FORMAT, FORMAT = "cardenvs training run 1", "cardenvs training run 2"
Inputs: TypeAlias = dict[str, Versioned]
"""All that a run must find unchanged to go on, by name. What reads an argument adds to it."""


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
    policy: type | str | None = None,
    policy_kwargs: Mapping[str, Any] | None = None,
    teacher: AgentSpec | None = None,
    records: Records | None = None,
    starts: Starts = None,
    tuning: Mapping[str, Any] | None = None,
    judges: Sequence[AgentSpec] | Mapping[str, AgentSpec] | None = None,
    rungs: Sequence[AgentSpec] | Mapping[str, AgentSpec] | None = None,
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
        policy: A `MaskableActorCriticPolicy` subclass, `MlpPolicy` or `file.py:Name`, for PPO to
            train in place of our network.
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
    chosen = METHODS[one_of("method", method, METHODS)]
    _refuse_options_of_other_methods(method, given)
    stored = _settings_to_go_on_from(folder)
    recipe, has_opponents = recipe_for(game), "opponents" in chosen.options
    if is_first_format := stored.get("format") == FIRST_FORMAT:
        recipe = recipe._replace(plays_itself=False, has_stranger=False)
    self_play, seed = real_number("self_play", self_play, 0, 1), whole_number("seed", seed, 0)
    if opponents is None:
        alone = not has_opponents or (recipe.plays_itself and not self_play)
        opponents = SELF if alone else recipe.baselines

    with preserving_global_generators():
        seed_global_generators(seed)
        checked = [CheckedHook(hook, game) for hook in listed_hooks(shaping)]
        hooks, pool = [each.hook for each in checked], pool_of(starts, game)
        for each in checked if policy is None else ():
            each.refuse_if_about_a_suit()
        if recipe.ppo.live_ranks and any(each.is_about_ranks() for each in checked):
            recipe = recipe._replace(ppo=dataclasses.replace(recipe.ppo, live_ranks=False))
        stages, met = scheduled_opponents(game, opponents, schedule, self_play)
        inputs = {name: versioned(player) for name, player in numbered("the opponent", met)}
        names = (name for name, _ in numbered("the hook", hooks))
        inputs |= {name: each.versioned for name, each in zip(names, checked, strict=True)}
        experiment = Experiment(
            game,
            reward := reward or chosen.default_reward,
            seed,
            checked_device(device, policy is not None),
            starts=pool,
            shaping=hooks,
            opponents=stages,
            self_play=self_play,
            policy=_own_policy(policy, policy_kwargs, inputs),
            policy_kwargs=policy_kwargs,
            init=_first_weights(init, game, folder, stored, inputs),
            teacher=_what_to_clone(game, reward, teacher, records, inputs)
            if "teacher" in chosen.options
            else None,
            callback=callback,
        )
        teachers = [experiment.teacher] if isinstance(experiment.teacher, Player) else []
        met += teachers
        if not any(each.origin is Origin.OURS for each in teachers):
            # A stranger's habit may be about the ranks as printed, which live ranks hide.
            recipe = recipe._replace(clone=dataclasses.replace(recipe.clone, live_ranks=False))
        jury = jury_for(game, recipe, judges, rungs, met, evaluation_matches)
        inputs |= {
            JUDGE + name: versioned(judge)
            for name, judge in jury.judges.items()
            if not plays_the_shipped_net(judge.name)  # A new one measures the curve anew.
        }

    own_stored = stored if stored.get("method") == method else {}
    parameters = tuned(recipe.tuning(method), experiment, tuning, own_stored)
    length = budget(minutes, steps, stored, folder)
    settings = {
        "format": FIRST_FORMAT if is_first_format else FORMAT,
        "game": game.name,
        **game.options,
        "method": method,
        **length,
        "seed": seed,
        "reward": reward,
        "shaping": described(shaping) or None,
        "opponents": described(opponents) if has_opponents else None,
        "self_play": self_play,
        "starts": pool_summary(pool),
        **{name: described(given[name]) for name in ("init", "schedule", "policy", "teacher")},
        "judges": judges and [*jury.judges],
        "evaluation_matches": jury.matches,
        **dataclasses.asdict(parameters),
    }
    new_budget = [name for name in length if length[name] != stored.get(name)]
    watch = Watch(inputs)
    with (
        preserving_global_generators(),
        threadpool_limits(1, "blas"),  # NumPy's threads would fight torch's for the cores.
        contextlib.closing(chosen.learner(experiment, parameters)) as learner,
        run_folder(folder, settings, inputs, new_budget),
    ):
        result = Run(folder, settings, learner, jury).finish(on_progress)
        return dataclasses.replace(result, notes=watch.verify())


def _settings_to_go_on_from(folder: Path) -> Mapping[str, Any]:
    stored = stored_settings(folder)
    if stored and (folder / MODEL).exists() and not (folder / CHECKPOINT).exists():
        raise RunFolderError(
            f"{folder} holds a finished run without its {CHECKPOINT}, so it cannot go on: give it "
            "as init for a run in a new folder"
        )
    return stored


def _refuse_options_of_other_methods(method: str, given: Mapping[str, Any]) -> None:
    for name, other in METHODS.items():
        for option in other.options if name != method else ():
            if given[option]:
                raise OptionError(f"{option} is an option of the method {name}, not of {method}")


def _own_policy(
    policy: type | str | None, policy_kwargs: Mapping[str, Any] | None, inputs: Inputs
) -> type | None:
    if policy is None:
        if policy_kwargs:
            raise OptionError(
                "policy_kwargs are for a policy of your own: give ours a tuning instead"
            )
        return None
    kind, inputs["the policy"] = policy_class(policy)
    inputs["policy_kwargs"] = Versioned((sorted((policy_kwargs or {}).items()),), is_code=True)
    return kind


def _first_weights(
    init: Source | None, game: Game, folder: Path, stored: Mapping[str, Any], inputs: Inputs
) -> Model | None:
    if init is None:
        return None
    if init == SHIPPED:  # It may have changed since, and the first snapshot is what it was.
        first = snapshots_in(folder).get(0) if stored.get("init") == SHIPPED else None
        return model_from(first or init, game)
    model = model_from(init, game)
    inputs["init"] = Versioned(sorted(model.weights.items()))
    return model


def _what_to_clone(
    game: Game, reward: str, teacher: AgentSpec | None, records: Records | None, inputs: Inputs
) -> Player | Examples:
    if records is not None:
        name = None if teacher is None else str(teacher)
        examples = recorded_examples(records, game, name, objective_kind(reward))
        inputs["the teacher"] = Versioned(examples[1:])
        return examples
    if teacher is None:
        raise OptionError("The method clone needs a teacher or records")
    try_out(player := parse_player(teacher, game))
    inputs["the teacher"] = versioned(player)
    return player
