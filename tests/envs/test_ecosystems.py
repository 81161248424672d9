"""Each library's habits, and sharing an environment between threads."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env as copies_in_sb3
from stable_baselines3.common.vec_env import SubprocVecEnv, VecMonitor, VecVideoRecorder
from support import every_game, started

import cardenvs
from cardenvs import CardEnvsError, OptionError
from cardenvs.envs.sb3 import make_vec_env
from cardenvs.games import GAMES


def vector(game, tables=8, **options):
    return gymnasium.make_vec(GAMES[game].gymnasium_id, tables, max_deals=1, **options)


@every_game
def test_next_step_restarts_play_the_same_episodes(game):
    def episodes(mode):
        env, found = vector(game, autoreset_mode=mode, on_illegal="raise"), [[] for _ in range(8)]
        _, info = env.reset(seed=0)
        resting = np.zeros(8, bool)
        for _ in range(45):
            seen, rewards, done, _, info = env.step(
                np.where(resting, 99, info["action_mask"].argmax(1))
            )
            assert not (rewards[resting].any() or done[resting].any())
            for row in np.flatnonzero(done):
                last = info["final_obs"][row] if mode == "SameStep" else seen[row]
                found[row].append((rewards[row], last.tobytes()))
            resting = done & (mode == "NextStep")
        return [each[:3] for each in found]

    assert episodes("NextStep") == episodes("SameStep")


def test_gymnasiums_vector_wrappers_take_next_step_restarts():
    wrappers = gymnasium.wrappers.vector
    env = wrappers.NormalizeObservation(
        vector("66", autoreset_mode=gymnasium.vector.AutoresetMode.NEXT_STEP)
    )
    env = wrappers.NumpyToTorch(wrappers.RecordEpisodeStatistics(env))
    _, info = env.reset(seed=0)
    returns = []
    for _ in range(30):
        seen, _, done, _, info = env.step(info["action_mask"].argmax(1))
        returns += info["episode"]["r"][done].tolist() if done.any() else []
    assert isinstance(seen, torch.Tensor) and seen.min() < 0
    assert len(returns) > 8 and set(returns) <= {-3, -2, -1, 0, 1, 2, 3}


@every_game
@pytest.mark.filterwarnings("ignore:An illegal action")
def test_masks_and_histories_inside_the_observation(game):
    options = {"mask_in_observation": True, "history": True}
    check_env(gymnasium.make(GAMES[game].gymnasium_id, **options), skip_render_check=True)
    many = vector(game, **options)
    seen, _ = many.reset(seed=0)
    for _ in range(15):
        assert many.observation_space.contains(seen)
        assert np.array_equal(seen["action_mask"], many.action_masks())
        assert np.array_equal(seen["history"], many.view().history)
        seen = many.step(many.action_space.sample(many.action_masks()))[0]
    assert many.illegal_actions == 0
    env = make_vec_env(game, 4, max_deals=1, **options)
    MaskablePPO("MultiInputPolicy", env, n_steps=16, n_epochs=1).learn(64)


def test_sampling_with_a_mask_is_uniform_over_the_legal_actions():
    single, native = gymnasium.make(GAMES["66"].gymnasium_id), make_vec_env("66", 2)
    single.reset(seed=0)
    single.action_space.seed(0), native.action_space.seed(0)
    mask = single.action_masks()
    for drawn in (
        [single.action_space.sample(mask) for _ in range(7000)],
        native.action_space.sample(np.tile(mask, (7000, 1))),
    ):
        shares = np.bincount(drawn, minlength=len(mask)) / 7000
        assert shares == pytest.approx(mask / mask.sum(), abs=0.02) and not shares[~mask].any()


@every_game
def test_the_state_is_the_observation_and_then_the_hidden_cards(game):
    single, native = gymnasium.make(GAMES[game].gymnasium_id), make_vec_env(game, 3, seed=0)
    observation, info = single.reset(seed=0)
    assert np.array_equal(single.state(), np.hstack([observation, single.hidden_cards()]))
    assert single.state_space.contains(single.state())
    hands = single.game.state_layout.decode(single.state())["hands"]
    left = single.worlds().view((info["seat"] + 1) % single.game.players)[0]
    assert [single.game.deck.names[card] for card in np.flatnonzero(hands[1])] == left.hand
    native.reset()
    assert np.array_equal(native.state()[0], single.state())
    assert np.array_equal(native.env_method("hidden_cards", indices=[0])[0], single.hidden_cards())


def test_aec_observations_take_a_dtype():
    env = started("66", dtype=np.float32)
    for agent in env.agents:
        assert env.observation_space(agent).contains(env.observe(agent))
        assert env.observe(agent)["observation"].dtype == env.state().dtype == np.float32
    with pytest.raises(OptionError, match="dtype"):
        cardenvs.make("66", dtype="text")


@pytest.mark.filterwarnings("ignore:An illegal action", "ignore:The environment is already wrapped")
def test_the_native_vec_env_logs_episodes_as_a_monitor_would_and_counts_by_table():
    native, watched = (make_vec_env("66", 4, seed=0, shaping="points", max_deals=2) for _ in "ab")
    watched = VecMonitor(watched)
    native.reset(), watched.reset()
    for _ in range(40):
        actions = native.action_masks().argmax(axis=1)
        for own, other in zip(native.step(actions)[3], watched.step(actions)[3], strict=True):
            for key in "rl" if "episode" in other else "":
                assert own["episode"][key] == pytest.approx(other["episode"][key], abs=1e-4)
    actions = native.action_masks().argmax(axis=1)
    actions[2] = native.action_masks()[2].argmin()
    native.step(actions)
    assert native.get_attr("illegal_actions") == [0, 0, 1, 0]
    model = MaskablePPO("MlpPolicy", native, n_steps=32, n_epochs=1).learn(128)
    assert len(model.ep_info_buffer) > 2


@pytest.mark.filterwarnings("ignore")  # MoviePy's own.
def test_the_native_vec_env_records_a_video(tmp_path):
    env = make_vec_env("66", 64, render_mode="rgb_array")
    recorder = VecVideoRecorder(env, tmp_path, lambda step: step == 0, video_length=3)
    recorder.reset()
    for _ in range(4):
        recorder.step(env.action_masks().argmax(axis=1))
    recorder.close()
    assert next(tmp_path.glob("*.mp4")).stat().st_size > 10_000


@pytest.mark.filterwarnings("ignore")  # Of forking, and of SB3's default render mode.
@pytest.mark.parametrize("kind", ["sync", "async", "sb3", "sb3 in processes"])
def test_a_seeded_vector_of_copies_gets_different_cards_and_the_same_again(kind):
    name = GAMES["66"].gymnasium_id

    def first_observations():
        if kind in ("sync", "async"):
            with contextlib.closing(gymnasium.make_vec(name, 3, kind)) as env:
                return env.reset(seed=0)[0]
        in_processes = {"vec_env_cls": SubprocVecEnv, "vec_env_kwargs": {"start_method": "fork"}}
        with contextlib.closing(
            copies_in_sb3(name, 3, 0, **in_processes if kind != "sb3" else {})
        ) as env:
            return env.reset()

    seen = first_observations()
    assert len(np.unique(seen, axis=0)) == 3 and np.array_equal(seen, first_observations())
    assert np.array_equal(seen[0], gymnasium.make(name).reset(seed=0)[0])
    with pytest.raises(OptionError, match="Give the seed to reset"):
        gymnasium.make(name, seed=0)


def test_a_limit_that_has_passed_is_refused():
    view = started("369", options={"deals_played": 2}).view()
    with pytest.raises(OptionError, match="as_lone_deal"):
        view.as_if(max_deals=2)
    assert view.as_if(max_deals=3).game.max_deals == 3


@pytest.mark.parametrize(
    "spec", ["net", "ismcts:simulations=200", "champion:worlds=8", "montecarlo", "pimc:worlds=1"]
)
def test_one_agent_gives_right_answers_in_several_threads(spec):
    batch = cardenvs.make_batch("66", 1500 if spec == "net" else 12, seed=0)
    plain = cardenvs.make_agent("heuristic", "66")
    batch.reset()
    for _ in range(11):
        batch.step(plain.act(batch.view()))
    bot, view = cardenvs.make_agent(spec, "66", 0), batch.view()
    stream = bot._next_stream()
    bot._next_stream = lambda: stream  # So that every call has the same right answer.
    answer = bot.act if spec == "net" else bot.values
    expected = answer(view)
    with ThreadPoolExecutor(4) as pool:
        assert all(
            np.array_equal(each, expected, equal_nan=True) for each in pool.map(answer, [view] * 8)
        )


@pytest.mark.parametrize("kind", ["batch", "worlds", "vector", "aec"])
def test_threads_that_share_tables_take_turns(kind):
    batch = cardenvs.make_batch("369", 2000, seed=0)
    env = started("369")
    native = make_vec_env("369", 2000, on_illegal="raise")
    batch.reset(), native.reset()
    worlds = batch.worlds()
    step, states = {
        "batch": (lambda: batch.step(batch.random_actions()), batch.states),
        "worlds": (lambda: worlds.step(worlds.action_mask.argmax(1)), worlds.states),
        "vector": (
            lambda: native.step(native.action_masks().argmax(1)),
            native.tables.matches.states,
        ),
        "aec": (lambda: env.step(env.last()[0]["action_mask"].argmax()), env._matches.states),
    }[kind]

    def try_steps(_):
        for _ in range(100):
            with contextlib.suppress(CardEnvsError):  # Another thread has moved first.
                step()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(try_steps, range(4)))
    assert not (states["hands"] & states["played"]).any()
    assert (np.bitwise_count(states["played"]).sum(axis=1) == states["move_count"]).all()
    assert (np.bitwise_count(states["hands"] | states["played"])[:, :4] == 13).all()
