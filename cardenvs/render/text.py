"""A table as plain text."""

from gymnasium import logger

from cardenvs.core.cards import SUITS
from cardenvs.core.types import Record
from cardenvs.games.protocol import Game

RENDER_MODES = ("ansi", "human")


def render_text(mode: str | None, game: Game, s: Record, seat: int | None) -> str | None:
    """What an environment's `render()` does: return the text, or print it."""
    if mode is None:
        logger.warn('render() needs a render_mode, as in make(game, render_mode="ansi")')
    elif mode == "human":
        print(table_text(game, s, seat), end="\n\n")
    else:
        return table_text(game, s, seat)
    return None


def table_text(game: Game, s: Record, seat: int | None = None) -> str:
    """The table as one seat sees it, or with `None` with all hands open."""
    display = game.display(s)
    deal = "match over" if s.match_over else f"deal {s.deal + 1}"
    lines = [", ".join([f"{game.title}: {deal}", *display.facts])]
    for other in range(game.players):
        marker = ">" if other == s.player and not s.deal_over else " "
        dealer = ", dealer" if other == s.dealer else ""
        lines.append(
            f"{marker} player_{other}: score {s.scores[other]}, {display.seats[other]}{dealer}"
        )
        if seat in (None, other):
            lines.append(f"    {_hand_text(game, s.hands[other])}")
    trick = ", ".join(f"{game.deck.names[card]} (player_{who})" for who, card in display.trick)
    lines.append(f"Trick: {trick or '-'}")
    return "\n".join(lines)


def _hand_text(game: Game, hand: int) -> str:
    names = game.deck.names_in(hand)[::-1]
    suits = (" ".join(name for name in names if name[1] == suit) for suit in SUITS)
    return "  ".join(filter(None, suits)) or "-"
