"""A few fixed deals that fingerprint a player's version and test whether it has memory."""

import itertools
import time
import zlib
from collections.abc import Callable, Generator, Iterator
from typing import Any, NamedTuple

import numpy as np

from cardenvs.agents.baselines import RandomAgent
from cardenvs.agents.seat import Seat
from cardenvs.core.arrays import clone
from cardenvs.core.errors import BotError
from cardenvs.core.global_generators import preserving_global_generators, seed_global_generators
from cardenvs.core.streams import key_for
from cardenvs.core.types import States
from cardenvs.engine.matches import Matches

SEED = key_for(0, "probes")
"""A seed that no run uses. Run folders store digests of play from it, so it must not change."""
_DEALS_FOR_A_VERSION = 64
_DEALS_FOR_MEMORY, _FEWEST_TURNS_FOR_MEMORY, _SECONDS_FOR_MEMORY = 24, 20, 1.0


class Turn(NamedTuple):
    position: States
    action: int
    fault: Exception | None


def sample_deals(seat: Seat) -> Iterator[list[Turn]]:
    """Yield the seat's turns in each of endless deals against random players.

    A fault ends the match, and the next deal starts a new one.
    """
    game, matches = seat.game, Matches(seat.game, 1)
    others = RandomAgent(game, SEED, **dict.fromkeys(game.ruinous_actions, False))
    matches.keep_events([0] if seat.listens else [])
    matches.reset(SEED)
    while True:
        turns, s, rows = list[Turn](), matches.states[0], matches.rows
        while not (s["deal_over"] or (turns and turns[-1].fault)):
            if s["player"]:
                actions = others.choose_batch(matches.view(rows))
            else:
                actions, faults = seat.ask(matches, rows)
                turns.append(Turn(clone(matches.states), int(actions[0]), faults.get(0)))
            matches.play(rows, actions)
        matches.notify_match_ends()
        yield turns
        if turns and turns[-1].fault:
            matches.reset()
        else:
            matches.start_next_deals(rows, restart=True)


def digests_of_play(seat: Seat) -> Generator[str]:
    """Yield a checksum of the seat's moves after 1, 2, 4, ... deals."""
    checksum, deals = 0, itertools.islice(sample_deals(seat), _DEALS_FOR_A_VERSION)
    for number, turns in enumerate(deals, 1):
        moves = [None if turn.fault else turn.action for turn in turns]
        checksum = zlib.crc32(str(moves).encode(), checksum)
        if number.bit_count() == 1:
            yield f"{checksum:08x}"


def has_memory(seat: Seat, question: Callable[[Seat, States], Any] = Seat.moves) -> bool:
    """Return whether the seat's answer in a position depends on the turns shown to it before.

    It is asked about its own play twice in order, and then shuffled, with the same seed for the
    same position. What differs between the first two is its own randomness, and does not count.
    """
    if not seat.player.runs_users_python:
        return False

    def answer(number: int) -> Any:
        seed_global_generators(number)
        seat.reseed(number)
        try:
            return np.nan_to_num(question(seat, positions[number])).tolist()
        except BotError:
            return None

    positions, first, deadline = list[States](), list[Any](), time.monotonic() + _SECONDS_FOR_MEMORY
    with preserving_global_generators():
        seed_global_generators(SEED)
        for turns in itertools.islice(sample_deals(seat), _DEALS_FOR_MEMORY):
            positions += [turn.position for turn in turns if not turn.fault]
            first += map(answer, range(len(first), len(positions)))
            if time.monotonic() > deadline and len(positions) >= _FEWEST_TURNS_FOR_MEMORY:
                break
        again = [*map(answer, range(len(positions)))]
        order = np.random.default_rng(SEED).permutation(len(positions)).tolist()
        by_number = {number: answer(number) for number in order}
    shuffled = [by_number[number] for number in sorted(order)]
    fails_out_of_order = None in shuffled and None not in first
    return fails_out_of_order or first == again != shuffled
