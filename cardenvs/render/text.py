"""A scene as plain text, within 80 columns."""

import itertools
import textwrap

from cardenvs.core.text import printable, shortened
from cardenvs.render.scene import Scene, SeatScene, Trick

COLUMNS = 80
_LONGEST_NAME = 20


def scene_text(scene: Scene) -> str:
    names = [shortened(printable(seat.name), _LONGEST_NAME) for seat in scene.seats]
    face_up = [f"face up {scene.face_up}"] if scene.face_up else []
    lines = [", ".join([scene.heading, *scene.facts, *face_up])]
    for name, seat in zip(names, scene.seats, strict=True):
        lines.append(f"{'>' if seat.to_move else ' '} {name}: {', '.join(_about(seat))}")
        if seat.hand is not None:
            suits = itertools.groupby(seat.hand, key=lambda card: card[1])
            lines.append("    " + ("  ".join(" ".join(cards) for _, cards in suits) or "-"))
    if scene.last_trick:
        lines.append(f"Last trick: {_trick(scene.last_trick, names)}")
    lines.append(f"Trick: {_trick(scene.trick, names) or '-'}")
    return "\n".join(textwrap.fill(line, COLUMNS, subsequent_indent="      ") for line in lines)


def _about(seat: SeatScene) -> list[str]:
    parts = [f"score {seat.score}", f"tricks {seat.tricks}{' (!)' * seat.in_danger}", *seat.notes]
    for verb, cards in ("caught", seat.captured), ("holds", seat.shown):
        parts += [f"{verb} {' '.join(cards)}"] if cards else []
    return parts + ["dealer"] * seat.is_dealer


def _trick(trick: Trick, names: list[str]) -> str:
    return ", ".join(f"{card} ({names[seat]})" for seat, card in trick)
