"""Trained models: their file format, and playing them without torch."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import safetensors
import safetensors.numpy

from cardenvs.agents import lookahead
from cardenvs.agents.baselines import CompiledAgent
from cardenvs.agents.suits import SuitNetwork, pack
from cardenvs.core.checks import real_number, true_or_false
from cardenvs.core.errors import ModelError, OtherRulesError
from cardenvs.core.files import write_atomically
from cardenvs.core.types import Bits, Ints, Singles
from cardenvs.engine.loading import kernels_for
from cardenvs.engine.views import View
from cardenvs.games import make_game, variant
from cardenvs.games.protocol import Game

Weights: TypeAlias = Mapping[str, Singles]

FORMAT_VERSION = 1
MAX_FILE_SIZE = 1 << 30
MAX_DESCRIPTION = 1 << 24
_ROWS_AT_ONCE = 1024  # Keeps the layers in the cache, and memory flat in any batch.
_ACTIVATIONS: dict[str, Callable[[Singles], Singles]] = {
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
}


def write_tensors(path: Path, kind: str, about: Mapping[str, Any], tensors: Weights) -> None:
    """A safetensors file, described by JSON under its `kind` in the metadata."""
    metadata = {kind: json.dumps({"format_version": FORMAT_VERSION, **about})}
    contiguous = {name: np.array(tensor, order="C") for name, tensor in tensors.items()}
    write_atomically(path, safetensors.numpy.save(contiguous, metadata))


def read_tensors(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, Singles]]:
    check_model_file(path)
    try:
        with safetensors.safe_open(path, "numpy") as file:
            description = (file.metadata() or {}).get(kind)
            if description is None or len(description) > MAX_DESCRIPTION:
                raise ModelError(f"{path} is not a {kind} file")
            about, tensors = json.loads(description), {n: file.get_tensor(n) for n in file.keys()}  # noqa: SIM118
        version = about["format_version"]
    except ModelError:
        raise
    except (safetensors.SafetensorError, ValueError, TypeError, KeyError, RecursionError) as error:
        raise ModelError(f"{path} is cut off or damaged, so copy it again ({error})") from None
    if version != FORMAT_VERSION:
        raise ModelError(f"{path} has format version {version}, so upgrade cardenvs to read it")
    return about, tensors


def check_model_file(path: Path) -> None:
    if not os.path.isfile(path):  # noqa: PTH113  # Path.is_file raises for a name too long.
        raise ModelError(f"There is no file {path}")
    if path.stat().st_size > MAX_FILE_SIZE:
        raise ModelError(f"{path} is larger than the limit for a model, 1 GiB")


@dataclass(frozen=True)
class Model:
    game: Game
    """With the options that it was trained under."""
    architecture: Mapping[str, Any]
    weights: Weights

    def save(self, path: str | Path) -> None:
        about = {
            "game": self.game.name,
            "options": self.game.options,
            "observation_version": self.game.observation_version,
            "architecture": self.architecture,
        }
        write_tensors(Path(path), "cardenvs model", about, self.weights)

    @staticmethod
    def load(path: str | Path) -> "Model":
        about, weights = read_tensors(Path(path), "cardenvs model")
        try:
            game = make_game(about["game"], **about["options"])
            version, model = (
                about["observation_version"],
                Model(game, about["architecture"], weights),
            )
            fault = None if version != game.observation_version else model.fault()
        except (KeyError, TypeError, ValueError) as error:
            fault = f"its description does not fit ({type(error).__name__}: {error})"
        if fault:
            raise ModelError(f"{path} cannot be played: {fault}")
        if version != game.observation_version:
            raise ModelError(
                f"{path} reads version {version} of the observation, and this release writes "
                f"version {game.observation_version}, so use the release that trained it"
            )
        return model

    def fault(self) -> str | None:
        if not all(w.dtype == np.float32 and np.isfinite(w).all() for w in self.weights.values()):
            return "its weights are not all finite float32 numbers"
        if self.is_suit_network:
            self.packed()
            return None
        logits = self.perceptron(np.zeros((1, self.game.observation_layout.size), np.int8))
        return None if logits.shape == (1, len(self.game.action_names)) else "wrong outputs"

    @property
    def is_suit_network(self) -> bool:
        return {"suits": True, "mlp": False}[self.architecture["kind"]]

    def packed(self) -> SuitNetwork:
        return pack(self.game, self.architecture["depth"], self.weights)

    def perceptron(self, observations: Bits) -> Singles:
        """The logits of an `mlp`."""

        def linear(name: str, inputs: Singles) -> Singles:
            return inputs @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]

        hidden = observations.astype(np.float32)
        for layer in range(self.architecture["depth"]):
            hidden = _ACTIVATIONS[self.architecture["activation"]](linear(f"hidden{layer}", hidden))
        return linear("out", hidden)

    def check(self, game: Game, other_rules: bool) -> None:
        own = self.game
        if own.name != game.name:
            raise ModelError(f"This model plays {own.title}, not {game.title}")
        if own.players != game.players:
            raise ModelError(
                f"This model is for {own.players} players, not {game.players}, so set "
                f"players={own.players} or train another"
            )
        own, game = variant(own, max_deals=None), variant(game, max_deals=None)
        if not other_rules and own != game:
            raise OtherRulesError(
                f"This model was trained for {own}, not {game}: change the game's options, or "
                "give it the option other_rules=true to play as if they were its own"
            )

    def as_trained(self, views: View) -> View:
        """Without what the model has never seen and would misread: a score, or a limit on deals."""
        if self.game.max_deals == 1:
            return views.as_lone_deal()
        if views.game.max_deals and not (self.game.max_deals or self.game.fixed_deals):
            return views.as_if(max_deals=None)
        return views


class ModelAgent(CompiledAgent):
    """Plays a model's best legal action, or with a `temperature` samples from its policy.

    `other_rules=True` lets it play under options that it was not trained for.
    """

    def __init__(
        self,
        model: Model,
        game: Game,
        seed: int | None = None,
        /,
        temperature: float = 0,
        other_rules: bool = False,
    ) -> None:
        super().__init__(game, seed)
        self.model = model
        self.temperature = real_number("temperature", temperature, 0)
        self._other_rules = true_or_false("other_rules", other_rules)
        model.check(game, self._other_rules)

    @cached_property
    def _scratch(self) -> SuitNetwork:
        return self.model.packed()

    def choose_batch(self, views: View) -> Ints:
        if views.game is not self.game:
            self.model.check(views.game, self._other_rules)
            self.game = views.game
        views, actions = self.model.as_trained(views), np.empty(len(views), np.int64)
        records = self._records(views)
        for first in range(0, len(views), _ROWS_AT_ONCE):
            rows, stream = slice(first, first + _ROWS_AT_ONCE), self._next_stream()
            if self.model.is_suit_network:
                kernels_for(self.game, lookahead).play_network(
                    records[rows], self._scratch, self.temperature, *stream, actions[rows]
                )
                continue
            part = views if len(views) <= _ROWS_AT_ONCE else views[rows]
            logits = self.model.perceptron(part.observation)
            if self.temperature:
                logits += self.temperature * np.random.default_rng(stream).gumbel(size=logits.shape)
            actions[rows] = np.where(part.action_mask, logits, -np.inf).argmax(axis=1)
        return actions
