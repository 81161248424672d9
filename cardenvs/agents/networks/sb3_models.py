"""Stable-Baselines3 models as agents, live or read from a zip without running its pickles."""

import base64
import json
import math
import pickle
import pickletools
import re
import sys
import zipfile
import zlib
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from cardenvs.agents.agent import Agent
from cardenvs.agents.networks.models import MAX_FILE_SIZE, Model, check_model_file, playable
from cardenvs.agents.networks.suit_packing import Shape
from cardenvs.core.errors import ModelError, require_extra
from cardenvs.core.types import Ints
from cardenvs.engine.views import View
from cardenvs.games.protocol import Game

# By the policy's module: where its layers are, and its usual activation.
_ACTOR_CRITIC = "mlp_extractor.policy_net", "tanh"
_POLICIES = {
    "sb3_contrib.common.maskable.policies": _ACTOR_CRITIC,
    "stable_baselines3.common.policies": _ACTOR_CRITIC,
    "stable_baselines3.dqn.policies": ("q_net.q_net", "relu"),
}
_OUR_POLICY, _OUR_LAYERS = "cardenvs.training.ppo_policy", "network.layers."
_ACTIVATIONS = {
    "<class 'torch.nn.modules.activation.ReLU'>": "relu",
    "<class 'torch.nn.modules.activation.Tanh'>": "tanh",
}
_NUMBER = re.compile(r"-?(?:inf|\d+\.?\d*(?:e[-+]?\d+)?)")
_FLATTEN = "<class 'stable_baselines3.common.torch_layers.FlattenExtractor'>"


def why_not_our_observations(
    game: Game,
    shape: tuple[int, ...] | None,
    limits: tuple[float, float] | None,
    last_seen: NDArray[Any] | None,
) -> str | None:
    """Return why a model's inputs are not the game's plain observations, or None if they are.

    `shape` and `limits` describe its observation space, and `last_seen` holds the last observations
    of its training, if it kept them. A model of the wrong size raises `ModelError`.
    """
    size = game.observation_layout.size
    if shape is None or limits is None:
        return "its observations are not one flat array"
    if (inputs := math.prod(shape)) > size and inputs % size == 0:
        return f"it was trained on stacks of {inputs // size} observations"
    if inputs != size:
        raise ModelError(
            f"This model is for another game or table size, or for observations that a wrapper "
            f"resized: it has {inputs} inputs, where {game} has {size}"
        )
    if limits != (0, 1):
        return (
            f"it was trained on observations from {limits[0]:g} to {limits[1]:g}, as a wrapper "
            "such as NormalizeObservation or RescaleObservation makes them"
        )
    if last_seen is not None and not _could_be_observations(game, last_seen.reshape(-1, size)):
        return "it was trained on observations that VecNormalize or another wrapper had changed"
    return None


def _could_be_observations(game: Game, rows: NDArray[Any]) -> bool:
    layout = game.observation_layout
    return bool(
        np.isin(rows, (0, 1)).all()
        and (rows[:, layout.indices["hand"]].sum(axis=-1) <= game.hand_size).all()
        and all(
            (rows[:, places].sum(axis=-1) == 1).all()
            if field.code == "one-hot"
            else (np.diff(rows[:, places].astype(int)) <= 0).all()
            for field, places in layout
            if field.code in ("one-hot", "thermometer")
        )
    )


def _why_not_our_dict(
    game: Game, space: gymnasium.spaces.Dict, last_seen: dict[str, NDArray[Any]]
) -> str | None:
    """Check the keys of a dict observation, and all its parts but `observation` itself."""
    sizes = {"action_mask": len(game.action_names), "history": game.history_size}
    if "observation" not in space.spaces or space.keys() - {"observation", *sizes}:
        return f"its observations are a dict of {', '.join(space)}, which is not ours"
    for name in space.keys() & sizes:
        is_whole = name not in last_seen or not (last_seen[name] % 1).any()
        if space[name].shape != (sizes[name],) or space[name].dtype != np.int8 or not is_whole:
            return f"it was trained on a {name} that a wrapper had changed, or of another game"
    return None


def is_sb3_predict(function: object) -> bool:
    if getattr(function, "__name__", "") != "predict" or "stable_baselines3" not in sys.modules:
        return False
    from stable_baselines3.common.base_class import BaseAlgorithm
    from stable_baselines3.common.policies import BasePolicy

    return isinstance(getattr(function, "__self__", None), BaseAlgorithm | BasePolicy)


class Sb3Agent(Agent):
    """An agent that takes a live SB3 model's best legal action.

    The model's own `predict` would sample, and would ignore the mask.
    """

    def __init__(self, model: Any, game: Game) -> None:
        self._policy = getattr(model, "policy", model)
        space, seen = self._policy.observation_space, getattr(model, "_last_obs", None)
        self._parts = [*space] if isinstance(space, gymnasium.spaces.Dict) else []
        reason = None
        if self._parts:
            reason = _why_not_our_dict(game, space, seen or {})
            space, seen = space.get("observation"), seen and seen.get("observation")
        limits = (space.low.min(), space.high.max()) if hasattr(space, "low") else None
        if reason := reason or why_not_our_observations(game, space.shape, limits, seen):
            raise ModelError(
                f"This model cannot play as it is, because {reason}. Pass a function of "
                "observations and masks that prepares them as its training did."
            )
        if hasattr(self._policy, "lstm_actor"):
            raise ModelError("A recurrent model needs an Agent of your own, to keep its state")

    def choose_batch(self, views: View) -> Ints:
        import torch

        policy = self._policy
        policy.set_training_mode(False)
        with torch.no_grad():
            parts = {name: getattr(views, name) for name in self._parts}
            seen = policy.obs_to_tensor(parts or views.observation)[0]
            if hasattr(policy, "q_net"):
                scores = policy.q_net(seen)
            elif hasattr(policy, "quantile_net"):
                scores = policy.quantile_net(seen).mean(dim=1)
            else:
                scores = policy.get_distribution(seen).distribution.logits
        actions: Ints = np.where(views.action_mask, scores.cpu().numpy(), -np.inf).argmax(axis=1)
        return actions


def read_sb3_zip(path: Path, game: Game) -> Model:
    require_extra("train", "Reading a Stable-Baselines3 model")
    import torch  # It is imported late, since other agents play without it.

    check_model_file(path)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_FILE_SIZE:
                raise ModelError(f"{path} unpacks to more than the limit for a model, 1 GiB")
            data = json.loads(archive.read("data"))
            with archive.open("policy.pth") as file:
                tensors = torch.load(file, "cpu", weights_only=True)
        return _as_model(path, game, data, tensors)
    except ModelError:
        raise
    except pickle.UnpicklingError:
        raise ModelError(
            f"{path} holds more than weights in its policy, so it is not loaded"
        ) from None
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        LookupError,
        StopIteration,
        ValueError,
        TypeError,
        AttributeError,
    ):
        raise ModelError(f"{path} is cut off or is not a Stable-Baselines3 model") from None


def _as_model(path: Path, game: Game, data: dict[str, Any], tensors: dict[str, Any]) -> Model:
    def refuse(reason: str, instead: str = "its predict method") -> ModelError:
        return ModelError(
            f"{path} cannot be reproduced exactly, because {reason}: load it yourself, and pass "
            f"{instead} as the agent"
        )

    if "spaces" in data["observation_space"]:
        raise refuse("its observations are a dict")
    if reason := _why_zip_observations_differ(game, data):
        raise refuse(reason, "a function that prepares observations and masks for it")

    module, options = data["policy_class"].get("__module__"), data["policy_kwargs"]
    if module == _OUR_POLICY:
        weights = {n.removeprefix(_OUR_LAYERS): x.numpy() for n, x in tensors.items()}
        depth = sum(bool(re.fullmatch(r"own\d+\.bias", name)) for name in weights)
        shape = Shape(len(weights["table.bias"]), depth, bool(options.get("live_ranks")))
        return _checked(path, Model(game, shape.architecture, weights))
    if module not in _POLICIES:
        raise refuse(f"its policy class is from {module}")
    if options.get("features_extractor_class", _FLATTEN) != _FLATTEN:
        raise refuse("it has its own features extractor")
    prefix, activation = _POLICIES[module]
    if "activation_fn" in options:
        if options["activation_fn"] not in _ACTIVATIONS:
            raise refuse("its activation is neither ReLU nor Tanh")
        activation = _ACTIVATIONS[options["activation_fn"]]

    # nn.Sequential numbers its modules, and an activation follows each layer.
    depth = sum(bool(re.fullmatch(rf"{prefix}\.\d+\.weight", name)) for name in tensors)
    layers = [f"{prefix}.{2 * place}" for place in range(depth)]
    *hidden, last = [*layers, "action_net"] if "action_net.weight" in tensors else layers
    names = {layer: f"hidden{place}" for place, layer in enumerate(hidden)} | {last: "out"}
    weights = {
        f"{name}.{part}": tensors[f"{layer}.{part}"].numpy()
        for layer, name in names.items()
        for part in ("weight", "bias")
    }
    about = {"kind": "mlp", "depth": len(hidden), "activation": activation}
    return _checked(path, Model(game, about, weights))


def _checked(path: Path, model: Model) -> Model:
    with playable(path):
        model.network()
    return model


def _why_zip_observations_differ(game: Game, data: dict[str, Any]) -> str | None:
    space, seen = data["observation_space"], data.get("_last_obs")
    if "low" not in space:
        return why_not_our_observations(game, None, None, None)
    low, high = ([*map(float, _NUMBER.findall(str(space[end])))] for end in ("low", "high"))
    shape = tuple(space["_shape"])
    if not seen and data.get("_last_original_obs"):
        return why_not_our_observations(game, shape, (min(low), max(high)), None) or (
            "it was saved after set_env, which erased the only sign of whether VecNormalize had "
            "changed its observations"
        )
    return why_not_our_observations(game, shape, (min(low), max(high)), seen and _array(seen))


def _array(pickled: dict[str, str]) -> NDArray[Any]:
    """Read the values of a pickled array from the pickle's opcodes, without running it."""
    parts = [part for _, part, _ in pickletools.genops(base64.b64decode(pickled[":serialized:"]))]
    values = max((part for part in parts if isinstance(part, bytes | bytearray)), key=len)
    kind = next(part for part in parts if isinstance(part, str) and re.fullmatch(r"[biuf]\d", part))
    return np.frombuffer(values, kind)
