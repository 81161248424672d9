"""The trained nets that come with the package."""

import functools
from pathlib import Path

from cardenvs.agents.networks.models import Model
from cardenvs.core.errors import ModelError
from cardenvs.games import variant
from cardenvs.games.protocol import Game

NETS = Path(__file__).parent / "nets"
TWINS = NETS / "twins"
"""Trained in the same way under other beliefs, as controls. They play only when asked for."""


@functools.cache
def _models(folder: Path, name: str) -> dict[Path, Model]:
    return {path: Model.load(path) for path in sorted(folder.glob(f"{name}-*.safetensors"))}


def _differences(model: Model, game: Game) -> int:
    wanted = variant(game, max_deals=None).settings()
    return sum(value != wanted[name] for name, value in model.game.settings().items())


def shipped_model(game: Game, twin: bool = False) -> Model:
    """The net whose rules are nearest to the game's; a twin only if it is wanted, and fits."""
    nets = [*_models(NETS, game.name).values()]
    nets += [m for m in _models(TWINS, game.name).values() if twin and not _differences(m, game)]
    size = game.observation_layout.size
    if not (nets := [model for model in nets if model.game.observation_layout.size == size]):
        raise ModelError(f"No net comes with cardenvs for {game}: train one with cardenvs train")
    return min(nets, key=lambda model: _differences(model, game))
