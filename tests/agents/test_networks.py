"""The networks against their definitions, and `probabilities` against what agents do."""

import numpy as np
import pytest
import torch
from scipy.stats import binom
from support import every_game

import cardenvs
from cardenvs import make_agent, make_game
from cardenvs.agents.networks.architectures import Suits
from cardenvs.agents.networks.models import Model, write_tensors
from cardenvs.core.layout import Layout, Section
from cardenvs.training.network.suits import TorchSuits

SUITS = "CDHS"
ADDED_SINCE = {"369": ("trick", "voids", "tricks_left"), "66": ("led", "shown", "card_points")}
"""For a made-up version 0: sets of the table and of each seat, and a number."""


def varied_views(game, tables=16):
    """Batches from all stages of the first few deals."""
    batch = cardenvs.make_batch(game, tables, seed=0)
    batch.reset()
    for move in range(120):
        if move % 11 == 0:
            yield batch.view()
        batch.step(batch.random_actions(**dict.fromkeys(game.ruinous_actions, move % 10 == 9)))


def random_weights(layers):
    """For layers of these (inputs, outputs). Unlike a new network's, no bias is zero."""
    rng, weights = np.random.default_rng(0), {}
    for name, (inputs, outputs) in layers.items():
        weights[f"{name}.weight"] = rng.normal(0, 1.5 / inputs**0.5, (outputs, inputs))
        weights[f"{name}.bias"] = rng.normal(0, 0.3, outputs)
    return {name: weight.astype(np.float32) for name, weight in weights.items()}


def linear(weights, name, inputs):
    return inputs @ weights[f"{name}.weight"].T.astype(float) + weights[f"{name}.bias"]


def relu(x):
    return np.maximum(x, 0)


def inputs_of(layout, suit):
    """A suit's quarter of every set or, for None, all the numbers."""
    found = []
    for field, places in layout:
        for row in np.atleast_2d(places):
            if field.code == "set" and suit:
                found += list(np.split(row, 4)[SUITS.index(suit)])
            elif field.code != "set" and not suit:
                found += list(row)
    return found


def actions_of(game, suit):
    """Those that play a card of the suit or, for None, no card."""
    suits = [name[-1] if name[-1] in SUITS else None for name in game.action_names]
    return [action for action, own in enumerate(suits) if own == suit]


def suit_weights(game, layout, width, depth):
    square = ["table", *(f"{kind}{block}" for block in range(depth) for kind in ("own", "all"))]
    ends = {
        "suit_in": (len(inputs_of(layout, "C")), width),
        "table_in": (len(inputs_of(layout, None)), width),
        "suit_out": (width, len(actions_of(game, "C"))),
        "table_out": (width, len(actions_of(game, None)) + 1),
    }
    return random_weights(ends | dict.fromkeys(square, (width, width)))


def suit_outputs(game, layout, weights, depth, observations):
    """The logits and the values, one suit at a time."""
    context = linear(weights, "table_in", observations[:, inputs_of(layout, None)])
    hidden = [
        relu(linear(weights, "suit_in", observations[:, inputs_of(layout, suit)]) + context)
        for suit in SUITS
    ]
    for block in range(depth):
        shared = linear(weights, f"all{block}", sum(hidden) / 4)
        hidden = [own + relu(linear(weights, f"own{block}", own) + shared) for own in hidden]
    summary = relu(linear(weights, "table", sum(hidden) / 4) + context)
    table = linear(weights, "table_out", summary)
    logits = np.empty((len(observations), len(game.action_names)))
    logits[:, actions_of(game, None)] = table[:, :-1]
    for suit, own in zip(SUITS, hidden, strict=True):
        logits[:, actions_of(game, suit)] = linear(weights, "suit_out", own)
    return logits, table[:, -1]


def mlp_weights(game, layout, depth):
    names = [*(f"hidden{layer}" for layer in range(depth)), "out"]
    sizes = [layout.size, *[16] * depth, len(game.action_names)]
    return random_weights({name: sizes[n : n + 2] for n, name in enumerate(names)})


def mlp_logits(weights, depth, observations):
    hidden = observations
    for layer in range(depth):
        hidden = np.tanh(linear(weights, f"hidden{layer}", hidden))
    return linear(weights, "out", hidden)


def masked(logits, views):
    return np.where(views.action_mask, logits, -np.inf)


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("game", ["369", "369:players=5", "66"])
@pytest.mark.parametrize(("width", "depth"), [(64, 3), (24, 0), (100, 2)])
def test_the_compiled_network_and_torchs_compute_the_definition(game, width, depth):
    game = make_game(game)
    weights = suit_weights(game, game.observation_layout, width, depth)
    compiled, trainable = Suits(game, {"depth": depth}, weights), TorchSuits(game, width, depth)
    trainable.layers.load_state_dict({name: torch.tensor(w) for name, w in weights.items()})
    for views in varied_views(game):
        logits, values = suit_outputs(
            game, game.observation_layout, weights, depth, views.observation
        )
        with torch.no_grad():
            torch_logits, torch_values = trainable(torch.tensor(views.observation))
        assert_close(torch_logits, logits)
        assert_close(torch_values[:, 0], values)
        compiled_logits, compiled_values = compiled.outputs(views)
        assert_close(compiled_logits, masked(torch_logits, views))
        assert_close(compiled_values, torch_values[:, 0])


def older_layout(game):
    def thinned(section):
        return Section(*(f for f in section.fields if f.name not in ADDED_SINCE[game.name]))

    return Layout(*((thinned(section), times) for section, times in game.observation_layout.parts))


def older_observations(views):
    """Today's, with the newer fields cut out."""
    game = views.game
    newer = [game.observation_layout.indices[name].ravel() for name in ADDED_SINCE[game.name]]
    return np.delete(views.observation, np.concatenate(newer), axis=1)


@pytest.fixture
def load_as_version_0(monkeypatch, tmp_path):
    def load(game, architecture, weights):
        layouts = {0: older_layout(game), **game.observation_layouts}
        monkeypatch.setattr(type(game), "observation_layouts", layouts)
        about = {"game": game.name, "options": game.options, "architecture": architecture}
        path = tmp_path / "old.safetensors"
        write_tensors(path, "cardenvs model", about | {"observation_version": 0}, weights)
        return Model.load(path).network()

    return load


@every_game
def test_a_suit_network_for_an_older_observation_computes_what_it_did(game, load_as_version_0):
    game = make_game(game)
    layout = older_layout(game)
    weights = suit_weights(game, layout, 24, 2)
    network = load_as_version_0(game, {"kind": "suits", "depth": 2}, weights)
    for views in varied_views(game):
        logits, values = suit_outputs(game, layout, weights, 2, older_observations(views))
        assert_close(network.logits(views), masked(logits, views))
        assert_close(network.outputs(views)[1], values)


@every_game
@pytest.mark.parametrize("depth", [0, 2])
def test_an_mlp_for_an_older_observation_computes_what_it_did(game, depth, load_as_version_0):
    game = make_game(game)
    weights = mlp_weights(game, older_layout(game), depth)
    architecture = {"kind": "mlp", "depth": depth, "activation": "tanh"}
    network = load_as_version_0(game, architecture, weights)
    for views in varied_views(game):
        logits = mlp_logits(weights, depth, older_observations(views))
        assert_close(network.logits(views), masked(logits, views))


def check_probabilities(agent, game, draws=2000):
    for views in varied_views(game, tables=2):
        chances = agent.probabilities(views)
        assert chances.shape == views.action_mask.shape
        assert (chances >= 0).all() and not chances[views.action_mask == 0].any()
        assert_close(chances.sum(axis=1), 1)
        assert_close(agent.probabilities(views[1]), chances[1])
        counts = np.bincount(agent.act(views[[1] * draws]), minlength=len(game.action_names))
        least, most = binom.interval(1 - 1e-7, draws, chances[1])
        assert ((least <= counts) & (counts <= most)).all(), (counts, draws * chances[1])


@pytest.mark.parametrize(
    ("game", "spec"),
    [
        *(
            (game, spec)
            for game in ("369", "66")
            for spec in ("random", "heuristic", "net", "net:temperature=1", "net:temperature=3")
        ),
        ("66", "random:close=false"),
        ("369", "heuristic:penalty_counts=none"),
        ("369", "net:penalty_counts=none,temperature=1"),
    ],
)
def test_built_in_agents_act_with_their_probabilities(game, spec):
    check_probabilities(make_agent(spec, game, 0), make_game(game))


@every_game
@pytest.mark.parametrize("temperature", [0, 0.5])
def test_an_mlp_acts_with_its_probabilities(game, temperature, tmp_path):
    game, path = make_game(game), tmp_path / "mlp.safetensors"
    architecture = {"kind": "mlp", "depth": 1, "activation": "tanh"}
    Model(game, architecture, mlp_weights(game, game.observation_layout, 1)).save(path)
    check_probabilities(make_agent(f"{path}:temperature={temperature}", game, 0), game)


@pytest.mark.parametrize("game", ["369", "66"])
@pytest.mark.parametrize("temperature", [0, 1])
def test_threads_do_not_change_a_nets_moves(game, temperature):
    batch = cardenvs.make_batch(game, 1300, seed=0)
    batch.reset()
    one, three = (
        cardenvs.make_agent(f"net:temperature={temperature},threads={threads}", game, seed=0)
        for threads in (1, 3)
    )
    for _ in range(6):
        actions = one.act(view := batch.view())
        assert (actions == three.act(view)).all()
        # `probabilities` always runs the whole network, and `act` only what the legal moves need.
        assert temperature or (actions == one.probabilities(view).argmax(axis=1)).all()
        batch.step(actions)
