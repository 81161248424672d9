"""The strength of the bots: `python benchmarks/ladder.py [PART...]`.

It takes about an hour. `field` and `minute` are against the clock, so they need an idle machine.
"""

import itertools
import time

from timing import run_parts

import cardenvs
from cardenvs.arena import run_arena

SEED = 2027  # No bot was trained or tuned on these deals.
LADDERS = {
    game: ["random", "heuristic", f"ismcts:simulations={simulations}", "net", "champion:worlds=100"]
    for game, simulations in {"369": 200, "66": 1000}.items()
}
TABLES = [f"369:players={players}" for players in (3, 4, 5)]
PRESETS = [f"66:rules={rules}" for rules in ("standard", "santase", "schnapsen")]
DEALS = {"369": 900, "66": 2400}
PIMC_DEALS, MINUTE_BLOCKS = 600, {"66": 2000, "369": 250}
MONTE_CARLO, TIMED_BLOCKS, TIMED_SEED = "montecarlo:worlds=100", {3: 56, 4: 64, 5: 96}, 2031


def duel(game, agent, field, **length):
    result = run_arena(game, [agent], field=field, seed=SEED, jobs=2, **length)
    row = result.standings.iloc[0]
    print(
        f"{game}: {agent} against {field}, {result.matches:,} matches: margin a {result.unit} "
        f"{row.margin:+.2f} ± {row.margin_high - row.margin:.2f}, won {row.wins:.1%} "
        f"({row.wins_low:.1%} to {row.wins_high:.1%}), {row.ms_a_move:.3g} ms a move",
        flush=True,
    )


def rungs():
    """Each rung alone in a field of the one below, over single deals."""
    for game in TABLES + PRESETS:
        seated = cardenvs.make_game(game)
        for below, rung in itertools.pairwise(LADDERS[seated.name]):
            duel(game, rung, below, blocks=DEALS[seated.name] // seated.players, max_deals=1)


def pimc():
    """It is no rung of 3-6-9, which has no solver."""
    ismcts, net, champion = LADDERS["66"][2:]
    for agent, rival in ("pimc", ismcts), (net, "pimc"), (champion, "pimc"):
        duel(PRESETS[2], agent, rival, blocks=PIMC_DEALS // 2, max_deals=1, luck=False)


def field():
    for game in TABLES:
        seated = cardenvs.make_game(game)
        deals = seated.players * seated.fixed_deals  # In a block.
        duel(game, "net", MONTE_CARLO, blocks=12_000 // deals)
        blocks, agents = TIMED_BLOCKS[seated.players], ["champion:ms=20", "net"]
        result = run_arena(game, agents, field=MONTE_CARLO, blocks=blocks, seed=TIMED_SEED, jobs=2)
        print(result.standings[["agent", "margin", "margin_high"]], result.differences, sep="\n")


def minute():
    """What a minute of default training gives. This part needs an idle machine."""
    from cardenvs.training import train

    for game, method in itertools.product(["66", "369"], ["ppo", "lookahead"]):
        model = train(game, f"runs/minute-{game}-{method}", method=method, minutes=1).model
        for rival in "heuristic", "net":
            duel(game, model, rival, blocks=MINUTE_BLOCKS[game])


def holes(game, agents, **options):
    for agent in agents:
        start = time.perf_counter()
        found = cardenvs.exploit(game, agent, seed=SEED, jobs=2, **options)
        print(
            f"{game}: a best response to {agent}, {found.deals:,} deals: {found.margin:+.3f} ± "
            f"{found.high - found.margin:.3f} in {time.perf_counter() - start:.0f} s; as played "
            f"{found.played[0]:+.3f} ± {found.played.high - found.played[0]:.3f}",
            flush=True,
        )


def exploit_net():
    """With the defaults, against the clock."""
    holes("66", ["net"])
    holes("369", ["net"])


def exploit_presets():
    for game in PRESETS[1:]:
        holes(game, ["net"])


def exploit_others():
    holes("66", ["random", "heuristic"], deals=200)
    holes("369", ["random", "heuristic"], deals=80)


if __name__ == "__main__":
    run_parts(rungs, pimc, field, minute, exploit_net, exploit_presets, exploit_others)
