"""Replays, with the page driven in headless Chromium."""

import json
import math
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from support import DESK, PHONE, every_game, python

import cardenvs
from cardenvs import OptionError, RecordError, Replay, make_game, read_records
from cardenvs.analysis.judge import Judge
from cardenvs.analysis.replay import Mistake
from cardenvs.arena import run_arena
from cardenvs.records.match_record import MatchRecord

HOSTILE = "</script><img src=x onerror=alert(1)>MATCH<!--"
JUDGE = "montecarlo:worlds=5"
NO_FIGURES = math.nan, math.nan, math.nan


@pytest.fixture(scope="module")
def arenas(tmp_path_factory):
    folder, agents = tmp_path_factory.mktemp("arenas"), {HOSTILE: "random", "h": "heuristic"}
    run_arena("66", agents, blocks=2, max_deals=2, out=folder / "66")
    for name, players in ("369", 3), ("four", 4), ("five", 5):
        run_arena("369", agents, blocks=2, max_deals=2, out=folder / name, players=players)
    return folder


@pytest.fixture(scope="module")
def duel():
    """Ann takes a trick, exchanges, closes, declares 20 and reaches 66 against no trick."""
    hands = [["9H", "AH", "KC", "QC", "AS", "AD"], ["9C", "9D", "9S", "JC", "JD", "JS"]]
    stock = ["KS", "QS", "TC", "AC", "QD", "KD", "TD", "JH", "QH", "KH", "TS", "TH"]
    moves = ["AS", "JS", "exchange", "close", "marry-KC", "9C", "AD", "JD", "AH", "9D", "TH", "9S"]
    deal = {"hands": hands, "stock": stock, "moves": moves, "scores": [3, 0]}
    return MatchRecord(make_game("66", max_deals=1), ["Ann", "Bob"], 1, [deal])


@pytest.fixture
def visit(page, tmp_path):
    def visit(replay, address=""):
        replay.save(tmp_path / "match.html")
        page.goto("about:blank")
        page.goto((tmp_path / "match.html").as_uri() + address)

    return visit


def frames_of(replay):
    return json.loads(replay.page.partition('json">')[2].partition("</script>")[0])["frames"]


def place(page):
    return int(page.input_value("#place"))


def faces(page):
    return page.locator(".hand .card:not(.back)").count()


def cards_named(page):
    """In the text or the attributes of anything on the page, whether it is displayed or not."""
    markup = page.evaluate(
        "[...document.querySelectorAll('body > :not(script)')].map(e => e.outerHTML).join()"
    )
    found = re.findall(r"(10|[2-9JQKA])\s?([♣♦♥♠])", markup)
    return {rank.replace("10", "T") + "CDHS"["♣♦♥♠".index(pip)] for rank, pip in found}


def test_keys_and_buttons(arenas, page, visit):
    replay = Replay(arenas / "369", 3, values=JUDGE)
    visit(replay)
    assert faces(page) == 51
    steps = [("ArrowRight", 1), ("ArrowDown", 3), ("PageDown", 52), ("ArrowLeft", 51)]
    for key, expected in [*steps, ("ArrowUp", 48), ("End", 103), ("PageUp", 52), ("Home", 0)]:
        page.keyboard.press(key)
        assert place(page) == expected
    for button, expected in ("deal-on", 52), ("move-back", 51):
        page.click(f"#{button}")
        assert place(page) == expected
    for score in replay.record.deals[0]["scores"]:
        assert f"Total {score}." in page.text_content("#story")
    assert page.locator("#plot polyline").count() == 3

    page.keyboard.press("Home")
    mover = (replay.record.dealer + 1) % 3
    for seat in range(3):
        page.keyboard.press("v")
        assert faces(page) == 17 and page.locator(".value").count() == 17 * (seat == mover)
        assert ("is to move" in page.text_content("#story")) == (seat != mover)
        assert page.get_attribute(".seat.bottom", "data-seat") == str(seat)
    assert page.text_content("#judge") == f"Values in points by {JUDGE}"


def test_a_focused_menu_keeps_the_arrow_keys(duel, page, visit):
    visit(Replay(duel))
    page.focus("#viewer")
    page.keyboard.press("ArrowDown")
    assert (page.input_value("#viewer"), place(page), faces(page)) == ("0", 0, 6)


def test_after_a_click_on_the_menu_the_arrow_keys_move(duel, page, visit):
    visit(Replay(duel))
    page.click("#viewer")
    page.keyboard.press("Escape")
    page.select_option("#viewer", "0")
    for key in "ArrowDown", "ArrowRight":
        page.keyboard.press(key)
    assert (page.input_value("#viewer"), place(page)) == ("0", 3)


def test_the_address_survives_reload_and_back(arenas, page, visit):
    def where():
        return place(page), page.input_value("#viewer"), faces(page)

    visit(Replay(arenas / "369", move=3, seat=2))
    assert where() == (3, "2", 16)
    page.keyboard.press("PageDown")
    page.keyboard.press("ArrowRight")
    assert page.url.endswith("#deal=1&move=1&seat=2")
    page.select_option("#viewer", "all")
    page.reload()
    assert page.url.endswith("#deal=1&move=1") and where() == (53, "all", 50)
    page.go_back()
    expect(page.locator("#viewer")).to_have_value("2")
    before = where()
    assert before[0] == 53 and before[2] in (16, 17)
    page.goto("about:blank")
    page.go_back()
    assert where() == before

    for _ in range(250):  # A held key, for longer than Chromium lets an address change.
        page.keyboard.down("ArrowLeft" if place(page) > 60 else "ArrowRight")
    page.keyboard.down("Home")
    expect(page).to_have_url(re.compile("#deal=0&move=0&seat=2$"))


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("#deal=0&move=4&seat=1", (4, "1")),
        ("#deal=0&move=4&seat=all", (4, "all")),
        ("#deal=0&move=4", (4, "all")),
        ("#deal=9&move=99&seat=7", (12, "0")),
        ("#deal=x&move=-1", (2, "0")),
    ],
)
def test_links(duel, page, visit, address, expected):
    visit(Replay(duel, move=2, seat=0), address)
    assert (place(page), page.input_value("#viewer")) == expected


def test_a_deal_of_66_is_told(duel, page, visit):
    visit(Replay(duel, move=2))
    assert page.get_attribute("#trick .winner", "aria-label") == "A♠\ufe0e"
    assert page.text_content("#caption") == "0 takes the trick"
    assert page.locator("#moves .word, #moves .marriage").all_text_contents() == [
        "exchange",
        "close",
        "marry 20",
    ]
    for words in "exchanges for 10♥", "closes the stock.", "declares a marriage: 20 in clubs.":
        assert words in page.text_content("#story")
        page.keyboard.press("ArrowRight")
    assert page.locator("#stock.closed").count() == 1
    page.click("#moves .result")
    assert page.text_content("#verdict") == "Ann wins the match"
    assert "Ann wins the match with 3 game points." in page.text_content("#story")


def test_given_mistakes(duel, page, visit):
    mistakes = [Mistake(0, 0, "ah", 0.5, 0.25, 0.75), Mistake(0, 1, "9S", *NO_FIGURES)]
    visit(Replay(duel, mistakes=mistakes, judge_name=HOSTILE))
    assert page.locator("#story p").all_text_contents()[1:] == [
        "Mistake. Better was A♥\ufe0e",
        f"It loses 0.50 ± 0.25 game points, says {HOSTILE}.",
    ]
    assert page.get_attribute(".card.better", "aria-label") == "A♥\ufe0e"
    assert page.locator("#moves .mark").all_text_contents() == ["?", "?!"]
    page.locator("#mistakes button").last.click()
    assert place(page) == 1 and f"{HOSTILE} prefers 9♠" in page.text_content("#story")
    visit(Replay(duel, mistakes=mistakes[:1], seat=1))
    assert page.text_content("#mistakes") == "Only other seats' moves are marked here."
    assert not page.locator("img").count()


def test_only_a_confirmed_loss_is_listed(duel, monkeypatch):
    game = duel.game
    # By move: the gain as the judge chooses, as it measures, and in the looks that confirm.
    gaps = {0: (2.0, 1.7, 1.5), 1: (3.0, 0.5, -0.1), 2: (1.0, -1.0, 1.0)}
    better = {0: "AH", 1: "9S", 2: "AH"}

    def values(_, seat, states, look):
        table = np.full((len(states), len(game.action_names)), np.nan)
        for row, move in enumerate(states["move_count"].tolist()):
            table[row, game.action(duel.deals[0]["moves"][move])] = 0
            if move in gaps:
                table[row, game.action(better[move])] = gaps[move][min(look + 2, 2)]
        return table

    monkeypatch.setattr(Judge, "_look", values)
    frames = frames_of(Replay(duel, values=JUDGE))
    found = {f["move"]: f["mistake"] for f in frames if "mistake" in f}
    assert {move: (m["better"], m["loss"]) for move, m in found.items()} == {0: ("AH", 1.5)}


def test_namesakes_each_have_their_own_list_of_mistakes(arenas):
    class LikesSpades(cardenvs.Agent):
        def choose(self, view):
            return view.legal[-1]

        def values(self, view):
            return np.arange(52.0)

    record = replace(next(read_records(arenas / "369")), players=["same"] * 3)
    frames = frames_of(Replay(record, values=LikesSpades()))
    seats = [frame["seat"] for frame in frames if "mistake" in frame]
    assert sorted(seats) == [0] * 10 + [1] * 10 + [2] * 10


def test_forced_moves_are_not_judged(arenas):
    frames = frames_of(Replay(arenas / "369", values=JUDGE))
    assert min(len(frame["values"]) for frame in frames if "values" in frame) == 2
    assert len(frames[0]["values"]) == 17 and not any("values" in f for f in frames[48:52])


@every_game
def test_a_seat_is_shown_only_what_it_has_seen(game, arenas, page, visit):
    replay, seat = Replay(arenas / game, seat=0, values=JUDGE), 0
    visit(replay)
    seen, rules = set(), replay.record.game
    for position in replay.record.replay():
        s = position.states[0]
        seen = seen if s.move_count else set()
        display = rules.display(s)
        for cards in s.hands[seat], *s.played, *(each.shown for each in display.seats):
            seen.update(rules.deck.names_in(cards))
        if display.face_up is not None:
            seen.add(rules.deck.names[display.face_up])
        assert set(rules.deck.names_in(s.hands[seat])) <= cards_named(page) <= seen
        page.keyboard.press("ArrowRight")


@pytest.mark.parametrize("size", [PHONE, DESK], ids=["phone", "desk"])
@pytest.mark.parametrize("run", ["66", "369", "four", "five"])
def test_everything_fits(run, size, arenas, page, visit):
    page.set_viewport_size(size)
    visit(Replay(arenas / run, values=JUDGE))
    unreadable = """() => [...document.querySelectorAll(
        ".hand .index, #trick .index, .plate .badge, .gain")]
        .filter(each => {
            const {x, y, width, height} = each.getBoundingClientRect();
            return !each.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        }).length"""
    for key in "Home", "ArrowDown", "ArrowRight", "End":
        page.keyboard.press(key)
        page.wait_for_function("() => !document.getAnimations().length")
        assert page.evaluate(unreadable) == 0
        assert page.evaluate("document.documentElement.scrollWidth") == size["width"]
    table, toolbar, story = (
        page.locator(each).bounding_box() for each in ("#table", "nav", "#story")
    )
    assert table["height"] > 0.65 * size["height"] and table["width"] > 0.5 * size["width"]
    assert (
        toolbar["y"] + toolbar["height"] <= story["y"]
        or toolbar["y"] >= story["y"] + story["height"]
    )

    page.locator("#mistakes button").last.click()
    for part in "#table", "#story", "nav":
        expect(page.locator(part)).to_be_in_viewport(ratio=0.95)
    assert "Better was" in page.text_content("#story")
    assert page.locator(".value.played").count() == 1
    assert (
        page.locator(".plate .who")
        .evaluate_all("all => all.map(each => each.title)")
        .count(HOSTILE)
    )
    assert not page.locator("img").count()


def test_unfinished_records_and_forfeits(duel, page, visit):
    deal = {key: duel.deals[0][key] for key in ("hands", "stock")}
    for moves in [], ["AS"], ["AS", "JS", "exchange"]:
        record = replace(duel, deals=[deal | {"moves": moves}], finished=False)
        visit(Replay(record, move=len(moves), values=JUDGE))
        assert page.text_content("#story").startswith("The record stops here.")
        assert page.locator("#moves .move").count() == len(moves)

    forfeit = {"seat": 1, "deal": 0, "move": 1, "cause": "it tried QS"}
    visit(Replay(replace(duel, forfeits=(forfeit,)), move=1))
    assert "Bob forfeited, and a stand-in plays on: it tried QS" in page.text_content("#story")
    page.keyboard.press("v")
    assert "Bob forfeited, and a stand-in plays on." in page.text_content("#story")
    page.keyboard.press("End")
    assert page.text_content("#verdict") == "Bob forfeited the match"


@pytest.mark.parametrize("size", [PHONE, DESK], ids=["phone", "desk"])
def test_a_forfeit_is_one_click_away_and_its_stand_in_is_marked(size, duel, page, visit):
    page.set_viewport_size(size)
    forfeit = {"seat": 1, "deal": 0, "move": 5}
    visit(Replay(replace(duel, players=["Ann", HOSTILE], forfeits=(forfeit,))))
    assert not page.locator(".stand-in").count()
    expect(page.locator("#forfeits")).to_be_in_viewport()
    assert page.text_content("#forfeits").endswith("forfeited in deal 1, trick 2")
    page.click("#forfeits button")
    assert place(page) == 5 and page.text_content("#story").startswith("The stand-in for </script>")
    assert page.locator(".seat[data-seat='1'] .stand-in").count() == 1
    assert page.locator(".by-stand-in").count() == 4 and not page.locator("img").count()
    assert page.evaluate("document.documentElement.scrollWidth") == size["width"]


@pytest.fixture(scope="module")
def reports(arenas):
    agents = {HOSTILE * 2: "random:close=false", "h": "heuristic"}
    run_arena("66:rules=schnapsen", agents, blocks=10, max_deals=3, out=arenas / "schnapsen")
    for run in "schnapsen", "five":
        cardenvs.review(arenas / run, judge=JUDGE, jobs=1, out=arenas / f"review-{run}")
    bot = arenas / "<img src=x onerror=alert(1)>.py"
    bot.write_text("def choose(_, masks): return masks.argmax(axis=1)")
    for game in "66", "369":
        options = {"deals": 12, "worlds": 16, "jobs": 1, "out": arenas / f"exploit-{game}"}
        cardenvs.exploit(game, f"{bot}:choose", **options)
    return arenas


@pytest.mark.parametrize("size", [PHONE, DESK], ids=["phone", "desk"])
@pytest.mark.parametrize("run", ["review-schnapsen", "review-five", "exploit-66", "exploit-369"])
def test_a_report_fits_and_its_links_open_what_they_say(run, size, reports, page):
    page.set_viewport_size(size)
    tool = run.partition("-")[0]
    page.goto((reports / run / f"{tool}.html").as_uri())
    page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == size["width"]
    assert "onerror" in page.inner_text("body") and not page.locator("img").count()
    assert re.search(r", where .* gains \d", page.locator("p").first.text_content())

    example = page.locator("li").last
    text, chips = example.inner_text(), example.locator(".card").all_text_contents()
    in_66 = run in ("review-schnapsen", "exploit-66")
    standing = r"Trumps are \w+, .* Card points" if in_66 else "Tricks"
    assert re.search(standing + r": it \d+, \S.* \d+\.", text)
    deal, trick = re.search(r"deal (\d+), trick (\d+)", text).groups()
    example.locator("a").click()
    title = {"review-schnapsen": "Schnapsen", "exploit-66": "66"}.get(run, "3-6-9")
    assert page.text_content("#heading").startswith(f"{title}: deal {deal} of")
    assert page.text_content("#moves .row:has([aria-current]) > small") == trick
    for chip, mark in zip(chips, ["faulty", "better"], strict=False):
        if chip[-1] in "♣♦♥♠":
            label = page.get_attribute(f".card.{mark}", "aria-label")
            assert label.rstrip("\ufe0e") == chip.removeprefix("marry-")
    assert ("would play" if tool == "exploit" else "Better was") in page.text_content("#story")
    assert page.evaluate("document.documentElement.scrollWidth") == size["width"]
    assert not page.locator("img").count()


def test_the_last_tricks_bonus_and_a_shared_win(page, visit, tmp_path):
    run_arena("66", ["random"], blocks=1000, max_deals=1, out=tmp_path / "run")
    records = read_records(tmp_path / "run")
    drawn = next(record for record in records if record.deals[0]["scores"] == [0, 0])
    visit(Replay(replace(drawn, players=["Ann", "Bob"])), "#deal=0&move=99")
    assert page.text_content("#verdict") == "Ann and Bob share the win"
    assert "The last trick is worth 10 more" in page.text_content("#story")


def test_a_notebook_shows_it(arenas, page):
    page.set_content(Replay(arenas / "66", seat=0)._repr_html_())
    frame = page.frame_locator("iframe")
    assert "trumps" in frame.locator("#facts").text_content()
    assert frame.locator(".hand .back").count() == 6
    frame.locator("#move-on").click()
    frame.locator("#viewer").select_option("all")
    assert frame.locator("#place").input_value() == "1" and not frame.locator(".hand .back").count()


@every_game
def test_the_command_writes_pages_pictures_and_animations(game, arenas, tmp_path):
    def command(*arguments):
        return python(None, "-m", "cardenvs", "replay", arenas / game, *arguments, cwd=tmp_path)

    (tmp_path / "replay.html").write_text("mine")
    assert "replay-2.html" in command("--match=1")
    command("--deal=1", "--seat=0", "--out=deal.gif")
    with Image.open(tmp_path / "deal.gif") as animation:
        assert animation.n_frames == len(Replay(arenas / game).record.deals[1]["moves"]) + 1
    Replay(arenas / game, move=1).save(tmp_path / "move.png")
    with Image.open(tmp_path / "move.png") as picture:
        assert picture.size == animation.size


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (Mistake(1, 0, "AH", *NO_FIGURES), "A mistake's deal must be"),
        (Mistake(0, 12, "AH", *NO_FIGURES), "after the deal's last move"),
        (Mistake(0, 0, "KS", *NO_FIGURES), "prefers KS, which is not legal"),
        (Mistake(0, 0, "AH", "much", 0, 1), "must have numbers"),
    ],
)
def test_bad_mistakes(duel, mistake, words):
    with pytest.raises(OptionError, match=words):
        Replay(duel, mistakes=[mistake])


def test_bad_input(arenas, tmp_path):
    with pytest.raises(RecordError, match="no match 99"):
        Replay(arenas / "66", 99)
    for options in {"deal": 2}, {"move": 99}, {"seat": 2}, {"values": "random"}:
        with pytest.raises(OptionError):
            Replay(arenas / "66", **options)
    with pytest.raises(OptionError, match="must end in"):
        Replay(arenas / "66").save(tmp_path / "match.pdf")
