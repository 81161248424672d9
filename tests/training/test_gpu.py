"""Training on a CUDA device. These tests are skipped without one."""

import numpy as np
import pytest
import torch
from support import every_game

import cardenvs
from cardenvs.arena import run_arena
from cardenvs.training import load_network, train

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
QUICK = {"evaluation_matches": 1, "judges": ["random"], "rungs": [], "max_deals": 1}


@every_game
def test_the_network_and_its_gradient_are_as_on_the_processor(game):
    step, found = cardenvs.make_batch(game, 200, seed=0).reset(), []
    for device in "cpu", "cuda":
        network = load_network("net", game).to(device)
        logs, entropies, values = network.evaluate(step.observation, step.action_mask)
        (entropies.mean() + values.square().mean()).backward()
        gradient = torch.cat([each.grad.ravel() for each in network.parameters()])
        found.append([each.detach().cpu() for each in (logs.exp(), values, gradient)])
    for ours, theirs in zip(*found, strict=True):
        assert (ours - theirs).norm() < 3e-3 * theirs.norm()


@every_game
@pytest.mark.parametrize(
    "options",
    [{}, {"policy": "MlpPolicy"}, {"method": "lookahead"}, {"method": "clone", "teacher": "net"}],
    ids=["ppo", "policy", "lookahead", "clone"],
)
def test_a_run_learns_and_goes_on_on_another_device(game, options, tmp_path):
    steps = 1_500_000 if "policy" in options else 400_000
    for share, device in (0.8, "cuda"), (0.9, "cpu"), (1, "cuda"):
        result = train(game, tmp_path, steps=int(share * steps), device=device, **options, **QUICK)
    first = min((tmp_path / "checkpoints").iterdir())
    table = run_arena(game, [result.model], field=first, blocks=1000, max_deals=1).standings
    assert table.margin_low[0] > 0 and np.isfinite(table.margin_high[0])
