"""The likelihood of a world, against a replay of its deal."""

import copy
import math

import numpy as np
import pytest
from scipy.special import softmax
from support import cards_of, random_move, records, started

import cardenvs
from cardenvs.agents.networks.models import shipped_model
from cardenvs.agents.search import styles
from cardenvs.agents.search.champion import OpponentModel
from cardenvs.agents.search.determinization import scratch_for
from cardenvs.agents.search.styles import Rivals
from cardenvs.arena import run_arena
from cardenvs.engine.kernels import stepping
from cardenvs.engine.templates import kernels_for
from cardenvs.tables.single_seat import SingleSeatTables

RANDOM_SHARE = 0.1
TRUSTING = np.tile([1.0, 0, 0, 0], (5, 1))


def in_the_second_deal(game, seed):
    """The environment before each move of it, with a way to start it again in other cards."""
    env, rng = started(game, seed), np.random.default_rng(seed)
    s, earlier = records(env)[0], []
    dealer, first_deal = int(s.dealer), cards_of(env.game, s)
    while s.deal == 0:
        earlier.append(random_move(env, rng))
        env.step(earlier[-1])

    def redealt(cards):
        again = started(game, options={"dealer": dealer, "deals": [first_deal, cards]})
        for action in earlier:
            again.step(action)
        return again

    while s.deal == 1:
        yield env, redealt
        env.step(random_move(env, rng))


def as_deal(game, numbers):
    cards = (game.deck.names[number] for number in numbers)
    hands = [[next(cards) for _ in range(game.hand_size)] for _ in range(game.players)]
    return {"hands": hands, "stock": [next(cards) for _ in range(game.stock_size)]}


def replay(env, moves, network, shares):
    """For each move: who made it, how likely it was, and whether it was legal."""
    heuristic = cardenvs.make_agent("heuristic", env.game)
    for action in moves:
        view = env.view()
        legal, policy = view.action_mask, softmax(network.logits(view)[0])
        by_network = (1 - RANDOM_SHARE) * policy[action] + RANDOM_SHARE / legal.sum()
        others = softmax(network.logits(view)[0] / 4)[action], heuristic.act(view) == action
        chance = shares[view.seat] @ [by_network, *others, 1 / legal.sum()]
        yield view.seat, chance, legal[action]
        # Not `step`, so that an illegal move is counted.
        kernels_for(env.game)[stepping.move](records(env), np.array([0]), np.array([action]))


@pytest.mark.parametrize(
    ("game", "deals", "stride"),
    [("369", 1, 5), ("369:players=3", 1, 7), ("66", 6, 2), ("66:rules=santase", 12, 1)],
)
def test_it_is_the_chance_of_the_others_latest_moves(game, deals, stride):
    rng, illegal = np.random.default_rng(0), 0
    network = shipped_model(started(game).game).network()
    for seed in range(deals):
        for env, redealt in in_the_second_deal(game, seed):
            view, scratch = env.view(), scratch_for(env.game)
            moves, seat = [env.game.action(name) for name in view.moves], int(view.seat)
            if len(moves) % stride:
                continue
            world, key = view.sample(rng).states, int(rng.integers(1 << 60))
            scratch.world[:] = world
            log_likelihood = kernels_for(env.game)[styles.log_likelihood]
            shares = rng.dirichlet([1, 1, 1, 1], env.game.players) if seed % 2 == 0 else TRUSTING
            chances = np.empty((env.game.players, 52, 4))
            rivals = Rivals(shares, 0, scratch.trial.copy(), chances)
            found = {
                memory: log_likelihood(scratch, seat, memory, network.packed, rivals, key, chances)
                for memory in (0, 1, 2, 7, 100)
            }

            past = redealt(as_deal(env.game, scratch.cards))
            history = list(replay(past, moves, network, shares))
            assert cards_of(env.game, records(past)[0]) == cards_of(env.game, world[0])
            for memory, total in found.items():
                latest = history[::-1][:memory]
                expected = sum(math.log(chance) for mover, chance, _ in latest if mover != seat)
                assert total == pytest.approx(expected, abs=1e-6)
            illegal += sum(mover != seat and not legal for mover, _, legal in history)
    # Where marriages are automatic, a seat cannot have led a plain king while it held the queen.
    assert not illegal


def shares_learnt(game, champion, others, seed=0):
    """Of each other seat, after one match."""
    env = started(game, seed)
    agents = [cardenvs.make_agent(spec, env.game, seed=seed) for spec in (champion, *others)]
    agents[0].start(env.game, 0)
    while not records(env)[0].match_over:
        view = env.view()
        env.step(agents[view.seat].act(view))
    return getattr(agents[0], "agent", agents[0]).opponent_model.shares[1:]


@pytest.mark.parametrize(
    ("champion", "net"),
    [
        ("champion:worlds=8", "net:temperature=0"),
        ("champion:worlds=8,penalty_counts=none", "net:penalty_counts=none"),
        ("champion:ms=0", "net:temperature=0"),
    ],
)
def test_champion_learns_the_planted_style_of_each_seat(champion, net):
    loose = net.replace("temperature=0", "other_rules=false") + ",temperature=4"
    shares = shares_learnt("369:players=5", champion, [net, loose, "heuristic", "random"])
    assert (shares.diagonal() >= 0.5).all()


@pytest.mark.parametrize(("other", "style"), [("net", 0), ("heuristic", 2), ("random", 3)])
def test_it_learns_in_66_too_where_some_cards_are_never_shown(other, style):
    assert shares_learnt("66:rules=santase", "champion:worlds=32", [other])[0, style] >= 0.5


def test_each_match_starts_from_full_trust_and_a_copy_learns_alone():
    game = cardenvs.make_game("369")
    first = cardenvs.make_agent("champion", game)
    second = copy.deepcopy(first)
    second.opponent_model.learn(np.tile([0.01, 0.02, 0, 0.25], (1, 4, 10, 1)))
    assert (first.opponent_model.shares[:, 0] == 1).all() and (
        second.opponent_model.shares[:, 0] < 0.3
    ).all()
    second.start(game, 0)
    assert (second.opponent_model.shares[:, 0] == 1).all()


@pytest.mark.parametrize(
    "champion", ["champion:worlds=2", "champion:worlds=2,penalty_factor=2,other_rules=true"]
)
def test_at_a_table_it_learns_once_a_deal_in_each_match(champion, monkeypatch):
    learners = []
    monkeypatch.setattr(OpponentModel, "learn", lambda trust, _: learners.append(trust))
    run_arena("369:players=3,max_deals=3", [champion], field="random", blocks=2)
    assert sorted(map(learners.count, set(learners))) == [2] * 6


def test_tables_keep_no_events_once_champion_has_left_them():
    tables = SingleSeatTables("66", 2, opponents="champion:worlds=2", seed=0, max_deals=1)
    tables.reset()
    assert tables.matches.events
    tables.set_opponents("heuristic")
    for _ in range(2):  # The first time, it has matches to finish.
        tables.reset()
    assert tables.matches.events is None and not tables.roster.needs_python
