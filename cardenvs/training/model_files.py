"""Trained models, read back as torch modules or converted to other formats."""

import os
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from cardenvs.agents.networks.models import Model, read_tensors, shipped_model
from cardenvs.agents.networks.sb3_models import read_sb3_zip
from cardenvs.agents.networks.suit_packing import Shape
from cardenvs.agents.networks.torch_graph import TorchGraph
from cardenvs.agents.specs import read_model
from cardenvs.analysis.training_files import CHECKPOINT, CHECKPOINT_KIND, snapshots_in
from cardenvs.core.checks import shown
from cardenvs.core.errors import ModelError, OptionError
from cardenvs.core.files import users_path
from cardenvs.games import game_for
from cardenvs.games.protocol import Game
from cardenvs.training.network.suits import TorchSuits

type Source = str | os.PathLike[str] | Model
SHIPPED = "net"


def model_from(source: Source, game: Game) -> Model:
    """Read `net`, a model, a checkpoint or a run's folder, which may be for other rules."""
    if not isinstance(source, str | os.PathLike | Model):
        raise OptionError(f"Expected net, or the path of a model or a run, not {shown(source)}")
    if isinstance(source, Model):
        model = source
    elif source == SHIPPED:
        model = shipped_model(game)
    elif (path := users_path(source)).name == CHECKPOINT:
        model = _from_checkpoint(path)
    else:
        model = _latest_snapshot(path) if path.is_dir() else read_model(path, game)
    model.check(game, other_rules=True)
    return model


def game_of(source: str) -> Game:
    """Return the game that a model file or a run's folder was trained for."""
    path = users_path(source)
    if source == SHIPPED or path.suffix.lower() == ".zip":
        raise OptionError(f"{source} does not name its game: give one, such as --game 66")
    return (_latest_snapshot(path) if path.is_dir() else Model.load(path)).game


def _latest_snapshot(folder: Path) -> Model:
    if not (snapshots := snapshots_in(folder)):
        raise ModelError(f"{folder} is not the folder of a training run")
    return Model.load(snapshots[max(snapshots)])


def _from_checkpoint(path: Path) -> Model:
    """A checkpoint holds only tensors, so the architecture comes from the latest snapshot."""
    tensors, like = read_tensors(path, CHECKPOINT_KIND)[1], _latest_snapshot(path.parent)
    names = {name: f"{name.removeprefix('policy.')}/value" for name in like.weights}
    weights = {name: tensors.get(key, like.weights[name]) for name, key in names.items()}
    about = {key: value for key, value in like.architecture.items() if key != "objective"}
    return Model(like.game, about, weights)  # Its value is not in points, so it has no objective.


def load_network(source: Source, game: str | Game, **game_options: Any) -> nn.Module:
    """Load a shipped net or a model as a torch module, which can be inspected and trained.

    Args:
        source: `"net"` for the shipped net, or the path of a model or of a run's folder.
        game: The game that it is for.
        **game_options: The game's options, such as `players=5`.

    Returns:
        A module from observations, (rows, observation size), to logits, (rows, actions), and
        values, (rows, 1). A model with history takes the histories as a second argument. The
        logits are not masked. A shipped net's values are in points, and a converted `.zip` has
        none, so gives NaN.

    Raises:
        ModelError: If the file is no model, or is for another game or table size.
    """
    return as_module(model_from(source, game_for(load_network, game, game_options)))


def as_module(model: Model) -> nn.Module:
    about = model.architecture
    if about["kind"] == "graph":
        return TorchGraph(about, model.weights)
    with torch.random.fork_rng([]):  # New layers draw weights, which are not kept.
        if about["kind"] == "mlp":
            return _Perceptron(model)
        network = TorchSuits(model.game, *Shape.of(about, model.weights))
    network.take_weights(model)
    return network


class _Perceptron(nn.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        names = [*(f"hidden{place}" for place in range(model.architecture["depth"])), "out"]
        sizes = {name: model.weights[f"{name}.weight"].shape[::-1] for name in names}
        self.layers = nn.ModuleDict({name: nn.Linear(*size) for name, size in sizes.items()})
        self.layers.load_state_dict({name: torch.tensor(w) for name, w in model.weights.items()})
        self._activation = getattr(torch, model.architecture["activation"])

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        *inner, last = self.layers.values()
        hidden = observations.float()
        for layer in inner:
            hidden = self._activation(layer(hidden))
        return last(hidden), torch.full_like(hidden[:, :1], torch.nan)


def convert(source: str | Path, target: str | Path, game: str | Game, **game_options: Any) -> None:
    """Save a Stable-Baselines3 `.zip` as a model file, which plays without torch.

    Args:
        source: The `.zip`. Nothing in it is unpickled.
        target: The `.safetensors` file to write.
        game: The game that it was trained on.
        **game_options: The game's options, such as `players=5` or `max_deals=1`.

    Raises:
        ModelError: If its policy or its observations cannot be reproduced exactly.
    """
    if users_path(target).exists():
        raise ModelError(f"{target} already exists: choose a new name")
    read_sb3_zip(users_path(source), game_for(convert, game, game_options)).save(target)
