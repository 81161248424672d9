"""Trained models: their file format, and playing them without torch."""

import contextlib
import functools
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from cardenvs.agents.compiled import ReflexAgent, one_hot_policy
from cardenvs.agents.networks.architectures import ARCHITECTURES, Network, Suits, Weights
from cardenvs.core.checks import real_number, true_or_false, whole_number
from cardenvs.core.errors import ModelError
from cardenvs.core.files import users_path, write_atomically
from cardenvs.core.thread_safety import per_thread
from cardenvs.core.types import Floats, Ints, Singles
from cardenvs.engine.threads import MAX_THREADS
from cardenvs.engine.views import View
from cardenvs.games import make_game, variant
from cardenvs.games.protocol import Game

FORMAT_VERSION = 1
MAX_FILE_SIZE = 1 << 30
MAX_DESCRIPTION = 1 << 24
_ROWS_AT_ONCE = 1024  # Keeps the layers in the cache, and memory flat in any batch.

NETS = Path(__file__).parent / "nets"
TWINS = NETS / "twins"
"""The folder of control nets, trained by the same recipe under other scoring options."""


def write_tensors(path: Path, kind: str, about: Mapping[str, Any], tensors: Weights) -> None:
    """Write a safetensors file, with `about` as JSON under the metadata key `kind`."""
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
    if not path.is_file():
        raise ModelError(f"There is no file {path}")
    if path.stat().st_size > MAX_FILE_SIZE:
        raise ModelError(f"{path} is larger than the limit for a model, 1 GiB")


@contextlib.contextmanager
def playable(path: str | Path) -> Iterator[None]:
    """Turn the errors from checking a model's description and weights into a `ModelError`."""
    try:
        yield
    except ModelError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise ModelError(f"{path} cannot be played ({type(error).__name__}: {error})") from None


@dataclass(frozen=True)
class Model:
    game: Game
    """The game, with the options that the model was trained under."""
    architecture: Mapping[str, Any]
    weights: Weights
    provenance: Mapping[str, Any] = field(default_factory=dict)
    """The `release`, `method`, `reward`, `steps`, `seed` and `threads` of the run that made it."""

    @property
    def description(self) -> dict[str, Any]:
        """What the model is for and where it came from, as JSON."""
        return {
            "game": self.game.name,
            "options": self.game.options,
            "observation_version": self.game.observation_version,
            "provenance": self.provenance,
        }

    def save(self, path: str | Path) -> None:
        about = self.description | {"architecture": self.architecture}
        write_tensors(users_path(path), "cardenvs model", about, self.weights)

    @staticmethod
    def load(path: str | Path) -> Model:
        about, weights = read_tensors(users_path(path), "cardenvs model")
        with playable(path):
            game = make_game(about["game"], **about["options"])
            version = about["observation_version"]
            if version not in game.observation_layouts:
                raise ModelError(
                    f"{path} reads version {version} of the observation, which this release does "
                    "not know, so upgrade cardenvs"
                )
            if version != game.observation_version:
                kind = ARCHITECTURES[about["architecture"]["kind"]]
                weights = dict(kind.widened(game, game.observation_layouts[version], weights))
            model = Model(game, about["architecture"], weights, dict(about.get("provenance", {})))
            model.network()
        return model

    def network(self) -> Network:
        """Build the network. Raise `ValueError` or `KeyError` if the weights do not fit it."""
        if not all(w.dtype == np.float32 and np.isfinite(w).all() for w in self.weights.values()):
            raise ValueError("its weights are not all finite float32 numbers")
        return ARCHITECTURES[self.architecture["kind"]](self.game, self.architecture, self.weights)

    def suits(self) -> Suits:
        """Build the suit network, for callers that need its values or its packed weights."""
        return Suits(self.game, self.architecture, self.weights)

    def check(self, game: Game, other_rules: bool) -> None:
        """Raise an error if the model cannot play this game, or was trained for other rules."""
        own = self.game
        if own.name != game.name:
            raise ModelError(f"This model plays {own.title}, not {game.title}")
        if own.players != game.players:
            raise ModelError(
                f"This model is for {own.players} players, not {game.players}, so set "
                f"players={own.players} or train another"
            )
        if own.observation_layout.size != game.observation_layout.size:
            raise ModelError(
                f"This model reads the observations of {own}, which {game} does not have"
            )
        own, game = variant(own, max_deals=None), variant(game, max_deals=None)
        if not other_rules and own != game:
            raise ModelError(
                f"This model was trained for {own}, not {game}: change the game's options, or "
                "give it the option other_rules=true to play as if they were its own"
            )

    def as_trained(self, views: View) -> View:
        """Hide from the views any score or deal limit that the model never saw in training."""
        if self.game.max_deals == 1:
            return views.as_lone_deal()
        if views.game.max_deals and not (self.game.max_deals or self.game.fixed_deals):
            return views.as_if(max_deals=None)
        return views


class ModelAgent(ReflexAgent):
    """An agent that plays a model's best legal action, or samples at a `temperature` above 0.

    `other_rules=True` lets it play under options that it was not trained for. A suit network
    shares a large batch among its `threads`.
    """

    def __init__(
        self,
        model: Model,
        game: Game,
        seed: int | None = None,
        /,
        temperature: float = 0,
        other_rules: bool = False,
        threads: int = 1,
    ) -> None:
        super().__init__(game, seed)
        self.model = model
        self.temperature = real_number("temperature", temperature, 0)
        self._threads = whole_number("threads", threads, 1, MAX_THREADS)
        self._other_rules = true_or_false("other_rules", other_rules)
        model.check(game, self._other_rules)

    @per_thread
    def _network(self) -> Network:
        return self.model.network()

    def choose_batch(self, views: View) -> Ints:
        choose, parts = self._network.choose, self._in_parts(views)
        chosen = [
            choose(each, self.temperature, self._next_stream(), self._threads) for each in parts
        ]
        return chosen[0] if len(chosen) == 1 else np.concatenate(chosen)

    def _probabilities(self, views: View) -> Floats:
        logits = np.vstack([self._network.logits(part) for part in self._in_parts(views)])
        if not self.temperature:
            return one_hot_policy(logits.argmax(axis=1), self.game)
        weights: Floats = np.exp((logits - logits.max(axis=1, keepdims=True)) / self.temperature)
        weights /= weights.sum(axis=1, keepdims=True)
        return weights

    def _in_parts(self, views: View) -> Iterable[View]:
        if views.game is not self.game:
            self.model.check(views.game, self._other_rules)
            self.game = views.game
        self._checked_states(views)
        views, starts = self.model.as_trained(views), range(0, len(views), _ROWS_AT_ONCE)
        return (views[row : row + _ROWS_AT_ONCE] for row in starts) if len(starts) > 1 else [views]


@functools.cache
def _models(folder: Path, name: str) -> dict[Path, Model]:
    return {path: Model.load(path) for path in sorted(folder.glob(f"{name}-*.safetensors"))}


def _differences(model: Model, game: Game) -> int:
    wanted = variant(game, max_deals=None).settings()
    return sum(value != wanted[name] for name, value in model.game.settings().items())


def shipped_model(game: Game, twin: bool = False) -> Model:
    """Return the shipped net whose rules are closest to the game's.

    With `twin`, a control net that was trained for exactly these rules is a candidate too.
    """
    nets = [*_models(NETS, game.name).values()]
    nets += [m for m in _models(TWINS, game.name).values() if twin and not _differences(m, game)]
    size = game.observation_layout.size
    if not (nets := [model for model in nets if model.game.observation_layout.size == size]):
        raise ModelError(f"No net comes with cardenvs for {game}: train one with cardenvs train")
    return min(nets, key=lambda model: _differences(model, game))
