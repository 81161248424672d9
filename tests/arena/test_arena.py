"""The arena's formats, figures and workers."""

import itertools
import sys

import numpy as np
import pytest
from support import arena_figures, every_game, python

import cardenvs
from cardenvs.arena import deals_table, moves_table, run_arena
from cardenvs.arena.schedule import all_against_all


@pytest.mark.parametrize(("entrants", "seats"), [*itertools.product(range(1, 7), range(2, 6))])
def test_swapping_two_entrants_maps_a_block_onto_itself(entrants, seats):
    seatings = all_against_all(entrants, seats)
    assert len(set(seatings)) == len(seatings) > 0
    for a, b in itertools.combinations(range(entrants), 2):
        assert {tuple({a: b, b: a}.get(e, e) for e in each) for each in seatings} == set(seatings)
    assert {each[1:] + each[:1] for each in seatings} == set(seatings)


@every_game
def test_card_luck_cancels_between_equal_bots(game):
    table = run_arena(game, ["heuristic", "heuristic"], blocks=5).standings
    assert sorted(table.agent) == ["heuristic", "heuristic #2"]
    assert np.allclose(table.margin, 0)


@every_game
def test_one_seed_gives_one_result(game):
    first, again, other = (
        arena_figures(game, ["random", "heuristic"], blocks=5, seed=s) for s in (1, 1, 2)
    )
    assert first == again != other


def test_the_three_formats():
    agents = ["heuristic", "random", "montecarlo:worlds=1"]
    for options, seatings, field in [
        ({}, 36, "all against all"),
        ({"round_robin": True}, 18, "round robin"),
        ({"field": "random"}, 12, "each alone in a field of random"),
    ]:
        result = run_arena("369", agents, blocks=40, max_deals=1, **options)
        assert (result.matches, result.field, result.metric) == (40 * seatings, field, "margin")
        assert result.standings.agent[0] == "heuristic"
        verdicts = result.differences.set_index(["agent", "other"]).significant
        assert len(verdicts) == 3
        assert verdicts["heuristic", "random"]


@every_game
def test_the_figures_are_those_of_the_records(game, tmp_path):
    result = run_arena(game, ["heuristic", "random"], blocks=6, out=tmp_path)
    deals = deals_table(cardenvs.read_records(tmp_path / "records.jsonl"))
    table = result.standings.set_index("agent")
    seats = deals.groupby(["match", "seat", "agent"]).points.sum().reset_index()
    per = result.game.fixed_deals or 1
    best = seats.points == seats.groupby("match").points.transform("max")
    seats["wins"] = best / best.groupby(seats["match"]).transform("sum")
    for agent in table.index:
        own = seats[seats.agent == agent]
        assert table.points[agent] == pytest.approx(own.points.mean() / per)
        assert table.wins[agent] == pytest.approx(own.wins.mean())
        for figure in result.game.style(result.game.blank):
            assert table[figure][agent] == pytest.approx(deals[deals.agent == agent][figure].mean())
    moves = moves_table(cardenvs.read_records(tmp_path / "records.jsonl"))
    if game == "66":
        assert deals.marriages.sum() == moves.action.str.startswith("marry").sum() > 0
        assert deals.closes.sum() == (moves.action == "close").sum() > deals.failed_closes.sum() > 0
    else:
        assert np.array_equal(deals.penalty_rate, deals.tricks.isin([3, 6, 9]))


def test_a_clean_sweep_keeps_finite_ratings_and_intervals_with_a_width():
    result = run_arena("66", ["heuristic", "random"], blocks=30)
    top, pair = result.standings.iloc[0], result.differences.iloc[0]
    assert top.wins == pair.difference == 1
    assert 0.8 < top.wins_low < 0.95
    assert 0.6 < pair.low < 0.9
    assert 0 < top.rating_low < top.rating < top.rating_high < 2000


@pytest.mark.parametrize(("metric", "precision"), [("margin", 0.3), ("wins", 0.04)])
def test_precision_chooses_the_blocks(metric, precision):
    options = {"metric": metric, "precision": precision, "max_deals": 1}
    pair = run_arena("66", ["heuristic", "random:close=false"], **options).differences.iloc[0]
    assert pair.difference - pair.low == pytest.approx(precision, rel=0.35)


SEARCH = "66", ["montecarlo:worlds=3", "random", "heuristic"]


@pytest.mark.filterwarnings("ignore")  # Ray's own.
@pytest.mark.usefixtures("ray_stays_local")
@pytest.mark.parametrize("ray", [False, True])
def test_the_workers_change_nothing(ray, tmp_path):
    alone = arena_figures(*SEARCH, blocks=12, out=tmp_path / "alone")
    try:
        assert arena_figures(*SEARCH, blocks=12, jobs=2, ray=ray, out=tmp_path / "shared") == alone
    finally:
        if ray:
            sys.modules["ray"].shutdown()
    records = [(tmp_path / name / "records.jsonl").read_bytes() for name in ("alone", "shared")]
    assert records[0] == records[1]


def test_ray_is_never_skipped_in_silence():
    with pytest.raises(cardenvs.OptionError, match="Ray needs jobs"):
        run_arena("66", ["random"], ray=True)


@pytest.mark.usefixtures("ray_stays_local")
def test_more_jobs_than_a_cluster_has_simply_wait():
    code = """
import ray
from cardenvs.arena import run_arena
ray.init(num_cpus=1, include_dashboard=False)
print("blocks:", run_arena("66", ["heuristic", "random"], blocks=8, jobs=64, ray=True).blocks)
"""
    assert "blocks: 8" in python(code)
