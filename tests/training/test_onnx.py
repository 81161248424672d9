"""Exported models, played in onnxruntime."""

import functools
import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from typer.testing import CliRunner

import cardenvs
from cardenvs import ModelError, make_agent
from cardenvs.cli.main import app
from cardenvs.training import export_onnx, train

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")


@functools.cache
def session_of(path):
    return onnxruntime.InferenceSession(path)


def outputs(path, views):
    session = session_of(Path(path).resolve())
    inputs = {
        each.name: getattr(views, each.name).astype(np.float32) for each in session.get_inputs()
    }
    logits, values = session.run(["logits", "value"], inputs)
    return np.where(views.action_mask, logits, -np.inf), values[:, 0]


@pytest.mark.parametrize("game", ["66", "369", "369:players=5"])
def test_an_exported_net_makes_the_nets_moves_in_a_batch_of_any_size(game):
    export_onnx("net", "net.onnx", game)
    batch, net = cardenvs.make_batch(game, 50, seed=0), make_agent("net", game)
    batch.reset()
    for move in range(60):
        views, actions = batch.view(), net.act(batch.view())
        rows = np.arange(50 if move % 2 else 1 + move // 2)
        logits, values = outputs("net.onnx", views[rows])
        assert (logits.argmax(axis=1) == actions[rows]).all()
        assert values == pytest.approx(net.model.network().outputs(views[rows])[1], abs=1e-3)
        batch.step(actions)
    assert str(Path(cardenvs.__file__).parent).encode() not in Path("net.onnx").read_bytes()
    with pytest.raises(ModelError, match="already exists"):
        export_onnx("net", "net.onnx", game)


def test_the_command_exports_a_run_with_its_history_and_provenance():
    options = {"evaluation_matches": 1, "judges": ["random"], "rungs": [], "seed": 3}
    options |= {"history": True, "policy": "MultiInputPolicy", "tuning": {"num_envs": 8}}
    model = train("66", "run", steps=1, **options).model
    assert "Wrote" in CliRunner().invoke(app, ["export", "run", "new/run.onnx"]).output
    (batch := cardenvs.make_batch("66", 7, seed=0)).reset()
    expected = make_agent(model, "66").model.network().logits(batch.view())
    assert outputs("new/run.onnx", batch.view())[0] == pytest.approx(expected, abs=1e-4)
    metadata = onnxruntime.InferenceSession("new/run.onnx").get_modelmeta().custom_metadata_map
    assert json.loads(metadata["cardenvs model"])["provenance"]["seed"] == 3
    assert "--game" in str(CliRunner().invoke(app, ["export", "net", "net.onnx"]).exception)
