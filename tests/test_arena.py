"""The arena and its command."""

import itertools

import numpy as np
import pytest
from support import every_game, python
from typer.testing import CliRunner

import cardenvs
from cardenvs.arena import run_arena, statistics
from cardenvs.arena.schedule import all_against_all
from cardenvs.cli.main import app, main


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
    assert np.allclose(table[["margin", "margin_low", "margin_high"]], 0)


@every_game
def test_one_seed_gives_one_result(game):
    first, again, other = (
        run_arena(game, ["random", "heuristic"], blocks=5, seed=seed).standings
        for seed in (1, 1, 2)
    )
    assert first.equals(again)
    assert not first.equals(other)


@every_game
def test_no_instance_sees_two_hands_of_a_deal(game):
    class Memoriser(cardenvs.Agent):
        def __init__(self):
            self.hands = []

        def choose(self, view):
            if len(view.hand) == view.game.hand_size and len(view.moves) < view.game.players:
                self.hands.append(view.hand)
                most_hands.append(len(self.hands))
            return view.action_mask.argmax()

    most_hands = []
    run_arena(game, [Memoriser(), "heuristic"], blocks=3, max_deals=1)
    assert max(most_hands) == 3


def test_intervals_cover_the_truth():
    rng, covered = np.random.default_rng(0), np.zeros(2)
    for _ in range(1500):
        deals = rng.integers(4, 12, 40)
        points = statistics.ratio(rng.normal(2 * deals, 6), deals)
        wins = statistics.share(rng.binomial(2, rng.beta(3, 2, 40)), np.full(40, 2))
        covered += points.low < 2 < points.high, wins.low < 0.6 < wins.high
    assert np.allclose(covered / 1500, 0.95, atol=0.02)


def test_a_clean_sweep_keeps_an_interval():
    assert 0.8 < statistics.share(np.full(30, 2), np.full(30, 2)).low < 0.95


def test_the_command_prints_a_table():
    words = "arena 66 heuristic random:close=false --rules santase --blocks 20"
    lines = CliRunner().invoke(app, words).output.splitlines()
    assert "66, rules=santase: 40 matches in 20 blocks" in lines
    assert [line.split()[0] for line in lines if "±" in line] == ["heuristic", "random:close=false"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("369 heuristc", "Did you mean 'heuristic'"),
        ("369 random --players 7", "from 3 to 5"),
        ("369 random --penalty-counts 3,x", "penalty_counts"),
        ("66 random --blocks 1", "blocks must be"),
        ("369:players=5" + " random" * 30, "seatings"),
    ],
)
def test_the_command_explains_mistakes(words, message, monkeypatch):
    monkeypatch.setattr("sys.argv", ["cardenvs", "arena", *words.split()])
    with pytest.raises(SystemExit, match=message):
        main()


def test_importing_loads_only_the_core():
    loaded = python("import sys, cardenvs.cli.main; print(*sys.modules)").split()
    assert not {"numba", "pandas", "scipy", "torch"} & set(loaded)
