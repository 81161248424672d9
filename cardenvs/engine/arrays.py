"""These functions encode states as learners' arrays, with a row for each state and its seat."""

import numpy as np

from cardenvs.core.arrays import empty
from cardenvs.core.types import Bits, Ints, States
from cardenvs.engine.kernels import reading
from cardenvs.engine.templates import kernels_for
from cardenvs.games.protocol import Game


def observe(game: Game, states: States, seats: Ints) -> tuple[Bits, Bits]:
    """Return the observations and the action masks."""
    observations = np.empty((len(states), game.observation_layout.size), np.int8)
    masks = np.empty((len(states), len(game.action_names)), np.int8)
    kernels_for(game)[reading.observe](states, seats, observations, masks)
    return observations, masks


def action_masks(game: Game, states: States, seats: Ints) -> Bits:
    masks = np.empty((len(states), len(game.action_names)), np.int8)
    kernels_for(game)[reading.write_masks](states, seats, masks)
    return masks


def histories(game: Game, states: States, seats: Ints) -> Bits:
    out = np.empty((len(states), game.history_size), np.int8)
    kernels_for(game)[reading.write_histories](states, seats, empty(1, states.dtype), out)
    return out


def full_states(game: Game, states: States, seats: Ints) -> Bits:
    """Return each seat's observation, followed by the hidden cards."""
    out = np.empty((len(states), game.state_layout.size), np.int8)
    kernels_for(game)[reading.write_states](states, seats, game.observation_layout.size, out)
    return out


def hidden_cards(game: Game, states: States, seats: Ints) -> Bits:
    """Return the part of `full_states` that follows the observation."""
    out = np.empty((len(states), game.state_layout.size - game.observation_layout.size), np.int8)
    kernels_for(game)[reading.write_hidden](states, seats, out)
    return out
