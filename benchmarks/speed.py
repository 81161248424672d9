"""cardenvs beside its peers, in one run: `python benchmarks/speed.py` on an idle machine."""

import numpy as np
import pettingzoo
from timing import per_second, rates, show

import cardenvs

GAMES = ("369", "66")


def batch_loop(game, tables, **options):
    batch = cardenvs.make_batch(game, tables, seed=0, **options)
    step = batch.reset()

    def work():
        nonlocal step  # Held until the next one is made, as in a user's loop.
        step = batch.step(batch.random_actions())
        return tables

    return work


def by_space(env, agent, mask):
    return env.action_space(agent).sample(mask)


def by_numpy(env, agent, mask, rng=np.random.default_rng(0)):  # noqa: B008
    legal = mask.nonzero()[0]
    return legal[int(rng.random() * len(legal))]


def aec_loop(env, choose):
    """The loop of PettingZoo's manual. Every turn counts, as in its `performance_benchmark`."""
    env.reset(seed=0)

    def work():
        env.reset()
        turns = 0
        for agent in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            over = terminated or truncated
            env.step(None if over else choose(env, agent, observation["action_mask"]))
            turns += 1
        return turns

    return work


def playouts(game, count=10_000):
    """Cards a second from the first lead to the end of the deal. Copying the worlds is timed."""
    env, rng = cardenvs.make(game), np.random.default_rng(0)
    env.reset(seed=0)
    start = env.view().sample(rng, count)

    def work():
        worlds = start.copy()
        worlds.playout(rng)
        return int(np.bitwise_count(worlds.states["played"]).sum())

    return work


def compare(path, ours, peer_name, peer, floor):
    measured = rates({**ours, "peer": peer})
    for game in ours:
        ratio = measured[game] / measured["peer"]
        figures = per_second(measured[game]), peer_name, per_second(measured["peer"])
        yield path, game, *figures, f"{ratio:.2f}x", f"{floor}x" if floor else ""


def comparisons():
    import peers

    def each(loop):
        return {game: loop(game) for game in GAMES}

    for game in GAMES:
        two, one = (batch_loop(game, 16384, threads=threads) for threads in (2, 1))
        yield from compare("Batch of 16,384, two threads", {game: two}, "one thread", one, 1.6)
    batches = each(lambda game: batch_loop(game, 4096))
    for how, in_place in ("observation_tensor", False), ("in place", True):
        skat = peers.open_spiel_skat(in_place)
        yield from compare("Batch of 4,096", batches, f"OpenSpiel skat, {how}", skat, 100)
    yield from compare("Batch of 4,096", batches, *peers.pgx_at_its_best(), 2)
    loops = ("AEC, action_space.sample", by_space, 20), ("AEC, NumPy choice", by_numpy, None)
    for path, choose, floor in loops:
        leduc = aec_loop(pettingzoo.make("aec", "classic/leduc_holdem-v4"), choose)
        ours = {game: aec_loop(cardenvs.make(game), choose) for game in GAMES}
        yield from compare(path, ours, "PettingZoo Leduc Hold'em", leduc, floor)
    yield from compare("Playouts, cards", each(playouts), "colver", peers.colver_playouts(), 2)


if __name__ == "__main__":
    show(["Path", "Game", "A second", "Peer", "A second", "Ratio", "Floor"], comparisons())
