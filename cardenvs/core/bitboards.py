"""A bitboard holds a set of cards or actions as the bits of one integer."""

from cardenvs.core.compiler.intrinsics import choose, highest
from cardenvs.core.compiler.jit import compiled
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
def highest_up_to(bits: Bitboard, member: int) -> int:
    """Return the highest member of `bits` that is not above `member`.

    Among a game's `distinct` actions, this is the one that stands for a given legal action.
    """
    return highest(bits & ~above(member))


@compiled
def preferring(wanted: Bitboard, bits: Bitboard) -> Bitboard:
    """Return the wanted members of `bits`, or all of them if none is wanted."""
    return choose(bits & wanted != 0, bits & wanted, bits)
