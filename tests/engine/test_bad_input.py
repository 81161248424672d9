"""Bad input gets an error that names the cause, and changes nothing."""

import numpy as np
import pytest
from support import cards_of, every_game, over, random_move, records, started

import cardenvs
from cardenvs import IllegalActionError, MalformedActionError, OptionError, OutOfOrderError


@every_game
@pytest.mark.parametrize("shaping", [None, "points"])
@pytest.mark.parametrize(
    "action",
    [-1, 52, 64, 10**30, 1.0, np.float32(1), "ace", None, True, np.True_, [1], np.array([1])],
)
def test_a_malformed_action(game, shaping, action):
    env = started(game, shaping=shaping)
    before = records(env).tobytes()
    with pytest.raises(MalformedActionError):
        env.step(action)
    assert records(env).tobytes() == before


@every_game
@pytest.mark.parametrize("shaping", [None, "points"])
def test_every_illegal_action_is_refused_by_name(game, shaping):
    env, rng = started(game, shaping=shaping, max_deals=2), np.random.default_rng(0)
    while not over(env):
        before = records(env).tobytes()
        for action in np.flatnonzero(env.last()[0]["action_mask"] == 0):
            with pytest.raises(
                IllegalActionError, match=f"cannot play {env.action_names[action]} "
            ):
                env.step(action)
        assert records(env).tobytes() == before
        env.step(np.array(random_move(env, rng), np.uint8))


@every_game
@pytest.mark.parametrize("shaping", [None, "points"])
def test_one_bad_action_stops_the_whole_batch(game, shaping):
    batch = cardenvs.make_batch(game, 100, seed=0, shaping=shaping)
    illegal = batch.reset().action_mask[77].argmin()
    good, before = batch.random_actions(), batch.states.tobytes()
    for bad in illegal, -1, 63, good[77] + 64, good[77] - 64, good[77] + 256, -(2**63):
        error = IllegalActionError if bad is illegal else MalformedActionError
        with pytest.raises(error, match="Table 77: "):
            batch.step(np.where(np.arange(100) == 77, bad, good))
    for bad in good[1:], good[:, None], good * 1.0, good > 0, 3, None, [[1], [1, 2]], ["ace"] * 100:
        with pytest.raises(MalformedActionError):
            batch.step(bad)
    assert batch.states.tobytes() == before


@every_game
def test_any_integer_array_will_do(game):
    batch = cardenvs.make_batch(game, 5, seed=0)
    batch.reset()
    for convert in [
        list,
        lambda a: a.astype(np.uint8),
        lambda a: a.astype(">i8"),
        lambda a: a.repeat(2)[::2],
        lambda a: np.frombuffer(a.tobytes(), np.int64),
        lambda a: np.frombuffer(bytearray(b"0" + a.tobytes()), np.int64, offset=1),
    ]:
        actions, twin = batch.random_actions(), batch.copy()
        assert np.array_equal(
            batch.step(convert(actions)).observation, twin.step(actions).observation
        )


@every_game
def test_calls_out_of_order(game):
    env, batch = cardenvs.make(game, max_deals=1, render_mode="ansi"), cardenvs.make_batch(game)
    for call in [
        *(env.last, env.state, env.view, env.render, env.agent_iter, lambda: env.scores),
        *(lambda: env.step(0), lambda: env.observe("player_0"), lambda: batch.step([0])),
        *(batch.random_actions, batch.view, batch.state, lambda: batch.observe(0)),
    ]:
        with pytest.raises(OutOfOrderError, match="reset"):
            call()
    env.reset(seed=0)
    rng = np.random.default_rng(0)
    while not over(env):
        env.step(random_move(env, rng))
    with pytest.raises(OutOfOrderError, match=r"step\(None\)"):
        env.step(0)
    with pytest.raises(OutOfOrderError, match="over"):
        cardenvs.make_agent("random", game).act(env.view())
    with pytest.raises(OutOfOrderError, match="over"):
        env.view().sample(rng, 2).step([0, 0])
    for _ in env.agent_iter():
        env.step(None)
    with pytest.raises(OutOfOrderError, match="over"):
        env.step(None)


@pytest.mark.parametrize(
    ("game", "options", "message"),
    [
        ("396", {}, "Did you mean '369'"),
        ("369", {"player": 3}, "Did you mean 'players'"),
        ("369", {"rewards": "win"}, "Did you mean 'reward'"),
        ("369", {"players": 6}, "from 3 to 5"),
        ("369", {"players": 4.0}, "whole number"),
        ("369:players=3", {"players": 4}, "twice"),
        ("369", {"penalty_counts": [3, 14]}, "from 0 to 13"),
        ("369", {"penalty_counts": "369"}, "list of trick counts"),
        ("369", {"max_deals": 0}, "from 1 to"),
        ("369", {"rules": "santase"}, "Unknown 369 option"),
        ("66", {"players": 3}, "Unknown 66 option"),
        ("66", {"rules": "santasse"}, "Did you mean 'santase'"),
        ("66", {"target": 101}, "from 1 to 100"),
        ("66", {"must_beat": 1}, "true or false"),
        ("66", {"reward": "wins"}, "Did you mean 'win'"),
    ],
)
@pytest.mark.parametrize("make", [cardenvs.make, cardenvs.make_batch])
def test_bad_options(make, game, options, message):
    with pytest.raises(OptionError, match=message):
        make(game, **options)


def test_bad_arguments():
    env, batch = started("66"), cardenvs.make_batch("66", 3)
    batch.reset()
    for call in [
        lambda: cardenvs.make_batch("66", 0),
        lambda: cardenvs.make_batch("66", 10**12),
        lambda: cardenvs.make_batch("66", threads=0),
        lambda: cardenvs.make_batch("66", seed=-1),
        lambda: cardenvs.make("66", render_mode="video"),
        lambda: env.reset(seed=1.5),
        lambda: env.view(2),
        lambda: env.view(-1),
        lambda: env.observe("player_2"),
        lambda: env.view().sample(np.random.default_rng(), 0),
        lambda: env.view().sample(0, 1),
        lambda: batch.observe([0, 1]),
        lambda: batch.observe([0, 1, 2]),
        lambda: batch.state(-1),
    ]:
        with pytest.raises(OptionError):
            call()


def edited(change):
    deal = {"hands": ["9C JC QC KC TC AC", "9D JD QD KD TD AD"]}
    deal["stock"] = "9H JH QH KH TH AH 9S JS QS KS TS AS"
    return {"deals": [deal, deal | change]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            edited({"hands": ["9C JC QC KC TC AC", "9C JD QD KD TD AD"]}),
            "deal 1: 9C is there twice",
        ),
        (edited({"hands": ["9C JC QC KC TC", "9D JD QD KD TD AD"]}), "missing: AC"),
        (
            edited({"hands": ["9C JC QC KC TC", "AC 9D JD QD KD TD AD"]}),
            "hand 0 has 5 cards, not 6",
        ),
        (edited({"hands": ["2C JC QC KC TC AC", "9D JD QD KD TD AD"]}), "2C is not in this game"),
        (edited({"hands": [[1, 2, 3, 4, 5, 6], []]}), "1 is not a card"),
        (edited({"hands": ["9C"]}), "1 hands for 2 players"),
        (edited({"stock": []}), "the stock has 0 cards, not 12"),
        (edited({"stok": []}), "Did you mean 'stock'"),
        ({"deals": {"hands": []}}, "must be a list"),
        ({"deal": []}, "Did you mean 'deals'"),
        ({"Dealer": 0}, "Did you mean 'dealer'"),
        ({"hands": []}, "belongs in a deal"),
        ({"dealer": 2}, "from 0 to 1"),
        ({"deals": [{}] * 1001}, "At most"),
        ([], "must be a dict"),
    ],
)
def test_bad_chosen_cards(options, message):
    env = started("66")
    before = records(env).tobytes()
    with pytest.raises(OptionError, match=message):
        env.reset(seed=1, options=options)
    assert records(env).tobytes() == before


def test_a_card_that_is_left_out_cannot_be_chosen():
    env = started("369", players=3)
    deal = cards_of(env.game, records(env)[0])
    deal["hands"][0][0] = "2H"
    with pytest.raises(OptionError, match="2H is left out"):
        env.reset(options={"deals": [deal]})


@pytest.mark.parametrize("typed", ["TH", "th", "10h", "10H", "T♥", "10♥️", "♡10", " t h ", "h10"])
def test_cards_as_people_type_them(typed):
    game = cardenvs.make_game("66")
    assert game.action_names[game.action(typed)] == "TH"


def test_other_actions_as_people_type_them():
    game = cardenvs.make_game("66")
    typed = ["Marry K♥", "marry-qs", " CLOSE", "exchange"]
    names = [game.action_names[game.action(text)] for text in typed]
    assert names == ["marry-KH", "marry-QS", "close", "exchange"]
    for text in "", "1h", "marry-AS", "closed", "marry":
        with pytest.raises(OptionError):
            game.action(text)


def test_mistakes_that_would_otherwise_pass_unnoticed():
    env, batch = started("369"), cardenvs.make_batch("66", 3)
    batch.reset()
    for call, message in [
        (lambda: cardenvs.Worlds(batch.game, batch.states), "view.sample"),
        (lambda: cardenvs.View(batch.game, batch.states), "env.view"),
        (lambda: cardenvs.make("369", shaping={"danger": 0.1}), "is a list"),
        (lambda: cardenvs.make_agent("random", env), r"pass the \.game"),
        (lambda: env.reset(options={"seed": 1}), "argument of reset"),
        (lambda: env.reset(options={"players": 3}), "argument of make"),
        (lambda: env.reset(options={"hand": []}), "belongs in a deal"),
    ]:
        with pytest.raises(OptionError, match=message):
            call()
    with pytest.raises(MalformedActionError, match=r"Table 1: 2\.5 is not an integer"):
        batch.step([1, 2.5, 2])
    assert cardenvs.make_game("369:penalty_counts=none").penalty_counts == ()


@every_game
def test_would_win_refuses_a_number_out_of_range(game):
    view = started(game).view()
    names = view.game.action_names
    for views in view, view.as_batch():
        for number in -1, -len(names), len(names), np.int64(64), 10**30:
            with pytest.raises(MalformedActionError, match=f"run from 0 to {len(names) - 1}"):
                views.would_win(number)
        for number in 0, len(names) - 1:
            assert views.would_win(number) == views.would_win(names[number])
