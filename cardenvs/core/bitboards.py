"""Sets of cards and actions as the bits of one integer."""

from cardenvs.core.jit import compiled
from cardenvs.core.machine import choose
from cardenvs.core.types import Bitboard


@compiled
def bit(member: int) -> Bitboard:
    return 1 << int(member)


@compiled
def has(bits: Bitboard, member: int) -> bool:
    return (int(bits) >> int(member)) & 1 != 0


@compiled
def below(member: int) -> Bitboard:
    return bit(member) - 1


@compiled
def above(member: int) -> Bitboard:
    return -2 << int(member)


@compiled
def preferring(wanted: Bitboard, bits: Bitboard) -> Bitboard:
    """The wanted members of `bits`, or all of them if none is wanted."""
    return choose(bits & wanted != 0, bits & wanted, bits)


def members(bits: Bitboard) -> list[int]:
    """A bitboard as a list, for Python code."""
    bits, found = int(bits), []
    while bits:
        found.append((bits & -bits).bit_length() - 1)
        bits &= bits - 1
    return found
