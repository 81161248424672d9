"""Shaping hooks."""

import numpy as np
import pytest
from support import (
    cards_of,
    every_configuration,
    every_game,
    over,
    random_move,
    records,
    reference,
    started,
)

import cardenvs
from cardenvs import HookError, OptionError, Potential
from cardenvs.core.arrays import read_only
from cardenvs.envs.gym import SeatEnv, SeatVectorEnv
from cardenvs.envs.sb3 import make_vec_env


def arbitrary(states):
    return np.sin(states["hands"][:, : states["players"][0]] % 1000) + 2


@every_configuration
@pytest.mark.parametrize("gamma", [1, 0.9])
@pytest.mark.parametrize("named", [True, False])
def test_a_seats_discounted_shaping_is_minus_its_first_potential(game, gamma, named):
    hook = f"points:gamma={gamma}" if named else Potential(arbitrary, gamma)
    env = started(cardenvs.make_game(game), max_deals=3, shaping=[hook])
    rng = np.random.default_rng(0)
    phi = collected if named else arbitrary
    first, total, discount, unshaped = {}, {}, {}, dict.fromkeys(env.agents, 0)
    for player in env.agent_iter():
        _, reward, terminated, _, _ = env.last()
        if player in first:
            total[player] += discount[player] * (reward - unshaped[player])
            discount[player] *= gamma
        else:
            first[player] = phi(read_only(records(env)))[0, env.possible_agents.index(player)]
            total[player], discount[player] = 0, 1
        unshaped[player] = 0
        env.step(None if terminated else random_move(env, rng))
        for other, paid in env.unshaped_rewards.items():
            unshaped[other] += paid
    assert total == pytest.approx({player: -first[player] for player in first}, abs=1e-3)


@every_game
def test_a_hook_sees_the_move_the_finished_deal_and_the_next(game):
    seen = []

    def spy(transition):
        seen.append(transition)
        return np.ones((len(transition.mover), transition.game.players))

    batch = cardenvs.make_batch(game, 8, seed=0, shaping=[spy, spy], max_deals=2)
    step = batch.reset()
    for _ in range(110):
        before, movers, actions = batch.states.tobytes(), step.player, batch.random_actions()
        step = batch.step(actions)
        move = seen[-1]
        assert move.before.tobytes() == before
        assert (move.mover.tolist(), move.action.tolist()) == (movers.tolist(), actions.tolist())
        assert np.array_equal(move.after["deal_over"], step.deal_done)
        assert np.array_equal(move.done, step.done)
        assert move.next[~step.done].tobytes() == batch.states[~step.done].tobytes()
        assert np.array_equal(step.rewards, step.unshaped_rewards + 2)
    assert any(move.done.any() for move in seen)


def collected(states):
    if "threes" in states.dtype.names:
        return (states["tricks"] + 3 * np.bitwise_count(states["threes"]))[
            :, : states["players"][0]
        ]
    return (states["card_points"] - states["card_points"][:, ::-1]) / 66


@pytest.mark.parametrize("game", ["369", "66"])
def test_the_points_hook_is_the_manuals_at_every_table_of_a_large_batch(game):
    seen = []

    def by_the_manual(move):
        later = collected(move.next) * np.where(move.done, 0, 1)[:, None]
        moves_next = move.next["player"][:, None] == range(move.game.players)
        seen.append(2 * (later * np.where(moves_next, 0.5, 1) - collected(move.before)))
        return 0 * later

    hooks = ["points:gamma=0.5,weight=2", by_the_manual]
    batch = cardenvs.make_batch(game, 5000, seed=0, shaping=hooks, max_deals=1)
    batch.reset()
    for _ in range(53):
        seen.clear()
        step = batch.step(batch.random_actions())
        assert np.allclose(step.rewards - step.unshaped_rewards, np.vstack(seen), atol=1e-5)


def test_a_hook_that_changes_the_actions_cannot_corrupt_a_table():
    def meddling(move):
        actions[:] = 63
        return np.zeros((3, 2))

    batch = cardenvs.make_batch("66", 3, shaping=meddling)
    batch.reset()
    before, actions = batch.states.tobytes(), batch.random_actions()
    with pytest.raises(cardenvs.MalformedActionError):
        batch.step(actions)
    assert batch.states.tobytes() == before


def meddle(transition):
    transition.after["hands"] = 0


@every_game
@pytest.mark.parametrize(
    ("hook", "error", "message"),
    [
        (lambda t: 1 / 0, ZeroDivisionError, "division"),
        (meddle, ValueError, "read-only"),
        (lambda t: None, HookError, "not an array of numbers"),
        (lambda t: "1", HookError, "not an array of numbers"),
        (lambda t: np.zeros(len(t.mover)), HookError, "shape"),
        (lambda t: np.full((len(t.mover), t.game.players), np.nan), HookError, "NaN"),
        (lambda t: np.full((len(t.mover), t.game.players), 1e300), HookError, "beyond"),
        (Potential(lambda states: states["deal"]), HookError, "shape"),
    ],
)
def test_a_faulty_hook_leaves_the_game_as_it_was(game, hook, error, message):
    env, batch = started(game, shaping=hook), cardenvs.make_batch(game, 3, shaping=[hook])
    batch.reset()
    before = records(env).tobytes(), env.agent_selection, batch.states.tobytes()
    with pytest.raises(error, match=message):
        env.step(random_move(env, np.random.default_rng(0)))
    with pytest.raises(error, match=message):
        batch.step(batch.random_actions())
    assert (records(env).tobytes(), env.agent_selection, batch.states.tobytes()) == before


@pytest.mark.parametrize(
    ("shaping", "message"),
    [
        ("danger", "Unknown 66 shaping hook"),
        ("penalty", "Unknown 66 shaping hook"),
        ("points:gama=1", "Did you mean 'gamma'"),
        ("points:gamma=2", "from 0 to 1"),
        ([3], "a name, a function"),
    ],
)
def test_bad_hooks_are_refused(shaping, message):
    with pytest.raises(OptionError, match=message):
        cardenvs.make("66", shaping=shaping)


@pytest.mark.parametrize(("name", "paid"), [("flat", 1), ("flat:pay=3", 3), ("Flat:pay=4", 4)])
def test_a_hook_can_be_named_in_a_file(tmp_path, name, paid):
    (tmp_path / "hooks.py").write_text(
        "def flat(move, pay=1): return [[pay, pay]] * len(move.mover)\n"
        "class Flat:\n"
        "    def __init__(self, pay): self.pay = pay\n"
        "    def __call__(self, move): return flat(move, self.pay)"
    )
    env = started("66", shaping=f"{tmp_path}/hooks.py:{name}")
    env.step(env.view().action_mask.argmax())
    assert list(env.rewards.values()) == [paid, paid]


def lowest(masks):
    return np.argmax(masks, axis=-1)


def charges_in_the_aec_environment(game, hook, **options):
    env = started(game, shaping=hook, **options)
    while not over(env):
        env.step(lowest(env.last()[0]["action_mask"]))
        yield [env.rewards[agent] - env.unshaped_rewards[agent] for agent in env.agents]


def charges_with_events(game, hook):
    return charges_in_the_aec_environment(game, hook, events=True)


def charges_in_a_batch(game, hook):
    batch = cardenvs.make_batch(game, 3, seed=0, shaping=hook)
    step = batch.reset()
    while not step.done[0]:
        step = batch.step(lowest(step.action_mask))
        yield (step.rewards - step.unshaped_rewards)[0].tolist()


def seats_on_a_threshold(game):
    """For each move of the lowest legal card, which seats it leaves on one as the deal ends."""
    env = started(game)
    rules = reference(env.game, env.view().dealer)
    while not over(env):
        if rules.deal_over:
            rules.deal(**cards_of(env.game, records(env)[0]))
        env.step(action := lowest(env.last()[0]["action_mask"]))
        rules.play(env.action_names[action])
        yield [rules.deal_over and tricks in rules.penalty_counts for tricks in rules.tricks]


PENALISED = ["369", "369:players=5,penalty_factor=0", "369:players=3,penalty_counts=0,4,7"]


@pytest.mark.parametrize("game", PENALISED)
@pytest.mark.parametrize(("hook", "weight"), [("penalty", 5), ("penalty:weight=1.5", 1.5)])
@pytest.mark.parametrize(
    "charges", [charges_in_the_aec_environment, charges_with_events, charges_in_a_batch]
)
def test_penalty_charges_each_seat_that_ends_a_deal_on_a_threshold(game, hook, weight, charges):
    expected = -weight * np.array([*seats_on_a_threshold(game)])
    assert expected.any() and np.array_equal([*charges(game, hook)], expected)


@pytest.mark.parametrize("game", PENALISED)
@pytest.mark.parametrize("more_hooks", [[], [lambda move: 0.0 * collected(move.after)]])
def test_penalty_charges_a_single_learner_for_its_own_seat(game, more_hooks):
    game, on_a_threshold = cardenvs.make_game(game), np.array([*seats_on_a_threshold(game)])
    by_deal = on_a_threshold.reshape(-1, game.hand_size * game.players, game.players)[:, -1]
    for seat in range(game.players):
        options = {"seat": seat, "opponents": lambda _, masks: lowest(masks)}
        options["shaping"] = ["penalty:weight=2", *more_hooks]
        single, vector = SeatEnv(game, **options), SeatVectorEnv(game, 2, **options)
        native, charged = make_vec_env(game, 2, seed=0, **options), []
        single.reset(seed=0), vector.reset(seed=0), native.reset()
        for _ in range(len(by_deal) * game.hand_size):
            actions = lowest(native.action_masks())
            _, paid, _, _, info = single.step(actions[0])
            charged.append(paid - info["unshaped_reward"])
            _, paid, _, _, info = vector.step(actions)
            assert (paid - info["unshaped_reward"])[0] == charged[-1]
            assert (native.step(actions)[1] - native.unshaped_rewards)[0] == charged[-1]
        assert charged[game.hand_size - 1 :: game.hand_size] == (-2 * by_deal[:, seat]).tolist()
        assert sum(charged) == -2 * by_deal[:, seat].sum()


def test_penalty_adds_to_the_other_hooks():
    hooks = ["penalty:weight=2", "danger", "points:gamma=0.9", "penalty"]
    each = sum(np.array([*charges_in_a_batch("369", hook)]) for hook in hooks)
    assert np.allclose([*charges_in_a_batch("369", hooks)], each, atol=1e-4)
    with pytest.raises(OptionError, match="weight must be a number of 0 or more"):
        cardenvs.make("369", shaping="penalty:weight=-1")


def test_a_potentials_credit_is_all_that_each_seat_was_paid_for_arriving():
    def phi(states):
        return collected(states) + states["move_count"][:, None]

    hook = Potential(phi, gamma=0.5, weight=2)
    batch = cardenvs.make_batch("369", 8, seed=0, shaping=hook)
    batch.reset()
    for _ in range(10):
        left = 2 * phi(batch.states)
        step = batch.step(batch.random_actions())
        assert np.allclose(hook.credit(batch.states), step.rewards + left)
