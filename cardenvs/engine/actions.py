"""These kernels pick and check actions, given bitboards of the legal ones, for any game."""

from cardenvs.core.bitboards import preferring
from cardenvs.core.compiler.intrinsics import count, lowest, nth_bit
from cardenvs.core.compiler.jit import compiled, kernel
from cardenvs.core.streams import draw, pick
from cardenvs.core.types import Bitboard, Bits, Ints, Key

NO_ACTION = -1
_LAST_BIT = 63


@compiled
def random_action(legal: Bitboard, skipped: Bitboard, random: Key) -> int:
    return lowest(pick(preferring(~skipped, legal), random))


@kernel
def random_actions(legal: Ints, skipped: Bitboard, key: Key, turn: int, actions: Ints) -> None:
    key = draw(key, turn)
    for row in range(len(legal)):  # A loop of its own, so that it is vectorised.
        actions[row] = draw(key, row)
    for row in range(len(legal)):
        actions[row] = random_action(legal[row], skipped, actions[row])


@kernel
def all_legal(legal: Ints, actions: Ints) -> bool:
    faults = 0  # No early exit, so that the loop is vectorised.
    for row in range(len(legal)):
        place = actions[row] & _LAST_BIT
        faults |= (actions[row] ^ place) | (~legal[row] >> place & 1)
    return faults == 0


@kernel
def pick_from_mask(mask: Bits, fraction: float) -> int:
    """Return the legal action that lies this fraction of the way through a mask.

    Return NO_ACTION if the mask is empty, or holds anything but 0s and 1s.
    """
    legal = strays = 0
    for action in range(len(mask)):
        legal |= int(mask[action] != 0) << action
        strays |= mask[action] & ~1
    if strays or not legal:
        return NO_ACTION
    return lowest(nth_bit(legal, int(fraction * count(legal))))
