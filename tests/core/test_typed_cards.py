"""Cards, hands and suits as people and other programs write them."""

import time

import pytest

from cardenvs import OptionError
from cardenvs.core.cards import standard_name, typed_cards, typed_list, typed_suits


def read(typed):
    return [*map(standard_name, typed_cards("hand", typed, 52))]


@pytest.mark.parametrize(
    "typed",
    [
        "AS TS TH KH QH",
        "♠ AT ♥ TKQ ♣ — ♦ —",
        "♠AT♥TKQ♣-♦-",
        "♣ void ♠\ufe0f A 10\r\n♥\ufe0f 10 K Q\r\n♦",
        "♠\u00a0A10\t♥\u00a010KQ",
        "S: A,T; H: T,K,Q",
        "Spades: A-X / Hearts: X-K-Q / Clubs: none",
        "s at h tkq",
        "AT♠ TKQ♥",
        "ace, ten of spades; ten, king, queen of hearts",
        "A ♠ 10 ♠ 10 ♥ K ♥ Q ♥",
        "[A♠, X♠, X♥, K♥, Q♥]",
        "[A♠][X♠][X♥][K♥][Q♥]",
        "['AS', 'TS', \"TH\", \u201cKH\u201d, 'QH']",
        "{as xs xh kh qh}",
        "AsTsThKhQh",
        "\ufeffSA ST TH ♥K Q♡ ",
        "AT.TKQ..",
        "AT.TKQ.-.-",
        ["A♠", "[X♠]", "10h", "king of hearts", "♥Q"],
    ],
)
def test_one_hand_in_many_ways(typed):
    assert read(typed) == ["AS", "TS", "TH", "KH", "QH"]


def test_a_ten_among_digits():
    assert read("♦ J1098 ♣ 102") == ["JD", "TD", "9D", "8D", "TC", "2C"]


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("AS T KH", "'AS T KH' is not a card"),  # The ten's suit is left out.
        ("♥10 AS KQ♦", "is not a card"),
        ("AT♠ ♥KQ", "is not a card"),
        ("AS TS K", "is not a card"),
        ("AT.KQ.J", "is not a card"),
        ("AS.KH.QD.JC", "is not a card"),
        ("♠ AT ♥ KZ", "'KZ' is not a card"),
        ("♠ A1 ♥ K", "'A1' is not a card"),
        ("♠ Kx ♥ AQ", "x may stand for any small card"),
        ("\u0410S KH", "its \u0410 is the Cyrillic Capital Letter A, not a Latin A"),
        ("AS K\u043d", "Cyrillic Small Letter En, not a Latin H"),
        ("♠ A\u03a4 ♥ K", "Greek Capital Letter Tau, not a Latin T"),
        (["9\u0421"], "Cyrillic Capital Letter Es, not a Latin C"),
    ],
)
def test_what_could_be_misread_is_refused(typed, words):
    with pytest.raises(OptionError, match=words):
        read(typed)


@pytest.mark.parametrize("part", ["A ", "A", "♠", "AS A", ".", "- ", "marry "])
def test_long_nonsense_is_refused_at_once(part):
    start = time.process_time()
    with pytest.raises(OptionError):
        read(part * 1000 + "?")
    assert time.process_time() - start < 1


def test_moves_in_brackets_and_suits():
    assert typed_list("moves", "['marry K♥', 'close']", 9) == ["marry K♥", "close"]
    for typed in "H S", "♠♥", ["hearts", "Spade"], "hs":
        assert typed_suits("voids", typed) == [2, 3]
    assert typed_suits("voids", " - ") == []
    with pytest.raises(OptionError, match="not a suit for voids"):
        typed_suits("voids", "AH")
