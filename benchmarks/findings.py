"""The studies behind docs/findings.md: `python benchmarks/findings.py [PART...]`.

They take about half an hour of two cores, and leave their reports in `runs/findings`.
"""

from pathlib import Path

import joblib
from timing import run_parts

from cardenvs.study import study_agents, study_runs
from cardenvs.study.report import summary

OUT = Path("runs/findings")
SEEDS = range(5)
PPO = {"steps": 1_500_000, "tuning": {"width": 64, "num_envs": 512}}
LOOKAHEAD = {"steps": 4_000_000, "method": "lookahead"}
GROUPS = {
    "none": PPO,
    "potential": PPO | {"shaping": ["points"]},
    "danger": PPO | {"shaping": ["danger"]},
    "twin": PPO | {"penalty_counts": ()},
    "score": LOOKAHEAD | {"reward": "score"},
    "margin": LOOKAHEAD | {"reward": "margin"},
}


def show(study):
    print(study.game, summary(study).to_string(index=False), sep="\n", flush=True)


def ladder():
    quick, slow = ["random", "heuristic", "net"], ["ismcts:simulations=200", "champion:worlds=100"]
    for players in 3, 4, 5:
        for name, agents, deals in ("quick", quick, 24_000), ("searches", slow, 1200):
            options = {"judged_deals": 0, "jobs": 2, "out": OUT / f"{name}-{players}"}
            show(study_agents("369", agents, players=players, deals=deals, **options))


def _train(name, seed):
    from cardenvs.training import train

    out = OUT / f"{name}-{seed}"
    train("369", out, seed=seed, evaluation_matches=1, **GROUPS[name])
    return out


def trained(*names):
    runs = joblib.Parallel(2)(joblib.delayed(_train)(n, seed) for n in names for seed in SEEDS)
    return {name: runs[place * len(SEEDS) :][: len(SEEDS)] for place, name in enumerate(names)}


def shaping():
    groups = trained("none", "potential", "danger", "twin")
    options = {"controls": groups.pop("twin"), "checkpoints": 6, "deals": 6000, "jobs": 2}
    show(study_runs("369", groups, out=OUT / "shaping", **options))


def searching():
    agents = [f"montecarlo:worlds=100,objective={objective}" for objective in ("score", "margin")]
    for field in "random", "heuristic":
        options = {"field": field, "judged_deals": 0, "jobs": 2, "out": OUT / f"search-{field}"}
        show(study_agents("369", agents, deals=48_000, **options))


def learning():
    options = {"checkpoints": 2, "deals": 50_000, "jobs": 2}
    show(study_runs("369", trained("score", "margin"), out=OUT / "margin-learning", **options))


if __name__ == "__main__":
    run_parts(ladder, shaping, searching, learning)
