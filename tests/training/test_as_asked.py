"""Training does what it is asked, or says why it cannot."""

import contextlib
import dataclasses
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback

import cardenvs
from cardenvs import DivergenceError, OptionError, Potential, RunFolderError, training
from cardenvs.agents.networks import models
from cardenvs.envs.sb3 import make_vec_env

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")

TINY = {"num_envs": 16, "n_steps": 8, "batch_size": 64, "width": 8}
ROUND = TINY["num_envs"] * TINY["n_steps"]


def train(game="66", out="run", **options):
    quick = {"evaluation_matches": 2, "judges": ["random"], "rungs": [], "tuning": TINY}
    return training.train(game, out, **quick | options)


class EachStep(BaseCallback):
    def __init__(self, act):
        super().__init__()
        self.act = act

    def _on_step(self):
        self.act(self)
        return True


def stop_after(steps):
    def on_progress(progress):
        if progress.steps > steps:
            raise KeyboardInterrupt

    return on_progress


def test_an_extension_keeps_the_finished_model_until_it_has_a_new_one():
    finished = train(steps=2 * ROUND).model.read_bytes()
    with contextlib.suppress(KeyboardInterrupt):
        train(steps=100 * ROUND, on_progress=stop_after(8 * ROUND))
    assert Path("run/model.safetensors").read_bytes() == finished
    with pytest.raises(RunFolderError, match="has already made 640 steps"):
        train(steps=3 * ROUND)
    result = train(steps=6 * ROUND)  # Less than it was last asked for, and more than it has made.
    assert result.steps == 6 * ROUND and result.model.read_bytes() != finished
    assert train(minutes=result.seconds / 60 + 0.002).steps > result.steps


def test_a_run_goes_on_with_the_settings_that_it_stored():
    with contextlib.suppress(KeyboardInterrupt):
        train(
            "369", steps=4 * ROUND, tuning=TINY | {"live_ranks": False}, on_progress=stop_after(0)
        )
    assert train("369", tuning=None).steps == 4 * ROUND
    assert training.load_network("run", "369").front_end is None


def test_a_new_shipped_net_measures_the_whole_curve_again_and_is_not_compared(monkeypatch):
    options = {"judges": ["random", "net"], "evaluation_matches": 20}
    for name in "old", "extended":
        before = train(out=name, steps=2 * ROUND, **options).curve
    net = models.shipped_model(cardenvs.make_game("66"))
    worse = dataclasses.replace(net, weights={name: -w for name, w in net.weights.items()})
    monkeypatch.setattr(models, "_models", lambda *_: {"net": worse})
    after = train(out="extended", steps=3 * ROUND, **options).curve[: len(before)]
    assert ((after.margin == before.margin) == (before.opponent == "random")).all()
    comparison = cardenvs.compare_runs({"a": ["old"], "b": ["extended"]})
    assert set(comparison.final.opponent) == {"random"} and "net is left out" in comparison.notes[0]


def test_a_callbacks_own_schedules_stand():
    def freeze(callback):
        if callback.n_calls == 1:
            callback.model.lr_schedule, callback.model.ent_coef = lambda _: 0.0, 0.25
        entropy_coefficients.add(callback.model.ent_coef)

    entropy_coefficients = set()
    model = train(steps=4 * ROUND, callback=EachStep(freeze)).model
    first, last = map(models.Model.load, (min(Path("run/checkpoints").iterdir()), model))
    np.testing.assert_equal(last.weights, first.weights)
    assert entropy_coefficients == {0.25}


def test_a_callback_reads_what_it_would_under_sb3_and_changes_nothing_by_that():
    def check(callback):
        seen, paid = callback.locals, callback.model.rollout_buffer.rewards
        assert seen["values"].shape == (16, 1) and seen["values"].isfinite().all()
        assert ((seen["log_probs"] == 0) == torch.tensor(seen["action_masks"].sum(1) == 1)).all()
        np.testing.assert_allclose(paid.ravel(), np.ravel(rewards[len(rewards) - len(paid) :]))
        rewards.append(seen["rewards"].copy())

    rewards = []
    model = train(steps=4 * ROUND, callback=EachStep(check)).model
    assert np.any(rewards)
    assert model.read_bytes() == train(out="plain", steps=4 * ROUND).model.read_bytes()


@pytest.mark.parametrize("game", ["66", "369"])
def test_a_callbacks_zip_loads_onto_our_vec_env_and_plays_as_an_agent(game):
    train(game, steps=ROUND, callback=EachStep(lambda callback: callback.model.save("saved")))
    model = MaskablePPO.load("saved", env := make_vec_env(game, 16))
    actions, _ = model.predict(env.reset(), action_masks=env.action_masks(), deterministic=True)
    assert (actions == cardenvs.make_agent("saved.zip", game).act(env.view())).all()
    assert model.learn(ROUND).num_timesteps == ROUND


def paid_for(condition):
    def hook(move):
        card = move.game.card_of_action[move.action]
        wanted = condition(*np.divmod(card, len(move.game.deck.ranks))) & (card >= 0)
        return wanted[:, None] * (move.mover[:, None] == range(move.game.players))

    return hook


@pytest.mark.parametrize("game", ["66", "66:rules=schnapsen", "369", "369:players=3"])
def test_a_hook_about_a_suit_is_refused_with_the_way_out(game):
    hearts = paid_for(lambda suit, rank: suit == 2)
    with pytest.raises(OptionError, match="MlpPolicy"):
        train(game, steps=1, shaping=[hearts])
    assert not Path("run").exists()
    others = [
        paid_for(lambda suit, rank: rank == 3),
        Potential(lambda s: s["hands"][:, :1] & s["played"][:, : s["players"][0]]),
    ]
    assert train(game, steps=1, shaping=others).steps == ROUND
    tuning = {"num_envs": 16, "n_steps": 8}
    assert train(game, "own", steps=1, shaping=[hearts], policy="MlpPolicy", tuning=tuning).steps


def test_a_hook_about_ranks_gets_a_network_that_sees_them():
    def pay_for_tricks(move):
        return (move.after["tricks"] - move.before["tricks"])[:, :4]

    train("369", "tens", steps=1, shaping=[paid_for(lambda suit, rank: rank == 8)])
    train("369", "tricks", steps=1, shaping=[pay_for_tricks, "danger"])
    assert training.load_network("tens", "369").front_end is None
    assert training.load_network("tricks", "369").front_end is not None
    with pytest.raises(OptionError, match="touching cards"):
        train("369", steps=1, init="tricks", shaping=[paid_for(lambda suit, rank: rank == 8)])


def test_an_opponent_that_holds_its_own_learner_does_not_grow():
    env, sizes = make_vec_env("66", 2), []
    model = MaskablePPO("MlpPolicy", env, n_steps=20_000, batch_size=100)
    for _ in range(3):
        env.set_opponents(lambda seen, masks: model.predict(seen, action_masks=masks)[0])
        sizes.append(len(cloudpickle.dumps(env.tables.roster.seats[0].player)))
    assert max(sizes) < 1.1 * min(sizes) < 2e6


@pytest.mark.parametrize("policy", [None, "MlpPolicy"])
def test_a_gpu_that_is_listed_and_cannot_work_is_passed_over(policy, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert train(steps=1, policy=policy, tuning={"num_envs": 16, "n_steps": 8}).steps == ROUND


@pytest.mark.parametrize(
    "options",
    [{}, {"policy": "MlpPolicy"}, {"method": "lookahead"}, {"method": "clone", "teacher": "net"}],
)
def test_divergence_is_a_named_error_and_leaves_no_model(options):
    with pytest.raises(DivergenceError, match="learning_rate"):
        train(steps=500_000, tuning={"learning_rate": 1e6, "batch_size": 256}, **options)
    assert not Path("run/model.safetensors").exists()


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize("game", ["66", "369"])
def test_a_traced_network_takes_any_batch(game):
    observations = torch.tensor(cardenvs.make_batch(game, 64, seed=0).reset().observation)
    network = training.load_network("net", game)
    traced = torch.jit.trace(network, observations[:8])
    torch.testing.assert_close(traced(observations), network(observations))
