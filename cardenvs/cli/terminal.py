"""The conversation of `cardenvs play`."""

import contextlib
import re
import shlex

from rich.console import Console
from rich.text import Text

from cardenvs.agents.specs import strongest
from cardenvs.cli.common import COMPILING
from cardenvs.core.cards import SUIT_SYMBOLS, SUITS
from cardenvs.core.errors import IllegalActionError, OptionError
from cardenvs.core.jit import announcing_compilation
from cardenvs.core.text import printable
from cardenvs.render.text import scene_text
from cardenvs.tables.review import Judge
from cardenvs.tables.sitting import Sitting

HELP = """Type a card, such as qh, 10s or Q of hearts, or one of the other moves listed.
  hint   what a strong bot thinks each move is worth, in about points of margin
  table  show the table again
  quit   stop for now; the match is saved"""
_CARD = re.compile(r"\b([2-9TJQKA])([CDHS])\b")


class _Screen:
    def __init__(self) -> None:
        self._console = Console(markup=False, emoji=False, highlight=False)
        self._symbols = SUIT_SYMBOLS if self._console.encoding.startswith("utf") else SUITS

    def say(self, *lines: str) -> None:
        for line in lines:
            text = Text(_CARD.sub(self._pretty, printable(line)))
            text.highlight_regex(rf"\b(10|[2-9JQKA])[{self._symbols[1:3]}]", "bold red")
            text.highlight_regex(r"tricks \d+ \(!\)", "bold yellow")
            self._console.print(text)

    def _pretty(self, card: re.Match[str]) -> str:
        return card[1].replace("T", "10") + self._symbols[SUITS.index(card[2])]


def converse(sitting: Sitting, hints: str | None) -> None:
    screen, path = _Screen(), shlex.quote(str(sitting.path))
    try:
        with (
            contextlib.suppress(KeyboardInterrupt, EOFError),
            announcing_compilation(lambda: screen.say(COMPILING)),
        ):
            judge = Judge(hints or strongest(sitting.game), sitting.game)
            screen.say(*HELP.splitlines(), "")
            while not sitting.over:
                if sitting.mover == sitting.seat:
                    screen.say(*_take_turn(sitting, judge, screen))
                else:
                    screen.say(*sitting.let_the_bot_move())
    finally:
        if sitting.over:
            seats = sitting.scene.seats
            winners = [seat.name for seat in seats if seat.score == max(s.score for s in seats)]
            screen.say(f"The match goes to {' and '.join(winners)}.")
            print(printable(f"See it again with: cardenvs replay {path}"))
        else:
            print("\n" + printable(f"The match is saved. Go on with: cardenvs play {path}"))


def _take_turn(sitting: Sitting, judge: Judge, screen: _Screen) -> list[str]:
    table = ["", *scene_text(sitting.scene).splitlines()]
    order = [*(sitting.scene.seats[sitting.seat].hand or ()), *sitting.legal]
    moves = f"You may play: {' '.join(sorted(sitting.legal, key=order.index))}"
    screen.say(*table, moves)
    while True:
        typed = input("Your move: ").strip()
        match typed.lower():
            case "quit" | "exit" | "q":
                raise EOFError
            case "hint" | "h":
                values = ", ".join(f"{name} {value:+.2f}" for name, value in sitting.hint(judge))
                screen.say(f"Values by {judge.name}: {values}")
            case "table":
                screen.say(*table, moves)
            case "" | "help" | "?":
                screen.say(*HELP.splitlines(), moves)
            case _:
                try:
                    return sitting.play(typed)
                except IllegalActionError as refusal:
                    screen.say(str(refusal))
                except OptionError as typo:
                    screen.say(f"{str(typo).rstrip('.')}. Type help for more.")
