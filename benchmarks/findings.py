"""The studies behind docs/findings.md: `python benchmarks/findings.py [ladder] [shaping] [margin]`.

They take about half an hour of two cores, and leave their reports in `runs/findings`.
"""

import sys
from pathlib import Path

import joblib

from cardenvs.study import study_agents, study_runs
from cardenvs.study.report import summary

OUT = Path("runs/findings")
SEEDS, STEPS, TUNING = range(5), 2_000_000, {"width": 64, "num_envs": 512}
GROUPS = {
    "none": {},
    "potential": {"shaping": ["points"]},
    "danger": {"shaping": ["danger"]},
    "margin": {"reward": "margin"},
    "twin": {"penalty_counts": ()},
}


def show(study):
    print(study.game, summary(study).to_string(index=False), sep="\n", flush=True)


def ladder():
    agents = ["random", "heuristic", "ismcts:simulations=200", "net", "champion:worlds=20"]
    for players in 3, 4, 5:
        out = OUT / f"ladder-{players}"
        show(
            study_agents(
                "369", agents, players=players, deals=2400, judged_deals=0, jobs=2, out=out
            )
        )


def _train(name, seed):
    from cardenvs.training import train

    out = OUT / f"{name}-{seed}"
    train("369", out, steps=STEPS, seed=seed, tuning=TUNING, evaluation_matches=1, **GROUPS[name])
    return out


def trained(*names):
    runs = joblib.Parallel(2)(joblib.delayed(_train)(n, seed) for n in names for seed in SEEDS)
    return {name: runs[place * len(SEEDS) :][: len(SEEDS)] for place, name in enumerate(names)}


def shaping():
    groups = trained("none", "potential", "danger", "twin")
    twins = groups.pop("twin")
    show(
        study_runs(
            "369", groups, controls=twins, checkpoints=6, deals=6000, jobs=2, out=OUT / "shaping"
        )
    )


def margin():
    agents = [f"montecarlo:worlds=20,objective={objective}" for objective in ("score", "margin")]
    options = {"judged_deals": 0, "jobs": 2}
    show(study_agents("369", [*agents, "net"], deals=12_000, out=OUT / "margin-search", **options))
    groups = trained("none", "margin")
    show(
        study_runs("369", groups, checkpoints=2, deals=20_000, jobs=2, out=OUT / "margin-learning")
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (ladder, shaping, margin)}
    for name in sys.argv[1:] or parts:
        parts[name]()
