"""Users' policies of many kinds, with and without history, as models that play anywhere."""

from pathlib import Path

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn
from typer.testing import CliRunner

import cardenvs
from cardenvs import ModelError, OptionError, RunFolderError, make_agent
from cardenvs.agents.networks.models import Model
from cardenvs.arena import run_arena
from cardenvs.cli.main import app
from cardenvs.envs.sb3 import make_vec_env
from cardenvs.study import study_runs
from cardenvs.training import load_network, train

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")

QUICK = {"evaluation_matches": 1, "judges": ["random"], "rungs": []}
ROLLOUTS = {"num_envs": 16, "n_steps": 8, "batch_size": 64}
WIDTH = 8


class Normalised(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 2 * WIDTH)
        self.new = nn.utils.parametrizations.weight_norm(nn.Linear(space.shape[0], WIDTH))
        self.old = nn.utils.weight_norm(nn.Linear(space.shape[0], WIDTH))

    def forward(self, seen):
        pairs = torch.cat([self.new(seen), self.old(seen)], 1).view(len(seen), 2, -1)
        return nn.functional.normalize(pairs, dim=2).view(len(pairs), -1)


class Sequential(BaseFeaturesExtractor):
    def __init__(self, space, kind):
        super().__init__(space, WIDTH)
        self.embedding = nn.Embedding(int(space["history"].high.max()) + 2, WIDTH)
        self.observation = nn.Linear(space["observation"].shape[0], WIDTH)
        if kind == "transformer":
            layer = nn.TransformerEncoderLayer(WIDTH, 2, WIDTH, batch_first=True)
            self.layers = nn.TransformerEncoder(layer, 1, enable_nested_tensor=False)
        else:
            self.layers = getattr(nn, kind)(WIDTH, WIDTH, batch_first=True)

    def forward(self, seen):
        tokens = seen["history"][:, :12].long() + 1  # A short one is traced sooner.
        if isinstance(self.layers, nn.TransformerEncoder):
            outputs = self.layers(self.embedding(tokens), src_key_padding_mask=tokens == 0)
        else:
            outputs = self.layers(self.embedding(tokens))[0]
        last = outputs[torch.arange(len(tokens)), (tokens > 0).sum(1) - 1]
        return last + self.observation(seen["observation"])


class Causal(Sequential):
    def __init__(self, space, kind):
        super().__init__(space, "transformer")
        self.register_buffer("mask", nn.Transformer.generate_square_subsequent_mask(4))

    def forward(self, seen):
        tokens = self.embedding(seen["history"][:, :4].long() + 1)
        weights = (tokens @ tokens.transpose(1, 2) + self.mask).softmax(2)
        return (weights @ tokens).mean(1) + self.observation(seen["observation"])


def policy(extractor, **options):
    arguments = {"features_extractor_class": extractor, "features_extractor_kwargs": options}
    return {"policy": "MlpPolicy", "policy_kwargs": arguments | {"net_arch": []}, **QUICK}


class Watcher(BaseCallback):
    def _on_step(self):
        return True


def positions(game, moves=3):
    batch = cardenvs.make_batch(game, 200, seed=1)
    batch.reset()
    for _ in range(moves):
        batch.step(batch.random_actions())
    return batch.view()


@pytest.mark.filterwarnings("ignore:.*weight_norm. is deprecated")
@pytest.mark.parametrize("kind", ["normalised", "GRU", "LSTM", "transformer", "causal"])
def test_the_model_plays_as_the_policy_that_was_trained(kind):
    history, watcher, views = kind != "normalised", Watcher(), positions("66")
    extractor = Causal if kind == "causal" else Sequential
    options = policy(extractor, kind=kind) if history else policy(Normalised)
    options["tuning"] = ROLLOUTS | {"learning_rate": 0.1}
    model = train("66", "run", steps=512, history=history, callback=watcher, **options).model
    seen = torch.tensor(views.observation)
    if history:
        seen = {"observation": seen, "history": torch.tensor(views.history)}
    watcher.model.policy.cpu().set_training_mode(False)
    expected = watcher.model.policy.get_distribution(seen, views.action_mask).distribution.probs
    agent = make_agent(f"{model}:temperature=1", "66")
    assert agent.probabilities(views) == pytest.approx(expected.detach().numpy(), abs=1e-4)
    assert agent.probabilities(views[0]) == pytest.approx(expected[0].detach().numpy(), abs=1e-4)


@pytest.mark.parametrize("opponents", ["self", "random"])
def test_ppo_learns_from_the_history_that_belongs_to_each_observation(opponents):
    class Check(Watcher):
        def _on_rollout_end(self):
            (batch,) = self.model.rollout_buffer.get(10_000)
            seen, played = batch.observations, game.observation_layout.indices["played"].ravel()
            cards = (seen["history"] >= 0) & (seen["history"] < len(game.deck))
            counts.append([cards.sum(1).tolist(), seen["observation"][:, played].sum(1).tolist()])

    game, counts = cardenvs.make_game("369"), []
    options = {"policy": "MultiInputPolicy", "tuning": ROLLOUTS, "opponents": opponents, **QUICK}
    train(game, "run", steps=256, history=True, callback=Check(), **options)
    assert len(counts) == 2 and all(moves == cards and max(moves) for moves, cards in counts)


def by_the_first_move(view):
    """The observation does not say which card was played first."""
    moves = [token for token in view.history if 0 <= token < len(view.game.deck)]
    return view.legal[-1 if moves and moves[0] < 26 else 0]


class FirstMove(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 1)

    def forward(self, seen):
        first = seen["history"][:, 14:15]
        return ((first >= 0) & (first < 26)).float() * 10 - 5


def test_a_clone_learns_what_only_the_history_shows_and_goes_on_and_enters_every_tool():
    def stop(progress):
        if progress.steps > 5000:
            raise KeyboardInterrupt

    tuning = {"batch_size": 128, "num_envs": 8, "replays": 8, "learning_rate": 0.05}
    options = policy(FirstMove) | {"history": True, "max_deals": 1}
    cloning = {"method": "clone", "teacher": by_the_first_move, "tuning": tuning, "steps": 40_000}
    with pytest.raises(KeyboardInterrupt):
        train("369", "run", on_progress=stop, **options, **cloning)
    seen = []
    model = train(
        "369", "run", on_progress=lambda p: seen.append(p.steps), **options, **cloning
    ).model
    assert seen[0] > 0
    views = positions("369", moves=21)
    views = views[np.flatnonzero(views.action_mask.sum(1) > 1)]
    expected = [views.game.action(by_the_first_move(views[row])) for row in range(len(views))]
    assert np.mean(make_agent(model, "369").act(views) == expected) > 0.8

    tuned = train("369", "ppo", init=model, steps=256, self_play=0.5, tuning=ROLLOUTS, **options)
    run_arena("369", [model, tuned.model], blocks=2, max_deals=1, jobs=2, out="arena")
    assert len(study_runs("369", {"mine": ["run"]}, checkpoints=2, deals=240).summary) == 1
    inputs = torch.tensor(views.observation), torch.tensor(views.history)
    assert load_network(model, "369")(*inputs)[0].shape == views.action_mask.shape
    with pytest.raises(ValueError, match="also takes the histories"):
        load_network(model, "369")(inputs[0])
    with pytest.raises(ModelError, match="history=True"):
        train("369", "flat", init=model, policy="MlpPolicy")


def test_a_policy_clones_records_from_the_command():
    run_arena("66", ["heuristic"], blocks=20, max_deals=1, out="arena")
    words = "train 66 --max-deals 1 --method clone --records arena --steps 2048 --out run --history"
    words += " --policy MultiInputPolicy --evaluation-matches 1"
    assert "Trained for 2,048" in CliRunner().invoke(app, words.split()).output
    assert Model.load("run/model.safetensors").architecture["history"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "policy of your own"),
        ({"policy": "MlpPolicy"}, "must take a dict of observation and history"),
        ({"policy": RecurrentPPO.policy_aliases["MlpLstmPolicy"]}, "RecurrentPPO has no masks"),
        ({"method": "lookahead"}, "not of lookahead"),
    ],
)
def test_a_history_that_nothing_would_read_is_refused(options, message):
    with pytest.raises(OptionError, match=message):
        train("66", "run", history=True, **options)
    assert not Path("run").exists()


@pytest.mark.parametrize(
    "options",
    [
        {"history": True},
        {"mask_in_observation": True},
        {"history": True, "mask_in_observation": True},
    ],
)
def test_predict_plays_a_model_of_dict_observations(options):
    env = make_vec_env("66", 32, seed=0, **options)
    model = MaskablePPO("MultiInputPolicy", env, n_steps=8, n_epochs=1).learn(256)
    expected = model.predict(env.reset(), action_masks=env.action_masks(), deterministic=True)[0]
    assert (make_agent(model.predict, "66").act(env.view()) == expected).all()
    assert run_arena("66", [model.predict], blocks=2, max_deals=1).matches
    model.save("m.zip")
    with pytest.raises(ModelError, match="its predict method"):
        make_agent("m.zip", "66")


@pytest.mark.parametrize("key", ["history", "observation"])
def test_predict_is_refused_if_a_wrapper_changed_a_part_of_the_dict(key):
    env = VecNormalize(make_vec_env("66", 8, history=True), norm_obs_keys=[key])
    model = MaskablePPO("MultiInputPolicy", env, n_steps=8, n_epochs=1).learn(64)
    with pytest.raises(ModelError, match="wrapper had changed"):
        make_agent(model.predict, "66")


@pytest.mark.parametrize("options", [{}, {"method": "clone", "teacher": "heuristic"}])
def test_max_grad_norm_clips_the_gradient_and_stays_with_the_run(options, monkeypatch):
    def step(optimiser, closure=None):
        gradients = [each.grad for each in optimiser.param_groups[0]["params"]]
        norms.append(nn.utils.get_total_norm(gradients).item())

    monkeypatch.setattr(torch.optim.Adam, "step", step)
    options = {"policy": "MlpPolicy", "steps": 256, **QUICK, **options}
    tuning = {"num_envs": 16, "batch_size": 64} if "teacher" in options else ROLLOUTS
    norms = []
    train("66", "run", tuning=tuning | {"max_grad_norm": 0.01}, **options)
    train("66", "run", **options | {"steps": 4096})
    assert len(norms) > 20 and norms == pytest.approx([0.01] * len(norms), rel=1e-3)
    with pytest.raises(RunFolderError, match=r"max_grad_norm was 0\.01"):
        train("66", "run", tuning={"max_grad_norm": 0.5}, **options | {"steps": None})
    train("66", "free", tuning=tuning | {"max_grad_norm": 0}, **options)
    assert norms[-1] > 0.1
    with pytest.raises(RunFolderError, match="max_grad_norm"):
        train("66", "free", tuning={"max_grad_norm": 0.5}, **options)
