"""Default training, side by side with release 0.1.0, judged in a field of that release's nets.

`python benchmarks/training_race.py CHECKOUT [judge]`, where CHECKOUT holds commit c0a3b47, takes
four hours of an idle machine, and can be resumed. With `judge` it only judges the runs that are in
`runs/race` already.
"""

import itertools
import subprocess
import sys
from pathlib import Path

import pandas as pd

from cardenvs.arena import run_arena

RUNS = Path("runs/race").resolve()
MINUTES = {"old": (4, 10), "new": (1, 2.5, 10)}
METHODS, SEEDS = ("ppo", "lookahead"), range(3)
# The net, the figure, and the blocks of whole matches.
JUDGING = {"369": ("369-4", "margin", 800), "66": ("66-standard", "wins", 5000)}
FRESH_DEALS = 2027


def train_all(old):
    for side, home in ("old", old), ("new", Path(__file__).parents[1]):
        for game, method, minutes, seed in itertools.product(
            JUDGING, METHODS, MINUTES[side], SEEDS
        ):
            if (side, minutes) != ("new", 10) or (method, seed) == ("lookahead", 0):
                out = RUNS / side / f"{game}-{method}-{minutes}-{seed}"
                words = f"train {game} --method {method} --minutes {minutes} --seed {seed} --out"
                command = [sys.executable, "-m", "cardenvs", *words.split(), out]
                subprocess.run(command, cwd=home, check=True)


def judged(model, old):
    """The result is kept beside the run."""
    game, method, minutes, seed = model.parent.name.split("-")
    net, figure, blocks = JUDGING[game]
    field, out = old / f"cardenvs/agents/nets/{net}.safetensors", model.parent / "judged"
    options = {"blocks": blocks, "seed": FRESH_DEALS, "luck": False, "recorded_blocks": 0}
    row = run_arena(game, [model], field=field, out=out, **options).standings.iloc[0]
    where = {"game": game, "method": method, "side": model.parents[1].name}
    reach = row[f"{figure}_high"] - row[figure]
    return where | {"minutes": float(minutes), "seed": seed, "figure": row[figure], "reach": reach}


if __name__ == "__main__":
    checkout = Path(sys.argv[1]).resolve()
    if sys.argv[2:] != ["judge"]:
        train_all(checkout)
    rows = pd.DataFrame(judged(model, checkout) for model in RUNS.glob("*/*/model.safetensors"))
    keys = ["game", "method", "side", "minutes"]
    table = rows.pivot(index=keys, columns="seed", values="figure")
    table = table.assign(mean=table.mean(axis=1), reach=rows.groupby(keys).reach.max())
    print(table.round(3).to_string())
