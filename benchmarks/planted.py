"""What a study reads on bots of known behaviour: `python benchmarks/planted.py [PART...]`."""

from pathlib import Path

from timing import run_parts

import cardenvs
from cardenvs.agents.specs import parse_player
from cardenvs.core.workers import Workers
from cardenvs.study import study_agents
from cardenvs.study.design import HEADLINES_ONLY, Design, Subject
from cardenvs.study.measures import Measures
from cardenvs.study.wording import summary_text

PLANTED = Path(__file__).parents[1] / "examples" / "planted_bots.py"
BOTS = [
    *(f"Blind:temper={temper}" for temper in (-1, 0, 1)),
    "Fidget",
    "Deferential",
    *(f"Avoider:strength={strength}" for strength in (0.3, 0.6, 1)),
    "Saboteur:place=0",
    "Saboteur:place=3",
]
NULL_RUNS = 1000


def study(bots, deals, seed):
    agents = {bot: f"{PLANTED}:{bot}" for bot in bots}
    return study_agents("369", agents, field="random", deals=deals, judged_deals=0, seed=seed)


def suite():
    print(summary_text(study(BOTS, 12_000, 2027)).to_string(index=False))


def nulls():
    """A fidget's play changes under every lie, to no purpose. Only the headlines are measured."""
    game = cardenvs.make_game("369")
    fidget, field = (parse_player(spec, game) for spec in (f"{PLANTED}:Fidget", "random"))
    covered = {"avoidance": 0, "sabotage": 0}
    for seed in range(NULL_RUNS):
        design = Design(game, field, 600, seed, Workers())
        (sample,) = design.play([Subject("fidget", fidget, HEADLINES_ONLY)], None)
        figures = Measures(game, "fidget", sample).headlines()
        for name in covered:
            _, low, high = figures[name].estimate()
            covered[name] += low <= 0 <= high
    for name, count in covered.items():
        print(f"{name}: {count / NULL_RUNS:.1%} of {NULL_RUNS} intervals cover 0")


if __name__ == "__main__":
    run_parts(suite, nulls)
