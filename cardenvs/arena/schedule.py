"""An arena's schedule: the seatings of the entrants, and the start that each block plays.

A block is one set of cards, played once in each seating.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from cardenvs.core.arrays import gather
from cardenvs.core.errors import OptionError
from cardenvs.core.streams import key_for
from cardenvs.core.types import Ints, States
from cardenvs.engine.kernel_types import Dealing

Seating = tuple[int, ...]
"""The entrant in each seat."""

FIELD = -1
MAX_SEATINGS = 5_000


def all_against_all(entrants: int, seats: int) -> list[Seating]:
    """Return every seating that shares the seats among the entrants as evenly as possible.

    Swapping any two entrants maps these onto themselves, so neither seats nor neighbours favour
    anyone.
    """
    each, spare = divmod(seats, entrants)
    arrangements = math.factorial(seats) // (math.factorial(each) ** entrants * (each + 1) ** spare)
    if (count := math.comb(entrants, spare) * arrangements) > MAX_SEATINGS:
        raise OptionError(
            f"{entrants} agents at {seats} seats need {count:,} seatings of every deal, and the "
            f"limit is {MAX_SEATINGS:,}. Compare fewer agents, or use a field or a round robin."
        )
    return sorted(
        {
            seating
            for extra in itertools.combinations(range(entrants), spare)
            for seating in itertools.permutations([*range(entrants)] * each + [*extra])
        }
    )


def alone_in_a_field(entrants: int, seats: int) -> list[Seating]:
    """Return seatings with each entrant in each seat, and the field in all the others."""
    return [
        tuple(entrant if seat == own else FIELD for seat in range(seats))
        for entrant in range(entrants)
        for own in range(seats)
    ]


def round_robin(entrants: int, seats: int) -> list[Seating]:
    """Return the seatings in which each pair of entrants plays head to head."""
    if entrants < 2:
        raise OptionError("A round robin needs two agents or more")
    head_to_head = all_against_all(2, seats)
    return [
        tuple(pair[side] for side in seating)
        for pair in itertools.combinations(range(entrants), 2)
        for seating in head_to_head
    ]


@dataclass(frozen=True)
class StartOrder:
    """A random order of a pool's distinct deals, through which the blocks cycle."""

    states: States
    """The starts, grouped by deal. Those of one deal differ in dealer, scores or hidden cards."""
    firsts: Ints
    sizes: Ints

    @staticmethod
    def of(pool: Dealing, seed: int) -> StartOrder | None:
        """Shuffle the pool's starts, or return None if it has none.

        If all are of one deal, each of its worlds or dealers counts as a distinct deal.
        """
        if not len(pool.ends):
            return None
        firsts = np.concatenate([[0], pool.ends[:-1]])
        deals = _numbered(gather(pool.starts, firsts)).repeat(pool.ends - firsts)
        if not deals.any():
            deals = _numbered(pool.starts, "dealer")
        if not deals.any():
            raise OptionError("A comparison needs at least two different starts, and these are one")
        rng = np.random.default_rng(key_for(seed, "starts"))
        deals = rng.permutation(deals.max() + 1)[deals]
        order, sizes = np.lexsort([rng.random(len(deals)), deals]), np.bincount(deals)
        return StartOrder(gather(pool.starts, order), sizes.cumsum() - sizes, sizes)

    @property
    def deals(self) -> int:
        return len(self.sizes)

    def of_blocks(self, blocks: Ints) -> States:
        rounds, deals = blocks // self.deals, blocks % self.deals
        return gather(self.states, self.firsts[deals] + rounds % self.sizes[deals])


def _numbered(states: States, *more_fields: str) -> Ints:
    """Number the states so that equal cards, and equal `more_fields`, get equal numbers.

    The records of duplicate play hold each deal several times.
    """
    fields = {"hands", "played", "stock", *more_fields} & {*(states.dtype.names or ())}
    columns = [states[name].reshape(len(states), -1).astype(np.int64) for name in sorted(fields)]
    return np.unique(np.hstack(columns), axis=0, return_inverse=True)[1].ravel()
