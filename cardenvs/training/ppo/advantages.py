"""Generalised advantage estimation (Schulman and others), where seats take turns at a table."""

from typing import NamedTuple

from cardenvs.core.compiler.jit import kernel
from cardenvs.core.types import Flags, Floats, Ints, Singles

FORCED = -1


class Timeline(NamedTuple):
    """A timeline says what happened in a rollout. Each field is (steps, tables)."""

    movers: Ints
    choices: Ints
    """The move's row among the choices, or FORCED."""
    rewards: Floats
    """The rewards have a last axis of seats."""
    dones: Flags


@kernel
def estimate_advantages(
    timeline: Timeline,
    seats: int,
    gamma: float,
    gae_lambda: float,
    values: Singles,
    advantages: Singles,
    usable: Flags,
) -> None:
    """Discount a seat once a turn. A choice is usable once its seat's next one is known."""
    steps, tables = timeline.movers.shape
    for table in range(tables):
        for seat in range(seats):
            target, later_errors, known = 0.0, 0.0, False
            for step in range(steps - 1, -1, -1):
                if timeline.dones[step, table]:
                    target, later_errors, known = 0.0, 0.0, True
                target += timeline.rewards[step, table, seat]
                if timeline.movers[step, table] == seat:
                    row = timeline.choices[step, table]
                    if row != FORCED:
                        advantages[row], usable[row] = target - values[row] + later_errors, known
                        target, later_errors = values[row], gae_lambda * advantages[row] * known
                        known = True
                    target, later_errors = gamma * target, gamma * later_errors
