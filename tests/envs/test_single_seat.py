"""One learner's seat among opponents, through all three adapters."""

import collections
import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3 import DQN, PPO
from stable_baselines3.common import env_checker
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import SubprocVecEnv, VecMonitor, VecNormalize
from support import cards_of, every_configuration, every_game, over, records, started

import cardenvs
from cardenvs import IllegalActionError, MalformedActionError, OptionError, OutOfOrderError
from cardenvs.envs.sb3 import make_vec_env
from cardenvs.games import GAMES

unmasked = pytest.mark.filterwarnings("ignore:An illegal action was replaced")


def gym_id(game):
    return f"cardenvs:{GAMES[game.partition(':')[0]].gymnasium_id}"


def single(game, **options):
    return gymnasium.make(gym_id(game), **cardenvs.make_game(game).options | options)


def vector(game, tables, **options):
    return gymnasium.make_vec(gym_id(game), tables, **cardenvs.make_game(game).options | options)


def lowest(observations, masks):
    return masks.argmax(axis=-1)


def highest(observations, masks):
    return masks.shape[-1] - 1 - masks[..., ::-1].argmax(axis=-1)


@unmasked
@every_configuration
@pytest.mark.parametrize("opponents", ["random", {"montecarlo:worlds=1": 1, "heuristic": 1}])
def test_the_checkers_accept_it(game, opponents, capsys):
    check_env(single(game, opponents=opponents, render_mode="ansi"))
    env_checker.check_env(single(game, opponents=opponents))


@every_configuration
@pytest.mark.parametrize("shaping", [None, "points:gamma=0.9"])
def test_the_three_adapters_agree(game, shaping):
    options = {"opponents": {"random": 1, "heuristic": 1, highest: 1}, "max_deals": 2}
    options |= {"shaping": shaping, "reward": "margin"}
    one, many = single(game, **options), vector(game, 5, **options)
    native = make_vec_env(cardenvs.make_game(game), 5, seed=3, **options)
    (seen, info), (all_seen, all_info) = one.reset(seed=3), many.reset(seed=3)
    native_seen, episodes = native.reset(), 0
    while episodes < 3:
        assert np.array_equal(seen, all_seen[0])
        assert np.array_equal(all_seen, native_seen)
        assert all_seen in many.observation_space
        masks = get_action_masks(native)
        assert np.array_equal(masks, all_info["action_mask"])
        assert np.array_equal([one.action_masks(), info["action_mask"]], masks[[0, 0]])
        actions = lowest(None, masks)
        seen, reward, ended, _, info = one.step(actions[0])
        all_seen, rewards, all_ended, _, all_info = many.step(actions)
        native_seen, native_rewards, dones, infos = native.step(actions)
        assert (reward, ended) == (rewards[0], all_ended[0])
        assert np.allclose(rewards, native_rewards)
        assert np.array_equal(all_ended, dones)
        assert (
            info["unshaped_reward"] == all_info["unshaped_reward"][0] == native.unshaped_rewards[0]
        )
        if ended:
            assert np.array_equal(
                [all_info["final_obs"][0], infos[0]["terminal_observation"]], [seen] * 2
            )
            assert np.array_equal(
                [all_info["final_info"]["scores"][0], infos[0]["scores"]], [info["scores"]] * 2
            )
            (seen, info), episodes = one.reset(), episodes + 1


@every_configuration
@pytest.mark.parametrize("options", [{}, {"reward": "win"}, {"shaping": "points:gamma=0.9"}])
def test_the_learner_is_paid_what_its_seat_earns_in_the_aec_environment(game, options):
    env = single(game, opponents="heuristic", **options)
    seen, info = env.reset(seed=1)
    table, bot = started(game, 1, **options), cardenvs.make_agent("heuristic", game)
    reward, ended = None, False
    for player in table.agent_iter():
        expected, earned, terminated, _, _ = table.last()
        if player != f"player_{info['seat']}":
            table.step(None if terminated else bot.act(table.view()))
            continue
        assert np.array_equal(seen, expected["observation"])
        assert ended == terminated
        assert reward is None or reward == pytest.approx(earned, abs=1e-4)
        if ended:
            break
        action = highest(None, env.action_masks())
        table.step(action)
        seen, reward, ended, _, info = env.step(action)
    assert over(table)
    assert np.array_equal(info["scores"], table.scores)


def test_hooks_do_not_change_the_play():
    plain, shaped = (make_vec_env("369", 20, seed=0, shaping=s) for s in (None, "danger"))
    assert np.array_equal(plain.reset(), shaped.reset())
    for _ in range(30):
        actions = lowest(None, plain.action_masks())
        assert np.array_equal(plain.step(actions)[0], shaped.step(actions)[0])


def test_seats_are_random_unless_fixed_and_seeds_share_no_deals():
    assert np.allclose(np.bincount(vector("369", 4000).reset(seed=0)[1]["seat"]), 1000, atol=100)
    assert set(vector("369", 50, seat=2).reset(seed=0)[1]["seat"]) == {2}
    hands = set()
    for seed in range(3):
        env = make_vec_env("369", 50, seat=0)
        env.seed(seed)
        hands |= {row[:52].tobytes() for row in env.reset()}
    assert len(hands) == 150


class Counting(cardenvs.Agent):
    def __init__(self):
        self.moves_by_seat = collections.Counter()

    def choose_batch(self, views):
        self.moves_by_seat.update(views.seat.tolist())
        return lowest(None, views.action_mask)


def play_a_while(env, steps):
    for _ in range(steps):
        env.step(lowest(None, env.action_masks()))


def test_opponents_by_seat_and_by_weight_and_a_pool_that_changes():
    opponents = [Counting(), {Counting(): 3, Counting(): 1}, "random"]
    env = make_vec_env("369", 2000, opponents=opponents, seat=3, max_deals=1, seed=0)
    env.reset()
    left, often, seldom, _ = (seat.agent for seat in env.tables.roster.seats)
    env.set_opponents(Counting())
    later = env.tables.roster.seats[0].agent
    play_a_while(env, 12)
    assert not later.moves_by_seat
    play_a_while(env, 14)
    assert left.moves_by_seat == {0: 13 * 2000}
    assert often.moves_by_seat[1] + seldom.moves_by_seat[1] == 13 * 2000
    assert often.moves_by_seat[1] / seldom.moves_by_seat[1] == pytest.approx(3, abs=0.4)
    assert set(later.moves_by_seat) == {0, 1, 2}
    env.set_opponents("random")
    assert len(env.tables.roster.seats) == 2


@every_configuration
@pytest.mark.parametrize("reward", ["score", "margin", "win"])
def test_an_illegal_action_never_pays_better_than_any_legal_one(game, reward):
    def rest_of_the_episode(env, action):
        env, total, ended = copy.deepcopy(env), 0, False
        while not ended:
            _, paid, ended, _, _ = env.step(action)
            total, action = total + paid, lowest(None, env.action_masks())
        return total, env.illegal_actions

    env = single(game, reward=reward, max_deals=2)
    mask = env.reset(seed=0)[1]["action_mask"]
    with pytest.warns(UserWarning, match="illegal action"):
        illegal, counted = rest_of_the_episode(env, mask.argmin())
    legal = [rest_of_the_episode(env, action)[0] for action in mask.nonzero()[0]]
    assert counted == 1
    assert illegal == pytest.approx(legal[0] - env.tables.illegal_penalty)
    assert illegal <= min(legal)


def test_illegal_actions_warn_once_or_raise():
    lenient, strict = make_vec_env("66", 3), make_vec_env("66", 3, on_illegal="raise")
    lenient.reset()
    with pytest.warns(UserWarning, match="illegal action") as warnings:
        for _ in range(4):
            lenient.step(lenient.action_masks().argmin(axis=1))
    assert (len(warnings), lenient.illegal_actions) == (1, 12)
    with pytest.raises(MalformedActionError, match="Table 1"):
        lenient.step(np.array([0, 34, 0]))
    strict.reset()
    with pytest.raises(IllegalActionError, match="Table 0"):
        strict.step(strict.action_masks().argmin(axis=1))


def test_a_faulty_opponent_leaves_every_table_as_it_was(tmp_path):
    faulty = tmp_path / "faulty"
    env = vector(
        "369",
        8,
        opponents=lambda seen, masks: masks.argmin(1) if faulty.exists() else masks.argmax(1),
    )
    env.reset(seed=0)
    before = env.tables.matches.states.tobytes()
    faulty.touch()
    with pytest.raises(IllegalActionError):
        play_a_while(env, 1)
    assert env.tables.matches.states.tobytes() == before
    faulty.unlink()
    play_a_while(env, 1)


@every_game
def test_chosen_cards_copies_and_order(game):
    env, table = single(game, seat=1, max_deals=1), started(game, 9)
    with pytest.raises(OutOfOrderError):
        env.step(0)
    with pytest.raises(OutOfOrderError):
        env.action_masks()
    env.reset(options={"dealer": 0, "deals": [cards_of(table.game, records(table)[0])]})
    assert env.view().hand == table.view(1).hand
    twin, ended = pickle.loads(pickle.dumps(env)), False
    while not ended:
        action = lowest(None, env.action_masks())
        seen, _, ended, _, _ = env.step(action)
        assert np.array_equal(twin.step(action)[0], seen)
    with pytest.raises(OutOfOrderError, match="over"):
        env.step(0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"opponents": ["random"]}, "each of the 3 other seats"),
        ({"opponents": {"random": 0}}, "above 0"),
        ({"opponents": {"random": -1}}, "weight"),
        ({"opponent": "random"}, "Did you mean 'opponents'"),
        ({"seat": 4}, "from 0 to 3"),
        ({"on_illegal": "ignore"}, "penalize, raise"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(OptionError, match=message):
        make_vec_env("369", 2, **options)


def strict_table():
    return Monitor(gymnasium.make("cardenvs:cardenvs/SixtySix-v0", max_deals=1, on_illegal="raise"))


@pytest.mark.parametrize(
    "make",
    [
        strict_table,
        lambda: SubprocVecEnv([strict_table] * 2),
        lambda: VecMonitor(make_vec_env("66", 4, max_deals=1, on_illegal="raise")),
        lambda: VecNormalize(VecMonitor(make_vec_env("66", 4, max_deals=1, on_illegal="raise"))),
    ],
)
@pytest.mark.filterwarnings("ignore:The environment is already wrapped")
def test_sb3s_wrappers_and_masked_evaluation(make):
    env = make()
    model = MaskablePPO("MlpPolicy", env, n_steps=32, n_epochs=1, batch_size=32).learn(64)
    rewards, _ = evaluate_policy(model, env, 6, return_episode_rewards=True)
    env.close()
    assert {abs(reward) for reward in rewards} <= {0, 1, 2, 3}
    assert any(rewards)
    assert model.ep_info_buffer
    if isinstance(env, VecNormalize):  # An int8 space would have SB3 round these off.
        assert (model.rollout_buffer.observations % 1).any()


@unmasked
@pytest.mark.parametrize(
    "make",
    [
        lambda env: PPO("MlpPolicy", env, n_steps=64),
        lambda env: DQN("MlpPolicy", env, buffer_size=200),
    ],
)
def test_algorithms_without_masks_run(make):
    env = single("66")
    make(env).learn(128)
    assert env.illegal_actions > 0
