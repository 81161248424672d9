"""The prompts and output of `cardenvs play`."""

import contextlib
import re
import shlex

from rich.console import Console
from rich.text import Text

from cardenvs.agents.specs import strongest
from cardenvs.analysis.judge import Judge, judge_moves, ranked
from cardenvs.cli.common import COMPILING
from cardenvs.core.cards import SUIT_SYMBOLS, SUITS
from cardenvs.core.compiler.jit import announcing_compilation
from cardenvs.core.errors import IllegalActionError, OptionError
from cardenvs.core.text import printable
from cardenvs.records.decisions import decisions_in
from cardenvs.render.scene import scene_text
from cardenvs.tables.human_match import HumanMatch

HELP = """Type a card, such as qh, 10s or Q of hearts, or one of the other moves listed.
  hint    what a strong bot thinks each move is worth, in about points of margin
  undo    take back your last move
  tricks  see this deal's earlier tricks
  table   show the table again
  quit    stop for now; the match is saved"""
_MISTAKES_SHOWN = 5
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


def converse(human_match: HumanMatch, hints: str | None) -> None:
    screen, path = _Screen(), shlex.quote(str(human_match.path))
    try:
        with (
            contextlib.suppress(KeyboardInterrupt, EOFError),
            announcing_compilation(lambda: screen.say(COMPILING)),
        ):
            judge = Judge(hints or strongest(human_match.game), human_match.game)
            screen.say(*HELP.splitlines(), "")
            while not human_match.over:
                if human_match.mover == human_match.seat:
                    screen.say(*_take_turn(human_match, judge, screen))
                else:
                    screen.say(*human_match.let_the_bot_move())
            screen.say(*_review(human_match, judge))
    finally:
        if human_match.over:
            seats = human_match.scene.seats
            winners = [seat.name for seat in seats if seat.score == max(s.score for s in seats)]
            screen.say(f"The match goes to {' and '.join(winners)}.")
            print(printable(f"See it again with: cardenvs replay {path}"))
        else:
            print("\n" + printable(f"The match is saved. Go on with: cardenvs play {path}"))


def _take_turn(human_match: HumanMatch, judge: Judge, screen: _Screen) -> list[str]:
    table = ["", *scene_text(human_match.scene).splitlines()]
    order = [*(human_match.scene.seats[human_match.seat].hand or ()), *human_match.legal]
    moves = f"You may play: {' '.join(sorted(human_match.legal, key=order.index))}"
    screen.say(*table, moves)
    while True:
        typed = input("Your move: ").strip()
        match typed.lower():
            case "quit" | "exit" | "q":
                raise EOFError
            case "hint" | "h":
                (means,) = judge.looks(human_match.view.states_to_move()).mean(axis=0)
                values = ", ".join(f"{name} {x:+.2f}" for name, x in ranked(judge.game, means))
                screen.say(f"Values by {judge.name}: {values}")
            case "tricks":
                screen.say(*human_match.earlier_tricks())
            case "table":
                screen.say(*table, moves)
            case "" | "help" | "?":
                screen.say(*HELP.splitlines(), moves)
            case _:
                try:
                    return (
                        human_match.undo() if typed.lower() == "undo" else human_match.play(typed)
                    )
                except IllegalActionError as refusal:
                    screen.say(str(refusal))
                except OptionError as typo:
                    screen.say(f"{str(typo).rstrip('.')}. Type help for more.")


def _review(human_match: HumanMatch, judge: Judge) -> list[str]:
    parts = (
        p.where(p.columns["seat"] == human_match.seat) for p in decisions_in([human_match.record])
    )
    judged, unit = judge_moves(judge, parts), human_match.game.unit
    loss = max(judged.given_away().loss[0], 0)
    lines = [f"By {judge.name}, you gave away about {loss:.1f} {unit} a deal."]
    for move in judged.worst(_MISTAKES_SHOWN).moves.itertuples():
        played = f"{move.action} on {move.trick}" if move.trick else move.action
        better = f"Better was {move.better}, from {move.hand}."
        lines.append(f"Deal {move.deal + 1}: {played} lost {move.loss:.1f}. {better}")
    return [*lines, ""]
