"""Turning a Stable-Baselines3 model into a model file."""

from pathlib import Path
from typing import Any

from cardenvs.agents.networks.sb3_models import read_sb3_zip
from cardenvs.core.errors import ModelError
from cardenvs.core.files import users_path
from cardenvs.games import game_for
from cardenvs.games.protocol import Game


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
