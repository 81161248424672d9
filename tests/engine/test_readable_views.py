"""The readable facts, histories and positions of views."""

import copy
import json
import pickle

import numpy as np
import pytest
from support import (
    cards_of,
    every_configuration,
    every_game,
    over,
    positions,
    random_move,
    records,
    reference,
    started,
)

import cardenvs
from cardenvs import CardEnvsError, position
from cardenvs.engine.positions import knowledge_of

EXAMPLE = {"seat": 0, "dealer": 1, "hand": "AH TH KH QH AS TS", "face_up": "JH"}


def takes(rules, seat, action):
    """Whether the card would head the trick, by the naive rules."""
    card = action[-2:]
    if hasattr(rules, "led"):
        return rules.led is None or rules.beats(card, rules.led)
    best = None
    for _, other in rules.trick:
        best = other if best is None or rules.beats(other, best) else best
    return best is None or rules.beats(card, best)


@every_configuration
def test_the_facts_are_those_of_the_naive_rules(game):
    for seed in range(1 if game.startswith("369") else 8):
        env, rng = started(game, seed), np.random.default_rng(seed)
        rules, players = reference(env.game, env.view().dealer), range(env.game.players)
        while not over(env) and rules.deals_played < 3:
            if rules.deal_over:
                rules.deal(**cards_of(env.game, records(env)[0]))
                plays = []
                voids = [set() for _ in players]
                seen = set(getattr(rules, "stock", [])[-1:])
            trick = plays[len(plays) - len(plays) % len(players) :]
            for seat in players:
                view = env.view(seat)
                assert (view.seat, view.dealer, view.tricks) == (seat, rules.dealer, rules.tricks)
                assert sorted(view.hand) == sorted(rules.hands[seat])
                assert sorted(view.legal) == (rules.legal() if seat == rules.player else [])
                assert (view.plays, view.trick, view.deals_played) == (
                    plays,
                    trick,
                    rules.deals_played,
                )
                in_use = set(env.game.resolved_rules["cards"])
                assert set(view.unseen) == in_use - seen - set(view.hand)
                assert view.winners == [a for a in view.legal_cards if takes(rules, seat, a)]
                assert all(view.would_win(card) == takes(rules, seat, card) for card in view.hand)
                if env.game.stock_size:
                    assert (view.trumps, view.stock_size) == (rules.trumps, len(rules.stock))
                    assert view.face_up == (rules.stock[-1] if rules.stock else None)
                    assert (view.closed, view.closer) == (rules.closer is not None, rules.closer)
                    assert view.card_points == rules.card_points
                    assert [set(s) for s in view.shown] == [seen & set(h) for h in rules.hands]
                else:
                    threes = [sorted(c for c in cards if c[0] == "3") for cards in rules.captured]
                    assert (view.threes, [*map(set, view.voids)]) == (threes, voids)
                    assert list(view.penalty_counts) == sorted(rules.penalty_counts)
            mover, name = rules.player, env.action_names[random_move(env, rng)]
            if name not in ("exchange", "close"):
                plays.append((mover, card := name[-2:]))
                seen |= {card, *(["K" + card[1], "Q" + card[1]] if "marry" in name else [])}
                voids[mover] |= {led[1] for _, led in trick[:1] if led[1] != card[1]}
            rules.play(name)
            seen |= set(getattr(rules, "stock", [])[-1:])
            env.step(name)


@every_configuration
def test_hidden_cards_change_no_fact_and_no_history_and_a_position_equals_its_view(game):
    rng = np.random.default_rng(0)
    for seed in range(1 if game.startswith("369") else 4):
        for env in positions(cardenvs.make_game(game), seed, max_deals=2):
            view = env.view(int(rng.integers(env.game.players)))
            others = view.sample(rng, 3).view(view.seat)
            assert others.facts() == [view.facts()] * 3
            assert (others.history == view.history).all()
            if rng.random() < 0.2:
                rebuilt = position(env.game, **knowledge_of(view))
                assert rebuilt.states.tobytes() == view.states.tobytes()


@every_configuration
def test_a_history_is_all_that_the_seat_heard_in_order(game):
    """Events are what a seat can tell positions apart by, so no two such positions are equal."""
    env = started(cardenvs.make_game(game), 0, max_deals=3, events=True, history=True)
    rng = np.random.default_rng(0)
    heard, names = {}, env.game.history_names
    while not over(env):
        for seat, agent in enumerate(env.possible_agents):
            for event in env.events(seat):
                if event["event"] == "deal":
                    heard[seat] = [f"dealer+{(event['dealer'] - seat) % env.game.players}"]
                    heard[seat] += [f"got-{card}" for card in event["hand"]]
                    heard[seat] += [f"face-up-{event['face_up']}"] if "face_up" in event else []
                elif event["event"] == "move":
                    heard[seat].append(event["action"])
                elif event["event"] == "draw" and heard[seat][-1] != "exchange":
                    heard[seat].append(f"got-{event['card']}")
            history = env.observe(agent)["history"]
            assert env.observation_space(agent)["history"].contains(history)
            padding = [None] * (len(history) - len(heard[seat]))
            assert [names[token] if token >= 0 else None for token in history] == heard[
                seat
            ] + padding
            assert np.array_equal(history, env.view(seat).history)
        env.step(random_move(env, rng))


def test_the_order_of_draws_is_remembered():
    first, second = (
        position("66", hand=f"AH TH AS TS 9D {dealt}", face_up="JH", moves="AS 9S", draws=drawn)
        for dealt, drawn in [("QH", "QC"), ("QC", "QH")]
    )
    assert np.array_equal(first.observation, second.observation)
    assert not np.array_equal(first.history, second.history)


@pytest.mark.parametrize("game", ["66", "66:rules=santase", "66:rules=schnapsen"])
def test_a_sampled_hand_gets_a_past_that_leads_to_it(game):
    rng = np.random.default_rng(0)
    for seed in range(6):
        for env in positions(game, seed, max_deals=1):
            rival = env.view().sample(rng).view(1 - env.view().seat)[0]
            assert position(env.game, **knowledge_of(rival)).hand == rival.hand


@every_game
def test_a_batch_reads_as_its_tables_do(game):
    batch = cardenvs.make_batch(game, 40, seed=0, history=True)
    batch.reset()
    for _ in range(75):
        step, views = batch.step(batch.random_actions()), batch.view()
        assert np.array_equal(step.history, views.history)
    singles = list(views)
    assert (
        views.facts() == [view.facts() for view in singles] == [views[i].facts() for i in range(40)]
    )
    assert views.hand == [view.hand for view in singles] and json.dumps(views.facts())
    singles[7].legal.clear()
    for same in singles[7], copy.deepcopy(singles[7]), pickle.loads(pickle.dumps(singles[7])):
        assert same.legal == views.legal[7] != []
    batch.step([legal[0] for legal in views.legal])


@every_configuration
def test_the_cards_held_now_give_the_same_table_as_the_hand_dealt(game):
    rng = np.random.default_rng(0)
    for seed in range(1 if game.startswith("369") else 30):
        env = started(cardenvs.make_game(game), seed, max_deals=1)
        bot = cardenvs.make_agent("random" if seed % 3 == 0 else "heuristic", env.game, seed)
        while not over(env):
            view = env.view(int(rng.integers(env.game.players)))
            if view.hand and rng.random() < 0.2:
                known = knowledge_of(view) | {"hand": (), "draws": (), "holding": view.hand}
                rebuilt = position(env.game, **known)
                assert rebuilt.facts() == view.facts()
                assert (rebuilt.observation == view.observation).all()
            env.step(bot.act(env.view()))


def test_half_of_a_marriage_that_is_held_now_came_after_the_other_was_led():
    known = {"face_up": "JH", "holding": "QC 9H TH AH 9D JD"}
    view = position("66:rules=santase", **known, moves="AS 9S KC 9C")
    assert knowledge_of(view)["draws"].endswith("QC")


@pytest.mark.parametrize(
    ("holding", "moves", "message"),
    [
        ("AH TH KH QH TS", "AS 9S", "must be 6 different cards"),
        ("AH TH KH QH TS TS", "AS 9S", "must be 6 different cards"),
        ("AH TH KH QH TS 9S", "AS 9S", "cannot have 9S"),
        ("AH TH KH QH TS JH", "AS 9S", "cannot have JH"),
        ("AH TH KS QS TS", "AS 9S marry-KH", "must have QH"),
        ("AH TH KH QH TS AD", "AS exchange", "Move 1: player_1 cannot play exchange"),
        ("AH TH KH QC", "close 9S AS AC 9D", "Move 4: player_0 cannot play 9D .* follow suit"),
    ],
)
def test_impossible_cards_held_now_are_refused(holding, moves, message):
    with pytest.raises(CardEnvsError, match=message):
        position("66", face_up="JH", holding=holding, moves=moves)


def test_the_manuals_position():
    view = position("66", **EXAMPLE, moves="a♠, 9s", draws="king of clubs", scores=[6, 5])
    assert view.legal == ["KC", "QH", "KH", "TH", "AH", "TS", "marry-QH", "marry-KH", "close"]
    king = view.legal[-2]
    assert (king.rank, king.suit, king.points, king.strength) == ("K", "H", 4, 3)
    assert view.scores.tolist() == [6, 5] and not view.would_win("close")
    assert "trumps hearts" in str(view) and "AH TH KH QH" in repr(view)
    assert view._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(AttributeError, match="Did you mean 'trumps'"):
        view.trump  # noqa: B018


SPADES = "2S 3S 4S 5S 6S 7S 8S 9S TS JS QS KS"


@pytest.mark.parametrize(
    ("game", "known", "message"),
    [
        ("66", {"moves": "9C"}, "Move 0: player_0 cannot play 9C .* not in the player's hand"),
        (
            "66",
            {"moves": "AS AH"},
            "Move 1: player_1 cannot play AH: AH is in the hand of player_0",
        ),
        ("66", {"moves": "AS JH"}, "JH lies face up"),
        ("66", {"moves": "AS 9S"}, "Move 1: the seat draws a card now"),
        ("66", {"moves": "AS 9S", "draws": "9S"}, "cannot draw 9S"),
        ("66", {"moves": "AS", "draws": "9C"}, "9C left over"),
        ("66", {"moves": "AS 9S TS 9S", "draws": "KC"}, "Move 3: .* played already"),
        ("66", {"moves": "marry KH"}, "Move 0: .* won a trick first"),
        ("66", {"moves": "close AS 9C TS KS"}, "Move 4: .* it has no KS, since"),
        ("66", {"moves": "AS 9H marry-KS", "draws": "QS"}, "QS is in the hand of player_0"),
        ("66", {"moves": "9C"}, "give holding in place of hand"),
        ("66", {"holding": "AH TH KH QH AS TS"}, "Give either hand"),
        ("66", {"scores": [7, 0]}, "from 0 to 6"),
        ("66", {"hand": "AH"}, "6 cards as they were dealt"),
        ("66", {"face_up": "AH"}, "AH is there twice"),
        ("66", {"face_up": None}, "needs the face_up"),
        ("369", {"moves": "2S 2C 3C 4C"}, "Move 3: whichever .* must follow suit with spades"),
        ("369", {"moves": "2H 2C 3H 4H 5H 2S 6H"}, "Move 6: .* failed to follow hearts"),
    ],
)
def test_an_impossible_position_is_refused_with_the_move_and_the_rule(game, known, message):
    given = EXAMPLE if game == "66" else {"hand": f"{SPADES} 2H"}
    with pytest.raises(CardEnvsError, match=message):
        position(game, **given | known)


@every_configuration
def test_symmetries_rename_the_whole_game(game):
    rng = np.random.default_rng(0)
    env = started(cardenvs.make_game(game), 0, max_deals=1, history=True)
    symmetries = env.game.symmetries
    assert len(symmetries) == {3: 6, 5: 4}.get(env.game.players, 24)
    assert symmetries[0].suits == "CDHS"
    symmetry = symmetries[-1 if env.game.players == 5 else -3]
    deal = cards_of(env.game, records(env)[0])
    renamed = {
        "hands": [[*map(symmetry.name, hand)] for hand in deal["hands"]],
        "stock": [*map(symmetry.name, deal["stock"])],
    }
    twin = started(
        env.game, options={"dealer": env.view().dealer, "deals": [renamed]}, history=True
    )
    while not over(env):
        for part, seen in env.last()[0].items():
            assert np.array_equal(getattr(symmetry, part)(seen), twin.last()[0][part])
        assert np.array_equal(symmetry.state(env.state()), twin.state())
        env.step(action := random_move(env, rng))
        twin.step(symmetry.action(action))
    assert np.array_equal(env.scores, twin.scores)


def test_changing_the_facts_does_not_change_the_view():
    view = started("66").view()
    legal = view.legal
    view.facts()["legal"].pop()
    assert view.legal == legal
