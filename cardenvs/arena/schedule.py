"""Who sits where. A block is one set of cards, played once in each seating."""

import itertools
import math

from cardenvs.core.errors import OptionError

Seating = tuple[int, ...]
"""The entrant in each seat."""

FIELD = -1
MAX_SEATINGS = 5_000


def all_against_all(entrants: int, seats: int) -> list[Seating]:
    """Every way to share the seats as evenly as possible.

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
    """Each entrant in each seat, with the field in all the others."""
    return [
        tuple(entrant if seat == own else FIELD for seat in range(seats))
        for entrant in range(entrants)
        for own in range(seats)
    ]


def round_robin(entrants: int, seats: int) -> list[Seating]:
    """Each pair of entrants head to head."""
    if entrants < 2:
        raise OptionError("A round robin needs two agents or more")
    return [
        tuple(pair[side] for side in seating)
        for pair in itertools.combinations(range(entrants), 2)
        for seating in all_against_all(2, seats)
    ]
