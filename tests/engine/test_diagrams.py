"""Positions given by their cards and counts, with no moves."""

import sys
from pathlib import Path

import numpy as np
import pytest
from support import every_configuration, every_game, over, records, started, write
from typer.testing import CliRunner

import cardenvs
from cardenvs import CardEnvsError, OptionError, position
from cardenvs.agents.player_kinds import BUILT_IN
from cardenvs.cli.main import app
from cardenvs.engine.views import worlds_of

DIAGRAMS = {
    "66": {
        "rules": "schnapsen",
        "holding": "KS JS QH AC QD",
        "face_up": "JD",
        "gone": "AD TC KC QC KD JH TS TD",
        "card_points": [34, 20],
        "trick": "JC",
    },
    "369": {
        "holding": "♠ K4 ♥ 9 ♦ — ♣ 3",
        "gone": "♠ AQJT9632 ♥ AKQJT8543 ♦ AKQJT98763 ♣ AKQJT9876",
        "tricks": [2, 3, 4, 0],
        "threes": ["3H", "-", "3S 3D", ""],
        "voids": ["D", "", "", "H"],
        "trick": "8S 5S",
    },
}


def diagram_of(view, in_full):
    """What a column would print of a view, or all that the view knows but for the moves."""
    game, table = view.game, [card for _, card in view.trick]
    known = {
        "holding": view.hand,
        "gone": [card for _, card in view.plays if card not in table],
        "trick": view.moves[len(view.moves) - len(table) :],
        "seat": view.seat,
        "dealer": view.dealer,
    }
    if not game.stock_size:
        return known | {"tricks": view.tricks, "threes": view.threes, "voids": view.voids}
    known |= {name: getattr(view, name) for name in ("face_up", "trumps", "closer", "pending")}
    known["card_points"] = view.card_points
    if in_full:
        known |= {"tricks": view.tricks, "shown": [card for own in view.shown for card in own]}
    return known


def real_positions(game, deals, share):
    """Yield an environment, and the points of the closer's opponent at any close."""
    rng = np.random.default_rng(0)
    for seed in range(deals):
        env, at_close = started(cardenvs.make_game(game), seed, max_deals=1), {}
        bot = cardenvs.make_agent("random" if seed % 3 == 0 else "heuristic", env.game, seed)
        while not over(env):
            if rng.random() < share:
                yield env, at_close
            view = env.view()
            if env.game.action_names[action := bot.act(view)] == "close":
                at_close = {"points_at_close": view.card_points[1 - view.seat]}
            env.step(action)


@every_configuration
def test_the_diagram_of_a_real_position_is_that_position_without_its_moves(game):
    for env, at_close in real_positions(game, *((2, 0.4) if "369" in game else (30, 0.3))):
        view = env.view()
        rebuilt = position(env.game, **diagram_of(view, in_full=True), **at_close)
        lost = {"moves": None, "plays": None}
        assert rebuilt.facts() | lost == view.facts() | lost
        assert rebuilt.plays == view.trick
        layout = env.game.observation_layout
        differs = np.flatnonzero(rebuilt.observation != view.observation)
        unknown = ["played", "ruled_out"] if env.game.stock_size else ["played"]
        assert {*differs} <= {at for name in unknown for at in np.ravel(layout.indices[name])}
        if env.game.stock_size:
            brief = position(env.game, **diagram_of(view, in_full=False), **at_close)
            assert (brief.legal, brief.card_points) == (view.legal, view.card_points)
            hands = [*map(env.game.deck.names_in, records(env)[0].hands)]
            assert all({*own} <= {*hand} for own, hand in zip(brief.shown, hands, strict=True))


@pytest.mark.parametrize("rules", ["standard", "schnapsen"])
def test_an_ending_has_the_same_exact_values_as_a_diagram(rules):
    checked = 0
    for env, at_close in real_positions(f"66:rules={rules}", 25, 0.5):
        if not env.view().stock_size:
            view = position(env.game, **diagram_of(env.view(), in_full=False), **at_close)
            values = cardenvs.solve(view.sample(np.random.default_rng(0)))
            true = cardenvs.solve(worlds_of(env.game, records(env)))
            assert np.array_equal(values, true, equal_nan=True)
            checked += 1
    assert checked > 10


def test_points_beyond_the_cards_show_the_other_half_of_a_marriage():
    known = {"holding": "AH TH JS AC TD 9D", "face_up": "9H", "gone": "9C JC KS AS"}
    view = position("66", **known, card_points=[15, 22])
    assert view.shown == [[], ["QS"]] and view.tricks == [1, 1]
    assert "Gone: JC 9C AS KS" in str(view)
    assert position("66", **known, card_points=[15, 2]).shown == [[], []]


@every_game
def test_every_built_in_agent_plays_from_a_diagram(game):
    view = position(game, **DIAGRAMS[game])
    for name in BUILT_IN:
        if not (name == "pimc" and game == "369"):
            assert view.action_mask[cardenvs.make_agent(name, view.game, 0).act(view)]
    worlds = view.sample(np.random.default_rng(0), 50)
    worlds.playout(np.random.default_rng(0))
    assert worlds.done.all()


@every_game
def test_the_champion_reads_nothing_into_a_diagram(game):
    view = position(game, **DIAGRAMS[game])
    champion = cardenvs.make_agent("champion", view.game, 0)
    assert (champion.likelihoods(view, 0, 100) == 1).all()
    advice, even = (
        cardenvs.advise(view, f"{name}:worlds=8") for name in ("champion", "montecarlo")
    )
    assert advice.cards.equals(even.cards) and not advice.reads_moves
    gone = [card for card in view.game.deck.names if card in str(view).partition("Gone")[2]]
    gone = [card for card in gone[::-1] if card not in view.moves]
    backwards = position(game, **DIAGRAMS[game] | {"gone": gone})
    assert backwards.states.tobytes() == view.states.tobytes()


@pytest.mark.usefixtures("in_an_empty_folder")
def test_the_command_takes_a_diagram():
    def advise(game, *more):
        words = [
            f"--{name.replace('_', '-')}={v if isinstance(v, str) else ','.join(map(str, v))}"
            for name, v in DIAGRAMS[game].items()
        ]
        return CliRunner().invoke(app, ["advise", game, *words, *more])

    printed = advise("66", "--judge=champion:worlds=4").output
    assert printed.startswith("Schnapsen: ") and "only the rules are known" in printed
    write("bot.py", "def choose(view): return view.legal[-1]")
    printed = advise("369", "--bot=bot.py:choose").output
    assert "caught 3D 3S" in printed and printed.endswith("It plays KS.\n")
    program = Path(__file__).parents[2] / "examples" / "external_bot.py"
    refusal = advise("66", f"--bot=exec:{sys.executable} {program}")
    assert "has no earlier moves" in f"{refusal.output} {refusal.exception}"


def test_what_needs_the_earlier_moves_is_refused():
    view = position("66", **DIAGRAMS["66"])
    worlds = view.sample(np.random.default_rng(0))
    worlds.step([view.game.action("AC")])
    for use in (
        lambda: view.history,
        lambda: worlds.view().history,
        lambda: cardenvs.make(view.game, starts=view),
    ):
        with pytest.raises(OptionError, match="has no earlier moves"):
            use()


CLOSED = {"holding": "KS JS QH AC", "closer": 1}


@pytest.mark.parametrize(
    ("game", "change", "reason"),
    [
        ("66", {"moves": "AS"}, "gone belongs to a diagram"),
        ("66", {"holding": ""}, "needs holding"),
        ("66", {"holding": "KS JS QH AC AD"}, "AD is there twice, in holding and in gone"),
        ("66", {"holding": "KS JS QH AC 9D"}, "9D is left out of the deck"),
        ("66", {"holding": "KS JS QH AC"}, "must have 5, not 4, unless you name the closer"),
        ("66", {"gone": "AD TC KC"}, "no whole number of tricks"),
        ("66", {"trick": "JC AH"}, "at most 1 card"),
        ("66", {"trick": "close"}, "close is none"),
        ("66", {"trick": "marry KH", "card_points": [34, 40]}, "QH is in the hand of player_0"),
        ("66", {"face_up": None}, "needs face_up"),
        ("66", {"face_up": "QD"}, "QD lies face up, so it cannot be held"),
        ("66", {"trumps": "S"}, "so trumps are diamonds"),
        ("66", {"card_points": None}, "needs card_points"),
        ("66", {"card_points": [34]}, "one for each seat"),
        ("66", {"card_points": [66, 28]}, "not over.* from 0 to 65"),
        ("66", {"card_points": [34, 21]}, "have 55 points, and the cards gone are worth 54"),
        ("66", {"card_points": [1, 53]}, "cannot be shared out in whole tricks"),
        ("66", {"card_points": [54, 0]}, "player_1, who leads, took the last"),
        ("66", {"card_points": [34, 60]}, "No marriages .* add 40|cannot be shared"),
        ("66", {"tricks": [3, 2]}, "add up to 5"),
        ("66", {"tricks": [4, 0]}, "player_1 leads"),
        ("66", {"closer": 0}, "so player_1 closed"),
        ("66", CLOSED, "give points_at_close"),
        ("66", CLOSED | {"points_at_close": 35}, "from 0 to 34"),
        ("66", {"points_at_close": 3}, "needs the closer"),
        ("66", {"shown": "AD"}, "in neither hand"),
        ("66", {"voids": ["", "S"]}, "since the last draw"),
        ("66", {"threes": ["", ""]}, "has no threes"),
        ("369", {"card_points": [0] * 4}, "has no card_points"),
        ("369", {"face_up": "2D"}, "has no face_up"),
        ("369", {"holding": "KS"}, "make 9 tricks, so holding must have 4 cards, not 1"),
        ("369", {"tricks": None}, "needs tricks"),
        ("369", {"tricks": [2, 7, 0, 0]}, "player_2 leads"),
        ("369", {"threes": None}, "who has caught 3D 3H 3S"),
        ("369", {"threes": ["3H", "3C", "3S 3D", ""]}, "each 3 that is gone once"),
        ("369", {"threes": ["3H", "", "3S", "3D"]}, "player_3 cannot have caught 1 three"),
        ("369", {"voids": ["S", "", "", ""]}, "holds KS, so it is not void in spades"),
        ("369", {"voids": ["", "D", "D", "D"]}, "cannot be dealt"),
        ("369", {"voids": ["", "", "", "S"]}, "player_3 cannot play 5S.* failed to follow spades"),
    ],
)
def test_an_impossible_diagram_is_refused_with_the_reason(game, change, reason):
    with pytest.raises(CardEnvsError, match=reason):
        position(game, **DIAGRAMS[game] | change)
