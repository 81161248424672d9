"""`train`: from its arguments to a run."""

import contextlib
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from threadpoolctl import threadpool_limits

from cardenvs.agents.networks.models import Model
from cardenvs.agents.players.kinds import Player
from cardenvs.agents.players.seating import try_out
from cardenvs.agents.players.specs import AgentSpec, parse_player
from cardenvs.analysis.run_files import CHECKPOINT, MODEL, snapshots_in
from cardenvs.core.checks import one_of, real_number, whole_number
from cardenvs.core.errors import OptionError, RunFolderError
from cardenvs.core.files import users_path
from cardenvs.core.global_generators import borrowed_generators, seed_global_generators
from cardenvs.core.run_folders import run_folder, stored_settings
from cardenvs.core.user_code.fingerprints import fingerprint
from cardenvs.engine.rewards import objective_kind
from cardenvs.engine.shaping import Shaping, make_hooks
from cardenvs.games import game_for
from cardenvs.games.protocol import Game
from cardenvs.records.starts import Starts, pool_of, pool_summary
from cardenvs.tables.opponents import Opponents
from cardenvs.training.examples import Examples, Records, recorded_examples
from cardenvs.training.learner import SELF, Experiment
from cardenvs.training.loading import SHIPPED, Source, model_from
from cardenvs.training.methods import METHODS
from cardenvs.training.own_policy import policy_class
from cardenvs.training.recipes import ADDED_SINCE, FIRST_FORMAT, FORMAT, recipe_for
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

Versions: TypeAlias = dict[str, str]
"""The fingerprint of each thing that a run must find unchanged to go on. Readers add to it."""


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
        minutes: The budget, 10 by default. A larger one than before extends the run.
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
        device: A torch device. `auto` is CUDA for PPO if there is one, and else the processor.
        callback: A Stable-Baselines3 callback for PPO, or a list of them.
        on_progress: Called with the `Progress` before each round of learning, and at the end.
        **game_options: The game's options, such as `players=5`.

    Raises:
        OptionError: If an argument is wrong. No folder is made then.
        ModelError: If `init` does not fit the game or the network.
        RunFolderError: If the folder is in use, or holds something else.
    """
    given = dict(locals())
    game, folder = game_for(train, game, game_options), users_path(out)
    chosen = METHODS[one_of("method", method, METHODS)]
    _refuse_options_of_other_methods(method, given)
    stored = _settings_to_go_on_from(folder)
    run_format = FIRST_FORMAT if stored.get("format") == FIRST_FORMAT else FORMAT
    recipe, has_opponents = recipe_for(game, run_format), "opponents" in chosen.options
    self_play, seed = real_number("self_play", self_play, 0, 1), whole_number("seed", seed, 0)
    if opponents is None:
        alone = not has_opponents or (recipe.plays_itself and not self_play)
        opponents = SELF if alone else recipe.baselines

    with borrowed_generators():
        seed_global_generators(seed)
        hooks, pool = make_hooks(shaping, game), pool_of(starts, game)
        stages, met = scheduled_opponents(game, opponents, schedule, self_play)
        versions = {name: player.fingerprint for name, player in numbered("the opponent", met)}
        versions |= {name: fingerprint(hook) for name, hook in numbered("the hook", hooks)}
        experiment = Experiment(
            game,
            reward := reward or chosen.default_reward,
            seed,
            checked_device(device),
            starts=pool,
            shaping=hooks,
            opponents=stages,
            self_play=self_play,
            policy=_own_policy(policy, policy_kwargs, versions),
            policy_kwargs=policy_kwargs,
            init=_first_weights(init, game, folder, stored, versions),
            teacher=_what_to_clone(game, reward, teacher, records, versions)
            if "teacher" in chosen.options
            else None,
            callback=callback,
        )
        met += [experiment.teacher] if isinstance(experiment.teacher, Player) else []
        jury = jury_for(game, recipe, judges, rungs, met, evaluation_matches)
        own = [player for player in jury.judges.values() if player.runs_users_python]
        versions |= {name: player.fingerprint for name, player in numbered("the judge", own)}

    parameters, length = tuned(recipe.tuning(method), experiment, tuning), budget(minutes, steps)
    unsaid = ADDED_SINCE.get((run_format, method), set()) - dict(tuning or {}).keys()
    settings = {
        "format": run_format,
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
        **{name: x for name, x in dataclasses.asdict(parameters).items() if name not in unsaid},
    }
    longer = [name for name in length if (given[name] or 0) > (stored.get(name) or 0) > 0]
    with (
        borrowed_generators(),
        threadpool_limits(1, "blas"),  # NumPy's threads would fight torch's for the cores.
        contextlib.closing(chosen.learner(experiment, parameters)) as learner,
        run_folder(folder, settings, versions, longer),
    ):
        return Run(folder, settings, learner, jury).finish(on_progress)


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
    policy: type | str | None, policy_kwargs: Mapping[str, Any] | None, versions: Versions
) -> type | None:
    if policy is None:
        if policy_kwargs:
            raise OptionError(
                "policy_kwargs are for a policy of your own: give ours a tuning instead"
            )
        return None
    kind, versions["the policy"] = policy_class(policy)
    versions["policy_kwargs"] = fingerprint(sorted((policy_kwargs or {}).items()))
    return kind


def _first_weights(
    init: Source | None, game: Game, folder: Path, stored: Mapping[str, Any], versions: Versions
) -> Model | None:
    if init is None:
        return None
    if init == SHIPPED:  # It may have changed since, and the first snapshot is what it was.
        first = snapshots_in(folder).get(0) if stored.get("init") == SHIPPED else None
        return model_from(first or init, game)
    model = model_from(init, game)
    versions["init"] = fingerprint(sorted(model.weights.items()))
    return model


def _what_to_clone(
    game: Game, reward: str, teacher: AgentSpec | None, records: Records | None, versions: Versions
) -> Player | Examples:
    if records is not None:
        name = None if teacher is None else str(teacher)
        examples = recorded_examples(records, game, name, objective_kind(reward))
        versions["the teacher"] = fingerprint(examples[1:])
        return examples
    if teacher is None:
        raise OptionError("The method clone needs a teacher or records")
    try_out(player := parse_player(teacher, game).frozen())
    versions["the teacher"] = player.fingerprint
    return player
