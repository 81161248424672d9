"""Train the shipped nets: `python benchmarks/nets.py [NAME...]`.

The longest takes 40 minutes of one core, and each can be resumed. It leaves the weights in
`runs/nets/NAME/model.safetensors`. Copy one into `cardenvs/agents/networks/nets/` only for a
clear gain.
"""

import sys

from cardenvs.training import train


def sixty_six(rules, steps, learning_rate, ent_coef, init=None):
    tuning = {"depth": 6, "batch_size": 4096, "learning_rate": learning_rate}
    tuning |= {"ent_coef": ent_coef, "last_ent_coef": 0.015}
    return {"game": f"66:rules={rules}", "steps": steps, "tuning": tuning, "init": init}


NETS = {
    "66-standard": sixty_six("standard", 120_000_000, 0.008, 0.08),
    "66-santase": sixty_six("santase", 24_000_000, 0.003, 0.04, init="runs/nets/66-standard"),
    "66-schnapsen": sixty_six("schnapsen", 48_000_000, 0.01, 0.08),
    **{f"369-{n}": {"game": f"369:players={n}", "steps": 25_000_000} for n in (3, 4, 5)},
    **{
        f"twins/369-{n}": {"game": f"369:players={n},penalty_counts=none", "steps": 6_000_000}
        for n in (3, 4, 5)
    },
}

if __name__ == "__main__":
    for name in sys.argv[1:] or NETS:
        result = train(out=f"runs/nets/{name}", method="lookahead", **NETS[name])
        print(f"{result.model}: {result.seconds / 60:.1f} minutes", flush=True)
