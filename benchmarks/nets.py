"""Train the shipped nets: `python benchmarks/nets.py [NAME...]`.

The longest takes 40 minutes of one core, and each can be resumed. It leaves the weights in
`runs/nets/NAME/model.safetensors`. Copy one into `cardenvs/agents/networks/nets/` only for a
clear gain.
"""

import sys

from cardenvs.training import train


def sixty_six(rules, steps, init=None, **changes):
    tuning = {"depth": 6, "batch_size": 4096, "ent_coef": 0.08, "last_ent_coef": 0.015} | changes
    return {"game": f"66:rules={rules}", "steps": steps, "tuning": tuning, "init": init}


FROM_THE_BASE = {"init": "runs/nets/66-base", "learning_rate": 0.003, "ent_coef": 0.04}
NETS = {
    "66-base": sixty_six("standard", 120_000_000, learning_rate=0.008),  # It is not shipped.
    "66-standard": sixty_six(
        "standard",
        70_000_000,
        **FROM_THE_BASE,
        batch_size=8192,
        batches=2,
        last_ent_coef=0.03,
        weight_decay=0.01,
    ),
    "66-santase": sixty_six("santase", 24_000_000, **FROM_THE_BASE),
    "66-schnapsen": sixty_six("schnapsen", 48_000_000, learning_rate=0.01),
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
