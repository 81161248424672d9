"""Model files, and users' own Stable-Baselines3 models."""

import io
import json
import os
import zipfile

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import VecNormalize
from support import every_game, python, started

import cardenvs
from cardenvs import MissingExtraError, ModelError, make_agent
from cardenvs.agents.networks.models import Model, ModelAgent, read_tensors, write_tensors
from cardenvs.envs.sb3 import make_vec_env
from cardenvs.training import convert
from cardenvs.training.ppo_policy import SuitPolicy


def views(game, tables=300):
    batch = cardenvs.make_batch(game, tables, seed=0)
    batch.reset()
    for _ in range(70):
        batch.step(batch.random_actions())
    return batch.view()


def scrambled(model):
    torch.manual_seed(0)
    for parameter in model.policy.parameters():
        parameter.data.normal_(0, 0.2)
    return model


def suit_learner(game):
    options = {"game": game, "width": 16, "depth": 2}
    return scrambled(MaskablePPO(SuitPolicy, make_vec_env(game), policy_kwargs=options))


@pytest.fixture
def model_file(tmp_path):
    suit_learner("369").policy.to_model().save(tmp_path / "a model.safetensors")
    return tmp_path / "a model.safetensors"


@every_game
def test_our_network_picks_the_same_actions_without_torch(game, tmp_path):
    learner, view = suit_learner(game), views(game, 1500)
    learner.policy.to_model().save(tmp_path / "m.safetensors")
    seen, masks = view.observation, view.action_mask
    expected = learner.predict(seen, deterministic=True, action_masks=masks)[0]
    actions = make_agent(tmp_path / "m.safetensors", game).act(view)
    # Cards of two suits that mirror each other tie exactly, and rounding picks between them.
    chances = learner.policy.get_distribution(torch.tensor(seen), masks).distribution.probs.detach()
    rows = np.arange(len(view))
    assert np.allclose(chances[rows, actions], chances[rows, expected], rtol=1e-5)
    assert np.mean(actions == expected) > 0.99


def test_our_network_treats_suits_alike():
    game, policy = cardenvs.make_game("66"), suit_learner("66").policy
    hands = ["AH TH KC QC AS 9D", "9C JD 9S JC QD JS"]
    stock = " ".join(card for card in game.deck.names if card not in " ".join(hands))
    chances = []
    for swap in {}, str.maketrans("CDHS", "HCSD"):
        deal = {"hands": [hand.translate(swap) for hand in hands], "stock": stock.translate(swap)}
        seen = started(game, options={"dealer": 1, "deals": [deal]}).last()[0]["observation"]
        probabilities = policy.get_distribution(torch.tensor(seen[None])).distribution.probs[0]
        chances.append(
            [probabilities[game.action(name.translate(swap))].item() for name in game.action_names]
        )
    assert chances[0] == pytest.approx(chances[1], abs=1e-5)


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [
        (MaskablePPO, {}),
        (MaskablePPO, {"net_arch": {"pi": [20, 9, 7], "vf": [5]}, "activation_fn": torch.nn.ReLU}),
        (PPO, {"net_arch": []}),
        (A2C, {}),
        (DQN, {"net_arch": [12]}),
    ],
)
def test_a_converted_model_picks_the_same_actions_as_sb3(algorithm, options, tmp_path):
    small = {"buffer_size": 10} if algorithm is DQN else {}
    model = scrambled(algorithm("MlpPolicy", make_vec_env("66"), policy_kwargs=options, **small))
    model.save(tmp_path / "m.zip")
    convert(tmp_path / "m.zip", tmp_path / "m.safetensors", "66")
    view = views("66")
    seen = torch.tensor(view.observation)
    scores = (
        model.q_net(seen)
        if algorithm is DQN
        else model.policy.get_distribution(seen).distribution.logits
    )
    expected = np.where(view.action_mask, scores.detach(), -np.inf).argmax(axis=1)
    for name in "m.zip", "m.safetensors":
        assert np.array_equal(make_agent(tmp_path / name, "66").act(view), expected)
    with pytest.raises(ModelError, match="another game or table size"):
        make_agent(tmp_path / "m.zip", "369")
    with pytest.raises(ModelError, match="already exists"):
        convert(tmp_path / "m.zip", tmp_path / "m.safetensors", "66")


class Doubling(FlattenExtractor):
    def forward(self, observations):
        return 2 * observations


@pytest.mark.parametrize(
    ("policy", "options", "message"),
    [
        ("MlpPolicy", {"activation_fn": torch.nn.ELU}, "activation"),
        ("MlpPolicy", {"features_extractor_class": Doubling}, "features extractor"),
        (type("Mine", (SuitPolicy,), {}), {"game": "66"}, "policy class"),
    ],
)
def test_an_architecture_that_cannot_be_reproduced_is_refused(policy, options, message, tmp_path):
    MaskablePPO(policy, make_vec_env("66"), policy_kwargs=options).save(tmp_path / "m.zip")
    with pytest.raises(ModelError, match=message):
        make_agent(tmp_path / "m.zip", "66")


def test_normalised_observations_are_refused_but_normalised_rewards_are_not(tmp_path):
    for norm_obs in False, True:
        env = VecNormalize(make_vec_env("66", 4), norm_obs=norm_obs)
        MaskablePPO("MlpPolicy", env, n_steps=16, n_epochs=1).learn(64).save(
            tmp_path / f"{norm_obs}.zip"
        )
    make_agent(tmp_path / "False.zip", "66")
    with pytest.raises(ModelError, match="VecNormalize"):
        make_agent(tmp_path / "True.zip", "66")


def test_nothing_in_a_zip_is_run(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    model = MaskablePPO("MlpPolicy", make_vec_env("66"))
    model.note = MakesAFolder()
    model.save(tmp_path / "in data.zip")
    make_agent(tmp_path / "in data.zip", "66")
    torch.save(MakesAFolder(), weights := io.BytesIO())
    with zipfile.ZipFile(tmp_path / "in weights.zip", "w") as archive:
        archive.writestr("data", json.dumps({}))
        archive.writestr("policy.pth", weights.getvalue())
    with pytest.raises(ModelError, match="more than weights"):
        make_agent(tmp_path / "in weights.zip", "66")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("game", "message"),
    [
        ("66", "plays 3-6-9, not 66"),
        ("369:players=3", "for 4 players, not 3"),
        ("369:penalty_counts=none", "other_rules=true"),
    ],
)
def test_a_model_for_another_game(model_file, game, message):
    with pytest.raises(ModelError, match=message):
        make_agent(model_file, game)
    with pytest.raises(ModelError, match=message):
        make_agent(model_file, "369").act(started(game).view())


def test_options_of_a_model(model_file):
    make_agent(f"{model_file}:other_rules=true", "369:penalty_counts=none,max_deals=2")
    view = views("369")
    best, warm, again = (
        make_agent(f"{model_file}:temperature={t}", "369", 0).act(view) for t in (0, 9, 9)
    )
    assert np.array_equal(warm, again)
    assert not np.array_equal(warm, best)


def test_a_model_of_single_deals_is_not_shown_the_score():
    model = suit_learner("369:max_deals=1").policy.to_model()
    agent = ModelAgent(model, cardenvs.make_game("369"))
    view = views("369")
    assert view.scores.any()
    assert np.array_equal(agent.act(view), agent.act(view.as_lone_deal()))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"observation_version": 0}, "version 0 of the observation"),
        ({"format_version": 2}, "upgrade cardenvs"),
        ({"game": "bridge"}, "Unknown game"),
        ({"options": {"players": 5}}, "cannot be played"),
        ({"architecture": {"kind": "suits", "depth": 10**9}}, "cannot be played"),
        ({"architecture": None}, "cannot be played"),
    ],
)
def test_a_wrong_description(model_file, change, message):
    about, weights = read_tensors(model_file, "cardenvs model")
    write_tensors(model_file, "cardenvs model", about | change, weights)
    with pytest.raises(ModelError, match=message):
        Model.load(model_file)


def test_files_that_are_cut_off_or_missing(model_file, tmp_path):
    MaskablePPO("MlpPolicy", make_vec_env("369")).save(tmp_path / "m.zip")
    for path in model_file, tmp_path / "m.zip":
        content = path.read_bytes()
        for size in 0, 5, 100, len(content) // 2, len(content) - 1:
            path.write_bytes(content[:size])
            with pytest.raises(ModelError, match="cut off"):
                make_agent(path, "369")
    with pytest.raises(ModelError, match="no file"):
        make_agent("absent.safetensors", "369")


def test_a_model_plays_without_torch_and_the_missing_extra_is_named(model_file):
    code = """
import sys
sys.modules["torch"] = None
import cardenvs
env = cardenvs.make("369")
env.reset()
env.step(cardenvs.make_agent(sys.argv[1], env.game).act(env.view()))
zipped = "cardenvs.make_agent('m.zip', '66')"
for attempt in "import cardenvs.training", "import cardenvs.envs.sb3", zipped:
    try:
        exec(attempt)
    except cardenvs.MissingExtraError as error:
        print(error)
"""
    assert python(code, model_file).count('pip install ".[train]"') == 3
    assert issubclass(MissingExtraError, ImportError)
