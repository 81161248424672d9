"""The speed of the searches and nets: `python benchmarks/search.py`. It needs the bench extra."""

import random
import time

import numpy as np
import pyspiel
from timing import per_second, rates, show

import cardenvs

SIMULATIONS = 2000


def first_lead(game):
    env = cardenvs.make(game)
    env.reset(seed=0)
    return env.view()


def ours(game, playouts):
    view = first_lead(game)
    bot = cardenvs.make_agent(f"ismcts:simulations={SIMULATIONS},playouts={playouts}", game, 0)
    return lambda: (bot.act(view), SIMULATIONS)[1]


def open_spiel_hearts():
    """From the second card, since the first is forced. No cards are passed."""
    state = pyspiel.load_game("hearts", {"pass_cards": False}).new_initial_state()
    while state.is_chance_node() or len(state.legal_actions()) == 1:
        state.apply_action(random.choice(state.legal_actions()))
    evaluator = pyspiel.RandomRolloutEvaluator(1, 0)
    bot = pyspiel.ISMCTSBot(0, evaluator, 2.0, SIMULATIONS, allow_inconsistent_action_sets=True)
    return lambda: (bot.step(state), SIMULATIONS)[1]


def net_moves(game, tables):
    batch, bot = cardenvs.make_batch(game, tables, seed=0), cardenvs.make_agent("net", game)
    batch.reset()
    view = batch.view() if tables > 1 else first_lead(game)  # No move is forced.
    return lambda: (bot.act(view), tables)[1]


def longest_move(game, spec):
    env, bot, times = cardenvs.make(game), cardenvs.make_agent(spec, game, 0), []
    env.reset(seed=0)
    bot.act(env.view())
    while len(times) < 100 and not all(env.terminations.values()):
        start = time.perf_counter()
        action = bot.act(env.view())
        times.append(1000 * (time.perf_counter() - start))
        env.step(action)
    return f"{np.mean(times):.1f}", f"{max(times):.1f}"


if __name__ == "__main__":
    random.seed(0)
    works = {(g, p): ours(g, p) for g in ("369", "66") for p in ("random", "heuristic")}
    measured = rates(works | {("OpenSpiel hearts", "random"): open_spiel_hearts()})
    peer = measured["OpenSpiel hearts", "random"]
    rows = ([*key, per_second(rate), f"{rate / peer:.1f}x"] for key, rate in measured.items())
    show(["ismcts", "Playouts", "Simulations a second", "Ratio"], rows)
    measured = rates({(g, str(n)): net_moves(g, n) for g in ("369", "66") for n in (1, 4096)})
    show(["net", "Tables", "µs a move"], ([*k, f"{1e6 / r:.1f}"] for k, r in measured.items()))
    timed = [(g, f"{name}:ms=10") for g in ("369", "66") for name in ("ismcts", "champion")]
    rows = ([*each, *longest_move(*each)] for each in [*timed, ("66", "pimc:ms=10")])
    show(["Game", "Search", "Mean ms", "Longest ms"], rows)
