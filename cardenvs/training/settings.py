"""From what a user asks of `train` to the pieces of a run, and how its folder names them."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from cardenvs.agents.networks.models import read_tensors, shipped_model
from cardenvs.agents.networks.suit_packing import Shape
from cardenvs.agents.player import Player
from cardenvs.agents.seating import try_out
from cardenvs.agents.specs import AgentSpec, built_in_kind, named_players, spec_name
from cardenvs.analysis.training_files import CHECKPOINT, CHECKPOINT_KIND
from cardenvs.core.checks import real_number, shown, whole_number
from cardenvs.core.errors import ModelError, OptionError, RunFolderError
from cardenvs.core.specs import build
from cardenvs.engine.shaping import Potential
from cardenvs.games.protocol import Game
from cardenvs.tables.opponents import Opponents, as_players
from cardenvs.training.curve import Jury
from cardenvs.training.learner import SELF, Experiment
from cardenvs.training.recipes import Recipe
from cardenvs.training.tunings import AnyTuning, LookaheadTuning, Tuning

DEFAULT_MINUTES = 10
MAX_JUDGES = 12
_STRANGERS = ("net", "heuristic", "montecarlo:worlds=5", "ismcts:simulations=20")
"""By default, the first that a run does not meet in training is among its judges."""
_FOR_ANOTHER_POLICY = {
    "live_ranks": False,
    "muon": False,
    "learning_rate": 3e-3,
    "batch_size": 1024,
    "gae_lambda": 0.8,
}
_FOR_A_SLOW_TEACHER = {"num_envs": 16, "replays": 32.0}
_RATE_FOR_FINE_TUNING = 0.15  # Of the usual one, which would first undo what was learnt.


def budget(
    minutes: float | None, steps: int | None, stored: Mapping[str, Any], folder: Path
) -> dict[str, Any]:
    """A run that goes on may have any budget that it has not yet spent."""
    if minutes is not None and steps is not None:
        raise OptionError("Give a budget of minutes or of steps, not both")
    kept = {name: stored.get(name) for name in ("minutes", "steps")}
    if steps is not None:
        wanted = {"minutes": None, "steps": whole_number("steps", steps, 1)}
    elif minutes is None and any(kept.values()):
        return kept
    else:
        minutes = DEFAULT_MINUTES if minutes is None else minutes
        wanted = {"minutes": real_number("minutes", minutes, 1e-3), "steps": None}  # type: ignore[dict-item]
    if stored and wanted != kept and (folder / CHECKPOINT).exists():
        done = read_tensors(folder / CHECKPOINT, CHECKPOINT_KIND)[0]["progress"]
        if steps < done["steps"] if steps else 60 * (minutes or 0) < done["seconds"]:
            raise RunFolderError(
                f"{folder} holds a run that has already made {done['steps']:,} steps in "
                f"{done['seconds'] / 60:.2f} minutes: give at least that, or choose a new folder"
            )
    return wanted


def checked_device(device: str, has_own_policy: bool) -> str:
    """Our network is quickest compiled. For another, `auto` is a GPU if one really works."""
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


def scheduled_opponents(
    game: Game, first: Opponents, schedule: Mapping[float, Opponents] | None, self_play: float
) -> tuple[dict[float, Opponents], list[Player]]:
    """By the share of the budget at which they take over, and a list of them all."""
    if not isinstance(schedule or {}, Mapping):
        raise OptionError(f'A schedule is a dict such as {{0.5: "net"}}, not {shown(schedule)}')
    later = {
        real_number("A share in a schedule", at, 0, 1): o for at, o in (schedule or {}).items()
    }
    stages, players = {0.0: first} | later, []
    for start, opponents in stages.items():
        if opponents != SELF:
            stages[start], own = as_players(opponents, game)
            players += own
        elif self_play:
            raise OptionError(f"self_play seats snapshots among opponents, and {SELF} has none")
    return stages, players


def tuned(
    defaults: AnyTuning,
    experiment: Experiment,
    changes: Mapping[str, Any] | None,
    stored: Mapping[str, Any],
) -> Any:
    """The defaults as they suit the experiment, or a stored run's, with the user's changes."""
    values, init = dataclasses.asdict(defaults), experiment.init
    if experiment.policy:
        values |= _FOR_ANOTHER_POLICY
        for name in {*Shape._fields} & dict(changes or {}).keys():
            raise OptionError(f"{name} is of our own network: give yours its size in policy_kwargs")
    if isinstance(experiment.teacher, Player) and not experiment.teacher.is_quick:
        values |= _FOR_A_SLOW_TEACHER
    shape = {}
    if init:
        values["learning_rate"] *= _RATE_FOR_FINE_TUNING
        if isinstance(defaults, Tuning):  # It explores as it would at the end of a run.
            values |= {"ent_coef": defaults.ent_coef * (1 - defaults.ent_decay), "ent_decay": 0}
        elif isinstance(defaults, LookaheadTuning):
            values["ent_coef"] = defaults.last_ent_coef
        if init.architecture["kind"] != ("graph" if experiment.policy else "suits"):
            raise ModelError(
                "init is another kind of network than this run's. Give the policy that it was "
                "trained with, or first make it the teacher of a run by the method clone."
            )
        if not experiment.policy:
            shape = Shape.of(init.architecture, init.weights)._asdict()
    if stored:  # What it does not name was added since, and was switched off until then.
        values = {name: stored.get(name, type(value)()) for name, value in values.items()}
    tuning = build("tuning", type(defaults), values | shape | dict(changes or {}))
    for name, size in shape.items():
        if getattr(tuning, name) != size:
            raise OptionError(f"init has {name}={size}, so tuning cannot give another")
    return tuning


def jury_for(
    game: Game,
    recipe: Recipe,
    judges: Sequence[AgentSpec] | Mapping[str, AgentSpec] | None,
    rungs: Sequence[AgentSpec] | Mapping[str, AgentSpec] | None,
    met: Iterable[Player],
    matches: int,
) -> Jury:
    names = {player.name for player in met}
    kinds = {*map(built_in_kind, names)}
    usable = [name for name in _STRANGERS if name != "net" or _has_net(game)]
    if judges is None:
        stranger = next((name for name in usable if built_in_kind(name) not in kinds), usable[-1])
        judges = [*dict.fromkeys([*recipe.judges, *[stranger] * recipe.has_stranger])]
    if rungs is None:
        rungs = [name for name in ("heuristic", "net") if name in usable]
    fields, lines = _tried_out(judges, game), _tried_out(rungs, game) if rungs else {}
    trained_on = [
        n for n, p in fields.items() if p.name in names or built_in_kind(p.name) in kinds - {None}
    ]
    return Jury(game, fields, lines, trained_on, whole_number("evaluation_matches", matches, 1))


def _has_net(game: Game) -> bool:
    try:
        shipped_model(game).check(game, other_rules=False)
    except ModelError:
        return False
    return True


def _tried_out(agents: Any, game: Game) -> dict[str, Player]:
    players = named_players([agents] if isinstance(agents, str) else agents, game, MAX_JUDGES)
    for player in players.values():
        try_out(player)
    return players


def numbered(kind: str, things: Sequence[Any]) -> Iterator[tuple[str, Any]]:
    """Each with the words that name it in an error."""
    for number, thing in enumerate(things, 1):
        name = f"{kind} {spec_name(thing.phi if isinstance(thing, Potential) else thing)}"
        yield f"{name} (number {number})" if len(things) > 1 else name, thing


def described(setting: object) -> Any:
    """A setting as JSON. Python objects go by their names."""
    if setting is None or isinstance(setting, str | int | float):
        return setting
    if isinstance(setting, Mapping):
        return {_key(key): described(value) for key, value in setting.items()}
    if isinstance(setting, Sequence):
        return [described(item) for item in setting]
    if isinstance(setting, Potential):
        return {"phi": spec_name(setting.phi), "gamma": setting.gamma, "weight": setting.weight}
    return spec_name(setting)


def _key(key: object) -> str:
    return f"{key:g}" if isinstance(key, int | float) else spec_name(key)
