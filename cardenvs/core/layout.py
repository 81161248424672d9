"""A layout names the fields in a flat array of zeros and ones, such as an observation."""

import itertools
from collections import namedtuple
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cardenvs.core.compiler.jit import compiled
from cardenvs.core.errors import OptionError

# 11 divides both of the totals that matter in 66, which are 33 and 66.
_TALLY_BASE = 11
_MOST_MARKS = _TALLY_BASE - 1
_TALLY_MARKS = np.array(
    [
        (1 << remainder) - 1 | ((1 << elevens) - 1) << _MOST_MARKS
        for elevens in range(_TALLY_BASE)
        for remainder in range(_TALLY_BASE)
    ]
)


class Field(NamedTuple):
    name: str
    width: int
    code: str
    meaning: str
    weights: tuple[int, ...] | None = None
    """A number is the sum of its bytes times these weights. A set has no weights."""


def flags(name: str, width: int, meaning: str) -> Field:
    return Field(name, width, "set", meaning)


def flag(name: str, meaning: str) -> Field:
    return Field(name, 1, "flag", meaning, (1,))


def one_hot(name: str, most: int, meaning: str) -> Field:
    return Field(name, most + 1, "one-hot", meaning, tuple(range(most + 1)))


def thermometer(name: str, most: int, meaning: str) -> Field:
    return Field(name, most, "thermometer", meaning, (1,) * most)


def binary(name: str, width: int, meaning: str, *, signed: bool = False) -> Field:
    *low, top = (1 << place for place in range(width))
    code = "two's complement" if signed else "binary"
    return Field(name, width, code, meaning, (*low, -top if signed else top))


def tally(name: str, meaning: str) -> Field:
    """Return a field for 0 to 120 as two thermometers: the remainder by 11, then the elevens."""
    weights = (1,) * _MOST_MARKS + (_TALLY_BASE,) * _MOST_MARKS
    return Field(name, len(weights), "tally", meaning, weights)


@compiled
def tally_marks(number: int) -> int:
    return int(_TALLY_MARKS[np.uint8(number)])


class Section:
    """A section is a run of fields. Compiled code fills in `values` by name and `write`s them."""

    def __init__(self, *fields: Field) -> None:
        self.fields = fields
        self.size = sum(field.width for field in fields)
        widths = [field.width for field in fields]
        self.spans = tuple(zip(itertools.accumulate([0, *widths]), widths, strict=False))
        """Each pair is a field's start within the section, and its width."""
        names = [field.name for field in fields]
        # Numba tells named tuples apart by their class name.
        self.values: Any = namedtuple(f"{'_'.join(names)}_{self.size}", names)  # type: ignore[misc]
        self.values.widths = tuple(widths)  # type: ignore[attr-defined]


class Layout:
    """A layout lists an array's sections in order, each with its number of repeats."""

    def __init__(self, *parts: tuple[Section, int]) -> None:
        self.parts = parts
        self.size = sum(section.size * repeats for section, repeats in parts)

    def __iter__(self) -> Iterator[tuple[Field, NDArray[np.intp]]]:
        """Yield each field with its indices, which have a row for each repeat of its section."""
        start = 0
        for section, repeats in self.parts:
            places = start + np.arange(repeats * section.size).reshape(repeats, section.size)
            ends = np.cumsum([field.width for field in section.fields])
            for field, columns in zip(section.fields, np.hsplit(places, ends[:-1]), strict=True):
                yield field, columns if repeats > 1 else columns[0]
            start += places.size

    @property
    def indices(self) -> dict[str, NDArray[np.intp]]:
        """Return each field's indices, as in `observation[..., layout.indices["hand"]]`."""
        return {field.name: places for field, places in self}

    def places_in(self, newer: Layout) -> NDArray[np.intp]:
        """Return each byte's index in a layout that has all these fields, and perhaps more."""
        places, moved = np.empty(self.size, np.intp), newer.indices
        for name, old in self.indices.items():
            places[old] = moved[name]
        return places

    def decode(self, array: ArrayLike) -> dict[str, NDArray[Any]]:
        """Return every field of an array or a batch: sets as booleans, numbers as integers."""
        array = np.asarray(array)
        if array.shape[-1:] != (self.size,):
            raise OptionError(f"Expected {self.size} values in the last axis, not {array.shape}")
        return {
            field.name: array[..., places] != 0
            if field.weights is None
            else array[..., places] @ np.array(field.weights)
            for field, places in self
        }

    def markdown(self) -> str:
        """Return a Markdown table of the fields. Repeated ones are given for their first seat."""
        rows = ["| Field | Starts at | Size | Code | Meaning |", "|---|---|---|---|---|"]
        rows += [
            f"| `{field.name}` | {at.flat[0]} | {field.width} | {field.code} | {field.meaning} |"
            for field, at in self
        ]
        notes = [
            f"The fields from `{section.fields[0].name}` to `{section.fields[-1].name}` repeat for "
            f"each seat, every {section.size} bytes."
            for section, repeats in self.parts
            if repeats > 1
        ]
        return "\n\n".join(["\n".join(rows), *notes])
