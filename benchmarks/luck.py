"""What luck correction saves, and that it is unbiased: `python benchmarks/luck.py [PART...]`."""

import tempfile
import time
from pathlib import Path

import numpy as np
from timing import run_parts

import cardenvs
from cardenvs.agents.networks.models import Model, shipped_model
from cardenvs.arena import run_arena

SEED = 2027
PAIRS = [
    ("66:max_deals=1", "champion:worlds=20", "net", 1000),
    ("66:max_deals=1", "net", "ismcts", 1000),
    ("66:max_deals=1", "heuristic", "montecarlo", 2000),
    ("66:max_deals=1", "heuristic", "examples/rule_bot_66.py:choose", 2000),
    ("66", "champion:worlds=20", "net", 150),
    ("66", "heuristic", "montecarlo", 400),
    ("369:max_deals=1", "heuristic", "montecarlo:worlds=20", 100),
]


def timed(game, agents, **options):
    run_arena(game, agents, **options | {"blocks": 2})
    start = time.perf_counter()
    return run_arena(game, agents, seed=SEED, **options), time.perf_counter() - start


def savings():
    """Blocks needed go as the square of an interval's width. This part needs an idle machine."""
    for game, *agents, blocks in PAIRS:
        (result, on), (_, off) = (timed(game, agents, blocks=blocks, luck=x) for x in (True, False))
        row = result.differences.iloc[0]
        fewer = ((row.raw_high - row.raw_low) / (row.high - row.low)) ** 2
        print(
            f"{game}, {agents}: {fewer:.2f}x fewer deals at {on / off:.2f}x the time, so "
            f"{fewer * off / on:.2f}x sooner; by default {run_arena(game, agents, blocks=2).luck}",
            flush=True,
        )


class AlwaysCloses(cardenvs.Agent):
    def __init__(self, game):
        self.inner = cardenvs.make_agent("heuristic", game)

    def choose_batch(self, views):
        return np.where(views.action_mask[:, -1], views.game.action("close"), self.inner.act(views))


def random_critic(folder):
    net, rng = shipped_model(cardenvs.make_game("66")), np.random.default_rng(0)
    weights = {n: rng.normal(0, 0.1, w.shape).astype(np.float32) for n, w in net.weights.items()}
    Model(net.game, net.architecture, weights).save(path := Path(folder, "critic.safetensors"))
    return path


def bias():
    with tempfile.TemporaryDirectory() as folder:
        for game, bot, blocks, long, critic in [
            ("66:max_deals=1", "random", 4000, 1_000_000, None),
            ("66:max_deals=1", AlwaysCloses("66"), 4000, 500_000, None),
            ("66:max_deals=1", "montecarlo:worlds=1", 300, 100_000, random_critic(folder)),
            ("66", AlwaysCloses("66"), 1500, 100_000, None),
        ]:
            options = {"field": "heuristic", "critic": critic, "luck": True, "seed": SEED}
            found = run_arena(game, [bot], blocks=blocks, **options).standings.iloc[0]
            truth = run_arena(
                game, [bot], field="heuristic", blocks=long, luck=False
            ).standings.iloc[0]
            for metric in "points", "margin", "wins":
                figures = (
                    f"{r[metric]:+.4f} ± {r[f'{metric}_high'] - r[metric]:.4f}"
                    for r in (found, truth)
                )
                print(
                    game,
                    found.agent,
                    bool(critic),
                    metric,
                    " against raw ".join(figures),
                    flush=True,
                )


def coverage():
    agents, options = ["heuristic", "montecarlo:worlds=1"], {"max_deals": 1}
    truth = run_arena("66", agents, blocks=200_000, luck=False, **options).differences.difference[0]
    runs = [run_arena("66", agents, blocks=40, luck=True, seed=s, **options) for s in range(1, 401)]
    covered = [run.differences.low[0] <= truth <= run.differences.high[0] for run in runs]
    print(f"Coverage in {len(runs)} runs of 40 blocks: {np.mean(covered):.1%}")


if __name__ == "__main__":
    run_parts(savings, bias, coverage)
