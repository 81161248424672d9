"""These aliases name the plain values that compiled code passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Bitboard = int
"""A set of cards or actions: bit `i` stands for number `i`."""

type Key = int
"""A key is 63 random bits. It names a random stream, and a stream also yields keys."""

type Struct = Any
"""One element of a structured array, with its fields as attributes."""

type State = Struct
"""The struct that holds a whole match at one table."""

type Structs = NDArray[Any]
type States = Structs
type Bits = NDArray[np.int8]
type Flags = NDArray[np.bool_]
type Ints = NDArray[np.int64]
type Floats = NDArray[np.float64]
type Singles = NDArray[np.float32]
type Rewards = NDArray[np.float32]
type Scores = NDArray[np.int16]
