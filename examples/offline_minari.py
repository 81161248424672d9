"""Offline learning from records of `net`, through a Minari dataset: `pip install "minari[hdf5]"`.

The learner is conservative Q-learning (Kumar and others). The argument is the number of blocks.
"""

import copy
import os
import sys
import warnings
from pathlib import Path

import minari
import numpy as np
import torch
from gymnasium import spaces
from minari.data_collector import EpisodeBuffer
from torch import nn

import cardenvs
from cardenvs.arena import learning_arrays, run_arena

blocks = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
game, NAME = cardenvs.make_game("66"), f"cardenvs/66/net-{blocks}-v0"
sizes = {"observation": game.observation_layout.size, "action_mask": len(game.action_names)}
os.environ.setdefault("MINARI_DATASETS_PATH", str(Path("datasets").resolve()))
warnings.filterwarnings("ignore", module="minari")  # It asks for an author, a link and so on.


def episodes(arrays):
    """Minari keeps one more observation than actions, which is the last `next_observation`."""
    ends = np.flatnonzero(arrays["done"] | arrays["truncated"])
    for rows in np.split(np.arange(len(arrays["action"])), ends[:-1] + 1):
        yield EpisodeBuffer(
            observations={
                name: np.vstack([arrays[name][rows], arrays[f"next_{name}"][rows[-1]]])
                for name in sizes
            },
            actions=arrays["action"][rows],
            rewards=arrays["reward"][rows],
            terminations=arrays["done"][rows],
            truncations=arrays["truncated"][rows],
        )


if NAME not in minari.list_local_datasets():
    players = {"a": "net", "b": "net:temperature=1"}
    run_arena(game, players, blocks=blocks, luck=False, out=f"runs/net-{blocks}")
    records = cardenvs.read_records(f"runs/net-{blocks}/records.jsonl")
    minari.create_dataset_from_buffers(
        NAME,
        list(episodes(learning_arrays(records, transitions=True))),
        observation_space=spaces.Dict({n: spaces.MultiBinary(size) for n, size in sizes.items()}),
        action_space=spaces.Discrete(sizes["action_mask"]),
    )

parts = [
    (
        *(episode.observations[name][:-1] for name in sizes),
        *(episode.observations[name][1:] for name in sizes),
        episode.actions,
        episode.rewards.astype(np.float32),
        episode.terminations,
    )
    for episode in minari.load_dataset(NAME)
]
columns = [torch.from_numpy(np.concatenate(column)) for column in zip(*parts, strict=True)]

torch.manual_seed(0)
network = nn.Sequential(
    nn.Linear(sizes["observation"], 256), nn.ReLU(), nn.Linear(256, sizes["action_mask"])
)
optimiser = torch.optim.Adam(network.parameters(), 1e-3)


def q_values(network, observations, masks):
    return network(observations.float()).masked_fill(masks == 0, -1e8)


for _ in range(5):
    target = copy.deepcopy(network).requires_grad_(False)
    for rows in torch.randperm(len(columns[0])).split(256):
        seen, masks, later, later_masks, actions, rewards, done = (each[rows] for each in columns)
        future = torch.where(
            later_masks.any(1).bool() & ~done, q_values(target, later, later_masks).amax(1), 0
        )
        values = q_values(network, seen, masks)
        error = values.gather(1, actions[:, None])[:, 0] - rewards - 0.9 * future
        # The second term holds down the values of the actions that the records do not have.
        loss = error.square().mean() + 5 * nn.functional.cross_entropy(values, actions)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()


@torch.no_grad()
def learner(observations, masks):
    return q_values(network, torch.tensor(observations), torch.tensor(masks)).argmax(1).numpy()


for rival in "random", "random:close=false":
    row = run_arena(game, [learner], field=rival, blocks=min(blocks, 500), seed=1).standings.iloc[0]
    print(f"Against {rival} it won {row.wins:.1%} ({row.wins_low:.1%} to {row.wins_high:.1%}).")
