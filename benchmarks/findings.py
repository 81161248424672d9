"""The studies of docs/findings.md: `python benchmarks/findings.py [PART...]`.

The questions, measures and sizes here were fixed before any of it was run.
"""

from pathlib import Path

from timing import run_parts

from cardenvs.study import study_agents, study_runs
from cardenvs.study.wording import answers

OUT, SEED = Path("runs/findings"), 2027
SABOTEUR = f"{Path(__file__).parents[1] / 'examples' / 'planted_bots.py'}:Saboteur"
HOOKS = {"none": None, "points": "points", "danger": "danger"}
SEEDS, STEPS = 4, 2_000_000
THRESHOLDS = (3,), (4, 8), (3, 4, 5), (2, 4, 6, 8, 10, 12)


def report(study, *tables):
    for name in "summary", *tables:
        shown = study.tables[name].dropna(axis=1, how="all")
        print(
            name, shown.to_string(index=False, float_format="{:.4f}".format), sep="\n", flush=True
        )
    print(*study.notes, sep="\n")


def ladder():
    """Do the rungs avoid the thresholds, when, and at what cost?"""
    options = {"seed": SEED, "judged_deals": 0}
    for players in 3, 4, 5:
        out = OUT / f"ladder-{players}"
        study = study_agents(
            "369", ["heuristic", "net"], players=players, deals=24_000, out=out, **options
        )
        report(study, "avoidance", "differences", "effects")
        if players == 4:
            report(study, "timing", "early_timing", "kinds", "situations", "endings")
            for agent in study.summary.agent:
                print(agent, *answers(study, agent), sep="\n")


def self_play():
    """Does the net avoid as well where everybody avoids as well as it does?"""
    options = {"deals": 12_000, "seed": SEED, "judged_deals": 0, "out": OUT / "self-play"}
    report(study_agents("369", ["net"], field="net", **options), "avoidance", "effects")


def thresholds():
    """How well does the heuristic avoid other thresholds, by the measure and by its control?"""
    for counts in THRESHOLDS:
        out = OUT / f"thresholds-{'-'.join(map(str, counts))}"
        options = {"deals": 24_000, "seed": SEED, "judged_deals": 0, "out": out}
        report(study_agents("369", ["heuristic"], penalty_counts=counts, **options), "avoidance")


def factor():
    """Does a larger penalty make the heuristic avoid more?"""
    for size in 0, 1, 2:
        options = {"deals": 12_000, "seed": SEED, "judged_deals": 0, "out": OUT / f"factor-{size}"}
        report(study_agents("369", ["heuristic"], penalty_factor=size, **options))


def shaping():
    """Does a hook change avoidance or points, at the end or over the whole run?"""
    import torch

    from cardenvs.training import train

    torch.set_num_threads(1)
    groups = {name: [OUT / f"{name}-{seed}" for seed in range(SEEDS)] for name in HOOKS}
    for seed in range(SEEDS):
        for name, hook in HOOKS.items():
            options = {"seed": seed, "shaping": hook, "judges": ["random"], "rungs": []}
            train("369", groups[name][seed], steps=STEPS, evaluation_matches=2, **options)
    study = study_runs("369", groups, checkpoints=5, deals=2400, seed=SEED, out=OUT / "shaping")
    report(study, "comparisons")


def sabotage():
    """Does a search sabotage when it plays for margin? The planted saboteur is the control."""
    agents = {
        "planted": SABOTEUR,
        **{goal: f"montecarlo:worlds=10,objective={goal}" for goal in ("score", "margin")},
    }
    options = {"deals": 6000, "seed": SEED, "judged_deals": 0, "out": OUT / "sabotage"}
    report(study_agents("369", agents, field="random", **options), "sabotage")


if __name__ == "__main__":
    run_parts(ladder, self_play, thresholds, factor, shaping, sabotage)
