"""Start-up, compile time and memory, each in a new process: `python benchmarks/footprint.py`."""

import os
import subprocess
import sys
import tempfile
import time

from timing import show

FIRST_STEP = """
import cardenvs
env = cardenvs.make({game!r})
env.reset(seed=0)
env.step(env.last()[0]["action_mask"].argmax())
"""
MILLION_TABLES = """
import resource, cardenvs
batch = cardenvs.make_batch({game!r}, 1_000_000, seed=0)
step = batch.reset()
for _ in range(60):
    step = batch.step(batch.random_actions())
print(batch.states.itemsize, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)
"""


def run(cache, *arguments):
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *arguments], env=environment, check=True, capture_output=True
    )
    return time.perf_counter() - start, done.stdout


def figures(game):
    arena = "-m", "cardenvs", "arena", game, "random", "heuristic", "montecarlo:worlds=1"
    with tempfile.TemporaryDirectory() as cache:
        cold_arena, _ = run(cache, *arena, "--blocks", "2", "--max-deals", "1")
    with tempfile.TemporaryDirectory() as cache:
        cold, *warm = (run(cache, "-c", FIRST_STEP.format(game=game))[0] for _ in range(6))
        record, peak = map(int, run(cache, "-c", MILLION_TABLES.format(game=game))[1].split())
    seconds = (f"{each:.2f} s" for each in (sorted(warm)[2], cold, cold_arena))
    return game, *seconds, f"{record} B", f"{peak / 1e9:.2f} GB"


if __name__ == "__main__":
    columns = [
        "Game",
        "First step, warm",
        "First step, cold",
        "Arena, cold",
        "Record",
        "1 M tables",
    ]
    show(columns, map(figures, ["369", "66"]))
