"""How often `--decide` errs, and what it saves: `python benchmarks/deciding.py`.

Each simulated run draws its blocks from a pool of real single deals of 66.
"""

import numpy as np
from intervals import Pool, block_values, careless, mirrored, rare
from timing import show

import cardenvs
from cardenvs.arena.metrics import scale_of
from cardenvs.arena.schedule import all_against_all
from cardenvs.arena.stopping import (
    BETTER,
    FIRST_LOOK,
    PILOT_BLOCKS,
    WITHIN,
    WORSE,
    blocks_to_decide,
    gaps,
    sequential,
    verdict,
)
from cardenvs.core import statistics

GAME, RUNS = cardenvs.make_game("66:max_deals=1"), 4000
SCALE = scale_of(GAME, all_against_all(2, 2), "margin")


def decided(pool, delta):
    """The verdict and the blocks of one run."""
    scale, (moments,) = sequential(delta, SCALE, 2), pool.draw(FIRST_LOOK, 1)
    while more := blocks_to_decide(delta, moments, scale) - moments.blocks:
        moments += pool.draw(more, 1)[0]
    return verdict(next(gaps(moments, scale))[2], delta), moments.blocks


def row(name, pool, delta):
    true = {BETTER: pool.gap > 1e-9, WORSE: pool.gap < -1e-9, WITHIN: abs(pool.gap) < delta}
    verdicts, blocks = zip(*(decided(pool, delta) for _ in range(RUNS)), strict=True)
    precise = [statistics.blocks_for(delta, pilot, SCALE) for pilot in pool.draw(PILOT_BLOCKS, 200)]
    wrong, used = np.mean([not true[each] for each in verdicts]), np.mean(blocks) / np.mean(precise)
    return name, f"{pool.gap:+.3f}", f"{delta:.3f}", f"{wrong:.2%}", f"{used:.2f}x"


def rows():
    close = block_values(GAME, careless(GAME), None, 2000)["margin"]
    pool, one_sided = Pool(close), np.sort(close, axis=0)
    yield row("equal", Pool(mirrored(close)), 0.2)
    yield row("a gap of DELTA", pool, abs(pool.gap))
    yield row("a gap of three DELTA", pool, abs(pool.gap) / 3)
    for rate in 0.01, 0.03:
        yield row(f"equal, differing in {rate:.0%}", rare(mirrored(close), rate), 0.03)
        pool = rare(one_sided, rate)
        yield row(f"a gap of DELTA from {rate:.0%}", pool, abs(pool.gap))


if __name__ == "__main__":
    show(["Case", "Gap", "DELTA", "Wrong", "Games against --precision"], rows())
