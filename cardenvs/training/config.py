"""The options of `train`, each parsed once into a piece of the run and its stored setting."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import torch

from cardenvs.agents.networks.models import Model, read_tensors, shipped_model
from cardenvs.agents.networks.suit_packing import Shape
from cardenvs.agents.player import Origin, Player
from cardenvs.agents.seating import try_out, versioned
from cardenvs.agents.specs import (
    AgentSpec,
    built_in_kind,
    named_players,
    parse_player,
    plays_the_shipped_net,
    spec_name,
)
from cardenvs.analysis.training_files import (
    CHECKPOINT,
    CHECKPOINT_KIND,
    JUDGE,
    MODEL,
    snapshots_in,
)
from cardenvs.core.checks import one_of, real_number, shown, true_or_false, whole_number
from cardenvs.core.errors import ModelError, OptionError, RunFolderError
from cardenvs.core.run_folders import stored_settings
from cardenvs.core.specs import build
from cardenvs.core.versions import Versioned
from cardenvs.engine.kernel_types import Dealing, objective_kind
from cardenvs.engine.shaping import AnyHook, Potential, Shaping, listed_hooks
from cardenvs.games.protocol import Game
from cardenvs.records.starts import Starts, pool_of, pool_summary
from cardenvs.tables.opponents import Opponents, as_players
from cardenvs.training.demonstrations import Examples, Records, recorded_examples
from cardenvs.training.evaluation import Evaluator
from cardenvs.training.hook_checks import CheckedHook
from cardenvs.training.learner import SELF, Experiment
from cardenvs.training.methods import METHODS
from cardenvs.training.model_files import SHIPPED, Source, model_from
from cardenvs.training.network.own_policy import policy_class
from cardenvs.training.run import environment
from cardenvs.training.tuning import AnyTuning, LookaheadTuning, Tuning, recipe_for

type Agents = Sequence[AgentSpec] | Mapping[str, AgentSpec]

FIRST_FORMAT, FORMAT = "cardenvs training run 1", "cardenvs training run 2"
DEFAULT_MINUTES = 10
MAX_JUDGES = 12
_HELD_OUT_JUDGES = ("net", "heuristic", "montecarlo:worlds=5", "ismcts:simulations=20")
"""By default, the first of these that a run does not train on is among its judges."""
_FOR_OWN_POLICY = {"muon": False, "learning_rate": 3e-3, "batch_size": 1024, "gae_lambda": 0.8}
_IMPLIED = {"ppo": {"max_grad_norm": 0.5}}
"""By method, the values that a run has where its stored settings do not name them."""
_FOR_SLOW_TEACHER = {"num_envs": 16, "replays": 32.0}
_FINE_TUNING_RATE = 0.15  # Of the usual learning rate, which would first undo what was learnt.


class RunConfig:
    """Each method checks some options, records them in `settings`, and returns what they name.

    Attributes:
        stored: The settings of the run that is already in the folder, if there is one.
        settings: What the folder is to store, as JSON.
        inputs: The players, hooks and data that must stay unchanged for the run to go on.
    """

    def __init__(self, game: Game, folder: Path, method: str, given: Mapping[str, Any]) -> None:
        self.game, self.folder = game, folder
        self.method = METHODS[one_of("method", method, METHODS)]
        _refuse_options_of_other_methods(method, given)
        self.stored = stored_settings(folder)
        if self.stored and (folder / MODEL).exists() and not (folder / CHECKPOINT).exists():
            raise RunFolderError(
                f"{folder} holds a finished run without its {CHECKPOINT}, so it cannot go on: "
                "give it as init for a run in a new folder"
            )
        self._is_first_format = self.stored.get("format") == FIRST_FORMAT
        self.settings: dict[str, Any] = {
            "format": FIRST_FORMAT if self._is_first_format else FORMAT,
            "game": game.name,
            **game.options,
            "method": method,
        }
        # The folder records the release and threads that the run began with.
        for name, value in environment().items():
            self.settings[name] = self.stored.get(name) if self.stored else value
        self.inputs: dict[str, Versioned] = {}
        self._recipe = recipe_for(game)
        self._hooks: list[CheckedHook] = []
        self._trained_on: list[Player] = []

    @property
    def new_budget(self) -> list[str]:
        """The settings of the budget that differ from the stored ones, as they may."""
        return [n for n in ("minutes", "steps") if self.settings[n] != self.stored.get(n)]

    def budget(self, minutes: float | None, steps: int | None) -> None:
        """A run that goes on may have any budget that it has not yet spent."""
        if minutes is not None and steps is not None:
            raise OptionError("Give a budget of minutes or of steps, not both")
        if steps is not None:
            steps = whole_number("steps", steps, 1)
        elif minutes is not None:
            minutes = real_number("minutes", minutes, 1e-3)
        elif not (steps := self.stored.get("steps")):
            minutes = self.stored.get("minutes") or float(DEFAULT_MINUTES)
        self.settings |= {"minutes": minutes, "steps": steps}
        if self.stored and self.new_budget and (self.folder / CHECKPOINT).exists():
            done = read_tensors(self.folder / CHECKPOINT, CHECKPOINT_KIND)[0]["progress"]
            budget, spent = (minutes, done["seconds"] / 60) if minutes else (steps, done["steps"])
            if spent > budget:
                raise RunFolderError(
                    f"{self.folder} holds a run that has already made {done['steps']:,} steps in "
                    f"{done['seconds'] / 60:.2f} minutes: give at least that, or choose a new "
                    "folder"
                )

    def seed(self, seed: int) -> int:
        self.settings["seed"] = seed = whole_number("seed", seed, 0)
        return seed

    def reward(self, reward: str | None) -> str:
        self.settings["reward"] = reward = reward or self.method.default_reward
        return reward

    def starts(self, starts: Starts) -> Dealing | None:
        pool = pool_of(starts, self.game)
        self.settings["starts"] = pool_summary(pool)
        return pool

    def shaping(self, shaping: Shaping, has_own_policy: bool) -> list[AnyHook]:
        self.settings["shaping"] = _as_json(shaping) or None
        self._hooks = [CheckedHook(hook, self.game) for hook in listed_hooks(shaping)]
        hooks = [checked.hook for checked in self._hooks]
        for name, checked in zip(_input_names("the hook", hooks), self._hooks, strict=True):
            if not has_own_policy:
                checked.refuse_if_about_a_suit()
            self.inputs[name] = checked.versioned
        return hooks

    def self_play(self, share: float) -> float:
        self.settings["self_play"] = share = real_number("self_play", share, 0, 1)
        return share

    def opponents(
        self, first: Opponents | None, schedule: Mapping[float, Opponents] | None, self_play: float
    ) -> dict[float, Opponents]:
        """Return the opponents by the share of the budget at which they take over."""
        if "opponents" not in self.method.options:
            self.settings |= {"opponents": None, "schedule": None}
            return {0: SELF}
        if first is None:
            first = self._recipe.baselines if self_play or self._is_first_format else SELF
        if not isinstance(schedule or {}, Mapping):
            raise OptionError(f'A schedule is a dict such as {{0.5: "net"}}, not {shown(schedule)}')
        stages, players = {0.0: first}, []
        for start, opponents in (schedule or {}).items():
            stages[real_number("A share in a schedule", start, 0, 1)] = opponents
        for start, opponents in stages.items():
            if opponents != SELF:
                stages[start], seated = as_players(opponents, self.game)
                players += seated
            elif self_play:
                raise OptionError(f"self_play seats snapshots among opponents, and {SELF} has none")
        self.settings |= {"opponents": _as_json(first), "schedule": _as_json(schedule)}
        for name, player in zip(_input_names("the opponent", players), players, strict=True):
            self.inputs[name] = versioned(player)
        self._trained_on += players
        return stages

    def policy(
        self, policy: type | str | None, arguments: Mapping[str, Any] | None, history: bool
    ) -> type | None:
        self.settings |= {"policy": _as_json(policy), "history": true_or_false("history", history)}
        if policy is None:
            if history:
                raise OptionError("Our network reads no history: give a policy of your own for it")
            if arguments:
                raise OptionError(
                    "policy_kwargs are for a policy of your own: give ours a tuning instead"
                )
            return None
        kind, self.inputs["the policy"] = policy_class(policy, history)
        self.inputs["policy_kwargs"] = Versioned((sorted((arguments or {}).items()),), is_code=True)
        return kind

    def init(self, source: Source | None) -> Model | None:
        self.settings["init"] = _as_json(source)
        if source is None:
            return None
        if source != SHIPPED:
            model = model_from(source, self.game)
            self.inputs["init"] = Versioned(sorted(model.weights.items()))
            return model
        if self.stored.get("init") == SHIPPED:  # An upgrade may have changed the net since.
            source = snapshots_in(self.folder).get(0, source)
        return model_from(source, self.game)

    def teacher(
        self, teacher: AgentSpec | None, records: Records | None, reward: str
    ) -> Player | Examples | None:
        self.settings["teacher"] = _as_json(teacher)
        if "teacher" not in self.method.options:
            return None
        if records is not None:
            name = None if teacher is None else str(teacher)
            examples = recorded_examples(records, self.game, name, objective_kind(reward))
            self.inputs["the teacher"] = Versioned(examples[1:])
            return examples
        if teacher is None:
            raise OptionError("The method clone needs a teacher or records")
        try_out(player := parse_player(teacher, self.game))
        self.inputs["the teacher"] = versioned(player)
        self._trained_on.append(player)
        return player

    def evaluator(self, judges: Agents | None, rungs: Agents | None, matches: int) -> Evaluator:
        """Call it after `opponents` and `teacher`, which the default judges depend on."""
        game, matches = self.game, whole_number("evaluation_matches", matches, 1)
        names = {player.name for player in self._trained_on}
        kinds = {built_in_kind(name) for name in names} - {None}
        usable = [name for name in _HELD_OUT_JUDGES if name != "net" or _has_net(game)]
        defaults = [*self._recipe.judges]
        if not self._is_first_format:  # Its curve began without one.
            defaults.append(next((n for n in usable if built_in_kind(n) not in kinds), usable[-1]))
        players = _tried_out([*dict.fromkeys(defaults)] if judges is None else judges, game)
        if rungs is None:
            rungs = [name for name in ("heuristic", "net") if name in usable]
        trained_on = []
        for name, judge in players.items():
            if judge.name in names or built_in_kind(judge.name) in kinds:
                trained_on.append(name)
            if not plays_the_shipped_net(judge.name):  # With a new net, the curve is measured anew.
                self.inputs[JUDGE + name] = versioned(judge)
        self.settings |= {"judges": [*players] if judges else None, "evaluation_matches": matches}
        reference = _tried_out(rungs, game) if rungs else {}
        return Evaluator(game, players, reference, trained_on, matches)

    def tuning(self, experiment: Experiment, changes: Mapping[str, Any] | None) -> AnyTuning:
        """Apply the user's changes to the stored run's tuning, or else to the defaults."""
        method, changes = self.settings["method"], dict(changes or {})
        defaults, shape = self._recipe.tuning(method), _shape_of_init(experiment)
        values = _suited_to(experiment, defaults)
        if values["live_ranks"] and not self.stored and "live_ranks" not in changes:
            values["live_ranks"] = self._suits_live_ranks(experiment, shape.get("live_ranks"))
        if experiment.policy and (ours := sorted(changes.keys() & Shape._fields)):
            raise OptionError(
                f"{ours[0]} is of our own network: give yours its size in policy_kwargs"
            )
        implied = _IMPLIED.get(method, {})
        if self.stored.get("method") == method:
            # Any other parameter that the run does not name was added since, and was off before.
            stored = implied | self.stored
            values = {name: stored.get(name, type(value)()) for name, value in values.items()}
        tuning = cast(AnyTuning, build("tuning", type(defaults), values | shape | changes))
        for name, size in shape.items():
            if getattr(tuning, name) != size:
                raise OptionError(f"init has {name}={size}, so tuning cannot give another")
        self.settings |= {
            n: x for n, x in dataclasses.asdict(tuning).items() if x != implied.get(n)
        }
        # A stored 0 would pass for a setting that is left out, and so for the implied value.
        self.settings |= {f"no_{name}": True for name in implied if not getattr(tuning, name)}
        return tuning

    def _suits_live_ranks(self, experiment: Experiment, init_has_them: object) -> bool:
        """Tell whether the run can do without the cards' own ranks, which `live_ranks` hides."""
        teacher = experiment.teacher
        if experiment.policy or isinstance(teacher, Examples):
            return False
        if teacher and teacher.origin is not Origin.OURS:
            return False
        needs_ranks = any(hook.is_about_ranks() for hook in self._hooks)
        if needs_ranks and init_has_them:
            raise OptionError(
                "A hook pays differently for touching cards, which the network of init cannot tell "
                "apart. Leave init out, or give the tuning live_ranks=true to train it anyway."
            )
        return not needs_ranks


def chosen_device(device: str, has_own_policy: bool) -> str:
    """Resolve `auto`: our network is quickest compiled, and another takes any GPU that works."""
    if device == "auto":
        works = has_own_policy and torch.cuda.is_available() and not _why_unusable("cuda")
        return "cuda" if works else "cpu"
    if reason := _why_unusable(device):
        raise OptionError(f"torch cannot use the device {shown(device)}: {reason}")
    return device


def _why_unusable(device: str) -> Exception | None:
    """torch also lists cards that it has no kernels for, which only an operation shows."""
    try:
        ones = torch.ones(2, 2, device=device)
        (ones @ ones).relu().sum().item()
    except (RuntimeError, AssertionError, ImportError) as error:
        return error
    return None


def _refuse_options_of_other_methods(method: str, given: Mapping[str, Any]) -> None:
    for name, other in METHODS.items():
        for option in other.options:
            if given[option] and option not in METHODS[method].options:
                raise OptionError(f"{option} is an option of the method {name}, not of {method}")


def _suited_to(experiment: Experiment, defaults: AnyTuning) -> dict[str, Any]:
    """Adapt a method's defaults to a user's policy, a slow teacher, or fine-tuning."""
    values = dataclasses.asdict(defaults)
    if experiment.policy:
        values |= {name: value for name, value in _FOR_OWN_POLICY.items() if name in values}
    if isinstance(experiment.teacher, Player) and not experiment.teacher.is_quick:
        values |= _FOR_SLOW_TEACHER
    if experiment.init:  # It explores as it would at the end of a run.
        values["learning_rate"] *= _FINE_TUNING_RATE
        if isinstance(defaults, Tuning):
            values |= {"ent_coef": defaults.ent_coef * (1 - defaults.ent_decay), "ent_decay": 0}
        elif isinstance(defaults, LookaheadTuning):
            values["ent_coef"] = defaults.last_ent_coef
    return values


def _shape_of_init(experiment: Experiment) -> dict[str, Any]:
    """Return the parameters of the suit network that the first weights fix."""
    if not (init := experiment.init):
        return {}
    if init.architecture["kind"] != ("graph" if experiment.policy else "suits"):
        raise ModelError(
            "init is another kind of network than this run's. Give the policy that it was "
            "trained with, or first make it the teacher of a run by the method clone."
        )
    if init.architecture.get("history", False) != experiment.history:
        raise ModelError(f"init was trained with history={not experiment.history}, so give that")
    return {} if experiment.policy else Shape.of(init.architecture, init.weights)._asdict()


def _has_net(game: Game) -> bool:
    try:
        shipped_model(game).check(game, other_rules=False)
    except ModelError:
        return False
    return True


def _tried_out(agents: Agents, game: Game) -> dict[str, Player]:
    players = named_players([agents] if isinstance(agents, str) else agents, game, MAX_JUDGES)
    for player in players.values():
        try_out(player)
    return players


def _input_names(kind: str, things: Sequence[Any]) -> Iterator[str]:
    """Name each hook or opponent, for the run's versions and for errors."""
    for number, thing in enumerate(things, 1):
        name = f"{kind} {spec_name(thing.phi if isinstance(thing, Potential) else thing)}"
        yield f"{name} (number {number})" if len(things) > 1 else name


def _as_json(setting: object) -> Any:
    """Python objects are stored by their names."""
    if setting is None or isinstance(setting, str | int | float):
        return setting
    if isinstance(setting, Mapping):
        return {_json_key(key): _as_json(value) for key, value in setting.items()}
    if isinstance(setting, Sequence):
        return [_as_json(item) for item in setting]
    if isinstance(setting, Potential):
        return {"phi": spec_name(setting.phi), "gamma": setting.gamma, "weight": setting.weight}
    return spec_name(setting)


def _json_key(key: object) -> str:
    return f"{key:g}" if isinstance(key, int | float) else spec_name(key)
