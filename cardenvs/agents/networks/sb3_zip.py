"""Users' own Stable-Baselines3 models. Only the weights are loaded, and nothing is unpickled."""

import base64
import json
import pickle
import pickletools
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cardenvs.agents.networks.models import MAX_FILE_SIZE, Model, check_model_file, playable
from cardenvs.agents.networks.sb3_inputs import why_not_our_observations
from cardenvs.agents.networks.suit_packing import Shape
from cardenvs.core.errors import ModelError
from cardenvs.core.extras import require_extra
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


def read_sb3_zip(path: Path, game: Game) -> Model:
    require_extra("train", "Reading a Stable-Baselines3 model")
    import torch  # Playing any other agent needs none.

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

    if reason := _why_not_our_observations(game, data):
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


def _why_not_our_observations(game: Game, data: dict[str, Any]) -> str | None:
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
    """The values of a pickled array. The pickle is only listed, never run."""
    parts = [part for _, part, _ in pickletools.genops(base64.b64decode(pickled[":serialized:"]))]
    values = max((part for part in parts if isinstance(part, bytes | bytearray)), key=len)
    kind = next(part for part in parts if isinstance(part, str) and re.fullmatch(r"[biuf]\d", part))
    return np.frombuffer(values, kind)
