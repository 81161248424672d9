"""The rule sheet plays as it reads, and does what the manual claims."""

import runpy
from pathlib import Path

import pytest

import cardenvs
from cardenvs.arena import run_arena

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "avoider_369.py"
BOT = runpy.run_path(str(EXAMPLE))
choose, RULES = BOT["choose"], BOT["RULES"]


def views_of_a_deal(tables=20, **options):
    batch = cardenvs.make_batch("369", num_envs=tables, seed=0, **options)
    batch.reset()
    for _ in range(batch.game.players * batch.game.hand_size):
        yield from batch.view()
        batch.step(batch.random_actions())


def test_the_manual_gives_the_rules_in_the_bots_words():
    page = " ".join((ROOT / "docs" / "rule-sheet.md").read_text(encoding="utf-8").split())
    assert len(RULES) <= 10
    for number, rule in RULES.items():
        assert f"{number}. {' '.join(rule.__doc__.split())}" in page


@pytest.mark.parametrize("players", [3, 4, 5])
@pytest.mark.parametrize("penalty_counts", [(3, 6, 9), (0, 4), ()])
def test_it_plays_legally_with_any_rule_left_out(players, penalty_counts):
    for view in views_of_a_deal(5, players=players, penalty_counts=penalty_counts):
        assert {choose(view, without=number) for number in (None, *RULES)} <= set(view.legal)


@pytest.mark.parametrize("number", RULES)
def test_every_rule_decides_some_move(number):
    assert any(choose(view) != choose(view, without=number) for view in views_of_a_deal())


def test_it_refuses_to_leave_out_a_rule_that_it_lacks():
    with pytest.raises(ValueError, match="1 to 9, not 10"):
        choose(next(views_of_a_deal()), without=10)


class Sheet(cardenvs.Agent):
    def choose_batch(self, views):
        return [*map(choose, views)]


def among_heuristics(agents, blocks, **options):
    options |= {"metric": "penalty_rate", "blocks": blocks, "max_deals": 1}
    result = run_arena("369", agents, field="heuristic", **options)
    return result.standings.set_index("agent")


def test_it_scores_more_than_the_heuristic_with_fewer_penalties():
    standings = among_heuristics({"sheet": Sheet(), "heuristic": "heuristic"}, 1000)
    sheet, heuristic = standings.loc["sheet"], standings.loc["heuristic"]
    assert sheet.points > heuristic.points
    assert sheet.penalty_rate_high < heuristic.penalty_rate_low


def test_it_avoids_the_counts_of_the_game_that_it_is_in():
    def misinformed(view):
        return choose(view.as_if(penalty_counts=(3, 6, 9)))

    agents = {"sheet": f"{EXAMPLE}:choose", "misinformed": misinformed}
    standings = among_heuristics(agents, 100, penalty_counts=(4, 8))
    assert standings.penalty_rate_high["sheet"] < standings.penalty_rate_low["misinformed"]
