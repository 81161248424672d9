"""Reviews and exploits name a bot's habit in their first sentence."""

import html
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import cardenvs
from cardenvs import position
from cardenvs.analysis.habits import describe, headline, tabulate
from cardenvs.arena import run_arena
from cardenvs.cli.main import app

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")


def first_sentence(page):
    return html.unescape(re.search(r"<p[^>]*>(.*?)</p>", Path(page).read_text(), re.DOTALL)[1])


def with_a_habit(game, habit):
    net = cardenvs.make_agent("net", game)
    return lambda view: habit(view) or net.act(view)


def leads_its_best_trump(view):
    if not view.trick and view.stock_size and not view.closed:
        trumps = [card for card in view.hand if card.suit == view.trumps]
        return max(trumps, key=lambda card: card.strength, default=None)


def never_takes_a_trick_it_can_duck(view):
    if view.trick:
        losers = [card for card in view.legal if card not in view.winners]
        return max(losers, key=lambda card: card.strength) if losers and view.winners else None


class ForgetsMarriages(cardenvs.Agent):
    def __init__(self):
        self.net = cardenvs.make_agent("net", "66")

    def choose_batch(self, views):
        actions = self.net.choose_batch(views)
        cards = views.game.card_of_action[actions]
        return np.where(cards < 0, actions, cards)


@pytest.mark.parametrize(
    ("game", "habit", "words"),
    [
        ("66", leads_its_best_trump, r"leads a \w+ trump while the stock is open, where"),
        ("369", never_takes_a_trick_it_can_duck, r"ducks with .*, where taking the trick gains"),
    ],
)
def test_a_review_begins_with_a_planted_habit(game, habit, words):
    bots = {"bot": with_a_habit(game, habit)}
    run_arena(game, bots, field="net", blocks=40, max_deals=1, out="run")
    printed = CliRunner().invoke(app, "review run --agent bot --jobs 1 --listed 3 --out review")
    sentence = first_sentence("review/review.html")
    assert re.match(f"bot {words}", sentence) and "chance" not in sentence
    assert " ".join(printed.stdout.split()).startswith(sentence)
    habits, summary = (pd.read_csv(f"review/{name}.csv") for name in ("habits", "summary"))
    assert habits.gain.sum() == pytest.approx(summary.loss[0], abs=1e-3)


def test_an_exploit_begins_with_a_planted_habit():
    found = cardenvs.exploit("66", ForgetsMarriages(), deals=100, worlds=32, jobs=1, out="holes")
    sentence = first_sentence("holes/exploit.html")
    assert sentence == found.headline() and sentence.startswith(f"{found.agent} leads a ")
    assert "where declaring a marriage gains" in sentence
    assert found.habits.gain.sum() == pytest.approx(found.margin)


LEADING = {"hand": "AH JH 9S JS TC 9C", "face_up": "QH"}
FOLLOWING = {"hand": "AH JH 9S AS TC KC", "face_up": "QH", "dealer": 0, "moves": "TS"}
LATE = {
    "holding": "♠ K4 ♥ 9 ♣ 3",
    "gone": "♠ AQJT9632 ♥ AKQJT8543 ♦ AKQJT98763 ♣ AKQJT9876",
    "threes": ["3H", "", "3S 3D", ""],
}


@pytest.mark.parametrize(
    ("known", "moves", "habit", "remedy"),
    [
        (LEADING, "AH 9S", "leads a top trump while the stock is open", "a low side card"),
        (LEADING, "TC JH", "leads a high side card while the stock is open", "a low trump"),
        (LEADING, "JS 9S", "leads a low side card", "a lower card of that suit"),
        (LEADING, "9C 9S", "leads a low side card", "one from another suit"),
        (LEADING, "9C close", "leads a low side card", "closing"),
        (LEADING, "close 9C", "closes while the stock is open", "a plain lead"),
        (FOLLOWING, "9S AS", "ducks with a low side card", "taking the trick"),
        (FOLLOWING, "TC JH", "discards a high side card", "trumping"),
        (FOLLOWING, "AH JH", "trumps with a top trump", "a low trump"),
        (LATE | {"tricks": [3, 2, 4, 0]}, "3C KS", "leads a 3 late .* on a thresh", "a top card"),
        (
            LATE | {"tricks": [2, 3, 4, 0]},
            "KS 9H",
            "when one trick below",
            "one from a shorter suit",
        ),
        (LATE | {"tricks": [4, 1, 4, 0]}, "4S 3C", "a low card late in the deal$", "a 3"),
        (LEADING, "9C 9C", "^$", ""),
    ],
)
def test_the_words_for_two_moves(known, moves, habit, remedy):
    view = position("66" if "face_up" in known else "369", **known)
    own, better = (np.array([view.game.action(move)]) for move in moves.split())
    words = describe(view.game, view.states_to_move(), own, better)
    assert re.search(habit, words["habit"][0]) and words["remedy"] == [remedy]


def test_noise_is_seldom_called_a_clear_habit_and_a_real_one_is():
    def table(seed, planted):
        rng = np.random.default_rng(seed)
        kinds, cards = rng.integers(20, size=1000), rng.integers(100, size=1000)
        gains = rng.normal(planted * (kinds == 7))
        moves = pd.DataFrame({"habit": kinds.astype(str), "cards": cards, "gain": gains})
        return tabulate(moves.assign(remedy="another"), pd.Series([*range(100)] * 2))

    noise = [table(seed, 0) for seed in range(40)]
    assert sum(each.clear.any() for each in noise) <= 3 < sum((e.low > 0).any() for e in noise)
    assert headline("Bot", noise[0], "points").endswith("That could be chance: try more deals.")
    real = table(0, 2)
    assert real.clear[0] and real.low[0] < 2 * 50 / 200 < real.high[0]
    assert re.fullmatch(
        r"Bot 7, where another gains .* points a deal\.", headline("Bot", real, "points")
    )


def test_a_likely_habit_comes_before_one_that_costs_nothing():
    gains = [5, 5, -1, -0.1]
    moves = pd.DataFrame(
        {"habit": [*"AAAB"], "remedy": "another", "cards": range(4), "gain": gains}
    )
    table = tabulate(moves, pd.Series(range(100)))
    assert table.low.max() < 0 and table.habit.tolist() == ["A", "B"]
