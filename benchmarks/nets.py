"""Train the shipped nets: `python benchmarks/nets.py [NAME...]`.

The longest takes 40 minutes of one core, and each can be resumed. It leaves the weights in
`runs/nets/NAME/model.safetensors`. Copy one into `cardenvs/agents/networks/nets/` only for a
clear gain.
"""

import sys

import numpy as np

import cardenvs
from cardenvs.agents.networks import live_ranks
from cardenvs.agents.networks.models import Model
from cardenvs.agents.networks.suit_packing import split_by_suit
from cardenvs.training import train


def for_another_table(model, players):
    """The same weights at another table size. The first and last rivals keep theirs."""
    game, old = cardenvs.make_game(model.game, players=players), model.game.players
    seats = [*np.minimum(range(players - 1), old - 2), old - 1]
    layouts = live_ranks.layout(old), live_ranks.layout(players)
    sources = np.empty(layouts[1].size, int)
    for (_, then), (_, now) in zip(*layouts, strict=True):
        sources[now] = then[seats] if then.ndim > 1 else then
    then, now = (split_by_suit(game, layout) for layout in layouts)
    weights = dict(model.weights)
    for name, columns, wanted in [
        ("suit_in.weight", then.suit_inputs[0], now.suit_inputs[0]),
        ("table_in.weight", then.global_inputs, now.global_inputs),
    ]:
        weights[name] = weights[name][:, (sources[wanted, None] == columns).argmax(axis=1)]
    return Model(game, model.architecture, weights)


def three_six_nine(folder, options):
    """A net and its twin have the same recipe. Three and five players start from four."""
    tuning = {"width": 128, "depth": 2, "batch_size": 2048, "batches": 2, "vf_coef": 3.0}
    tuning |= {"ent_coef": 0.04, "last_ent_coef": 0.005, "learning_rate": 0.012, "breadth": 5.0}
    nets = {f"{folder}369-4": {"game": f"369:{options}", "steps": 28_000_000, "tuning": tuning}}
    for players in 3, 5:
        nets[f"{folder}369-{players}"] = {
            "game": f"369:players={players},{options}",
            "steps": 9_000_000,
            "tuning": tuning | {"learning_rate": 0.005, "ent_coef": 0.025},
            "resized": f"runs/nets/{folder}369-4/model.safetensors",
        }
    return nets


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
    **three_six_nine("", "penalty_counts=3,6,9"),
    **three_six_nine("twins/", "penalty_counts=none"),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or NETS:
        recipe = dict(NETS[name])
        if path := recipe.pop("resized", None):
            players = cardenvs.make_game(recipe["game"]).players
            recipe["init"] = for_another_table(Model.load(path), players)
        result = train(
            out=f"runs/nets/{name}", method="lookahead", judges=["heuristic"], rungs=[], **recipe
        )
        print(f"{result.model}: {result.seconds / 60:.1f} minutes", flush=True)
