"""Points against penalty rate in 3-6-9: `python benchmarks/frontier.py [PART...]`.

`learn` trains the shipped net on among `heuristic`, under each weight of the `penalty` hook.
`measure` plays those models and the bots in the same deals, and draws docs/frontier.png. `bounds`
says how low open cards could go. The weights and sizes were fixed before the runs that count.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from timing import run_parts

import cardenvs
from cardenvs.arena import run_arena
from cardenvs.core.statistics import Estimate, critical_value, wilson
from cardenvs.games.solving import workspace
from cardenvs.games.three_six_nine import endings
from cardenvs.study import solve_endings

ROOT, OUT, SEED = Path(__file__).parents[1], Path("runs/frontier"), 2027
TABLES, WEIGHTS = (3, 4, 5), (0, 10, 40, 1000)
STEPS, DEALS = 1_500_000, 36_000
BOTS = {"heuristic": "heuristic", "net": "net", "twin": "net:penalty_counts=none"}
BOTS["always ducks"] = f"{ROOT / 'examples' / 'planted_bots.py'}:Blind:temper=-1"
BOTS["rule sheet"] = f"{ROOT / 'examples' / 'avoider_369.py'}:choose"
BOUND_DEALS, TRICKS_LEFT, NODES_A_DEAL = 2000, (3, 5), 1_000_000


def model(players, weight):
    return OUT / f"{players}-{weight}" / "model.safetensors"


def learn():
    import torch

    from cardenvs.training import train

    torch.set_num_threads(1)
    for players in TABLES:
        for weight in WEIGHTS:
            tuning = {"learning_rate": 0.002, "ent_coef": 0.01, "reward_scale": 6 + weight / 3}
            train(
                f"369:players={players}",
                model(players, weight).parent,
                steps=STEPS,
                init="net",
                opponents="heuristic",
                shaping=f"penalty:weight={weight}",
                tuning=tuning | {"n_steps": 52 // players, "num_envs": 1024},
                judges=["heuristic"],
                rungs=[],
                evaluation_matches=2,
            )


def measure():
    figure = Figure(figsize=(10.5, 3.8), layout="constrained")
    for players, axes in zip(TABLES, figure.subplots(1, len(TABLES)), strict=True):
        game = cardenvs.make_game("369", players=players)
        models = {f"weight {weight}": model(players, weight) for weight in WEIGHTS}
        blocks = DEALS // (players * game.fixed_deals)
        options = {"field": "heuristic", "metric": "penalty_rate", "blocks": blocks, "seed": SEED}
        result = run_arena(
            game, models | BOTS, **options, out=OUT / f"arena-{players}", recorded_blocks=0
        )
        rows = result.standings.set_index("agent")
        for name, row in rows.iterrows():
            figures = (Estimate.in_row(row, each).text(each) for each in ("points", "penalty_rate"))
            print(players, name, *figures, sep=" | ", flush=True)
        draw(axes, rows, [*models])
        axes.set_title(f"{players} players")
    figure.supxlabel("Penalty rate", size="medium")
    figure.supylabel("Points a deal", size="medium")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(ROOT / "docs" / "frontier.png", dpi=110)


def draw(axes, rows: pd.DataFrame, models):
    line = rows.loc[models]
    axes.plot(
        line.penalty_rate, line.points, "o-", c="#0072b2", label="trained with the penalty hook"
    )
    for name, marker in zip(BOTS, "sD^vP", strict=True):
        axes.plot(rows.penalty_rate[name], rows.points[name], marker, label=name)
    axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.set_xlim(0, None)
    axes.grid(alpha=0.3)


def share(flags):
    rate, count = flags.mean(), len(flags)
    error = np.sqrt(rate * (1 - rate) / count)
    return wilson(rate, error, count, critical_value(count)).text("penalty_rate")


def bounds():
    """A doomed seat is penalised whatever anybody plays, so no agent can go below that share."""
    for players in TABLES:
        batch = cardenvs.make_batch("369", BOUND_DEALS, players=players, seed=SEED)
        game, step = batch.game, batch.reset()
        print(players, "players, from the deal: doomed", share(doomed_from_the_start(batch)))
        safest, field = (cardenvs.make_agent(s, game) for s in (model(players, 1000), "heuristic"))
        for left in range(game.hand_size, 0, -1):
            if left in TRICKS_LEFT:
                can_force, doomed = solve_endings(batch.worlds(), 0)
                print(
                    f"  {left} left: doomed {share(doomed)}, no forced escape {share(~can_force)}"
                )
            for _ in range(players):
                views = batch.view()
                step = batch.step(np.where(step.player, field.act(views), safest.act(views)))


def doomed_from_the_start(batch):
    """Only the search with every seat's help can finish a whole deal."""
    states = batch.worlds().states.copy()
    answers = np.full((len(states), 2), endings.UNKNOWN, np.int8)
    answers[:, endings.AGAINST_IT] = endings.NO
    work, seats = workspace(endings, batch.game.code.STATE, 20), np.zeros(len(states), np.int64)
    solved = endings.solve_rows(states, seats, NODES_A_DEAL * len(states), work, answers)
    assert solved == len(states)
    return answers[:, endings.WITH_IT] == endings.NO


if __name__ == "__main__":
    run_parts(learn, measure, bounds)
