"""Train the shipped nets from nothing: `python benchmarks/nets.py [NAME...]`.

Each takes up to ten minutes of two cores, and can be resumed. It leaves the weights in
`runs/nets/NAME/model.safetensors`. Copy one into `cardenvs/agents/networks/nets/` only for a
clear gain.
"""

import sys

from cardenvs.training import train

NETS = {
    **{f"66-{rules}": (f"66:rules={rules}", 34_000_000) for rules in ("standard", "santase")},
    "66-schnapsen": ("66:rules=schnapsen", 10_000_000),
    **{f"369-{n}": (f"369:players={n}", 25_000_000) for n in (3, 4, 5)},
    **{f"twins/369-{n}": (f"369:players={n},penalty_counts=none", 6_000_000) for n in (3, 4, 5)},
}

if __name__ == "__main__":
    for name in sys.argv[1:] or NETS:
        game, steps = NETS[name]
        result = train(game, f"runs/nets/{name}", method="lookahead", steps=steps)
        print(f"{result.model}: {result.seconds / 60:.1f} minutes", flush=True)
