"""Trained models: their file format, and playing them without torch."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from cardenvs.agents.agent import Agent
from cardenvs.agents.networks import Array, Network, Weights
from cardenvs.core.checks import real_number, true_or_false
from cardenvs.core.errors import ModelError
from cardenvs.core.files import write_atomically
from cardenvs.core.streams import key_for
from cardenvs.core.types import Ints
from cardenvs.engine.views import View
from cardenvs.games import make_game
from cardenvs.games.protocol import Game

FORMAT_VERSION = 1
MAX_FILE_SIZE = 1 << 30
MAX_DESCRIPTION = 1 << 24
_ROWS_AT_ONCE = 1024  # Keeps the layers in the cache, and memory flat in any batch.


def write_tensors(path: Path, kind: str, about: Mapping[str, Any], tensors: Weights) -> None:
    """A safetensors file, described by JSON under its `kind` in the metadata."""
    metadata = {kind: json.dumps({"format_version": FORMAT_VERSION, **about})}
    contiguous = {name: np.array(tensor, order="C") for name, tensor in tensors.items()}
    write_atomically(path, safetensors.numpy.save(contiguous, metadata))


def read_tensors(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, Array]]:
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
    if not path.is_file():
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
        network = Network(self.game, self.architecture, self.weights)
        logits = network(np.zeros((1, self.game.observation_layout.size), np.int8))
        return (
            None if logits.shape == (1, len(self.game.action_names)) else "wrong number of outputs"
        )


class ModelAgent(Agent):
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
        self.model = model
        self._temperature = real_number("temperature", temperature, 0)
        self._other_rules = true_or_false("other_rules", other_rules)
        self._network = Network(model.game, model.architecture, model.weights)
        self._check(game)
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        self._rng = np.random.default_rng(key_for(seed, "agent"))

    def choose_batch(self, views: View) -> Ints:
        if views.game is not self._game:
            self._check(views.game)
        if self.model.game.max_deals == 1:  # It has never seen a score, and would misread one.
            views = views.as_lone_deal()
        actions = np.empty(len(views), np.int64)
        for first in range(0, len(views), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            part = views if len(views) <= _ROWS_AT_ONCE else views[rows]
            logits = self._network(part.observation)
            if self._temperature:
                logits += self._temperature * self._rng.gumbel(size=logits.shape)
            actions[rows] = np.where(part.action_mask, logits, -np.inf).argmax(axis=1)
        return actions

    def _check(self, game: Game) -> None:
        own = self.model.game
        if own.name != game.name:
            raise ModelError(f"This model plays {own.title}, not {game.title}")
        if own.players != game.players:
            raise ModelError(
                f"This model is for {own.players} players, not {game.players}, so set "
                f"players={own.players} or train another"
            )
        if not self._other_rules and _whole(own) != _whole(game):
            raise ModelError(
                f"This model was trained for {_whole(own)}, not {_whole(game)}: change the game's "
                "options, or add :other_rules=true to its path to play it anyway"
            )
        self._game = game


def _whole(game: Game) -> Game:
    return make_game(game, max_deals=None)
