"""The arena's speed and memory: `python benchmarks/arena.py` on an idle machine."""

import contextlib
import re
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from timing import per_second, rates, show

import cardenvs
from cardenvs.agents.specs import parse_player
from cardenvs.arena import run_arena
from cardenvs.arena.play import Plan, play_job
from cardenvs.arena.schedule import all_against_all
from cardenvs.arena.tally import Gatherer

EXAMPLE = Path(__file__).parent.parent / "examples" / "external_bot.py"
STUDENT = EXAMPLE.with_name("rule_bot_66.py")
MEMORY = """
import resource, sys
from cardenvs.arena import run_arena
run_arena("66", ["random", "random"], blocks=int(sys.argv[1]) // 2, max_deals=1)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
"""


def block_means(spec, agents, blocks, same_cards=True):
    """By metric, agent and block, head to head. Otherwise each seating gets cards of its own."""
    game = cardenvs.make_game(spec)
    seatings = all_against_all(2, game.players)
    plan = Plan(game, agents, [parse_player(a, game) for a in agents], seatings, 0, None, None)
    parts = []
    for first in range(0, blocks, 4000):
        gatherer = Gatherer(plan, 2, 4000)
        for index in range(len(plan.seatings)):
            start = first + (0 if same_cards else index * blocks)
            gatherer.add(index, play_job(*plan.job(index), range(start, start + 4000), index, None))
        parts.append(gatherer.block_means())
    return {metric: np.hstack([part[metric] for part in parts]) for metric in parts[0]}


def duplicate_play():
    for game, metric in ("369:max_deals=1", "margin"), ("66:max_deals=1", "margin"), ("66", "wins"):
        for other in "random", "montecarlo:worlds=3":
            other = "random:close=false" if other == "random" and game.startswith("66") else other
            if metric == "wins" and other.startswith("random"):
                continue  # A clean sweep has no spread.
            paired, apart = (
                np.subtract(*block_means(game, ["heuristic", other], 4000, same)[metric]).var()
                for same in (True, False)
            )
            yield "Fewer games", f"{game}, {metric}, heuristic v {other}", f"{apart / paired:.2f}x"


def kept_speed():
    for game in "369", "66":
        for spec in "random", "heuristic":
            batch, bot = cardenvs.make_batch(game, 4096, seed=0), cardenvs.make_agent(spec, game, 0)
            batch.reset()
            first = cardenvs.make_batch(game, 4096, seed=0)
            first.reset()
            moves, going = 0, np.ones(4096, bool)
            while going.any():
                moves += going.sum()
                going &= ~first.step(bot.act(first.view())).done

            def bare(batch=batch, bot=bot):
                batch.step(bot.act(batch.view()))
                return batch.num_envs

            def arena(game=game, spec=spec, moves=moves):
                run_arena(game, [spec], blocks=4 * 4096)
                return 4 * moves

            measured = rates({"arena": arena, "bare": bare})
            kept = f"{measured['arena'] / measured['bare']:.0%} of {per_second(measured['bare'])}"
            yield "Speed kept", f"{game}, {spec}", kept


def two_jobs():
    for game, blocks in ("369", 32), ("66", 2000):
        seconds = []
        for jobs in 1, 2:
            run_arena(game, ["montecarlo", "heuristic"], blocks=40, max_deals=1, jobs=jobs)
            start = time.perf_counter()
            run_arena(game, ["montecarlo", "heuristic"], blocks=blocks, jobs=jobs)
            seconds.append(time.perf_counter() - start)
        yield (
            "Two jobs",
            f"{game}, montecarlo, {seconds[0]:.0f} s",
            f"{seconds[0] / seconds[1]:.2f}x",
        )


def protocol():
    bot, start = f"exec:{shlex.join([sys.executable, str(EXAMPLE)])}", time.perf_counter()
    result = run_arena("369", [bot], field="random", blocks=200)
    moves = result.matches * result.game.fixed_deals * result.game.hand_size
    assert result.forfeits.empty
    yield (
        "Protocol",
        "the example bot's moves, whole run",
        per_second(moves / (time.perf_counter() - start)),
    )


def memory():
    for deals in 10**5, 10**7:
        peak = subprocess.check_output([sys.executable, "-c", MEMORY, str(deals)], text=True)
        yield "Peak memory", f"{deals:,} deals", f"{peak.strip()} MB"


def megabytes(pid):
    """The memory of a process and its descendants on Linux, with shared pages counted once."""
    with contextlib.suppress(OSError, TypeError):  # It may end at any moment.
        own = re.search(r"Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1]
        lists = Path(f"/proc/{pid}/task").glob("*/children")
        children = [child for path in lists for child in path.read_text().split()]
        return int(own) / 1024 + sum(map(megabytes, children))
    return 0


def tournament(bots):
    """The whole command, with its pages, for rule bots that each play some moves at random."""
    with tempfile.TemporaryDirectory() as folder:
        for number in range(bots):
            slips = f"random.choice(view.legal_cards) if random.random() < {number / bots} else"
            code = f"import random\ndef slips(view): return {slips} choose(view)\n"
            Path(folder, f"bot{number}.py").write_text(STUDENT.read_text() + code)
        words = "arena 66 *.py:slips --round-robin --max-deals 1 --blocks 50 --ms-a-move 200"
        command = [sys.executable, "-m", "cardenvs", *words.split(), "--jobs=2", "--out=cup"]
        start, peak = time.perf_counter(), 0
        with subprocess.Popen(command, cwd=folder) as child:
            while child.poll() is None:
                peak = max(peak, megabytes(child.pid))
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(3)
        seconds, pairs = time.perf_counter() - start, bots * (bots - 1) // 2
        assert child.returncode == 0
    figures = f"{seconds:.0f} s, {seconds / pairs:.2f} s a pair, {peak:.0f} MB"
    yield "Round robin", f"{bots} Python bots with a time limit", figures


def twelve_bots():
    return tournament(12)


def forty_bots():
    return tournament(40)


if __name__ == "__main__":
    parts = [duplicate_play, kept_speed, two_jobs, protocol, memory, twelve_bots, forty_bots]
    chosen = [part for part in parts if part.__name__ in sys.argv[1:]] or parts
    show(["Figure", "Of", "Value"], (row for part in chosen for row in part()))
