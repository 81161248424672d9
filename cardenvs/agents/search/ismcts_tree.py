"""A kernel template for information-set Monte Carlo tree search.

One tree, keyed by the moves, serves every sampled world. A node holds the value of its move for
the seat that makes it, and counts the visits to its parent in which that move was available.
"""

import math
from typing import NamedTuple

import numpy as np

from cardenvs.agents.search.determinization import Scratch, Slice
from cardenvs.core.bitboards import below, bit, has
from cardenvs.core.compiler.intrinsics import copy_struct, count, lowest
from cardenvs.core.compiler.jit import compiled, kernel
from cardenvs.core.streams import draw, pick
from cardenvs.core.types import Bitboard, Floats, Ints, State, States, Structs
from cardenvs.engine.kernels import flow
from cardenvs.engine.templates import game

ROOT = 0
NO_NODE = 0  # The root is nobody's child or sibling.
NODE = np.dtype(
    (
        np.record,
        [
            ("tried", np.int64),  # The actions that have a child.
            ("total", np.float64),
            ("visits", np.int32),
            ("available", np.int32),
            ("parent", np.int32),
            ("first_child", np.int32),
            ("sibling", np.int32),
            ("action", np.int16),
            ("mover", np.int16),
        ],
    )
)
_LOGS = np.log(np.arange(1, 1025))
_SAMPLE, _EXPAND, _PLAY_OUT = range(3)


@compiled
def log_of(number: int) -> float:
    return float(_LOGS[number - 1]) if number <= len(_LOGS) else math.log(number)


@compiled
def cards_in_run(action: int, distinct: Bitboard, legal: Bitboard) -> int:
    """Return how many touching cards this distinct action stands for."""
    later = distinct & ~below(action) ^ bit(action)
    return count(legal & ~below(action) & (later & -later) - 1)


@compiled
def select(
    tree: Structs, parent: int, distinct: Bitboard, legal: Bitboard, exploration: float
) -> int:
    """Return the legal child with the highest upper confidence bound.

    A run of cards is explored as much as its cards would be apart. That favours a move that
    keeps the hand's choices open, which the playouts undervalue.
    """
    best, best_bound, number = NO_NODE, -math.inf, int(tree[parent].first_child)
    while number != NO_NODE:
        child = tree[number]
        if has(distinct, child.action):
            child.available += 1
            share = 1 / child.visits
            uncertainty = (
                log_of(child.available) * share * cards_in_run(child.action, distinct, legal)
            )
            bound = child.total * share + exploration * math.sqrt(uncertainty)
            if bound > best_bound:
                best, best_bound = number, bound
        number = int(child.sibling)
    return best


@compiled
def expand(tree: Structs, parent: int, number: int, action: int, mover: int) -> None:
    child = tree[number]
    child.tried = child.total = child.visits = child.first_child = 0
    child.available = 1
    child.parent, child.action, child.mover = parent, action, mover
    child.sibling, tree[parent].first_child = tree[parent].first_child, number
    tree[parent].tried |= bit(action)


@compiled
def back_up(tree: Structs, number: int, finished: State, objective: int) -> None:
    while number != ROOT:
        node = tree[number]
        node.visits += 1
        node.total += flow.worth(finished, node.mover, objective)
        number = int(node.parent)


class TreeConfig(NamedTuple):
    objective: int
    exploration: float
    """The constant of the upper confidence bound, in points."""
    by_heuristic: bool
    """Whether the heuristic plays the playouts, or random moves do."""
    skipped: Bitboard
    """The actions that random playouts leave out."""


@kernel
def simulate(
    views: States,
    simulations: Slice,
    config: TreeConfig,
    scratch: Scratch,
    tree: Structs,
    size: int,
) -> int:
    """Grow the tree of `views[0]`, and return its new size. At size 0 it starts anew."""
    world, scratch_view, sampler = scratch.world[0], scratch.trial[0], scratch.sampler
    if size == 0:
        game.prepare_sampler(views[0], sampler)
        tree[ROOT].tried = tree[ROOT].first_child = 0
        size = 1
    for simulation in range(simulations.first, simulations.last):
        own_key, node = draw(draw(simulations.key, simulations.turn), simulation), ROOT
        copy_struct(world, views[0])
        game.sample(world, sampler, draw(own_key, _SAMPLE))
        while not world.deal_over:
            distinct = game.distinct(world)
            untried = distinct & ~tree[node].tried
            if untried and size == len(tree):
                break
            if untried:
                expand(
                    tree, node, size, lowest(pick(untried, draw(own_key, _EXPAND))), world.player
                )
                node, size = size, size + 1
            else:
                node = select(tree, node, distinct, game.legal(world), config.exploration)
            flow.move(world, int(tree[node].action))
            if untried:
                break
        while config.by_heuristic and not world.deal_over:
            flow.move(world, flow.heuristic_move(world, scratch_view))
        flow.play_out(world, config.skipped, draw(own_key, _PLAY_OUT))
        back_up(tree, node, world, config.objective)
    return size


@kernel
def read_root(views: States, tree: Structs, values: Floats, visits: Ints) -> None:
    number = int(tree[ROOT].first_child)
    while number != NO_NODE:
        child = tree[number]
        values[child.action], visits[child.action] = child.total / child.visits, child.visits
        number = int(child.sibling)
    flow.share_with_touching_cards(views[0], values)
