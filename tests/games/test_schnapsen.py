"""Worked deals of Schnapsen and of home rules. Seat 0 leads, and hearts are trumps."""

import numpy as np
import pytest
from support import dealt, legal_names, play, records, started

import cardenvs
from cardenvs import IllegalActionError, ModelError, OptionError, make_game
from cardenvs.games.sixty_six.game import PRESETS

STRONG, WEAK = "AH TH KH QH AS", "JC JD JS QC QD"


def schnapsen(first, second, top="", face_up="JH", **options):
    return dealt(first, second, top, face_up, rules="schnapsen", **options)


def seen(env, seat=1):
    return env.game.observation_layout.decode(env.observe(f"player_{seat}")["observation"])


def explanation(env, moves):
    worlds = env.worlds()
    for move in moves.split():
        worlds.step([env.game.action(move)])
    return worlds.points[0].tolist(), " ".join(env.game.explain(worlds.states[0], ["A", "B"]))


def test_the_nines_are_never_dealt_legal_or_unseen():
    env = started("66", rules="schnapsen")
    view = env.view()
    assert (len(view.hand), view.stock_size, len(view.unseen)) == (5, 10, 14)
    assert not any(card.rank == "9" for card in view.hand + view.unseen)
    with pytest.raises(IllegalActionError, match="leave the 9s out"):
        env.step("9C")
    with pytest.raises(OptionError, match="9C is left out"):
        schnapsen("9C TH KH QH AS", WEAK)


def test_the_jack_is_exchanged_even_on_the_first_lead():
    env = schnapsen("JH TH KH QH AS", WEAK, face_up="AH")
    play(env, "exchange")
    assert "AH" in env.view().hand and env.view().face_up == "JH"
    with pytest.raises(IllegalActionError, match="jack of trumps"):
        env.step("exchange")


def test_a_first_lead_marriage_counts_once_its_player_has_a_trick():
    env = schnapsen("KS QS AH TC TD", "AS JC JD QC QD", top="AC AD")
    play(env, "marry-QS AS")
    assert (env.view().card_points, env.view().pending, seen(env)["pending"]) == ([0, 14], 20, 1)
    assert "20 in spades, not yet counted" in str(env.view())
    play(env, "JC TC")
    assert (env.view().card_points, env.view().pending, seen(env)["pending"]) == ([32, 14], 0, 0)


@pytest.mark.parametrize(("count_at_close", "points"), [(True, 3), (False, 2)])
def test_the_closer_is_paid_by_the_standing_at_the_close(count_at_close, points):
    env = schnapsen("AH TH KH QH JS", "AS JC JD QC QD", count_at_close=count_at_close)
    play(env, "close JS AS")
    assert seen(env)["worth_at_close"] == env.view().worth_at_close == 3
    found, text = explanation(env, "JC AH TH QD marry-KH")
    assert found == [points, 0] and ("no trick at the close" in text) == count_at_close


@pytest.mark.parametrize(("extra", "points"), [(True, 3), (False, 2)])
def test_a_failed_close_costs_more_if_the_opponent_had_no_trick(extra, points):
    env = schnapsen(WEAK, STRONG, failed_close_extra=extra)
    found, text = explanation(env, "close JS AS AH JC marry-KH")
    assert found == [0, points] and ("before B had a trick" in text) == extra


@pytest.mark.parametrize(
    ("options", "points", "words"),
    [
        ({}, [1, 0], "took the last trick"),
        ({"last_trick_wins": False}, [0, 0], "58 to 62"),
        ({"last_trick_bonus": True}, [1, 0], "reached 68"),
    ],
)
def test_the_last_trick(options, points, words):
    env = schnapsen(WEAK, STRONG, **options)
    s, deck = records(env)[0], env.game.deck
    s.stock_size, s.stock_open = 0, False
    s.hands[:], s.tricks[:] = (deck.bitboard("JC"), deck.bitboard("JD")), (4, 5)
    s.card_points[:] = 54, 62
    found, text = explanation(env, "JC JD")
    assert found == points and words in text
    play(env, "JC JD")
    assert s.dealer == 0


def test_a_home_rule_forbids_marriages_once_the_stock_is_closed():
    env = dealt("AH TH KH QH AS TS", "9C 9D 9S JC JD JS", late_marriages=False)
    play(env, "AS JS")
    assert "marry-KH" in legal_names(env)
    with pytest.raises(IllegalActionError, match="no marriage once"):
        play(env, "close marry-KH")


@pytest.mark.parametrize("name", [name for name, x in PRESETS["standard"].items() if x in (0, 1)])
def test_each_option_alone_changes_play_and_agrees_with_the_reference(name):
    from test_reference import test_random_matches_agree_with_the_reference as agree

    changed = {name: not PRESETS["standard"][name]}
    agree(f"66:{name}={changed[name]}")

    def outcomes(**options):
        batch = cardenvs.make_batch("66", 2000, seed=0, max_deals=2, **options)
        batch.reset()
        moves = (batch.random_actions(close=step % 9 == 8) for step in range(60))
        return np.array([batch.step(actions).rewards for actions in moves])

    assert not np.array_equal(outcomes(), outcomes(**changed))


def test_the_other_presets_keep_their_observations_and_a_model_is_not_shown_another():
    sizes = [make_game("66", rules=rules).observation_layout.size for rules in PRESETS]
    assert sizes == [366, 366, 371]
    standard = cardenvs.make_agent("net", "66").model
    with pytest.raises(ModelError, match="observations"):
        standard.check(make_game("66", rules="schnapsen"), other_rules=True)
