"""Lookahead's advantages, targets and gradients, against their definitions."""

import copy
from itertools import islice

import numpy as np
import pytest
import torch
from scipy.special import softmax
from stable_baselines3.common.logger import Logger
from support import every_game

import cardenvs
from cardenvs.agents.networks.models import shipped_model
from cardenvs.records.starts import pool_of
from cardenvs.training.learner import Experiment
from cardenvs.training.lookahead import self_play
from cardenvs.training.lookahead.learner import LookaheadLearner
from cardenvs.training.tuning import LookaheadTuning

SURE = 1e7
"""A factor for the logits that leaves nothing to chance."""


def make_learner(game, reward="score", sharpness=1.0, **tuning):
    """With random weights. Unless `batch_size` is raised, it stops at the end of a deal."""
    game = cardenvs.make_game(game)
    # With chosen starts the stock's order stands, as it does for the twin.
    experiment = Experiment(game, reward, starts=pool_of(position(game, 0), game))
    tuning = {"width": 24, "depth": 1, "batch_size": 2, "batches": 1, "whims": 0} | tuning
    learner = LookaheadLearner(experiment, LookaheadTuning(**tuning, live_ranks=game.name == "369"))
    rng = np.random.default_rng(0)
    weights = {name: rng.normal(0, 0.15, w.shape) for name, w in learner.tensors().items()}
    weights["table_out.bias/value"][:-1] -= 1  # Seldom close, so that the stock runs out.
    for part in "weight", "bias":
        weights[f"suit_out.{part}/value"] *= sharpness
        weights[f"table_out.{part}/value"][:-1] *= sharpness
    learner.restore({name: w.astype(np.float32) for name, w in weights.items()})
    learner.start(Logger(None, []), None)
    return learner


def position(game, seed, moves=0):
    """One world, at the first choice after so many random moves; None if the deal ends first."""
    batch, rng = cardenvs.make_batch(game, seed=seed), np.random.default_rng(seed)
    batch.reset()
    world = batch.worlds()
    while moves and not world.done[0]:
        cards = [action for action in legal(world) if action < len(world.game.deck)]
        world, moves = after(world, rng.choice(cards)), moves - 1
    return next_choice(world)


def legal(world):
    return np.flatnonzero(world.action_mask[0])


def moves_of(world):
    """The legal actions, by the one that stands for them: the lowest of some touching cards."""
    distinct, moves = world.game.code.distinct(world.states[0]), {}
    for action in legal(world):
        if distinct >> action & 1:
            moves[action] = run = []
        run.append(action)
    return moves


def after(world, action):
    following = world.copy()
    following.step([action])
    return following


def next_choice(world):
    while not world.done[0] and len(moves_of(world)) == 1:
        world = after(world, legal(world)[0])
    return None if world.done[0] else world


def solved(world):
    return world.game.name == "66" and world.states["stock_size"][0] == 0


def play_from(learner, world, key=0):
    learner._matches.states[:] = world.states
    return learner.play_deals(key)


def choices(world, buffer):
    """The worlds of the buffer's first deal, row by row, each with the action that was taken."""
    for row, observation in enumerate(buffer.observations):
        assert np.array_equal(observation, world.view().observation[0])
        assert np.array_equal(buffer.masks[row], world.action_mask[0])
        ahead = {action: next_choice(after(world, action)) for action in legal(world)}
        for action, following in ahead.items():
            if following and (following.view().observation == buffer.observations[row + 1]).all():
                yield world, action
                world = following
                break
        else:
            assert None in ahead.values()
            yield world, None  # The last choice leaves no mark on the buffer.
            return


class Twin:
    """What a learner's network makes of a world, by going through all that can happen."""

    def __init__(self, learner):
        model = learner.to_model()
        self.network, self.reward = model.network(), model.architecture["objective"]

    def policy(self, world):
        return softmax(self.network.logits(world.view())[0])

    def by_move(self, world):
        """The policy, with the chances of touching cards given to the one that stands for them."""
        policy = self.policy(world)
        for action, (_, *others) in moves_of(world).items():
            policy[action] += policy[others].sum()
            policy[others] = 0
        return policy

    def value(self, world):
        return self.network.outputs(world.view())[1][0]

    def outcomes(self, world, seat):
        """(chance, worth) of each way to the seat's next choice, a solved ending, or the end."""
        if world.done[0]:
            yield 1, world.rewards(self.reward)[0, seat]
        elif solved(world):
            best = np.nanmax(cardenvs.solve(world, self.reward))
            yield 1, best if world.player[0] == seat else -best
        elif world.player[0] == seat and len(moves_of(world)) > 1:
            yield 1, self.value(world)
        else:
            policy = self.policy(world)
            for action in np.flatnonzero(policy):
                for chance, worth in self.outcomes(after(world, action), seat):
                    yield policy[action] * chance, worth

    def mean_worth(self, world, action):
        outcomes = self.outcomes(after(world, action), world.player[0])
        return sum(chance * worth for chance, worth in outcomes)

    def sure_worth(self, world, action):
        """NaN if chance has a say."""
        (_, worth), *others = islice(self.outcomes(after(world, action), world.player[0]), 2)
        return np.nan if others else worth

    def one_step_bounds(self, world):
        """Under a sure policy. They differ only by which of some touching cards is shown."""
        worths = [
            worth
            for action in np.flatnonzero(self.policy(world))
            for _, worth in self.outcomes(after(world, action), world.player[0])
        ]
        return np.array([min(worths), max(worths)])


def within(value, bounds):
    return np.clip(value, *bounds) == near(value)


def near(expected):
    return pytest.approx(expected, rel=1e-4, abs=1e-4)


@every_game
def test_the_model_gives_the_networks_value_in_points(game):
    learner = make_learner(game)
    batch = cardenvs.make_batch(game, 20, seed=0)
    batch.reset()
    views = batch.view()
    learner.to_model()  # Which must leave the network as it was.
    logits, values = learner.to_model().network().outputs(views)
    with torch.no_grad():
        own_logits, own_values = learner.network(torch.tensor(views.observation))
    assert values == near(own_values[:, 0].numpy() * learner.game.spread)
    assert logits == near(np.where(views.action_mask, own_logits, -np.inf))


@pytest.mark.parametrize(
    ("game", "reward", "deals", "moves"),
    [("369:players=3", "score", 70, 38), ("369", "margin", 60, 39), ("66", "score", 6, 8)],
)
@pytest.mark.parametrize("breadth", [1e9, 1.5])
def test_advantages_are_exact_where_chance_has_no_say(game, reward, deals, moves, breadth):
    learner = make_learner(game, reward, breadth=breadth, trace=0)
    twin, nonzero, endings = Twin(learner), 0, 0
    for seed in range(deals):
        start = position(game, seed, moves)
        buffer = play_from(learner, start, seed)
        for row, (world, played) in enumerate(choices(start, buffer)):
            policy, advantages = twin.by_move(world), buffer.advantages[row]
            likeliest = twin.policy(world).argmax()
            assert not advantages[world.action_mask[0] == 0].any() and advantages[likeliest] == 0
            baseline = twin.sure_worth(world, likeliest)
            if np.isnan(baseline):
                continue
            assert buffer.targets[row] == near(baseline + policy @ advantages)
            for action, touching in moves_of(world).items():
                assert (advantages[touching] == advantages[action]).all()
                gain = twin.sure_worth(world, action) - baseline
                tried = 1 if solved(world) else min(1, breadth * policy[action])
                if not np.isnan(gain) and (tried == 1 or advantages[action]):
                    free = played in (*touching, None) and advantages[action] == near(gain)
                    assert free or advantages[action] == near(gain / tried)
                    nonzero += gain != 0
                    endings += gain != 0 and solved(world)
    assert nonzero >= 5 and (endings >= 5 or game != "66")


@pytest.mark.parametrize(("game", "moves"), [("369:players=3", 39), ("66", 7)])
def test_a_small_breadth_tries_few_actions_but_biases_nothing(game, moves):
    draws, breadth = 600, 1.2
    learner = make_learner(game, breadth=breadth, trace=0)
    twin, world = Twin(learner), position(game, 3, moves)
    policy, actions = twin.policy(world), legal(world)
    worths = np.array([twin.mean_worth(world, action) for action in actions])
    expected = np.append(worths - worths[policy[actions].argmax()], policy[actions] @ worths)

    buffers = (play_from(learner, world, key) for key in range(draws))
    samples = np.array([[*each.advantages[0, actions], each.targets[0]] for each in buffers])
    error = 4 * samples.std(axis=0) / draws**0.5
    assert (abs(samples.mean(axis=0) - expected) <= error).all()
    # Without the weights, the advantages would be this, and the test must be able to tell.
    tried = np.minimum(1, breadth * policy[actions])
    assert (abs(expected[:-1] * (1 - tried)) > 2 * error[:-1]).any()
    assert ((samples[:, :-1] != 0).mean(axis=0) <= tried + policy[actions] + 2 / draws**0.5).all()


def lambda_return(returns, trace):
    """Of the n-step returns for n = 1, 2, and so on. The last takes all the weight that is left."""
    *early, last = returns
    mixed = sum((1 - trace) * trace**n * each for n, each in enumerate(early))
    return mixed + trace ** len(early) * last


@pytest.mark.parametrize("trace", [0, 0.4, 1])
@pytest.mark.parametrize("players", [2, 5])
def test_later_errors_make_lambda_returns(trace, players):
    rng, length = np.random.default_rng(0), 50
    seats, values = rng.integers(players, size=length), rng.normal(size=length)
    rewards, cut = rng.normal(size=length), rng.random(length) < 0.1

    def n_step_returns(choice):
        """Up to the seat's last choice, or its first after any seat's cut."""
        own = [later for later in range(choice, length) if seats[later] == seats[choice]]
        for n, end in enumerate(own[1:], 1):
            yield rewards[own[:n]].sum() + values[end]
            if cut[choice:end].any():
                return
        yield rewards[own].sum()

    returns = [list(n_step_returns(choice)) for choice in range(length)]
    targets = np.array([each[0] for each in returns], np.float32)
    made = np.zeros(length, self_play.CHOICE)
    made["seat"], made["value"], made["is_random"] = seats, values, cut
    self_play.add_later_errors(players, float(trace), made, targets)
    assert targets == near([lambda_return(each, trace) for each in returns])


def check_lambda_returns(game, deals, wanted):
    """With a sure policy, the deal that is played is also every rollout."""
    trace, checked = 0.6, 0
    learner = make_learner(game, sharpness=SURE, trace=trace)
    twin = Twin(learner)
    for seed in range(deals):
        start = position(game, seed)
        buffer = play_from(learner, start, seed)
        worlds = [world for world, _ in choices(start, buffer)]
        one_step = [twin.one_step_bounds(world) for world in worlds]
        first_solved = next((world for world in worlds if solved(world)), None)
        for row, world in enumerate(worlds):
            if wanted(world, first_solved):
                # A return ends where the solver takes over: the one before it holds the solution.
                later = [
                    one_step[n]
                    for n in range(row + 1, len(worlds))
                    if worlds[n].player == world.player and not solved(worlds[n])
                ]
                low, high = bounds = lambda_return([one_step[row], *later], trace)
                assert within(buffer.targets[row], bounds)
                checked += high - low < 0.01
    assert checked >= 30


def leads_to_own_solved_choice(world, first_solved):
    return first_solved and first_solved.player == world.player and not solved(world)


@pytest.mark.parametrize(("game", "deals"), [("369", 4), ("66", 8)])
def test_targets_are_lambda_returns(game, deals):
    check_lambda_returns(game, deals, lambda *both: not leads_to_own_solved_choice(*both))


def test_targets_are_lambda_returns_for_the_seat_that_opens_a_solved_ending():
    check_lambda_returns("66", 24, leads_to_own_solved_choice)


@every_game
def test_a_random_move_cuts_off_every_seats_return(game):
    learner = make_learner(game, sharpness=SURE, trace=1, whims=0.3)
    twin, checked = Twin(learner), 0
    for seed in range(4):
        start = position(game, seed)
        buffer = play_from(learner, start, seed)
        latest = {}  # Each seat's last choice so far.
        for row, (world, action) in enumerate(choices(start, buffer)):
            latest[world.player[0]] = row, world
            if action is not None and twin.policy(world)[action] == 0:
                for earlier, then in latest.values():
                    low, high = bounds = twin.one_step_bounds(then)
                    assert within(buffer.targets[earlier], bounds)
                    checked += high - low < 0.01
    assert checked >= 10


def policy_loss(logits, mask, advantages, bonus):
    """Summed over the rows, and with it their entropy."""
    gain = entropy = 0
    for row, allowed in enumerate(mask):
        logs = logits[row, allowed].log_softmax(0)
        gain = gain + (logs.exp() * advantages[row, allowed]).sum()
        entropy = entropy - (logs.exp() * logs).sum()
    return -gain - bonus * entropy, entropy


@every_game
def test_a_step_follows_the_gradient_of_the_whole_loss(game, monkeypatch):
    learner = make_learner(game, batch_size=100, ent_coef=0.5, last_ent_coef=0.1, vf_coef=0.7)
    learner.share_left, bonus = 0.25, 0.2
    buffer, spread = learner.play_deals(0), learner.game.spread
    monkeypatch.setattr(learner.optimiser, "step", lambda: None)
    learner._learn(buffer._make(column[:10] for column in buffer))  # This must not linger.

    rows, network = np.arange(99, 0, -2), copy.deepcopy(learner.network)
    logits, values = network(torch.tensor(buffer.observations[rows]))
    mask = torch.tensor(buffer.masks[rows]).bool()
    loss, _ = policy_loss(logits, mask, torch.tensor(buffer.advantages[rows]) / spread, bonus)
    errors = values[:, 0] - torch.tensor(buffer.targets[rows]) / spread
    loss = (loss + 0.7 * errors.square().sum() / 2) / len(rows)
    expected = torch.autograd.grad(loss, list(network.parameters()))

    learner._learn(buffer._make(column[rows] for column in buffer))
    torch.testing.assert_close([each.grad for each in learner.network.parameters()], expected)


def test_a_seat_draws_the_same_card_whoever_takes_the_trick():
    align, taken = cardenvs.make_game("66").code.align_draws, set()
    for seed in range(10):
        world, draws = position("66", seed, 1), set()
        for action in legal(world):
            aligned = world.copy()
            align(aligned._states[0], action)
            assert sorted(aligned.states["stock"][0]) == sorted(world.states["stock"][0])
            assert aligned.states["stock"][0, 0] == world.states["stock"][0, 0]
            aligned.step([action])
            draws.add(tuple(aligned.states["hands"][0] & ~world.states["hands"][0]))
            taken.add((seed, aligned.player[0]))
        assert len(draws) == 1
    assert len(taken) > 15


def test_aligned_draws_leave_less_luck_in_the_advantages():
    def spread(shuffled):
        game = cardenvs.make_game("66")
        pool = None if shuffled else pool_of([position(game, seed) for seed in range(300)], game)
        experiment = Experiment(game, "score", starts=pool, init=shipped_model(game))
        learner = LookaheadLearner(
            experiment, LookaheadTuning(depth=depth, width=width, breadth=1e9)
        )
        learner.start(Logger(None, []), None)
        buffer = learner.play_deals(0)
        fields = game.observation_layout.decode(buffer.observations)
        replies = fields["led"].any(1) & (fields["draws_left"] > 1) & ~fields["closer"].any(1)
        return np.square(buffer.advantages[replies]).mean()

    net = shipped_model(cardenvs.make_game("66"))
    depth, width = net.architecture["depth"], len(net.weights["table.bias"])
    assert spread(True) < 0.9 * spread(False)
