"""How often the arena's intervals cover and its verdicts err: `python benchmarks/intervals.py`.

Real bots play a pool of blocks, and each trial draws its blocks from that pool, so the truth is
the pool's mean. A rare difference is planted by giving both entrants the same figure in all but
1% or 3% of the blocks. Name settings, such as `66` or `369:max_deals=1`, to run only those.
"""

import functools
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from timing import show

import cardenvs
from cardenvs.arena import deals_table, run_arena
from cardenvs.arena.metrics import scale_of
from cardenvs.arena.ratings import ELO_PER_LOGIT, bradley_terry
from cardenvs.arena.schedule import all_against_all, alone_in_a_field
from cardenvs.core import statistics

BLOCKS = 2, 3, 5, 10, 20, 50, 200, 1000, 5000
RATES = 0.01, 0.03
TRIALS, SLOW_TRIALS = 2000, 500
PILOT_BLOCKS, PRECISIONS_IN_SWINGS = 50, (0.1, 0.03, 0.01)
METRICS = "points", "margin", "wins"
SETTINGS = {
    "66:max_deals=1": ("66:max_deals=1", None, 600),
    "66": ("66", None, 400),
    "369:max_deals=1": ("369:max_deals=1", None, 300),
    "369": ("369", None, 100),
    "369:players=3,max_deals=1": ("369:players=3,max_deals=1", None, 300),
    "field": ("369:max_deals=1", "heuristic", 300),
}
"""By name: the game, any field, and the blocks in a pool."""
RNG = np.random.default_rng(0)


def careless(game):
    """The heuristic, but for the first trick of each deal."""
    heuristic = cardenvs.make_agent("heuristic", game)

    class Careless(cardenvs.Agent):
        def choose_batch(self, views):
            early = views.states["move_count"] < views.game.players
            return np.where(early, views.action_mask.argmax(1), heuristic.act(views))

    return Careless()


def block_values(game, rival, field, blocks):
    """By metric, then the heuristic and its rival, then block."""
    with tempfile.TemporaryDirectory() as folder:
        run_arena(game, {"a": "heuristic", "b": rival}, field=field, blocks=blocks, out=folder)
        deals = deals_table(cardenvs.read_records(Path(folder) / "records.jsonl"))
    seats = deals.groupby(["block", "match", "seat", "agent"]).points.sum().reset_index()
    seats["points"] = seats.points / (game.fixed_deals or 1)
    at_table = seats.groupby("match").points
    seats["margin"] = seats.points - (at_table.transform("sum") - seats.points) / (game.players - 1)
    best = seats.points == at_table.transform("max")
    seats["wins"] = best / best.groupby(seats["match"]).transform("sum")
    means = seats.pivot_table(list(METRICS), "agent", "block")
    return {metric: means[metric].loc[["a", "b"]].to_numpy() for metric in METRICS}


class Pool:
    """Blocks, by entrant and block, with the chance of drawing each."""

    def __init__(self, values, weights=None):
        self.values, places = np.unique(values.round(9), axis=1, return_inverse=True)
        weights = np.bincount(places.ravel(), weights)
        self.chances = weights / weights.sum()
        self.truth = self.values @ self.chances
        self.gap = self.truth[0] - self.truth[1]

    def draw(self, blocks, trials):
        counts = RNG.multinomial(blocks, self.chances, trials)
        squares = self.values[:, np.newaxis] * self.values
        products = np.tensordot(counts, squares, (1, 2))
        return [
            statistics.Moments(blocks, *each)
            for each in zip(counts @ self.values.T, products, strict=True)
        ]


def mirrored(values):
    return np.hstack([values, values[::-1]])


def rare(values, rate):
    """The blocks that differ make up `rate` of the pool. In the rest, the entrants are level."""
    differing = values[:, ~np.isclose(*values)]
    level = np.tile(values.mean(axis=0), (2, 1))
    weights = [
        np.full(x.shape[1], share / x.shape[1])
        for x, share in ((differing, rate), (level, 1 - rate))
    ]
    return Pool(np.hstack([differing, level]), np.concatenate(weights))


def cases(close, far):
    """From the blocks of a close pair and of a distant one, whose differences are gross."""
    yield "equal", Pool(mirrored(close))
    yield "close", Pool(close)
    yield "distant", Pool(far)
    for rate in RATES:
        yield "rare, two-sided", rare(mirrored(close), rate)
        yield "rare, one-sided", rare(np.sort(close, axis=0), rate)
        yield "rare and gross", rare(far, rate)


def covers(estimate, truth):
    return estimate.low - 1e-9 <= truth <= estimate.high + 1e-9


def fixed_length(case, pool, scale, blocks, is_rated):
    """Figures by name, for runs of this many blocks."""
    runs = pool.draw(blocks, TRIALS)
    tests = [statistics.difference(run, 0, 1, scale) for run in runs]
    yield "difference covers", np.mean([covers(each, pool.gap) for each, _ in tests])
    means = (statistics.mean(run, 1, scale) for run in runs)
    yield "mean covers", np.mean([covers(each, pool.truth[1]) for each in means])
    if is_rated and pool.truth.min() > 0:  # A pool with no losses has no finite rating.
        truth = ELO_PER_LOGIT * np.log(pool.truth[0] / pool.truth[1]) / 2
        ratings = (bradley_terry(run, scale)[0] for run in runs[:SLOW_TRIALS])
        yield "rating covers", np.mean([covers(each, truth) for each in ratings])
    called = np.mean([p_value < 1 - statistics.CONFIDENCE for _, p_value in tests])
    if case in ("equal", "rare, two-sided"):
        yield "false verdicts", called
    if case == "distant":
        yield "verdicts", called
    if case in ("equal", "close") and blocks >= PILOT_BLOCKS:
        variance = np.mean([run.variance(0, 1) for run in runs])
        errors = [statistics.standard_error(variance, blocks, x) for x in (scale.paired_swing, 0)]
        yield "wider than Student's", errors[0] / errors[1] - 1


def to_precision(pool, scale, precision):
    """How often the difference covers, where play goes on until no more blocks are asked for."""
    covered = 0
    for run in pool.draw(PILOT_BLOCKS, SLOW_TRIALS):
        while (wanted := statistics.blocks_for(precision, run, scale)) > run.blocks:
            run += pool.draw(wanted - run.blocks, 1)[0]
        covered += covers(statistics.difference(run, 0, 1, scale)[0], pool.gap)
    return covered / SLOW_TRIALS


def span(figures):
    return f"{100 * min(figures):.1f}-{100 * max(figures):.1f}" if figures else ""


def main(names):
    fixed, stopped = (defaultdict(functools.partial(defaultdict, list)) for _ in range(2))
    for name in names:
        spec, field, pool_blocks = SETTINGS[name]
        game = cardenvs.make_game(spec)
        seatings = (alone_in_a_field if field else all_against_all)(2, game.players)
        weak = "random:close=false" if game.name == "66" else "random"
        close, far = (block_values(game, x, field, pool_blocks) for x in (careless(game), weak))
        for metric in METRICS:
            scale = scale_of(game, seatings, metric)
            is_rated = metric == "wins" and game.players == 2
            for case, pool in cases(close[metric], far[metric]):
                label = f"{case}, {name}" if case == "rare and gross" else case
                for blocks in BLOCKS:
                    for figure, value in fixed_length(case, pool, scale, blocks, is_rated):
                        fixed[figure, label][blocks].append(value)
                if metric == ("margin" if game.fixed_deals else "wins"):
                    for swings in PRECISIONS_IN_SWINGS:
                        covered = to_precision(pool, scale, swings * scale.paired_swing)
                        stopped[label][swings].append(covered)

    print("Per cent, lowest and highest over the settings, metrics and rates, by blocks:")
    rows = ([": ".join(key), *(span(fixed[key][n]) for n in BLOCKS)] for key in sorted(fixed))
    show(["Figure", *map(str, BLOCKS)], rows)
    print("Differences that cover in the default metric, by the precision asked for, in swings:")
    rows = ([label, *map(span, figures.values())] for label, figures in stopped.items())
    show(["Bots", *map(str, PRECISIONS_IN_SWINGS)], rows)


if __name__ == "__main__":
    main(sys.argv[1:] or SETTINGS)
