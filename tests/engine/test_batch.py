"""The batch engine."""

import copy
import multiprocessing
import pickle

import numpy as np
import pytest
from scipy.stats import chisquare
from support import cards_of, every_configuration, every_game, over, records, started

import cardenvs
from cardenvs.engine.threads import MIN_TABLES_PER_THREAD


def run(batch, steps, tables=slice(None)):
    """Everything that some tables return, as bytes."""
    return [
        [part[tables].tobytes() for part in batch.step(batch.random_actions())]
        for _ in range(steps)
    ]


def ready(game, tables, seed=0, **options):
    batch = cardenvs.make_batch(game, tables, seed=seed, **options)
    batch.reset()
    return batch


@every_configuration
@pytest.mark.parametrize("shaping", [None, ["points:gamma=0.9"]])
def test_table_0_is_the_aec_environment_through_restarts(game, shaping):
    options = {"shaping": shaping, "reward": "margin", "max_deals": 2}
    game = cardenvs.make_game(game)
    env, batch = started(game, 5, **options), cardenvs.make_batch(game, 3, seed=5, **options)
    step, restarts = batch.reset(), 0
    while restarts < 3:
        seen = env.last()[0]
        assert env.agent_selection == f"player_{step.player[0]}"
        assert np.array_equal(seen["observation"], step.observation[0])
        assert np.array_equal(seen["action_mask"], step.action_mask[0])
        assert np.array_equal(batch.observe(step.player), step.observation)
        assert np.array_equal(batch.observe(1)[0], env.observe("player_1")["observation"])
        assert np.array_equal(batch.state()[0], env.state())
        actions, deals = batch.random_actions(), records(env)[0].deal
        env.step(actions[0])
        step = batch.step(actions)
        # The batch adds several hooks up in single precision.
        assert list(env.rewards.values()) == pytest.approx(step.rewards[0].tolist(), abs=1e-5)
        assert list(env.unshaped_rewards.values()) == step.unshaped_rewards[0].tolist()
        assert (step.done[0], step.deal_done[0]) == (over(env), records(env)[0].deal > deals)
        assert np.array_equal(step.final_scores[0], env.scores * over(env))
        if over(env):
            env.reset()
            restarts += 1


@every_game
def test_a_table_depends_on_neither_batch_size_nor_threads(game):
    large = 3 * MIN_TABLES_PER_THREAD + 5
    few = slice(7)
    assert run(ready(game, 7, max_deals=1), 60) == run(ready(game, large, max_deals=1), 60, few)
    alone, together = (ready(game, large, threads=threads, max_deals=1) for threads in (1, 3))
    for _ in range(60):
        assert run(alone, 1) == run(together, 1)


def step_in_a_child(batch):
    return run(batch, 3)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_a_threaded_batch_goes_on_in_another_process(method):
    batch = ready("66", 2 * MIN_TABLES_PER_THREAD, threads=2)
    run(batch, 3)
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply_async(step_in_a_child, [batch]).get(120) == run(batch, 3)


@every_game
def test_copies_play_on_identically_and_apart(game):
    batch = ready(game, 300)
    run(batch, 5)
    twins = [batch.copy(), copy.copy(batch), pickle.loads(pickle.dumps(batch))]
    buffers = []  # Read-only, as joblib and Ray hand arrays over.
    pickled = pickle.dumps(batch, 5, buffer_callback=buffers.append)
    twins.append(pickle.loads(pickled, buffers=[bytes(buffer.raw()) for buffer in buffers]))
    expected = run(batch, 60)
    assert all(run(twin, 60) == expected for twin in twins)


@every_game
def test_seeds(game):
    batch = ready(game, 50, seed=1)
    first = run(batch, 20)
    batch.reset()
    assert run(batch, 20) != first
    batch.reset(seed=1)
    assert run(batch, 20) == first
    neighbours = np.concatenate([ready(game, 50, seed).states["hands"] for seed in range(4)])
    assert len(np.unique(neighbours, axis=0)) == 200
    assert ready(game, 5, None).states.tobytes() != ready(game, 5, None).states.tobytes()


@every_game
def test_memory_is_reused_only_once_nothing_refers_to_it(game):
    batch, kept, addresses = ready(game, 4096), [], set()
    for turn in range(30):
        step = batch.step(batch.random_actions())
        addresses.add(step.observation.ctypes.data)
        if turn % 5 == 0:
            views = step.observation[10:20].T, memoryview(step.action_mask)
            kept += [(view, np.array(view)) for view in views]
    assert all(np.array_equal(view, original) for view, original in kept)
    assert len(addresses) < 15


@every_configuration
def test_shuffles_dealers_and_random_actions_are_uniform(game):
    batch = ready(game, 30_000)
    rules, states = batch.game, batch.states
    cards = np.array([card for card in range(len(rules.deck)) if rules.cards >> card & 1])
    held = states["hands"][:, : rules.players, np.newaxis] >> cards & 1
    samples = [held[:, seat].sum(axis=0) for seat in range(rules.players)]
    samples.append(np.bincount(states["dealer"]))
    if rules.stock_size:
        samples += [np.bincount(place)[cards] for place in rules.stock(states).T]
    pairs = held[:, 0].T.astype(np.float32) @ held[:, 0].astype(np.float32)
    samples.append(pairs[np.triu_indices(len(cards), 1)].astype(float))
    mask = batch.reset(options={"dealer": 0, "deals": [cards_of(rules, states[0])]}).action_mask[0]
    samples.append(np.bincount(batch.random_actions(), minlength=len(mask))[mask == 1])
    assert min(chisquare(counts).pvalue for counts in samples) > 1e-4


@every_game
def test_chosen_cards_last_for_one_match(game):
    batch = ready(game, 4, max_deals=1)
    batch.reset(options={"deals": [cards_of(batch.game, batch.states[0])]})
    assert len(np.unique(batch.states["hands"], axis=0)) == 1
    step = batch.step(batch.random_actions())
    while not step.done[1]:
        step = batch.step(batch.random_actions())
    assert batch.states["chosen_deals"][1] == 0


@every_game
def test_records_are_small_and_read_only(game):
    states = ready(game, 2).states
    assert states.itemsize <= 256
    with pytest.raises(ValueError, match="read-only"):
        states["player"] = 9


def test_random_actions_can_leave_the_stock_open():
    batch, close = ready("66", 500), cardenvs.make_game("66").action("close")
    assert close in batch.random_actions()
    assert close not in batch.random_actions(close=False)
