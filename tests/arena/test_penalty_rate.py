"""The one metric in which less is better."""

import pytest

import cardenvs
from cardenvs import OptionError
from cardenvs.arena import deals_table, run_arena

AGENTS = {"blind": "heuristic:penalty_counts=none", "careful": "heuristic"}


def ranked(agents=AGENTS, **options):
    return run_arena("369", agents, metric="penalty_rate", **{"max_deals": 2} | options)


@pytest.mark.parametrize("options", [{}, {"round_robin": True}, {"field": "random"}])
def test_the_lowest_rate_ranks_first_and_is_that_of_the_records(options, tmp_path):
    result = ranked(blocks=100, out=tmp_path, **options)
    deals = deals_table(cardenvs.read_records(tmp_path))
    rates = deals.tricks.isin([3, 6, 9]).groupby(deals.agent).mean()
    assert result.standings.agent.tolist() == ["careful", "blind"]
    assert result.standings.penalty_rate.tolist() == pytest.approx([rates.careful, rates.blind])
    pair = result.differences.iloc[0]
    assert (pair.agent, pair.verdict) == ("careful", "better") and pair.high < 0


@pytest.mark.parametrize("round_robin", [False, True])
def test_deciding_and_the_ranks_know_which_way_is_up(round_robin):
    result = ranked(AGENTS | {"twin": "heuristic"}, decide=0.05, round_robin=round_robin)
    assert result.differences.query("other == 'blind'").verdict.tolist() == ["better"] * 2
    assert result.standings[["rank_low", "rank_high"]].to_numpy().tolist() == [
        [1, 2],
        [1, 2],
        [3, 3],
    ]


def test_a_forfeit_counts_as_a_penalty_in_every_deal():
    result = ranked({"quits": lambda view: 1 / 0}, field="heuristic", blocks=3)
    assert result.standings.penalty_rate[0] == 1


def test_luck_correction_leaves_it_as_it_is():
    corrected, raw = (ranked(blocks=4, luck=luck).standings for luck in (True, False))
    assert corrected.penalty_rate.tolist() == corrected.raw_penalty_rate.tolist()
    assert corrected.penalty_rate.tolist() == raw.penalty_rate.tolist()


@pytest.mark.parametrize("game", ["66", "369:penalty_counts=none"])
def test_a_game_without_penalties_refuses_it(game):
    with pytest.raises(OptionError, match="Unknown metric"):
        run_arena(game, ["random"], metric="penalty_rate")
