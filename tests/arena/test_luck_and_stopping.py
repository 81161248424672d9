"""Luck correction, runs that stop when they can decide, and runs that are extended."""

import math

import numpy as np
import pytest
from typer.testing import CliRunner

import cardenvs
from cardenvs import OptionError
from cardenvs.agents.networks.models import Model, shipped_model
from cardenvs.arena import run_arena
from cardenvs.arena.luck import corrected
from cardenvs.arena.metrics import scale_of
from cardenvs.arena.schedule import all_against_all
from cardenvs.arena.stopping import (
    FIRST_LOOK,
    PILOT_BLOCKS,
    blocks_to_decide,
    gaps,
    sequential,
    verdict,
)
from cardenvs.cli.main import app
from cardenvs.core import statistics
from cardenvs.core.statistics import Moments


def closes(view):
    return "close" if "close" in view.legal else view.legal[-1]


def width(row, name):
    return row[f"{name}_high"] - row[f"{name}_low"]


@pytest.mark.parametrize(
    ("game", "bot", "blocks"),
    [
        ("66:max_deals=1", "random", 300),
        ("66:max_deals=1", closes, 300),
        ("66:max_deals=1", "net:temperature=2", 60),
        ("66:rules=santase,max_deals=1", "montecarlo:worlds=1", 200),
        ("66:target=3", "montecarlo:worlds=1", 100),
        ("369:max_deals=2,players=3", "random", 5),
        ("369:max_deals=2", "heuristic:penalty_counts=none", 10),
    ],
)
def test_corrected_figures_agree_with_a_long_raw_run(game, bot, blocks):
    found = run_arena(game, [bot], field="heuristic", blocks=blocks, luck=True).standings.iloc[0]
    truth = run_arena(game, [bot], field="heuristic", blocks=40 * blocks, seed=1).standings.iloc[0]
    for metric in "points", "margin", "wins":
        allowed = 0.75 * math.hypot(width(found, metric), width(truth, metric))
        assert found[metric] == pytest.approx(truth[metric], abs=allowed)
    if game.startswith("66"):
        most = 0.9 if bot in ("random", "net:temperature=2") else 1.02  # Their moves are luck too.
        assert width(found, "margin") < most * width(found, "raw_margin")


def test_a_critic_of_random_weights_does_no_harm(tmp_path):
    net, rng = shipped_model(cardenvs.make_game("66")), np.random.default_rng(0)
    weights = {n: rng.normal(0, 0.1, w.shape).astype(np.float32) for n, w in net.weights.items()}
    Model(net.game, net.architecture, weights).save(critic := tmp_path / "critic.safetensors")
    row = run_arena(
        "66", [closes, "random"], blocks=100, max_deals=1, critic=critic
    ).standings.iloc[0]
    assert 0 < abs(row.margin - row.raw_margin) < width(row, "raw_margin") / 2
    assert width(row, "margin") < 1.05 * width(row, "raw_margin")


def test_the_shipped_net_is_a_second_critic():
    alone, both = (
        run_arena("66", ["heuristic", "montecarlo"], blocks=60, max_deals=1, luck=True, **more)
        for more in ({}, {"critic": "net"})
    )
    alone, both = alone.standings.iloc[0], both.standings.iloc[0]
    assert alone.raw_margin == both.raw_margin and alone.margin != both.margin
    assert width(both, "margin") < 0.9 * width(both, "raw_margin")


def test_the_factor_finds_the_luck_in_a_result_and_ignores_noise():
    skill, luck, noise = np.random.default_rng(0).normal(size=(3, 1, 4000))
    assert corrected(skill + 0.5 * luck, luck) == pytest.approx(skill, abs=0.15)
    assert corrected(skill, noise) == pytest.approx(skill, abs=0.15)


def test_it_is_on_by_default_only_for_bots_that_think_and_the_jobs_change_nothing():
    def run(game, bot, **options):
        return run_arena(game, [bot, "heuristic"], blocks=2, max_deals=1, **options)

    assert not (
        run("66", "net").luck or run("369", "ismcts").luck or run("66", "ismcts", luck=False).luck
    )
    assert run("66", "montecarlo").luck and run("66", "champion:worlds=20").luck
    assert not (run("66", "montecarlo:worlds=5").luck or run("66", closes).luck)
    alone, shared = run("66", "ismcts"), run("66", "ismcts", jobs=2)
    assert alone.luck and alone.differences.equals(shared.differences)
    with pytest.raises(OptionError, match="cannot be with starts"):
        run(
            "66",
            "net",
            luck=True,
            starts=cardenvs.position("66", hand="AH TH KH QH AS TS", face_up="JH"),
        )


def simulated(draw, delta, rng):
    """The verdict and the blocks of one run, whose block differences come from `draw`."""
    plain = scale_of(cardenvs.make_game("66:max_deals=1"), all_against_all(2, 2), "margin")
    scale, moments, wanted = sequential(delta, plain, 2), None, FIRST_LOOK
    while wanted > (played := moments.blocks if moments else 0):
        more = Moments.of(draw(rng, wanted - played) * np.array([[0.5], [-0.5]]))
        moments = moments + more if moments else more
        wanted = blocks_to_decide(delta, moments, scale)
    return verdict(next(gaps(moments, scale))[2], delta), moments, plain


def usual(gap):
    return lambda rng, blocks: rng.normal(gap, 2, blocks).round()


def rare(rate, chance_of_a_gain):
    return lambda rng, blocks: (
        4 * (rng.random(blocks) < rate) * np.sign(chance_of_a_gain - rng.random(blocks))
    )


@pytest.mark.parametrize(
    ("draw", "delta", "wrong"),
    [
        (usual(0), 0.3, {"better", "worse"}),
        (usual(0.3), 0.3, {"within", "worse"}),
        (rare(0.01, 0.5), 0.04, {"better", "worse"}),
        (rare(0.03, 1), 0.12, {"within", "worse"}),
    ],
)
def test_looking_does_not_raise_the_error_rate(draw, delta, wrong):
    rng = np.random.default_rng(0)
    assert np.mean([simulated(draw, delta, rng)[0] in wrong for _ in range(300)]) <= 0.05


def test_a_clear_gap_is_decided_in_under_half_the_blocks_of_a_precision():
    rng = np.random.default_rng(0)
    runs = [simulated(usual(0.3), 0.1, rng) for _ in range(100)]
    pilot = Moments.of(usual(0.3)(rng, 20 * PILOT_BLOCKS) * np.array([[0.5], [-0.5]]))
    assert {said for said, _, _ in runs} == {"better"}
    assert (
        np.mean([m.blocks for _, m, _ in runs]) < statistics.blocks_for(0.1, pilot, runs[0][2]) / 2
    )


def test_the_command_shows_the_interval_narrowing():
    output = CliRunner().invoke(app, "arena 66 heuristic heuristic --max-deals 1 --decide 0.2")
    assert output.stderr.count(" blocks: +0.00 ± ") > 3 and "within ±0.2" in output.stdout
    assert run_arena("66", ["random", "net"], decide=0.05).differences.verdict[0] == "better"


def test_a_rating_is_widened_for_stopping_early_as_the_wins_are():
    def widths(**length):
        row = run_arena("66", ["heuristic", "net"], max_deals=1, **length).standings.iloc[0]
        return np.array([row.rating_high - row.rating_low, row.wins_high - row.wins_low])

    blocks = run_arena("66", ["heuristic", "net"], max_deals=1, decide=0.05).blocks
    rating, wins = widths(decide=0.05) / widths(blocks=blocks)
    assert rating == pytest.approx(wins) and wins > 1.2


def test_a_kept_run_is_extended(tmp_path):
    def run(**length):
        return run_arena("66", ["heuristic", "net"], max_deals=1, out=tmp_path, **length)

    decided = run(decide=0.5)
    assert run(decide=0.5).differences.equals(decided.differences)
    before = (tmp_path / "records.jsonl").read_bytes()
    assert run(blocks=decided.blocks + 10).blocks == decided.blocks + 10
    longer = run(blocks=2000)
    fresh = run_arena("66", ["heuristic", "net"], max_deals=1, blocks=2000)
    assert np.allclose(longer.standings.margin, fresh.standings.margin)
    assert (longer.standings.margin_low < fresh.standings.margin_low).all()  # It was looked at.
    assert (tmp_path / "records.jsonl").read_bytes().startswith(before)
