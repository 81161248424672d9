"""A policy that attends to the history of a deal of 66. The argument is the budget in minutes.

It imitates `net`, goes on by self-play, and then plays `heuristic`.
"""

import sys

import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

from cardenvs.arena import run_arena
from cardenvs.training import train


class Reader(BaseFeaturesExtractor):
    """The observation asks a few questions, and attention over the history answers each."""

    def __init__(self, space, width=16, queries=4):
        size, history = space["observation"].shape[0], space["history"]
        super().__init__(space, size + queries * width)
        self.tokens = nn.Embedding(int(history.high.max()) + 2, width)
        self.places = nn.Parameter(torch.randn(history.shape[0], width))
        self.queries = nn.Sequential(
            nn.Linear(size, queries * width), nn.Unflatten(1, (queries, -1))
        )

    def forward(self, seen):
        tokens = seen["history"].long() + 1  # The padding, -1, becomes 0.
        memory = self.tokens(tokens) + self.places
        scores = self.queries(seen["observation"]) @ memory.mT / memory.shape[2] ** 0.5
        answers = scores.masked_fill(tokens[:, None] == 0, -torch.inf).softmax(2) @ memory
        return torch.cat([seen["observation"], answers.flatten(1)], 1)


class SequencePolicy(MaskableActorCriticPolicy):
    def __init__(self, *arguments, **options):
        layers = {"net_arch": {"pi": [256, 256], "vf": [128]}, "activation_fn": nn.ReLU}
        super().__init__(*arguments, **options, **layers, features_extractor_class=Reader)


if __name__ == "__main__":
    minutes = float(sys.argv[1]) if len(sys.argv) > 1 else 4
    options = {"history": True, "policy": SequencePolicy, "judges": ["heuristic"], "rungs": []}
    clone = train(
        "66",
        "runs/sequence-clone",
        minutes=minutes * 0.75,
        method="clone",
        teacher="net",
        tuning={"batch_size": 512},
        **options,
    )
    result = train("66", "runs/sequence", minutes=minutes * 0.25, init=clone.model, **options)
    for model in clone.model, result.model:
        standings = run_arena("66", [model], field="heuristic", blocks=500, seed=1).standings
        print(standings[["agent", "wins", "wins_low", "wins_high"]].round(3))
