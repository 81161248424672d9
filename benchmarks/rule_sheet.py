"""What the rule sheet is worth: `python benchmarks/rule_sheet.py [PART...]`."""

import runpy
from pathlib import Path

from timing import run_parts, show

from cardenvs import Agent
from cardenvs.arena import run_arena
from cardenvs.study import study_agents

EXAMPLE = Path(__file__).parents[1] / "examples" / "avoider_369.py"
BOT = runpy.run_path(str(EXAMPLE))
DEALS, STUDIED_DEALS = 12_000, 6_000
SEED = 369  # No rule was fitted to these cards.


class Sheet(Agent):
    """The bot has no memory, so it can play many tables at once, which is quicker."""

    def __init__(self, without=None):
        self.without = without

    def choose_batch(self, views):
        return [BOT["choose"](view, without=self.without) for view in views]


def among(field, agents, players=4):
    options = {"players": players, "max_deals": 1, "blocks": DEALS // players, "seed": SEED}
    result = run_arena("369", agents, field=field, metric="points", **options)
    assert result.forfeits.empty, result.forfeits
    return result


def lead_of_the_sheet(result, other):
    """The sheet's points less the other agent's, on the same cards."""
    pairs = result.differences.itertuples()
    pair = next(pair for pair in pairs if {pair.agent, pair.other} == {"sheet", other})
    lead = pair.difference if pair.agent == "sheet" else -pair.difference
    return f"{lead:+.2f} ± {pair.high - pair.difference:.2f}"


def points(row):
    return f"{row.points:.2f} ± {row.points_high - row.points:.2f}"


def penalties(row):
    return f"{row.penalty_rate:.1%}"


def against_heuristic(field, players):
    agents = {"sheet": Sheet(), "heuristic": "heuristic"}
    result = among(field, agents, players)
    both = [result.standings.set_index("agent").loc[name] for name in agents]
    lead = lead_of_the_sheet(result, "heuristic")
    return field, str(players), *map(points, both), lead, *map(penalties, both)


def strength():
    tables = [("heuristic", 3), ("heuristic", 4), ("heuristic", 5), ("random", 4), ("net", 4)]
    columns = ["Field", "Players", "Points", "heuristic's", "Lead", "Penalties", "heuristic's"]
    show(columns, (against_heuristic(*table) for table in tables))


def worth():
    agents = {rule.__name__: Sheet(without=number) for number, rule in BOT["RULES"].items()}
    result = among("heuristic", {"sheet": Sheet()} | agents)
    standings = result.standings.set_index("agent")
    rows = [
        (name, lead_of_the_sheet(result, name), penalties(standings.loc[name])) for name in agents
    ]
    show(["Left out", "Points lost", "Penalties"], rows)


def avoidance():
    agents = {"sheet": f"{EXAMPLE}:choose", "heuristic": "heuristic"}
    study = study_agents("369", agents, deals=STUDIED_DEALS, judged_deals=0, seed=SEED)
    print(study.summary.set_index("agent").T.to_string(), *study.notes, sep="\n")


if __name__ == "__main__":
    run_parts(strength, worth, avoidance)
