"""Ten minutes of default training, three seeds of each game, judged on fresh deals.

`python benchmarks/default_training.py` takes an hour of an idle machine, and can be resumed.
"""

from cardenvs.arena import run_arena
from cardenvs.training import train

JUDGES = {"369": ["random", "heuristic"], "66": ["random:close=false", "heuristic"]}
BLOCKS = 500

for seed in range(3):
    for game, judges in JUDGES.items():
        result = train(game, f"runs/{game}-seed{seed}", seed=seed)
        print(f"{game}, seed {seed}: {result.steps / 1e6:.0f} M steps")
        for judge in judges:
            row = run_arena(game, [result.model], field=judge, blocks=BLOCKS).standings.iloc[0]
            print(
                f"  against {judge}: {row.points:.2f} ± {row.points_high - row.points:.2f} points, "
                f"margin {row.margin:+.2f} ± {row.margin_high - row.margin:.2f}, "
                f"{row.wins:.1%} won ({row.wins_low:.1%} to {row.wins_high:.1%})",
                flush=True,
            )
