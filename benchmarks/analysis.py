"""The speed of the tools that explain a bot: `python benchmarks/analysis.py [PART...]`."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from timing import per_second, rates, run_parts

import cardenvs
from cardenvs.arena import run_arena
from cardenvs.study import solve_endings

EXAMPLES = Path(__file__).parents[1] / "examples"
STUDY = """
import resource, sys
from cardenvs.study import study_agents
study_agents("369", ["random"], field="random", deals=int(sys.argv[1]), judged_deals=0)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
"""


def seconds(call, *arguments, **options):
    start = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - start


def rule_bots():
    """The bot holds every seat, and the time is the whole arena's."""
    for game, blocks in ("369", 250), ("66", 1000):
        bot = f"{EXAMPLES / f'rule_bot_{game}.py'}:choose"
        with tempfile.TemporaryDirectory() as folder:
            run_arena(game, [bot], blocks=blocks, out=folder)
            records = cardenvs.read_records(folder)
            moves = len(cardenvs.arena.moves_table(records))
        taken = np.median([seconds(run_arena, game, [bot], blocks=blocks) for _ in range(3)])
        print(f"The rule bot of {game}: {per_second(moves / taken)} moves a second", flush=True)


def review():
    for game in "369", "66":
        with tempfile.TemporaryDirectory() as folder:
            bot = f"{EXAMPLES / f'rule_bot_{game}.py'}:choose"
            run_arena(game, [bot, "heuristic"], max_deals=1, blocks=500, out=folder)
            cardenvs.review(folder, deals=2, jobs=1)
            taken = seconds(cardenvs.review, folder, deals=1000, jobs=2)
        print(f"Every choice in 1,000 deals of {game}, two jobs: {taken:.0f} s", flush=True)


def endings(tricks_left, count):
    batch = cardenvs.make_batch("369", count, seed=2027)
    bot = cardenvs.make_agent("random", "369", 0)
    batch.reset()
    for _ in range(4 * (13 - tricks_left)):
        batch.step(bot.act(batch.view()))
    return batch.worlds()


def solver():
    worlds = endings(5, 2000)
    (rate,) = rates({5: lambda: len(solve_endings(worlds).doomed)}).values()
    print(f"Five-trick endings: {per_second(rate)} a second")
    for tricks_left in range(7, 11):
        worlds = endings(tricks_left, 15)
        times = [seconds(solve_endings, worlds[row : row + 1]) for row in range(len(worlds))]
        print(f"{tricks_left} tricks: median {np.median(times):.3f} s, most {max(times):.3f} s")


def study():
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "cardenvs", "study", "369", "random", "heuristic"]
        taken = seconds(subprocess.run, [*command, "--out", folder], check=True)
    print(f"The default study: {taken:.0f} s", flush=True)


def study_memory():
    for deals in 36_000, 144_000:
        peak = subprocess.check_output([sys.executable, "-c", STUDY, str(deals)], text=True)
        print(f"A study of {deals:,} deals: {peak.strip()} MB", flush=True)


if __name__ == "__main__":
    run_parts(rule_bots, review, solver, study, study_memory)
