"""These aliases name the plain values that compiled code passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Bitboard: TypeAlias = int
"""A set of cards or actions: bit `i` stands for number `i`."""

Key: TypeAlias = int
"""A key is 63 random bits. It names a random stream, and a stream also yields keys."""

Struct: TypeAlias = Any
"""One element of a structured array, with its fields as attributes."""

State: TypeAlias = Struct
"""The struct that holds a whole match at one table."""

Structs: TypeAlias = NDArray[Any]
States: TypeAlias = Structs
Bits: TypeAlias = NDArray[np.int8]
Flags: TypeAlias = NDArray[np.bool_]
Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Rewards: TypeAlias = NDArray[np.float32]
Scores: TypeAlias = NDArray[np.int16]
