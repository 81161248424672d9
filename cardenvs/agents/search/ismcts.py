"""The information-set Monte Carlo tree search agent. Its kernels are in `ismcts_tree`."""

import numpy as np

from cardenvs.agents.search import ismcts_tree
from cardenvs.agents.search.base import Budget, Search
from cardenvs.agents.search.determinization import Slice
from cardenvs.core.checks import one_of, real_number
from cardenvs.core.streams import Stream
from cardenvs.core.thread_safety import per_thread
from cardenvs.core.types import Floats, Structs
from cardenvs.engine.templates import kernels_for
from cardenvs.engine.views import View
from cardenvs.games.protocol import Game

MAX_NODES = 1 << 21  # 80 MB, touched only as it fills. A full tree goes on refining its values.
SIMULATIONS_PER_SLICE = 10_000
PLAYOUTS = ("heuristic", "random")


class IsmctsAgent(Search):
    """An agent that grows one tree over sampled worlds, and plays the most visited action.

    `exploration` is in units of the usual spread of a deal's result.
    """

    UNIT = "simulations"
    DEFAULT_COUNT = 1000
    MS_A_UNIT = 0.001

    def __init__(
        self,
        game: Game,
        seed: int | None,
        simulations: int | None = None,
        ms: float | None = None,
        objective: str = "score",
        playouts: str = "heuristic",
        exploration: float = 0.7,
    ) -> None:
        super().__init__(game, seed, simulations, ms, objective)
        self._config = ismcts_tree.TreeConfig(
            self._objective,
            real_number("exploration", exploration, 0, 1e6) * game.spread,
            one_of("playouts", playouts, PLAYOUTS) == "heuristic",
            game.skipped({}, default=False),
        )

    @per_thread
    def _tree(self) -> Structs:
        needed = self._budget.count + len(self.game.action_names) + 1
        nodes = MAX_NODES if self._budget.seconds else min(needed, MAX_NODES)
        return np.empty(nodes, ismcts_tree.NODE)

    def _estimate(
        self, view: View, budget: Budget, every_value: bool, stream: Stream, values: Floats
    ) -> int:
        kernels, states, tree = kernels_for(self.game), view.states_to_move(), self._tree
        simulate, choices, size = kernels[ismcts_tree.simulate], int(view.action_mask.sum()), 0
        for part in budget.slices(stream, SIMULATIONS_PER_SLICE):
            size = simulate(states, part, self._config, self._scratch, tree, size)
        if part.last < choices:  # Every action is tried once, whatever the budget.
            rest = Slice(*stream, part.last, choices)
            simulate(states, rest, self._config, self._scratch, tree, size)
        visits = np.zeros(len(values), np.int64)
        kernels[ismcts_tree.read_root](states, tree, values, visits)
        return int(np.where(visits == visits.max(), values, -np.inf).argmax())
