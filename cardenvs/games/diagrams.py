"""A diagram gives a position by its cards and counts, with no word of the moves that led to it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from cardenvs.core.errors import OptionError
from cardenvs.core.types import Bitboard


class Diagram(NamedTuple):
    """What a diagram says. Its cards are all different, and all in use in the game."""

    seat: int
    """This seat holds `holding`, and is to move."""
    leader: int
    holding: Bitboard
    gone: Bitboard
    trick: list[int]
    """These actions put the cards on the table."""
    face_up: int | None
    tricks: list[int] | None
    voids: list[list[int]]
    """These are the suits that each seat has failed to follow."""
    own_facts: Mapping[str, Any]
    """The rest was given for the game itself to read, and is not checked yet."""

    def only_facts(self, title: str, *names: str) -> list[Any]:
        """Return these facts, with None for any that is missing, and refuse all others."""
        if others := [name for name in self.own_facts if name not in names]:
            raise OptionError(f"A diagram of {title} has no {others[0]}")
        return [*map(self.own_facts.get, names)]
