"""The compiled passes, Muon and PPO's advantages, against their definitions."""

import copy

import numpy as np
import pytest
import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer
from stable_baselines3.common.logger import Logger
from support import every_game

import cardenvs
from cardenvs.training import Tuning
from cardenvs.training.learner import Experiment
from cardenvs.training.network.optimisers import Muon
from cardenvs.training.network.priors import priors_for
from cardenvs.training.network.suits import TorchSuits
from cardenvs.training.ppo.advantages import FORCED, Timeline, estimate_advantages
from cardenvs.training.ppo.learner import PpoLearner


def scrambled(game, width, depth):
    torch.manual_seed(0)
    network = TorchSuits(cardenvs.make_game(game), width, depth)
    for parameter in network.parameters():
        parameter.data.normal_(0, 0.1)
    return network


@every_game
@pytest.mark.parametrize(
    ("width", "depth", "rows", "threads"),
    [(64, 3, 300, 3), (70, 1, 33, 1), (5, 0, 1, 2), (130, 1, 9, 1)],
)
def test_evaluate_and_its_gradient_are_autograds(game, width, depth, rows, threads, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)  # No half precision.
    network, batch = scrambled(game, width, depth), cardenvs.make_batch(game, rows, seed=0)
    network.threads, step = threads, batch.reset()
    for _ in range(3):  # Nothing of one pass may linger in the next.
        for _ in range(4):
            step = batch.step(batch.random_actions())
        legal = torch.tensor(step.action_mask).bool()
        logits, values = network(torch.tensor(step.observation))
        logs = logits.masked_fill(~legal, -1e8).log_softmax(1)
        expected = logs, -(logs.exp() * logs).sum(1), values[:, 0]
        found = network.evaluate(step.observation, step.action_mask)
        torch.testing.assert_close(tuple(found), expected, rtol=1e-4, atol=1e-4)
        by = torch.randn(legal.shape) * legal, torch.randn(rows), torch.randn(rows)
        ours, theirs = (
            torch.autograd.grad(x, [*network.parameters()], by) for x in (found, expected)
        )
        for one, other in zip(ours, theirs, strict=True):  # Rounding can tip a unit that is at 0.
            assert (one - other).norm() <= 3e-3 * other.norm()
        network.layers["table"].bias.data += 0.1


def test_evaluate_refuses_arrays_that_a_kernel_would_overrun():
    with pytest.raises(ValueError, match="shapes"):
        scrambled("66", 8, 1).evaluate(np.zeros((2, 9000)), np.ones((2, 34)))
    with pytest.raises(ValueError, match="legal action"):
        scrambled("66", 8, 1).evaluate(np.zeros((2, 366)), np.zeros((2, 34)))


def test_muon_steps_as_torchs_does():
    ours = scrambled("66", 32, 2)
    theirs, start = copy.deepcopy(ours), copy.deepcopy(ours)
    inner = [p for n, p in theirs.named_parameters() if p.ndim == 2 and "_out" not in n]
    rest = [p for n, p in theirs.named_parameters() if p.ndim == 1 or "_out" in n]
    optimisers = (
        Muon(ours, 0.01, 0.5),
        torch.optim.Muon(inner, 0.01, 0.5, 0.9, adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam(rest, 0.01, (0.9, 0.99)),
    )
    for _ in range(3):
        for one, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            one.grad = torch.randn_like(one)
            other.grad = one.grad.clone()
        for optimiser in optimisers:
            optimiser.step()
    for one, other, old in zip(*(n.parameters() for n in (ours, theirs, start)), strict=True):
        assert (one - other).norm() < 0.06 * (other - old).norm()  # Theirs is in half precision.


@every_game
def test_a_prior_is_a_change_of_variables(game):
    ours = scrambled(game, 16, 1)
    latent, priors = copy.deepcopy(ours), priors_for(ours.game, ours.shape)
    optimisers = Muon(ours, 0.01, 0), Muon(latent, 0.01, 0)
    optimisers[0].use_priors(ours)

    def effective():
        weights = dict(latent.named_parameters())
        for layer, prior in priors.items():
            own = weights[name := f"layers.{layer}.weight"]
            weights[name] = prior @ own if layer == "suit_out" else own @ prior
        return weights

    for _ in range(3):
        gradients = [torch.randn_like(each) for each in ours.parameters()]
        for weights, optimiser in zip(
            (dict(ours.named_parameters()), effective()), optimisers, strict=True
        ):
            optimiser.zero_grad()
            torch.autograd.backward([*weights.values()], gradients)
            optimiser.step()
    torch.testing.assert_close(dict(ours.named_parameters()), effective(), rtol=1e-4, atol=1e-4)


def advantages_of(timeline, values, gamma, trace):
    advantages, usable = np.zeros_like(values), np.zeros(len(values), bool)
    estimate_advantages(
        timeline, timeline.rewards.shape[2], gamma, trace, values, advantages, usable
    )
    return advantages, usable


def test_with_one_seat_and_no_forced_move_the_advantages_are_sb3s():
    rng, steps, tables = np.random.default_rng(0), 12, 5
    rewards, values = rng.normal(size=(2, steps + 1, tables))
    dones = rng.random((steps + 1, tables)) < 0.2
    dones[-1] = False
    rows = np.arange(values.size).reshape(values.shape)
    timeline = Timeline(0 * rows, rows, rewards[..., None].copy(), dones)
    advantages, usable = advantages_of(timeline, values.ravel().astype(np.float32), 0.9, 0.7)

    env = cardenvs.make("66")
    spaces = env.observation_space("player_0")["observation"], env.action_space("player_0")
    theirs = MaskableRolloutBuffer(steps, *spaces, "cpu", gae_lambda=0.7, gamma=0.9, n_envs=tables)
    theirs.rewards, theirs.values = rewards[:-1], values[:-1]
    theirs.episode_starts[1:] = dones[:-2]
    theirs.compute_returns_and_advantage(torch.tensor(values[-1]), dones[-2])
    assert advantages[usable] == pytest.approx(theirs.advantages.ravel(), abs=1e-5)


def test_each_seat_has_its_own_returns_across_forced_moves():
    rng, steps, gamma, trace = np.random.default_rng(0), 200, 0.9, 0.7
    movers, rewards = rng.integers(3, size=steps), rng.normal(size=(steps, 3))
    dones, values = rng.random(steps) < 0.05, rng.normal(size=steps).astype(np.float32)
    rows = np.where(rng.random(steps) < 0.3, FORCED, np.arange(steps))

    def naive(step):
        """None if the rollout ends before the seat's next choice."""
        seat, discount, total = movers[step], 1, -values[step]
        for later in range(step, steps):
            if later > step and movers[later] == seat:
                discount *= gamma
                if rows[later] != FORCED:
                    return total + discount * (values[later] + trace * (naive(later) or 0))
            total += discount * rewards[later, seat]
            if dones[later]:
                return total
        return None

    timeline = Timeline(*(each[:, None].copy() for each in (movers, rows, rewards, dones)))
    advantages, usable = advantages_of(timeline, values, gamma, trace)
    expected = {row: naive(row) for row in rows[rows != FORCED] if naive(row) is not None}
    assert np.flatnonzero(usable).tolist() == [*expected]
    assert advantages[usable] == pytest.approx([*expected.values()], abs=1e-4)


@every_game
@pytest.mark.parametrize("opponents", ["self", "heuristic"])
def test_ppo_learns_only_from_choices_and_as_they_were_made(game, opponents):
    experiment = Experiment(cardenvs.make_game(game), "score", opponents={0: opponents})
    learner = PpoLearner(experiment, Tuning(width=8, num_envs=8, n_steps=60))
    learner.start(Logger(None, []), None)
    learner._collect_rollouts()
    (batch,) = learner.ppo.rollout_buffer.get(1000)
    assert 200 < len(batch.actions) < 8 * 60 and (batch.action_masks.sum(1) > 1).all()
    with torch.no_grad():
        values, logs, _ = learner.ppo.policy.evaluate_actions(*batch[:2], batch.action_masks)
    torch.testing.assert_close((values[:, 0], logs), (batch.old_values, batch.old_log_prob))
    assert logs.min() > -5
