"""The open-card solver of 66, against a naive minimax over the naive rules."""

import copy

import numpy as np
import pytest
from support import CONFIGURATIONS, cards_of, over, random_move, records, reference, started

import cardenvs
from cardenvs import OptionError, make_agent
from cardenvs.core.arrays import clone
from cardenvs.engine import solver
from cardenvs.engine.kernel_types import SCORE

SIXTY_SIX = [game for game in CONFIGURATIONS if game.startswith("66")]
SEARCHES = ["montecarlo:worlds=1", "ismcts:simulations=1", "pimc:worlds=1", "champion:worlds=1"]


def after(referee, action):
    following = copy.copy(referee)
    for name, value in vars(referee).items():
        if isinstance(value, list):
            setattr(following, name, [copy.copy(item) for item in value])
    following.play(action)
    return following


def minimax(referee, low=-99, high=99):
    """Seat 0's lead in game points once the first deal is over."""
    if referee.deal_over:
        return referee.scores[0] - referee.scores[1]
    for action in referee.legal():
        value = minimax(after(referee, action), low, high)
        low, high = (max(low, value), high) if referee.player == 0 else (low, min(high, value))
        if low >= high:
            break
    return low if referee.player == 0 else high


def endings(game, most_cards, count):
    """Positions of first deals, each with the referee that has followed it."""
    found, seed = 0, 0
    while found < count:
        seed += 1
        env, rng = started(game, seed), np.random.default_rng(seed)
        s = records(env)[0]
        referee = reference(env.game, int(s.dealer))
        referee.deal(**cards_of(env.game, s))
        while s.deal == 0:
            left = sum(int(hand).bit_count() for hand in s.hands) + s.stock_size * s.stock_open
            if left <= most_cards:
                found += 1
                yield env, referee
                break
            action = random_move(env, rng)
            while most_cards > 12 and env.action_names[action] == "close":
                action = random_move(env, rng)
            referee.play(env.action_names[action])
            env.step(action)


@pytest.mark.parametrize("game", SIXTY_SIX)
@pytest.mark.parametrize(("most_cards", "count"), [(10, 25), (12, 5), (13, 2)])
def test_it_agrees_with_a_naive_minimax(game, most_cards, count):
    for env, referee in endings(game, most_cards, count):
        sign, values = 1 - 2 * referee.player, cardenvs.solve(env.worlds())[0]
        found = {env.action_names[a]: values[a] for a in np.flatnonzero(~np.isnan(values))}
        assert found == {a: sign * minimax(after(referee, a)) for a in referee.legal()}


@pytest.mark.parametrize("game", SIXTY_SIX)
def test_values_hold_along_a_whole_deal(game):
    """Too deep for the naive search: each action must be worth the best of what it leads to."""
    worlds = started(game, 1).view().sample(np.random.default_rng(0), 3)
    rng = np.random.default_rng(0)
    values = cardenvs.solve(worlds)
    while not worlds.done.all():
        live, movers, noise = ~worlds.done, worlds.player, rng.random(values.shape)
        noise[:, -1] *= 0.8  # Seldom close.
        actions = (noise * worlds.action_mask).argmax(axis=1)
        promised = values[np.arange(3), actions]
        worlds.step(actions)
        values = cardenvs.solve(worlds)
        best = np.nan_to_num(values, nan=-99).max(axis=1) * np.where(worlds.player == movers, 1, -1)
        reached = np.where(worlds.done, worlds.rewards()[np.arange(3), movers], best)
        assert np.array_equal(promised[live], reached[live])


def test_pauses_and_a_tiny_table_change_nothing(monkeypatch):
    for env, _ in endings("66", 17, 5):
        expected = cardenvs.solve(env.worlds())
        with monkeypatch.context() as patch:
            patch.setattr(solver, "_NODES_WITHOUT_DEADLINE", 7)
            found = solver.OpenCardSolver(env.game, 2).solve(clone(records(env)), SCORE).worths
        assert np.array_equal(found, expected, equal_nan=True)


@pytest.mark.parametrize("rules", ["standard", "santase", "schnapsen"])
@pytest.mark.parametrize("spec", SEARCHES)
def test_every_search_is_perfect_once_the_stock_is_empty(rules, spec):
    env, rng, checked = started("66", rules=rules), np.random.default_rng(0), 0
    bot = make_agent(spec, env.game, 0)
    while checked < 100:
        if over(env):
            env.reset()
        if records(env)[0].stock_size == 0:
            values = cardenvs.solve(env.worlds())[0]
            assert values[bot.act(env.view())] == np.nanmax(values)
            checked += 1
        env.step(random_move(env, rng))


def test_what_cannot_be_solved():
    with pytest.raises(OptionError, match="takes worlds"):
        cardenvs.solve(started("66").view())
    with pytest.raises(OptionError, match="exact solver"):
        cardenvs.solve(started("369").worlds())
    with pytest.raises(OptionError, match="exact solver"):
        make_agent("pimc", "369")
