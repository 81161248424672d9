"""The peers' loops, each set up as favourably as we know how. They need the `bench` extra."""

import functools
import random

import colver
import jax
import jax.numpy as jnp
import pgx
import pyspiel
from open_spiel.python.observation import make_observation
from pgx.experimental import auto_reset
from timing import fastest

PGX_CARD_GAMES = ("kuhn_poker", "leduc_holdem", "sparrow_mahjong")
PGX_BATCHES = (1024, 4096, 16384, 65536)
PGX_STEPS_PER_CALL = 20
COLVER_CARDS_PER_DEAL = 32


def open_spiel_skat(in_place):
    """Players' moves. Chance moves, which deal the cards, are played but not counted.

    `observation_tensor` is what OpenSpiel's own RL environment calls. Overwriting one array
    `in_place` is its quickest way to observe.
    """
    game = pyspiel.load_game("skat")
    observe = make_observation(game).set_from if in_place else pyspiel.State.observation_tensor

    def work():
        state, moves = game.new_initial_state(), 0
        while state.is_chance_node():
            state.apply_action(random.choice(state.legal_actions()))
        while not state.is_terminal():
            observe(state, state.current_player())
            state.apply_action(random.choice(state.legal_actions()))
            moves += 1
        return moves

    return work


def pgx_at_its_best():
    return fastest(
        {
            f"Pgx {game}, batch {batch:,}": _pgx(game, batch)
            for game in PGX_CARD_GAMES
            for batch in PGX_BATCHES
        }
    )


def _pgx(game, batch):
    """The whole loop is compiled, choice of actions included, and may use every core."""
    env = pgx.make(game)
    step = jax.vmap(auto_reset(env.step, env.init))

    def turn(_, carried):
        state, key = carried
        key, for_actions, for_steps = jax.random.split(key, 3)
        so_far = jnp.cumsum(state.legal_action_mask, axis=1)
        chosen = jax.random.uniform(for_actions, (batch, 1)) * so_far[:, -1:]
        actions = jnp.sum(so_far <= chosen, axis=1)
        return step(state, actions, jax.random.split(for_steps, batch)), key

    run = jax.jit(functools.partial(jax.lax.fori_loop, 0, PGX_STEPS_PER_CALL, turn))
    key = jax.random.key(0)
    carried = jax.jit(jax.vmap(env.init))(jax.random.split(key, batch)), key

    def work():
        nonlocal carried
        carried = jax.block_until_ready(run(carried))
        return batch * PGX_STEPS_PER_CALL

    return work


def colver_playouts(playouts=10_000):
    """Card play only, from fixed hands, with the bidding skipped."""
    env = colver.Env.deal(0, 1)
    env.set_contract(0, 80, 0, 0)
    env.set_phase_playing()

    def work():
        env.rollout(playouts)
        return playouts * COLVER_CARDS_PER_DEAL

    return work
