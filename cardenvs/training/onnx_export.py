"""Exporting a model to ONNX, so that it can play without this library."""

import json
import warnings
from pathlib import Path
from typing import Any

import torch

from cardenvs.agents.networks.torch_graph import exported
from cardenvs.core.errors import ModelError, require_extra
from cardenvs.core.files import users_path, write_atomically
from cardenvs.games import game_for
from cardenvs.games.protocol import Game
from cardenvs.training.model_files import Source, as_module, model_from

_OPSET = 18


def export_onnx(source: Source, target: str | Path, game: str | Game, **game_options: Any) -> None:
    """Save a shipped net or a model as an ONNX file, with any front end. It needs the onnx extra.

    The input `observation` is float32, (rows, observation size), for any number of rows. A model
    with history has a second float32 input, `history`. The outputs are `logits`, (rows, actions),
    which are not masked, and `value`, (rows, 1).

    Args:
        source: `"net"` for the shipped net, or the path of a model or of a run's folder.
        target: The `.onnx` file to write.
        game: The game that it is for.
        **game_options: The game's options, such as `players=5`.

    Raises:
        ModelError: If the source is no model for this game, or the target exists.
    """
    require_extra("onnx", "Exporting to ONNX")
    if (path := users_path(target)).exists():
        raise ModelError(f"{target} already exists: choose a new name")
    model = model_from(source, game_for(export_onnx, game, game_options))
    sizes = {"observation": model.game.observation_layout.size}
    if model.architecture.get("history"):
        sizes["history"] = model.game.history_size
    examples = [torch.zeros(2, size) for size in sizes.values()]
    with warnings.catch_warnings(action="ignore"):  # They are about torch's own workings.
        program: Any = torch.onnx.export(
            exported(as_module(model).eval(), *examples),
            input_names=[*sizes],
            output_names=["logits", "value"],
            opset_version=_OPSET,
            verbose=False,
        )
    program.rename_axes({program.model.graph.inputs[0].shape[0]: "rows"})
    written = program.model_proto
    for node in written.graph.node:
        del node.metadata_props[:]  # They hold stack traces, with the paths of this machine.
    written.metadata_props.add(key="cardenvs model", value=json.dumps(model.description))
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, written.SerializeToString())
