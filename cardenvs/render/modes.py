"""This module implements an environment's `render()` in each render mode."""

from typing import Any

import numpy as np
from gymnasium import logger

from cardenvs.core.types import State
from cardenvs.games.protocol import Game
from cardenvs.render.scene import scene_of, scene_text

RENDER_MODES = ("ansi", "human", "rgb_array")


def render(mode: str | None, game: Game, s: State, seat: int | None) -> Any:
    if mode is None:
        logger.warn('render() needs a render_mode, as in make(game, render_mode="ansi")')
        return None
    scene = scene_of(game, s, seat)
    if mode == "rgb_array":
        from cardenvs.render.picture import draw_scene  # Most programs never need Pillow.

        return np.array(draw_scene(scene))
    if mode == "human":
        print(scene_text(scene), end="\n\n")
        return None
    return scene_text(scene)
