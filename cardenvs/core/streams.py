"""Random streams have no state: the `i`th number of a stream is a hash of its key and `i`.

So a table's cards depend on no other table, no thread and no earlier move.
"""

import hashlib
import secrets
from typing import NamedTuple

import numpy as np

from cardenvs.core.bitboards import below
from cardenvs.core.checks import whole_number
from cardenvs.core.compiler.intrinsics import count, lowest, nth_bit
from cardenvs.core.compiler.jit import compiled
from cardenvs.core.errors import OptionError
from cardenvs.core.types import Bitboard, Bits, Key

KEY_BITS = 63
_SEED_BITS = 31
_FRACTION_BITS = 53
_CARDS_PER_HASH = 4

# The constants of SplitMix64 (Steele, Lea and Flood), with Stafford's finaliser.
_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_MULTIPLIERS = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_SHIFTS = np.uint64(30), np.uint64(27), np.uint64(31)
_SPARE_BITS = np.uint64(64 - KEY_BITS)


class Stream(NamedTuple):
    """This stands for the stream `draw(key, turn)` in Python code, which cannot call `draw`."""

    key: Key
    turn: int


def key_for(seed: int | None, *purpose: object) -> Key:
    """Return the key for one use of a seed, or a random key for None. It hides the seed."""
    if seed is None:
        return secrets.randbits(KEY_BITS)
    text = repr((hex(whole_number("seed", seed, 0)), *purpose))
    digest = hashlib.blake2b(text.encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> (64 - KEY_BITS)


def seed_for(seed: int | None, *purpose: object) -> int:
    """Return a 31-bit seed for one use of a seed, small enough for any library or language."""
    return key_for(seed, *purpose) >> (KEY_BITS - _SEED_BITS)


def key_from(rng: np.random.Generator) -> Key:
    if not isinstance(rng, np.random.Generator):
        raise OptionError(f"rng must be a generator such as np.random.default_rng(0), not {rng!r}")
    return int(rng.random() * (1 << KEY_BITS))  # Several times quicker than rng.integers.


@compiled
def draw(key: Key, index: int) -> Key:
    mixed = np.uint64(key) + (np.uint64(index) + np.uint64(1)) * _INCREMENT
    mixed = (mixed ^ (mixed >> _SHIFTS[0])) * _MULTIPLIERS[0]
    mixed = (mixed ^ (mixed >> _SHIFTS[1])) * _MULTIPLIERS[1]
    return int(np.int64((mixed ^ (mixed >> _SHIFTS[2])) >> _SPARE_BITS))


@compiled
def uniform_below(random: Key, limit: int) -> int:
    """Turn random bits into a number from 0 to `limit - 1`, for limits up to 1,023."""
    return ((random >> (KEY_BITS - _FRACTION_BITS)) * int(limit)) >> _FRACTION_BITS


@compiled
def fraction(random: Key) -> float:
    """Turn random bits into a number from 0 up to, but not including, 1."""
    return (random >> (KEY_BITS - _FRACTION_BITS)) / (1 << _FRACTION_BITS)


@compiled
def pick(bits: Bitboard, random: Key) -> Bitboard:
    """Return a bitboard that holds one random member of `bits`."""
    return nth_bit(bits, uniform_below(random, count(bits)))


@compiled
def _deal_card(
    bits: Bitboard, size: int, key: Key, dealt: int, random: Key
) -> tuple[Bitboard, Key]:
    """Return a random one of `size` cards, and the random bits to pass to the next call.

    One hash serves several cards: what a card leaves of it is again uniform, to 1 part in 10^9.
    """
    if dealt % _CARDS_PER_HASH == 0:
        random = draw(key, dealt) >> (KEY_BITS - _FRACTION_BITS)
    scaled = random * size
    return nth_bit(bits, scaled >> _FRACTION_BITS), scaled & below(_FRACTION_BITS)


@compiled
def pick_several(bits: Bitboard, how_many: int, key: Key) -> Bitboard:
    left, size, random = bits, count(bits), 0
    for dealt in range(how_many):
        card, random = _deal_card(left, size - dealt, key, dealt, random)
        left ^= card
    return bits ^ left


@compiled
def stack(bits: Bitboard, pile: Bits, start: int, key: Key) -> None:
    """Put the cards into `pile` from place `start` on, in random order."""
    size, random = count(bits), 0
    for dealt in range(size):
        card, random = _deal_card(bits, size - dealt, key, dealt, random)
        pile[start + dealt] = lowest(card)
        bits ^= card
