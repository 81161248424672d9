"""Checks too long for the tests: `python benchmarks/stress.py [PART...]`.

Compiled code runs with Numba's bounds checks on. All of it takes about a quarter of an hour.
"""

import os

os.environ["NUMBA_BOUNDSCHECK"] = "1"

import json
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from scipy.stats import chi2
from timing import run_parts

import cardenvs
from cardenvs.agents.networks.models import NETS, Model, read_tensors, write_tensors
from cardenvs.arena import learning_arrays, run_arena
from cardenvs.envs.sb3 import make_vec_env

GAMES = {
    "369": ["369:players=3", "369", "369:players=5", "369:penalty_counts=0,1,13"],
    "66": ["66", "66:rules=santase", "66:rules=schnapsen"],
}
STEPS, TABLES, SHUFFLES = 10**8, 4096, 4 * 10**6
BOTS = ["heuristic", "montecarlo:worlds=3", "ismcts:simulations=40", "net", "champion:worlds=4"]


def check(game, s, step):
    hands, played = s["hands"][:, : game.players], s["played"][:, : game.players]
    places = [*hands.T, *played.T]
    if game.stock_size:
        depths = range(game.stock_size)
        places += [(1 << s["stock"][:, i].astype(int)) * (i < s["stock_size"]) for i in depths]
        assert (s["card_points"] < 66).all() and (s["scores"] < s["target"][:, None]).all()
        assert not (s["shown"] & ~hands).any() and not (s["ruled_out"] & hands).any()
    # A sum equals a union only if no card is in two places.
    assert (sum(places) == game.cards).all() and (np.bitwise_or.reduce(places) == game.cards).all()
    cards_down = sum(np.bitwise_count(each) for each in played.T)
    assert (sum(s["tricks"].T) == cards_down // game.players).all()
    assert (step.player == s["player"]).all() and not s["deal_over"].any()
    assert not step.rewards[~step.deal_done].any() and not (step.done & ~step.deal_done).any()
    assert np.abs(step.rewards.sum(axis=1)).max() < 1e-4  # Margins.
    assert step.observation.view(np.uint8).max() == 1


def steps():
    for name, variants in GAMES.items():
        made = 0
        for variant in variants:
            batch = cardenvs.make_batch(variant, TABLES, seed=1, reward="margin")
            batch.reset()
            for turn in range(-(-STEPS // TABLES // len(variants))):
                seldom = dict.fromkeys(batch.game.ruinous_actions, turn % 16 == 0)
                step = batch.step(batch.random_actions(**seldom))
                check(batch.game, batch.states, step)
                made += TABLES
        print(f"{name}: {made:,} steps kept every invariant", flush=True)


def bots():
    for game in "369:players=3", "369:players=5", *GAMES["66"]:
        entrants = BOTS + ["pimc:ms=1"] * game.startswith("66")
        result = run_arena(game, entrants, field="random", blocks=6, max_deals=2)
        assert result.forfeits.empty, result.forfeits.cause[0]
        print(f"{game}: every bot stayed in bounds", flush=True)


def features():
    """The kernels behind options, analysis and training, at the least and most of each size."""
    import torch

    from cardenvs.study import study_agents
    from cardenvs.training import train

    torch.set_num_threads(2)
    for game in "369:players=3", "369:players=5", "66", "66:rules=schnapsen":
        with tempfile.TemporaryDirectory() as name:
            run, options = Path(name, "run"), {"max_deals": 2, "blocks": 3}
            run_arena(game, ["net", "heuristic"], luck=True, out=run, **options)
            learning_arrays(cardenvs.read_records(run))
            cardenvs.review(run, judge="champion:worlds=2", deals=4, jobs=1)
            cardenvs.exploit(
                game, "net", deals=2 * cardenvs.make_game(game).players, worlds=4, jobs=1
            )
            hooks = ["points"] + ["danger"] * game.startswith("369")
            options = {"history": True, "shaping": hooks, "starts": run, "seed": 0}
            batch = cardenvs.make_batch(game, 300, **options)
            vector = make_vec_env(game, 300, opponents={"net:threads=2": 1, "random": 1}, **options)
            batch.reset(), vector.reset()
            for _ in range(300):
                batch.step(batch.random_actions())
                vector.step(vector.action_masks().argmax(axis=1))
            tiny = {"steps": 8000, "judges": ["random"], "rungs": [], "evaluation_matches": 1}
            for method, more in {"ppo": {}, "lookahead": {}, "clone": {"teacher": "net"}}.items():
                train(game, Path(name, method), method=method, **tiny, **more)
            if game.startswith("369"):
                study_agents(game, ["heuristic"], deals=300, judged_deals=2, jobs=1)
        print(f"{game}: every feature stayed in bounds", flush=True)


def shuffles():
    """Whether each card is equally often in each place, and each pair of cards in one hand."""
    for name in GAMES:
        batch, game = cardenvs.make_batch(name, 100_000, seed=2), cardenvs.make_game(name)
        size, cards = len(game.deck), np.arange(len(game.deck))
        counts, pairs = np.zeros((game.players + game.stock_size, size)), np.zeros((size, size))
        for _ in range(SHUFFLES // batch.num_envs):
            batch.reset()
            held = (batch.states["hands"][:, : game.players, None] >> cards & 1).astype(np.float32)
            stock = [np.bincount(place, minlength=size) for place in game.stock(batch.states).T]
            counts += [*held.sum(axis=0), *stock]
            pairs += held[:, 0].T @ held[:, 0]
        expected = counts.mean(axis=1, keepdims=True)
        statistic = ((counts - expected) ** 2 / expected).sum() * (size - 1) / size
        p_value = chi2.sf(statistic, (len(counts) - 1) * (size - 1))
        together = pairs[np.triu_indices(size, 1)]
        worst = np.abs(together - together.mean()).max() / together.mean() ** 0.5
        print(f"{name}: places p = {p_value:.2f}; the worst pair is {worst:.1f} deviations out")
        assert p_value > 0.001 and worst < 4.5


def kills():
    rng, plain = np.random.default_rng(0), os.environ | {"NUMBA_BOUNDSCHECK": "0"}
    commands = {
        "arena 66 heuristic montecarlo:worlds=20 --blocks 4000": "records.jsonl",
        "train 66 --steps 800000 --self-play 0.5 --tuning width=32": "model.safetensors",
        "train 66 --steps 300000 --method lookahead": "model.safetensors",
    }
    for words, product in commands.items():
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "cardenvs", *words.split(), "--out"]
            options = {"env": plain, "capture_output": True, "check": True}
            for name in "compiling", "whole":
                start = time.perf_counter()
                subprocess.run([*command, f"{folder}/{name}"], **options)
            seconds, killed = time.perf_counter() - start, 0
            while True:
                try:
                    limit = seconds * (rng.uniform(0.2, 0.45) + killed / 100)
                    subprocess.run([*command, f"{folder}/killed"], timeout=limit, **options)
                    break
                except subprocess.TimeoutExpired:
                    killed += 1
            result = Path(folder, "killed", product)
            if words.startswith("arena"):
                assert result.read_bytes() == Path(folder, "whole", product).read_bytes()
            else:
                for path in result, *result.parent.glob("checkpoints/*.safetensors"):
                    Model.load(path)
            print(f"{words}: whole after {killed} kills", flush=True)


def sizes():
    """Ten times the input should take about ten times the time and memory, or less."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run_arena("66", ["heuristic"], blocks=50, out=folder / "run")
        text = (folder / "run" / "records.jsonl").read_text()
        about, weights = read_tensors(NETS / "66-standard.safetensors", "cardenvs model")
        bot = Path(__file__).parent.parent / "examples" / "external_bot.py"

        def records(n):
            (folder / "r").write_text(text * n)
            return lambda: sum(1 for _ in cardenvs.read_records(folder / "r"))

        def one_record(n):
            record = json.loads(text.splitlines()[0]) | {"players": ["\\" * 10**5 * n, "b"]}
            (folder / "o").write_text(json.dumps(record, indent=1))
            return lambda: list(cardenvs.read_records(folder / "o"))

        def model(n):
            write_tensors(folder / "m", "cardenvs model", about | {"x": [0] * 10**5 * n}, weights)
            return lambda: Model.load(folder / "m")

        def spec(n):
            return lambda: cardenvs.make_game("369:penalty_counts=" + "3," * 450 * n)

        def cards(n):
            env = cardenvs.make("66")
            deal = next(cardenvs.read_records(folder / "run")).cards["deals"][0]
            return lambda: env.reset(options={"deals": [deal] * 100 * n})

        def protocol(n):
            return lambda: run_arena("66", [f"exec:{sys.executable} {bot}"], blocks=10 * n)

        for job in records, one_record, model, spec, cards, protocol:
            costs = []
            for n in 1, 10:
                work = job(n)
                work()
                tracemalloc.start()
                work()
                memory = tracemalloc.get_traced_memory()[1]
                tracemalloc.stop()
                start = time.perf_counter()
                work()
                costs.append((time.perf_counter() - start, memory))
            seconds, memory = np.divide(costs[1], costs[0])
            print(f"{job.__name__}: {seconds:.1f}x the time, {memory:.1f}x the memory", flush=True)


if __name__ == "__main__":
    run_parts(steps, bots, features, shuffles, kills, sizes)
