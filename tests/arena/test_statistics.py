"""Intervals, verdicts and the length of a run, on blocks whose truth is known."""

import itertools
import json
import math

import numpy as np
import pytest
import scipy.stats

import cardenvs
from cardenvs.arena import run_arena
from cardenvs.arena.metrics import scale_of
from cardenvs.arena.ratings import ELO_PER_LOGIT, bradley_terry
from cardenvs.arena.schedule import all_against_all, alone_in_a_field
from cardenvs.core import statistics
from cardenvs.core.statistics import Moments

# The sizes of a block's difference between `heuristic` and a bot a little worse, where they differ.
SIZES = {
    ("66:max_deals=1", "points"): [0.5, 1, 1, 1.5, 2],
    ("66:max_deals=1", "margin"): [1, 2, 2, 3, 4],
    ("66", "points"): [0.5, 1.5, 2.5, 4.5],
    ("66", "margin"): [1, 3, 5, 9],
    ("66", "wins"): [1],
    ("369:max_deals=1", "points"): [1, 2, 3, 5],
    ("369:max_deals=1", "margin"): [1, 2, 4, 7],
    ("369:max_deals=1", "wins"): [1 / 12, 1 / 6, 1 / 3],
    ("369", "margin"): [0.3, 0.6, 1.2, 2],
}
every_metric = pytest.mark.parametrize(("game", "metric"), SIZES)


def head_to_head(game, metric):
    game = cardenvs.make_game(game)
    return scale_of(game, all_against_all(2, game.players), metric)


def blocks_with(gaps):
    return Moments.of(0.5 + np.array([gaps, -gaps]) / 2)


def rare_runs(sizes, rate, blocks):
    """Runs, with the chance of each, where `rate` of the blocks differ by one of the `sizes`."""
    rng, repeats = np.random.default_rng(0), 1 if len(sizes) == 1 else 25
    differing = scipy.stats.binom(blocks, rate)
    counts = np.arange(int(differing.ppf(0.9999)) + 1)
    for count, chance in zip(counts, differing.pmf(counts), strict=True):
        for _ in range(repeats):
            yield (
                blocks_with(np.pad(rng.choice(sizes, count), (0, blocks - count))),
                chance / repeats,
            )


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


@every_metric
@pytest.mark.parametrize("rate", [0.01, 0.03])
def test_intervals_cover_a_rare_difference(game, metric, rate):
    scale, sizes = head_to_head(game, metric), SIZES[game, metric]
    gap = rate * np.mean(sizes)
    for blocks in 2, 10, 50, 200, 1000:
        covered = np.zeros(2)
        for run, chance in rare_runs(sizes, rate, blocks):
            covered[0] += chance * covers(statistics.difference(run, 0, 1, scale)[0], gap)
            covered[1] += chance * covers(statistics.mean(run, 0, scale), 0.5 + gap / 2)
        assert covered.min() > 0.935, blocks


@every_metric
def test_equal_bots_are_seldom_told_apart_in_a_few_blocks(game, metric):
    rng, scale, sizes = np.random.default_rng(0), head_to_head(game, metric), SIZES[game, metric]
    for blocks in 2, 3, 5, 10:
        runs = map(blocks_with, rng.choice([*sizes, *np.negative(sizes)], (300, blocks)))
        assert np.mean([statistics.difference(run, 0, 1, scale)[1] < 0.05 for run in runs]) <= 0.05


def test_a_sweep_is_called_when_the_sign_test_would_call_it():
    scale = head_to_head("66", "wins")
    for blocks in range(2, 12):
        _, p_value = statistics.difference(blocks_with(np.ones(blocks)), 0, 1, scale)
        assert (p_value < 0.05) == (scipy.stats.binomtest(blocks, blocks).pvalue < 0.05)


@every_metric
def test_many_ordinary_blocks_give_nearly_the_paired_t_test(game, metric):
    rng, sizes = np.random.default_rng(0), SIZES[game, metric]
    gaps = rng.choice([0, *sizes, *np.negative(sizes)], 400)
    run = blocks_with(gaps[:7]) + blocks_with(gaps[7:])
    estimate, _ = statistics.difference(run, 0, 1, head_to_head(game, metric))
    low, high = scipy.stats.ttest_1samp(gaps, 0).confidence_interval()
    assert estimate.mean == pytest.approx(gaps.mean())
    assert 1 < (estimate.high - estimate.low) / (high - low) < 1.03


@every_metric
def test_the_p_value_agrees_with_the_interval(game, metric):
    rng, scale, verdicts = np.random.default_rng(0), head_to_head(game, metric), set()
    for blocks in range(2, 200):
        gaps = rng.choice(SIZES[game, metric], blocks) * (rng.random(blocks) < 0.1)
        estimate, p_value = statistics.difference(blocks_with(gaps), 0, 1, scale)
        assert (p_value < 0.05) == (estimate.low > 0)
        verdicts.add(p_value < 0.05)
    assert verdicts == {False, True}


def test_a_swing_is_one_hand_and_what_the_rival_loses_by_it():
    game = cardenvs.make_game("66")
    assert scale_of(game, all_against_all(2, 2), "wins")[:3] == (0.5, 1, True)
    assert scale_of(game, all_against_all(3, 2), "wins")[:3] == (0.5, 0.75, True)
    assert scale_of(game, alone_in_a_field(2, 2), "wins")[:3] == (0.5, 0.5, True)


def test_holm():
    assert statistics.holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_ratings_recover_known_strengths():
    rng, truth, covered = np.random.default_rng(0), np.array([120, 0, -120]), 0
    scale = head_to_head("66", "wins")
    for _ in range(400):
        wins = np.zeros((3, 300))
        for a, b in itertools.combinations(range(3), 2):
            won = rng.binomial(2, 1 / (1 + 10 ** ((truth[b] - truth[a]) / 400)), 300)
            wins[[a, b]] += [won / 4, (2 - won) / 4]
        covered += sum(map(covers, bradley_terry(Moments.of(wins), scale), truth))
    assert covered / 1200 == pytest.approx(0.955, abs=0.02)


@pytest.mark.parametrize("rate", [0.01, 0.03, 0.97, 0.99])
def test_ratings_cover_where_nearly_all_blocks_are_drawn_or_nearly_all_swept(rate):
    scale, truth = head_to_head("66", "wins"), ELO_PER_LOGIT * math.atanh(rate)
    for blocks in 2, 10, 50, 100, 200, 500:
        runs = rare_runs([1], rate, blocks)
        covered = sum(chance * covers(bradley_terry(run, scale)[0], truth) for run, chance in runs)
        assert covered > 0.94, blocks


@pytest.mark.parametrize("entrants", [1, 2, 3])
@pytest.mark.parametrize("precision", [1e-6, 0.01, 0.05])
def test_a_pilot_with_no_spread_asks_for_just_enough_blocks(entrants, precision):
    def level(blocks):
        return Moments(blocks, np.zeros(entrants), np.zeros((entrants, entrants)))

    def reach(blocks):
        if entrants == 1:
            return statistics.mean(level(blocks), 0, scale).high
        return statistics.difference(level(blocks), 0, 1, scale)[0].high

    scale = head_to_head("369:max_deals=1", "margin")
    blocks = statistics.blocks_for(precision, level(50), scale)
    assert blocks > 50
    assert reach(blocks) <= precision < reach(blocks - 1)
    assert statistics.blocks_for(precision, level(blocks + 9), scale) == blocks + 9


@pytest.mark.parametrize(("rate", "precision"), [(0.01, 0.03), (0.03, 0.05)])
def test_playing_until_no_more_is_asked_for_keeps_the_coverage(rate, precision):
    rng, covered = np.random.default_rng(0), 0
    scale, sizes = head_to_head("369:max_deals=1", "margin"), SIZES["369:max_deals=1", "margin"]

    def play(blocks):
        return blocks_with(rng.choice(sizes, blocks) * (rng.random(blocks) < rate))

    for _ in range(1000):
        run = play(50)
        while (wanted := statistics.blocks_for(precision, run, scale)) > run.blocks:
            run += play(wanted - run.blocks)
        estimate, _ = statistics.difference(run, 0, 1, scale)
        assert estimate.high - estimate.mean <= precision + 1e-9
        covered += covers(estimate, rate * np.mean(sizes))
    assert covered / 1000 > 0.93


def test_values_that_are_all_alike_give_no_interval_unless_their_swing_is_known():
    alike, varied = np.full(5, 0.1), np.array([1.0, 2, 4, 8])
    assert np.isnan(statistics.mean_of(alike)[1:]).all()
    assert np.isnan(statistics.unpaired_difference(alike, 3 * alike)[1:]).all()
    assert statistics.mean_of(alike, swing=1).low < 0
    student = scipy.stats.ttest_1samp(varied, 0).confidence_interval()
    assert statistics.mean_of(varied)[1:] == pytest.approx(student)
    assert statistics.unpaired_difference(varied, 0 * alike)[1:] == pytest.approx(student)


@pytest.mark.parametrize("game", ["66", "66:max_deals=1", "369", "369:max_deals=1"])
@pytest.mark.parametrize("metric", ["points", "margin", "wins"])
def test_a_clear_gap_is_called_in_twenty_blocks(game, metric):
    result = run_arena(game, ["heuristic", "random"], blocks=20, metric=metric)
    assert result.differences.significant[0]
    assert result.broken == []
    assert "broken" not in json.loads(result.to_json())


def test_bots_that_have_not_differed_yet_keep_a_width_in_every_figure():
    result = run_arena("66", ["heuristic", "heuristic"], blocks=10, metric="margin")
    for name in "points", "margin", "wins", "rating":
        assert (result.standings[f"{name}_high"] > result.standings[name]).all()
    pair = result.differences.iloc[0]
    assert pair.low < pair.difference == 0 < pair.high


def faulty(seats):
    """An agent that forfeits every game in that many seats, and none in the others."""

    class Faulty(cardenvs.Agent):
        def choose_batch(self, views):
            masks = views.action_mask
            return np.where(views.seat < seats, masks.argmin(1), masks.argmax(1))

    return Faulty()


@pytest.mark.parametrize(("seats", "broken"), [(1, False), (2, True), (4, True)])
def test_an_agent_that_forfeits_half_of_its_games_gets_no_verdict(seats, broken):
    agents = {"good": "heuristic", "weak": "random", "faulty": faulty(seats)}
    result = run_arena("369", agents, field="random", blocks=20, max_deals=2)
    assert result.standings.set_index("agent").forfeits["faulty"] == 20 * seats
    assert result.broken == json.loads(result.to_json()).get("broken", []) == ["faulty"] * broken
    pairs = result.differences.set_index(["agent", "other"])
    assert pairs.significant["good", "weak"]
    pair = pairs.loc["good", "faulty"]
    assert pair.low > 0
    assert pair.significant != broken
    assert (pair.p == pair.p_holm == 1) == broken


def test_a_broken_field_voids_every_verdict():
    result = run_arena("369", ["heuristic", "random"], field=faulty(4), blocks=20, max_deals=2)
    assert [result.field] == [f"each alone in a field of {name}" for name in result.broken]
    assert result.differences[["p", "p_holm", "significant"]].to_numpy().tolist() == [[1, 1, False]]
