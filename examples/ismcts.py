"""An information-set Monte Carlo tree search bot in plain Python, for either game."""

import math
import sys
from collections import defaultdict

import numpy as np

import cardenvs
from cardenvs.arena import run_arena


class Node:
    def __init__(self):
        self.children = defaultdict(Node)
        self.visits = 0
        self.available = 0  # How often the move to this node was legal.
        self.total = 0.0  # Of the rewards to the seat that made that move.

    def promise(self, exploration):
        if not self.visits:
            return math.inf
        bonus = math.sqrt(math.log(self.available) / self.visits)
        return self.total / self.visits + exploration * bonus


class ISMCTS(cardenvs.Agent):
    def __init__(self, simulations, exploration, seed=0):
        self.simulations = simulations
        self.exploration = exploration  # On the scale of a deal's reward.
        self.rng = np.random.default_rng(seed)

    def choose(self, view):
        legal = view.action_mask.nonzero()[0]
        if len(legal) == 1:
            return legal[0]
        root = Node()
        for world in view.sample(self.rng, self.simulations):
            self.simulate(root, world)
        return max(legal, key=lambda action: root.children[action].visits)

    def simulate(self, node, world):
        path = []
        while not world.done[0] and (node.visits or not path):
            options = {a: node.children[a] for a in world.action_mask[0].nonzero()[0].tolist()}
            for child in options.values():
                child.available += 1
            action = max(options, key=lambda a: options[a].promise(self.exploration))
            node = options[action]
            path.append((node, world.player[0]))
            world.step([action])
        world.playout(self.rng)
        rewards = world.rewards()[0].tolist()
        for node, seat in path:
            node.visits += 1
            node.total += rewards[seat]


if __name__ == "__main__":
    blocks = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    for game, exploration, field in ("369", 8, "random"), ("66", 1.5, "random:close=false"):
        agents = [ISMCTS(100, exploration), field]
        result = run_arena(game, agents, field=field, blocks=blocks, max_deals=1)
        print(result.game, result.standings.iloc[:, :4].round(2), sep="\n")
