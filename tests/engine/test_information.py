"""No leak, nothing lost, and worlds that agree with the view."""

import collections
import copy
import itertools

import numpy as np
import pytest
from scipy.stats import chisquare
from support import (
    cards_of,
    every_configuration,
    over,
    positions,
    random_move,
    records,
    reference,
    snapshot,
    started,
)

from cardenvs.core.arrays import clone
from cardenvs.core.compiler.intrinsics import members
from cardenvs.engine.arrays import observe
from cardenvs.games.sixty_six.game import PRESETS
from cardenvs.render.modes import render


def all_that_a_seat_gets(env, seat):
    env.render_seat = seat
    observation, mask = observe(env.game, records(env), np.array([seat]))
    info = env.infos[f"player_{seat}"]
    return (
        observation.tobytes(),
        mask.tobytes(),
        info,
        env.view(seat).states.tobytes(),
        env.render(),
        render("rgb_array", env.game, records(env)[0], seat).tobytes(),
    )


@every_configuration
def test_unseen_cards_change_nothing_that_a_seat_gets(game):
    """Replay the same moves on deals in which two cards that the seat never saw are swapped."""
    compared = 0
    for seed in range(12):
        env, rng = started(game, seed, render_mode="ansi"), np.random.default_rng(seed)
        s, seat = records(env)[0], seed % env.game.players
        deal, dealer, moves = cards_of(env.game, s), int(s.dealer), []
        seen = {*env.view(seat).hand, *deal["stock"][-1:]}
        for _ in range(rng.integers(1, env.game.cards.bit_count() * 2 // 3)):
            moves.append(random_move(env, rng))
            env.step(moves[-1])
            name = env.action_names[moves[-1]]
            seen |= {*env.view(seat).hand, name[-2:]}
            if name.startswith("marry"):
                seen |= {"K" + name[-1], "Q" + name[-1]}
            if name == "exchange":
                seen.add("9" + deal["stock"][-1][1])
        unseen = sorted(set(env.game.deck.names_in(env.game.cards)) - seen)
        for _ in range(10 if s.deal == 0 and len(unseen) > 1 else 0):
            a, b = rng.choice(unseen, 2, replace=False)
            piles = [[{a: b, b: a}.get(c, c) for c in p] for p in [*deal["hands"], deal["stock"]]]
            options = {"dealer": dealer, "deals": [{"hands": piles[:-1], "stock": piles[-1]}]}
            twin = started(game, seed + 100, options, render_mode="ansi")
            try:
                for move in moves:
                    twin.step(move)
            except ValueError:
                continue  # The swap contradicts a move, so the seat could tell.
            assert all_that_a_seat_gets(twin, seat) == all_that_a_seat_gets(env, seat)
            compared += not np.array_equal(twin.state(), env.state())
    assert compared > 20


@every_configuration
def test_only_the_mover_has_a_mask_and_every_path_observes_alike(game):
    for env in itertools.islice(positions(game, 0), 70):
        for seat, player in enumerate(env.possible_agents):
            seen, view = env.observe(player), env.view(seat)
            assert seen["action_mask"].any() == (player == env.agent_selection)
            assert np.array_equal(view.observation, seen["observation"])
            assert np.array_equal(view.action_mask, seen["action_mask"])


# Options are fixed for a model; the rest is history that the other fields sum up.
NOT_IN_AN_OBSERVATION = {
    *("key", "match", "chosen_deals", "viewer", "players", "spare", "moves", "move_count"),
    *("points", "deal_over", "match_over", "deal", "max_deals"),
    *("hand_size", "penalty_counts", "turned", "stock", "penalty_factor"),
    *(*PRESETS["standard"], "has_stakes"),
    *("dealt", "drawn"),  # The history has these.
}
DERIVED = {"369": {"player", "leader"}, "66": {"stock_open", "lowest_trump"}}


@every_configuration
def test_each_known_fact_changes_the_observation(game):
    """Give a view one field of another position. The observation must show it."""
    views = [clone(env.view(0).states) for seed in (0, 1) for env in positions(game, seed)]
    rules, rng, seat = started(game).game, np.random.default_rng(0), np.array([0])
    idle = {"pending", "worth_at_close"} - rules.observation_layout.indices.keys()
    for field in sorted(
        set(views[0].dtype.names) - NOT_IN_AN_OBSERVATION - DERIVED[rules.name] - idle
    ):
        changed = 0
        for first, second in rng.integers(len(views), size=(150, 2)):
            view, altered = views[first], clone(views[first])
            altered[field] = views[second][field]
            if altered.tobytes() != view.tobytes() and (field != "suit_led" or view["trick"]):
                assert (observe(rules, view, seat)[0] != observe(rules, altered, seat)[0]).any()
                changed += 1
        assert changed or field in ("closer", "shown", "ruled_out", "pending"), field


@every_configuration
def test_decoding_gives_back_the_position(game):
    for env in itertools.islice(positions(game, 4), 0, None, 3):
        s, rules = records(env)[0], env.game
        seat = int(s.move_count) % rules.players
        order = [(seat + place) % rules.players for place in range(rules.players)]
        seen = rules.observation_layout.decode(env.observe(f"player_{seat}")["observation"])
        assert seen["hand"].nonzero()[0].tolist() == members(s.hands[seat])
        assert seen["score"].tolist() == s.scores[order].tolist()
        assert seen["tricks"].tolist() == s.tricks[order].tolist()
        assert [row.nonzero()[0].tolist() for row in seen["played"]] == [
            members(cards) for cards in s.played[order]
        ]
        assert seen["deals_left"] == (s.max_deals - s.deal if s.max_deals else 0)
        everything, cards = rules.state_layout.decode(env.state()), cards_of(rules, s)
        names = np.array(rules.deck.names)
        assert [names[hand].tolist() for hand in everything["hands"]] == cards["hands"]
        if rules.stock_size:
            assert seen["card_points"].tolist() == s.card_points[order].tolist()
            assert names[seen["face_up"]].tolist() == cards["stock"][-1:]
            assert names[everything["stock"].nonzero()[1]].tolist() == cards["stock"]
        else:
            to_move = (seen["played"] & seen["trick"]).any(axis=1)
            leader = (
                seen["winning"] if not to_move.any() else (to_move > np.roll(to_move, 1)).argmax()
            )
            assert order[leader] == s.leader


def assert_uniform_over(expected, drawn):
    counts = collections.Counter(drawn)
    assert set(counts) == set(expected)
    assert len(counts) == 1 or chisquare(list(counts.values())).pvalue > 1e-4


def ways_to_deal(cards, sizes):
    if not sizes:
        yield ()
        return
    for hand in itertools.combinations(cards, sizes[0]):
        for rest in ways_to_deal([card for card in cards if card not in hand], sizes[1:]):
            yield hand, *rest


@pytest.mark.parametrize(("players", "cards_left"), [(3, 13), (4, 10), (5, 9)])
def test_369_worlds_are_uniform_over_the_deals_in_which_the_moves_were_legal(players, cards_left):
    for seed in range(4):
        moves = 52 // players * players - cards_left
        env = next(itertools.islice(positions("369", seed, players=players), moves, None))
        s, deck, seat = records(env)[0], env.game.deck, seed % players
        rivals = [other for other in range(players) if other != seat]
        hidden = [card for other in rivals for card in members(s.hands[other])]

        valid = []
        for way in ways_to_deal(hidden, [len(members(s.hands[other])) for other in rivals]):
            hands = s.hands.copy()
            hands[rivals] = [sum(1 << card for card in hand) for hand in way]
            rules = reference(env.game, int(s.dealer))
            rules.deal([deck.names_in(cards) for cards in (hands | s.played)[:players]])
            try:
                for name in env.view().moves:
                    rules.play(name)
            except ValueError:
                continue
            valid.append(tuple(hands))
        worlds = env.view(seat).sample(np.random.default_rng(seed), 60 * len(valid))
        assert_uniform_over(valid, map(tuple, worlds.states["hands"]))


@pytest.mark.parametrize("rules", ["standard", "santase", "schnapsen"])
def test_66_worlds_are_uniform_over_the_hands_that_the_opponent_can_hold(rules):
    """Follow, by brute force, every hand with which seat 1 could have made its moves."""
    narrowed = 0
    for seed in range(6):
        env, rng = started("66", seed, rules=rules, max_deals=1), np.random.default_rng(seed)
        s, deck = records(env)[0], env.game.deck
        real = reference(env.game, int(s.dealer))
        real.deal(**cards_of(env.game, s))
        possible = set(
            map(
                frozenset,
                itertools.combinations(real.hands[1] + real.stock[:-1], env.game.hand_size),
            )
        )
        while True:
            name = env.action_names[random_move(env, rng)]
            if real.player == 1:
                supposed, kept = copy.deepcopy(real), set()
                for hand in possible:
                    supposed.hands[1] = list(hand)
                    if name in supposed.legal():
                        kept.add(hand)
                possible = kept
            hand, stock = set(real.hands[1]), list(real.stock)
            real.play(name)
            env.step(env.game.action(name))
            if over(env):
                break
            gone, drawn = hand - set(real.hands[1]), set(real.hands[1]) - hand
            unknown = set(real.hands[1] + real.stock[:-1])
            possible = {each - gone for each in possible}
            if drawn and drawn != {stock[-1]}:
                possible = {each | {card} for each in possible for card in unknown - each}
            possible = {each | (drawn & {stock[-1]} if stock else set()) for each in possible}
            possible = {each for each in possible if each <= unknown}
            if len(possible) < 500:
                worlds = env.view(0).sample(rng, 40 * len(possible))
                expected = [deck.bitboard(*each) for each in possible]
                assert_uniform_over(expected, worlds.states["hands"][:, 1].tolist())
                narrowed += bool(s.ruled_out[1] | s.shown[1])
    assert narrowed > 10


@every_configuration
def test_worlds_look_like_the_view_and_hold_every_card_once(game):
    rng = np.random.default_rng(0)
    for env in itertools.islice(positions(game, 1), 0, 120, 2):
        seat = int(rng.integers(env.game.players))
        view, before = env.view(seat), snapshot(env)
        worlds = view.sample(rng, 3)
        assert worlds.view(seat).states.tobytes() == view.states.tobytes() * 3
        for world in worlds.states:
            cards = cards_of(env.game, world)
            played = env.game.deck.names_in(np.bitwise_or.reduce(world.played))
            everything = itertools.chain(*cards["hands"], cards["stock"], played)
            assert sorted(everything) == sorted(env.game.deck.names_in(env.game.cards))
        worlds.playout(rng)
        assert worlds.done.all()
        assert records(env).tobytes() == before.tobytes()


@every_configuration
def test_a_world_plays_by_the_reference_rules_to_the_end_of_the_deal(game):
    env, rng = started(game), np.random.default_rng(0)
    start = env.view().sample(rng, 20)
    stepped, played_out = start.copy(), start.copy()
    while not stepped.done.all():
        stepped.step((stepped.action_mask * (1 + rng.random(stepped.action_mask.shape))).argmax(1))
    played_out.playout(rng)
    assert not start.done.any()
    assert not stepped.action_mask.any()
    for worlds in stepped, played_out:
        for first, moves, points in zip(
            start.states, worlds.view().moves, worlds.points, strict=True
        ):
            rules = reference(env.game, int(first.dealer))
            rules.deal(**cards_of(env.game, first))
            for name in moves:
                rules.play(name)
            assert rules.deal_over
            assert rules.scores == points.tolist()
    assert not any("close" in moves for moves in played_out.view().moves)
