"""Default training in 3-6-9 beside another checkout's, judged in a field of that checkout's nets.

`python benchmarks/training_race.py CHECKOUT` takes 45 idle minutes, and can be resumed.
"""

import itertools
import subprocess
import sys
from pathlib import Path

import pandas as pd

import cardenvs
from cardenvs.arena import run_arena

RUNS = Path("runs/race").resolve()
MINUTES, METHODS = {"old": 3, "new": 1}, ("ppo", "lookahead")
PLAYERS_AND_SEEDS = (4, 0), (4, 1), (4, 2), (3, 0), (5, 0)
FRESH_DEALS, DEALS = 2031, 40_000


def trained_and_judged(side, home, method, players, seed, old):
    out = RUNS / side / f"{players}-{method}-{seed}"
    words = (
        f"train 369 --players {players} --method {method} --minutes {MINUTES[side]} --seed {seed}"
    )
    subprocess.run(
        [sys.executable, "-m", "cardenvs", *words.split(), "--out", out], cwd=home, check=True
    )
    game = cardenvs.make_game("369", players=players)
    field = old / f"cardenvs/agents/networks/nets/369-{players}.safetensors"
    blocks = DEALS // (players * game.fixed_deals)
    result = run_arena(
        game, [out / "model.safetensors"], field=field, blocks=blocks, seed=FRESH_DEALS
    )
    row = result.standings.iloc[0]
    where = {"players": players, "method": method, "side": side, "seed": seed}
    return where | {"margin": row.margin, "reach": row.margin_high - row.margin}


if __name__ == "__main__":
    checkout = Path(sys.argv[1]).resolve()
    homes = {"old": checkout, "new": Path(__file__).parents[1]}
    rows = pd.DataFrame(
        trained_and_judged(side, homes[side], method, *table, checkout)
        for side, method, table in itertools.product(homes, METHODS, PLAYERS_AND_SEEDS)
    )
    keys = ["players", "method", "side"]
    table = rows.pivot(index=keys, columns="seed", values="margin")
    table = table.assign(mean=table.mean(axis=1), reach=rows.groupby(keys).reach.max())
    print(table.round(3).to_string())
