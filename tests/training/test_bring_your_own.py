"""Runs that start from other weights, imitate, or train a user's policy with SB3's callbacks."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common import callbacks
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from support import every_game
from torch import nn
from typer.testing import CliRunner

import cardenvs
from cardenvs import ModelError, OptionError, RunFolderError, make_agent
from cardenvs.agents.networks.models import Model, read_tensors, write_tensors
from cardenvs.agents.specs import parse_player
from cardenvs.arena import run_arena
from cardenvs.cli.main import app
from cardenvs.envs.sb3 import make_vec_env
from cardenvs.study import study_runs
from cardenvs.training import CloningTuning, convert, load_network, train
from cardenvs.training.cloning import cloning_learner
from cardenvs.training.learner import Experiment

ROLLOUTS = {"num_envs": 16, "n_steps": 8, "batch_size": 64}
QUICK = {"evaluation_matches": 1, "judges": ["random"], "rungs": []}


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def choices(game, tables=400, moves=6):
    batch, bot = cardenvs.make_batch(game, tables, seed=7), make_agent("heuristic", game)
    batch.reset()
    for _ in range(moves):
        batch.step(bot.act(batch.view()))
    return batch.view()[np.flatnonzero(batch.view().action_mask.sum(1) > 1)]


def agreement(first, second, game):
    views = choices(game)
    return np.mean(make_agent(first, game).act(views) == make_agent(second, game).act(views))


def first_snapshot(folder):
    return min(Path(folder, "checkpoints").iterdir())


def stop_at(steps):
    def interrupt(progress):
        if progress.steps >= steps:
            raise KeyboardInterrupt

    return interrupt


@every_game
def test_a_shipped_net_loads_as_a_module_that_agrees_with_it(game):
    network, views = load_network("net", game), choices(game)
    logits, values = network(torch.tensor(views.observation))
    expected = make_agent("net", game).model.network().outputs(views)
    assert np.where(views.action_mask, logits.detach(), -np.inf) == pytest.approx(
        expected[0], abs=1e-3
    )
    assert values.detach().numpy()[:, 0] == pytest.approx(expected[1], abs=1e-3)
    values.sum().backward()
    assert network.layers["suit_in"].weight.grad.any()
    assert agreement(network.to_model(), "net", game) == 1


def test_a_converted_zip_loads_as_a_module_but_is_no_start_for_our_network():
    ppo, views = MaskablePPO("MlpPolicy", make_vec_env("66")), choices("66")
    ppo.save("m.zip")
    convert("m.zip", "m.safetensors", "66")
    seen = torch.tensor(views.observation).float()
    logits, values = load_network("m.safetensors", "66")(seen)
    torch.testing.assert_close(
        logits.log_softmax(1), ppo.policy.get_distribution(seen).distribution.logits
    )
    assert values.isnan().all()
    with pytest.raises(ModelError, match="method clone"):
        train("66", "run", steps=1, init="m.zip")
    with pytest.raises(ModelError, match="plays 66"):
        load_network("m.safetensors", "369")


@pytest.mark.parametrize("method", ["ppo", "lookahead"])
def test_a_run_from_the_net_starts_as_the_net_and_stays_near_it(method):
    result = train("66", "run", method=method, init="net", steps=100_000, **QUICK)
    assert agreement(first_snapshot("run"), "net", "66") == 1
    assert 0.8 < agreement(result.model, "net", "66") < 1


def test_init_takes_a_model_a_snapshot_a_checkpoint_or_a_folder_and_notices_a_change():
    options = {"steps": 256, "tuning": ROLLOUTS, **QUICK}
    model = train("66", "a", **options | {"tuning": ROLLOUTS | {"width": 8, "depth": 1}}).model
    sources = model, max(Path("a/checkpoints").iterdir()), "a/resume.safetensors", "a"
    for number, source in enumerate(sources):
        train("66", f"b{number}", init=source, rules="santase", **options)
        found, expected = Model.load(first_snapshot(f"b{number}")), Model.load(model)
        assert all(np.array_equal(found.weights[n], w) for n, w in expected.weights.items())
    model.write_bytes(first_snapshot("a").read_bytes())
    with pytest.raises(RunFolderError, match="another version of init"):
        train("66", "b0", init=model, rules="santase", **options)
    with pytest.raises(ModelError, match="not the folder of a training run"):
        train("66", "c", init=".", **options)


def highest_first(observations, masks):
    """A planted habit, with no ties between ranks."""
    return (masks * (1 + np.arange(52) % 13 + (np.arange(52) // 13) / 10)).argmax(axis=1)


def ranks_agree(model):
    views = choices("369")
    played = make_agent(model, "369").act(views)
    return np.mean(played % 13 == highest_first(None, views.action_mask) % 13)


def test_a_clone_learns_a_teachers_habit_and_can_be_fine_tuned():
    tuning = {"depth": 1, "batch_size": 256, "num_envs": 64, "replays": 2}
    options = {"method": "clone", "steps": 30_000, "tuning": tuning, **QUICK}
    clone = train("369", "clone", teacher=highest_first, **options).model
    assert ranks_agree(first_snapshot("clone")) < 0.6 < 0.97 < ranks_agree(clone)
    for method in "ppo", "lookahead":
        train("369", method, method=method, init=clone, steps=1, **QUICK)
        assert agreement(first_snapshot(method), clone, "369") == 1
    make_agent(f"champion:model={clone}", "369")


def test_a_clone_of_one_of_ours_sees_live_ranks_and_a_clone_of_a_stranger_the_printed_ones():
    for name, teacher in ("ours", "net"), ("stranger", highest_first):
        model = train("369", name, method="clone", teacher=teacher, steps=1, **QUICK).model
        assert ("front_end" in Model.load(model).architecture) == (name == "ours")


def test_a_teacher_that_listens_hears_the_moves_that_were_made():
    class Counting(cardenvs.Agent):
        def start(self, game, seat):
            self.heard = 0

        def observe(self, events):
            self.heard += len(events)

        def choose(self, view):
            assert self.heard >= len(view.plays)
            return view.legal[0]

    tuning = {"width": 8, "batch_size": 32, "num_envs": 2, "replays": 1, "whims": 0.5}
    assert (
        train(
            "66", "run", method="clone", teacher=Counting(), steps=512, tuning=tuning, **QUICK
        ).steps
        >= 512
    )


def test_a_clone_learns_one_players_moves_from_records_and_stops_by_itself():
    run_arena(
        "369", {"high": highest_first, "other": "random"}, blocks=20, max_deals=1, out="arena"
    )
    options = {"method": "clone", "records": "arena/records.jsonl", "max_deals": 1, **QUICK}
    options["tuning"] = {"depth": 1, "batch_size": 64}
    clone = train("369", "high", teacher="high", steps=20_000, **options)
    assert ranks_agree(clone.model) > 0.9

    losses = []
    options |= {"teacher": "other", "steps": 10**8}
    with pytest.raises(KeyboardInterrupt):
        train("369", "other", on_progress=stop_at(2000), **options)
    noise = train("369", "other", on_progress=lambda p: losses.append(p.losses), **options)
    assert noise.steps < 10**6 and train("369", "other", **options).steps == noise.steps
    # It has learnt the random moves by heart, and the model that is kept is from before that.
    assert losses[-1]["held_out_cross_entropy"] > losses[-1]["cross_entropy"] + 0.2
    assert (
        make_agent(f"{noise.model}:temperature=1", "369").probabilities(choices("369")).max() < 0.9
    )

    with pytest.raises(OptionError, match="Did you mean 'high'"):
        train("369", "x", **options | {"teacher": "hihg"})
    with pytest.raises(OptionError, match="same options"):
        train("369", "x", **options | {"max_deals": 2})


class Fancy(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 16 + 4 * 8)
        self.rest = nn.Sequential(
            nn.Linear(space.shape[0], 16), nn.BatchNorm1d(16), nn.GELU(), nn.Dropout()
        )
        self.ranks, self.suits = nn.Conv1d(1, 8, 3), nn.Embedding(4, 8)
        self.attention = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
        self.register_buffer("hand", torch.arange(52))

    def forward(self, observations):
        hand = self.ranks(observations[:, self.hand].reshape(-1, 1, 13)).amax(2).view(-1, 4, 8)
        suits = self.attention(hand + self.suits(torch.arange(4)))
        return torch.cat([self.rest(observations), suits.flatten(1)], 1)


def test_a_users_policy_resumes_and_its_model_enters_the_arena_and_the_study():
    class Keep(callbacks.BaseCallback):
        def _on_step(self):
            return True

    keep, kwargs = Keep(), {"features_extractor_class": Fancy, "net_arch": [8]}
    options = {
        "policy": "MlpPolicy",
        "policy_kwargs": kwargs,
        "steps": 512,
        "tuning": ROLLOUTS,
        **QUICK,
    }
    with pytest.raises(KeyboardInterrupt):
        train("369", "run", on_progress=stop_at(256), **options)
    halfway, models = Model.load(max(Path("run/checkpoints").iterdir())), []
    model = train(
        "369", "run", callback=keep, on_progress=lambda p: models.append(p.model), **options
    ).model
    assert all(np.array_equal(models[0].weights[n], w) for n, w in halfway.weights.items())

    views = choices("369")
    keep.model.policy.set_training_mode(False)
    expected = keep.model.policy.get_distribution(
        torch.tensor(views.observation), views.action_mask
    )
    found = make_agent(f"{model}:temperature=1", "369").probabilities(views)
    assert found == pytest.approx(expected.distribution.probs.detach().numpy(), abs=1e-5)
    assert make_agent(model, "369").act(views[0]) == found[0].argmax()
    assert load_network(model, "369")(torch.tensor(views.observation))[1].shape == (len(views), 1)
    assert run_arena("369", [model, "random"], blocks=2, max_deals=1, jobs=2).matches
    assert len(study_runs("369", {"mine": ["run"]}, checkpoints=2, deals=240).summary) == 1


POLICY = """
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
class Mine(MaskableActorCriticPolicy):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs, net_arch=[{}], activation_fn=torch.nn.SiLU)
"""


def test_a_policy_in_a_file_is_frozen_with_its_run_and_is_not_needed_to_play():
    def command(*words):
        tuning = "--tuning num_envs=16,n_steps=8,batch_size=64,muon=true --evaluation-matches 1"
        return CliRunner().invoke(
            app, [*f"train 66 --policy mine.py:Mine {tuning}".split(), *words]
        )

    Path("mine.py").write_text(POLICY.format(8))
    assert "Trained for 256" in command("--steps", "256", "--out", "a").output
    assert "Trained for 128" in command("--steps", "1", "--out", "b", "--init", "a").output
    assert agreement(first_snapshot("b"), "a/model.safetensors", "66") == 1
    Path("mine.py").write_text(POLICY.format(9))
    assert "another version of the policy" in str(command("--steps", "512", "--out", "a").exception)
    Path("mine.py").unlink()
    assert run_arena("66", ["a/model.safetensors"], blocks=2).matches


def test_a_policy_that_would_be_misplayed_is_refused_before_it_trains():
    class Tempered(MaskableActorCriticPolicy):
        def evaluate_actions(self, *args, **kwargs):
            values, logs, entropy = super().evaluate_actions(*args, **kwargs)
            return values, logs / 2, entropy

    with pytest.raises(OptionError, match="different probabilities"):
        train("66", "run", policy=Tempered)
    assert not Path("run").exists()


@pytest.mark.parametrize("name", ["aten.from_file.default", "aten.__class__.mro", "eval"])
def test_a_model_file_cannot_name_an_operator_that_does_more_than_compute(name):
    graph = {"kind": "graph", "steps": [[name, ["secret"], {}]], "outputs": [{"step": 0}]}
    Model(cardenvs.make_game("66"), graph, {}).save("m.safetensors")
    with pytest.raises(ModelError, match="core operators"):
        make_agent("m.safetensors", "66")


@pytest.mark.filterwarnings("ignore:Training and eval env are not of the same type")
def test_sb3s_own_callbacks_save_evaluate_and_stop():
    class Losses(callbacks.BaseCallback):
        def _on_step(self):
            seen.append((self.locals["rewards"].shape, "train/loss" in self.logger.name_to_value))
            self.training_env.env_method("set_opponents", "random")
            return True

    seen, stop = [], callbacks.StopTrainingOnRewardThreshold(-100)
    judge = MaskableEvalCallback(
        make_vec_env("66"), stop, n_eval_episodes=1, eval_freq=30, verbose=0
    )
    saver = callbacks.CheckpointCallback(16, "zips")
    options = {"steps": 10**6, "tuning": ROLLOUTS, **QUICK}
    result = train(
        "66", "run", callback=[saver, judge, Losses(), callbacks.LogEveryNTimesteps(200)], **options
    )
    assert result.steps == 30 * 16 == train("66", "run", **options).steps and result.model.exists()
    assert seen[0] == ((16,), False) and seen[8] == ((16,), True)
    (saved,), views = Path("zips").iterdir(), choices("66")
    expected = MaskablePPO.load(saved).predict(
        views.observation, deterministic=True, action_masks=views.action_mask
    )
    assert np.mean(make_agent(saved, "66").act(views) == expected[0]) > 0.9
    assert json.loads(Path("run/settings.json").read_text())["opponents"] == "self"


def test_a_slow_teachers_choices_survive_a_stop():
    game = cardenvs.make_game("66")
    experiment = Experiment(game, "match", teacher=parse_player("montecarlo:worlds=1", game))
    first, second = (
        cloning_learner(experiment, CloningTuning(width=4, num_envs=4, batch_size=8)) for _ in "ab"
    )
    first.start(Logger(None, []), None)
    first.improve()
    write_tensors(Path("kept"), "kind", {}, first.tensors())
    second.restore(read_tensors(Path("kept"), "kind")[1])
    assert second._collected == first._collected > 8
    for kept, made in zip(second._replay, first._replay, strict=True):
        assert kept[:1000].tobytes() == made[:1000].tobytes()
