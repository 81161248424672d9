"""The searches and the shipped nets."""

import copy
import dataclasses
import itertools
import os
import pickle
import signal
import time
from collections import Counter
from itertools import islice

import numpy as np
import pytest
from support import (
    cards_of,
    dealt,
    every_configuration,
    over,
    play,
    positions,
    python,
    records,
    started,
)

import cardenvs
from cardenvs import ModelError, OptionError, make_agent
from cardenvs.agents.networks import models
from cardenvs.agents.networks.models import ModelAgent
from cardenvs.agents.search import ismcts, ismcts_tree
from cardenvs.agents.search.champion import ChampionAgent
from cardenvs.arena import run_arena
from cardenvs.core.arrays import as_bytes

SHIPPED = ["369:players=3", "369", "369:players=5", "66", "66:rules=santase", "66:rules=schnapsen"]
SEARCHES = ["ismcts:simulations=30", "champion:worlds=5", "pimc:worlds=1"]
PAIRS = [
    (game, spec)
    for game, spec in itertools.product(SHIPPED, SEARCHES)
    if game.startswith("66") or not spec.startswith("pimc")
]
TIMED = [("369", "ismcts"), ("369", "champion"), ("66", "champion"), ("66", "pimc")]


def retraced(game, world, key):
    """Reset options that deal cards from which the deal's moves lead to this world."""
    cards = np.full(len(game.deck), -1, np.int8)
    game.code.retrace(world, key, cards)
    names = [game.deck.names[card] for card in cards[: game.cards.bit_count()]]
    hands = [names[seat * game.hand_size :][: game.hand_size] for seat in range(game.players)]
    stock = names[game.players * game.hand_size :]
    return {"dealer": int(world.dealer), "deals": [{"hands": hands, "stock": stock}]}


@pytest.mark.parametrize(("game", "spec"), [*PAIRS, *((game, "net") for game in SHIPPED)])
def test_the_hidden_cards_change_no_choice_and_no_value(game, spec):
    rng, compared = np.random.default_rng(0), 0
    for seed in range(3):
        for env in itertools.islice(positions(game, seed, max_deals=1), 4 + seed, None, 5):
            view, worlds = env.view(), env.view().sample(rng, 1).copy()
            options = retraced(env.game, worlds._states[0], seed)
            twin = started(game, seed + 50, options, max_deals=1)
            try:
                play(twin, " ".join(view.moves))
            except cardenvs.IllegalActionError:  # A marriage that would have declared itself.
                continue
            compared += cards_of(env.game, records(env)[0]) != cards_of(env.game, records(twin)[0])
            bots = [make_agent(spec, env.game, seed=1) for _ in range(2)]
            action = bots[0].act(view)
            assert view.action_mask[action] and action == bots[1].act(twin.view())
            if spec != "net":
                values = bots[0].values(view)
                assert np.array_equal(values, bots[1].values(twin.view()), equal_nan=True)
                assert np.array_equal(np.isfinite(values), view.action_mask)
    assert compared >= 2


@every_configuration
def test_retraced_cards_lead_to_the_world(game):
    arrived = tried = 0
    for seed in range(4):
        for key, env in enumerate(positions(game, seed)):
            if records(env)[0].deal > 0:
                break
            world = env.worlds()._states[0]
            twin, tried = started(game, 0, retraced(env.game, world, key)), tried + 1
            try:
                play(twin, " ".join(env.view().moves))
            except cardenvs.IllegalActionError as error:
                assert "always declare" in str(error)
                continue
            assert cards_of(env.game, records(twin)[0]) == cards_of(env.game, world)
            arrived += 1
    assert arrived > 0.7 * tried


def test_a_card_is_retraced_to_any_place_that_came_before_it_showed():
    env = dealt("9H AH KC QC AS AD", "9C 9D 9S JC JD JS", face_up="TH")
    play(env, "AS JS marry-KC 9C")
    world, first_draws, second_draws = env.worlds()._states[0], Counter(), Counter()
    for key in range(3000):
        world.dealt, world.stock[-4:] = 0, -1  # As for a rival, whose draws nobody saw.
        stock = retraced(env.game, world, key)["deals"][0]["stock"]
        first_draws[stock[0]] += 1
        second_draws[stock[2]] += 1
    assert "AS" not in first_draws and not {"AS", "KC", "QC"} & set(second_draws)
    assert first_draws["QC"] == pytest.approx(3000 / 6, rel=0.15)
    assert sorted(second_draws.values()) == pytest.approx([3000 / 5] * 5, rel=0.15)


@pytest.mark.parametrize(("game", "name"), TIMED)
def test_a_search_keeps_to_its_time(game, name, monkeypatch):
    bot, view = make_agent(f"{name}:ms=20", game, 0), started(game).view()
    bot.act(view)
    ticks = iter(range(10**6))
    monkeypatch.setattr(time, "perf_counter", lambda: next(ticks) / 1000)
    assert np.array_equal(np.isfinite(bot.values(view)), view.action_mask)
    assert 15 <= next(ticks) <= 23


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX timers")
@pytest.mark.parametrize(("game", "name"), [*TIMED, ("66", "montecarlo")])
def test_ctrl_c_stops_a_search_and_leaves_it_usable(game, name):
    view, unit = started(game).view(), "simulations" if name == "ismcts" else "worlds"
    make_agent(f"{name}:ms=0", game).values(view)  # Compiled before the clock runs.
    bot = make_agent(f"{name}:{unit}=1000000000", game)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for _ in range(2):
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            with pytest.raises(KeyboardInterrupt):
                bot.values(view)
    finally:
        signal.signal(signal.SIGALRM, previous)


@pytest.mark.parametrize("spec", [*SEARCHES, "net:temperature=1"])
def test_copies_and_reseeded_bots_choose_alike(spec):
    batch = cardenvs.make_batch("66", 6, seed=0)
    batch.reset()
    for _ in range(6):
        batch.step(batch.random_actions(close=False))
    bot, before = make_agent(spec, "66", 0), as_bytes(batch.view().states).copy()
    first = bot.act(view := batch.view())
    copies = [copy.deepcopy(bot), pickle.loads(pickle.dumps(bot))]
    second = bot.act(view)
    assert all(np.array_equal(each.act(view), second) for each in copies)
    bot.reseed(0)
    assert np.array_equal(bot.act(view), first)
    assert np.array_equal(as_bytes(view.states), before)


def test_the_tree_counts_availability_and_values_for_each_mover():
    env = dealt("9H AH KC QC AS AD", "9C 9D 9S JC JD JS", face_up="TH")
    play(env, "AS JS close")
    bot = make_agent("ismcts:simulations=3000", env.game, 0)
    action = bot.act(env.view())
    nodes = bot._tree

    def children(parent):
        number = nodes[parent].first_child
        while number != ismcts_tree.NO_NODE:
            yield number
            number = nodes[number].sibling

    assert sum(nodes[child].visits for child in children(ismcts_tree.ROOT)) == 3000
    lead = next(child for child in children(ismcts_tree.ROOT) if nodes[child].action == action)
    replies = nodes[list(children(lead))]
    assert (replies["visits"] <= replies["available"]).all()
    assert (replies["available"] < 0.9 * nodes[lead].visits).all()  # It holds each only at times.
    assert replies["total"].sum() == pytest.approx(-nodes[lead].total, abs=3)


def test_a_full_tree_goes_on(monkeypatch):
    monkeypatch.setattr(ismcts, "MAX_NODES", 60)
    view = started("369").view()
    assert np.array_equal(
        np.isfinite(make_agent("ismcts", "369", 0).values(view)), view.action_mask
    )


@pytest.mark.parametrize("game", ["369", "66"])
def test_the_ladder_rises(game):
    def margin(agent, field, blocks):
        result = run_arena(game, [agent], field=field, blocks=blocks, max_deals=1, metric="margin")
        return result.standings.margin_low[0]

    assert margin("net", "heuristic", 1000) > 0.2
    assert margin("champion:worlds=8", "heuristic", 150) > 0
    assert margin("ismcts:simulations=100", "random", 40) > 0


@pytest.mark.parametrize("spec", ["champion", "champion:worlds=1", "champion:ms=0"])
def test_a_certain_result_overrules_the_prior(spec):
    """The position is from column 146 of Martin Tompa's Schnapsen Log, with made-up moves."""
    known = {"holding": "KS JS QH AC QD", "face_up": "JD", "moves": "AD TC KC QC KD JH TS TD JC"}
    view = cardenvs.position("66", rules="schnapsen", dealer=1, **known)
    names = view.game.action_names
    assert names[make_agent("net", view.game).act(view)] != "AC"
    assert {names[make_agent(spec, view.game, seed).act(view)] for seed in range(50)} == {"AC"}


@every_configuration
def test_champion_lists_each_layout_once_where_they_are_few(game):
    rng, listed = np.random.default_rng(0), 0
    bot = make_agent("champion:other_rules=true", game, 0) if ":" not in game else None
    for seed in range(4):
        for env in islice(positions(game, seed), 52):
            view, sampler = env.view(), np.empty(env.game.code.SAMPLER_SIZE)
            env.game.code.prepare_sampler(view.states_to_move()[0], sampler)
            if 1 < (count := env.game.code.count_layouts(view.states_to_move()[0], sampler)) <= 64:
                sampled = {hands.tobytes() for hands in view.sample(rng, 1500).states["hands"]}
                assert len(sampled) == count
                listed += 1
                if bot:
                    bot.values(view)
                    layouts = bot._scratch.layouts["hands"][: int(count)]
                    assert {hands.tobytes() for hands in layouts} == sampled
    assert listed


def test_enough_evidence_overcomes_any_prior():
    net = models.shipped_model(cardenvs.make_game("66"))
    # A lead of the ace of trumps reaches 66. Each net is as sure as can be of a move of its own.
    env = dealt("AH TH KH QH AS 9C", "9S JS 9D JD QD JC", top="AC TC AD TD", face_up="9H")
    play(env, "AS JS marry-KH 9S")
    view, rng, overruled = env.view(), np.random.default_rng(0), 0
    for _ in range(8):
        whims = {
            name: rng.normal(0, 1e3, w.shape).astype(w.dtype)
            for name, w in net.weights.items()
            if name.startswith("suit_out")
        }
        pigheaded = dataclasses.replace(net, weights={**net.weights, **whims})
        prior, search = ModelAgent(pigheaded, env.game), ChampionAgent(env.game, 0, pigheaded)
        values = ChampionAgent(env.game, 0, pigheaded, prior=False).values(view)
        blunders = values < np.nanmax(values) - 0.2
        assert not blunders[search.act(view)]
        overruled += blunders[prior.act(view)]
    assert overruled


def test_match_worth_follows_the_score():
    def worth(game, scores, points, deal=5):
        worlds = started(game).worlds()
        s = worlds._states[0]
        s.deal_over, s.deal = True, deal
        s.points[: len(points)], s.scores[: len(points)] = points, np.add(scores, points)
        return worlds.rewards("match")[0]

    assert worth("66", [0, 0], [2, 0]) == pytest.approx([2, -2])
    assert worth("66", [6, 3], [1, 0]) == pytest.approx(worth("66", [6, 3], [3, 0]))
    assert worth("66", [6, 3], [0, 3])[0] < worth("66", [6, 3], [0, 1])[0] < 0
    assert worth("369", [0] * 4, [1, 0, 0, 0], deal=1)[0] == pytest.approx(1, abs=0.05)
    # In the last deal, overtaking the leader is worth more than the same points far behind.
    close, far = ([score, 30, 0, 0] for score in (27, -40))
    assert worth("369", close, [5, 0, 0, 0], 12)[0] > 2 * worth("369", far, [5, 0, 0, 0], 12)[0]


@pytest.mark.parametrize("game", SHIPPED)
def test_a_net_heeds_the_match_score(game):
    batch, bot = cardenvs.make_batch(game, 500, seed=0), make_agent("net", game)
    batch.reset()
    for _ in range(5):
        batch.step(bot.act(batch.view()))
    level, behind = batch.view(), batch.view()
    behind._states["scores"][
        np.arange(500), behind.seat - 1 + batch.game.players * (behind.seat == 0)
    ] = 6
    assert (bot.act(level) != bot.act(behind)).any()


@pytest.mark.parametrize("name", ["net", "champion:worlds=3"])
@pytest.mark.parametrize("counts", [(), (3, 6, 9, 12)])
def test_nets_refuse_other_penalty_counts_unless_told(name, counts):
    other, joined = started("369", penalty_counts=counts), name + (":" if name == "net" else ",")
    with pytest.raises(ModelError, match="other_rules=true"):
        make_agent(name, other.game)
    with pytest.raises(ModelError, match="other_rules=true"):
        make_agent(name, "369").act(other.view())
    usual = started("369")
    told = [
        make_agent(joined + o, other.game, 0) for o in ("other_rules=true", "penalty_counts=3,6,9")
    ]
    bot = make_agent(name, usual.game, 0)
    for _ in range(52):
        action = bot.act(usual.view())
        assert [each.act(other.view()) for each in told] == [action, action]
        usual.step(action)
        other.step(action)


@pytest.mark.parametrize("spec", ["heuristic:", "montecarlo:worlds=3,", "ismcts:simulations=20,"])
def test_a_belief_is_the_same_as_playing_under_those_counts(spec):
    real, believed = started("369", max_deals=1), started("369", max_deals=1, penalty_counts=(2, 5))
    believer, plain = make_agent(f"{spec}penalty_counts=2,5", "369", 0), spec.rstrip(":,")
    native, informed, differed = make_agent(plain, believed.game, 0), make_agent(plain, "369", 0), 0
    while not over(real):
        action = believer.act(real.view())
        assert action == native.act(believed.view())
        differed += action != informed.act(real.view())
        real.step(action)
        believed.step(action)
    assert differed


def test_twins_play_when_asked_for():
    for players in 3, 4, 5:
        for name in "net", "champion":
            bot = make_agent(f"{name}:penalty_counts=none", f"369:players={players}")
            assert bot.agent.model.game == cardenvs.make_game(
                "369", players=players, penalty_counts=()
            )


def test_the_nets_are_small_and_need_no_torch():
    assert sum(path.stat().st_size for path in models.NETS.rglob("*.safetensors")) < 10**7
    assert python(
        "import sys, cardenvs; env = cardenvs.make('66'); env.reset()\n"
        "cardenvs.make_agent('net', '66').act(env.view()); print('torch' in sys.modules)"
    ).split() == ["False"]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("ismcts:worlds=5", "Unknown ismcts option"),
        ("ismcts:simulations=5,ms=5", "not both"),
        ("ismcts:playouts=smart", "heuristic, random"),
        ("champion:ms=-1", "ms must be"),
        ("heuristic:penalty_counts=3", "Unknown heuristic option"),
    ],
)
def test_bad_options(spec, message):
    with pytest.raises(OptionError, match=message):
        make_agent(spec, "66")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_nothing_is_left_to_load_once_a_hosted_bots_clock_starts():
    code = """
import os, sys, cardenvs
from numba.core.dispatcher import Dispatcher
from cardenvs.agents.hosted.python_process import load_kernels
from cardenvs.agents.specs import parse_player
from cardenvs.agents.seat import Seat
from cardenvs.engine.kernels import solver_loop
from cardenvs.engine.templates import kernels_for
env = cardenvs.make("66"); env.reset(seed=0)
def loaded():
    modules = [m for name, m in sys.modules.items() if name.startswith("cardenvs.agents")]
    found = [f for m in modules for f in vars(m).values() if isinstance(f, Dispatcher)]
    solve = kernels_for(env.game)[solver_loop.solve_actions]
    return sum(len(f.signatures) for f in [*found, solve])
views = []
for _ in range(20):
    views.append(env.view()); env.step(views[-1].action_mask.argmax())
for spec in sys.argv[1:]:  # Each starts from a process that has loaded no agent's kernel.
    if not os.fork():
        load_kernels(seat := Seat(parse_player(spec, env.game), 0))
        before = loaded()
        print(spec, len([seat.agent.act(view) for view in views]), loaded() - before)
        break
    os.wait()
"""
    specs = ["montecarlo", "ismcts", "pimc:ms=1", "champion", "net"]
    assert python(code, *specs).splitlines() == [f"{spec} 20 0" for spec in specs]
