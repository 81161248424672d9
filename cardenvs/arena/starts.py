"""Which start each block begins at, when a run draws its cards from a pool."""

from dataclasses import dataclass

import numpy as np

from cardenvs.core.errors import OptionError
from cardenvs.core.streams import key_for
from cardenvs.core.structs import gather
from cardenvs.core.types import Ints, States
from cardenvs.engine.dealing import Dealing


@dataclass(frozen=True)
class StartOrder:
    """The blocks go through the pool's different deals in a random order, and then begin again."""

    states: States
    """Those of each deal lie together. They differ in dealer, scores or hidden cards."""
    firsts: Ints
    sizes: Ints

    @staticmethod
    def of(pool: Dealing, seed: int) -> "StartOrder | None":
        """A pool of one position is taken for a pool of its worlds or dealers."""
        if not len(pool.ends):
            return None
        firsts = np.concatenate([[0], pool.ends[:-1]])
        deals = _numbered(gather(pool.starts, firsts)).repeat(pool.ends - firsts)
        if not deals.any():
            deals = _numbered(pool.starts, "dealer")
        if not deals.any():
            raise OptionError("A comparison needs at least two different starts, and these are one")
        rng = np.random.default_rng(key_for(seed, "starts"))
        deals = rng.permutation(deals.max() + 1)[deals]
        order, sizes = np.lexsort([rng.random(len(deals)), deals]), np.bincount(deals)
        return StartOrder(gather(pool.starts, order), sizes.cumsum() - sizes, sizes)

    @property
    def deals(self) -> int:
        return len(self.sizes)

    def of_blocks(self, blocks: Ints) -> States:
        rounds, deals = blocks // self.deals, blocks % self.deals
        return gather(self.states, self.firsts[deals] + rounds % self.sizes[deals])


def _numbered(states: States, *more_fields: str) -> Ints:
    """Equal numbers for equal cards. The records of duplicate play hold each deal several times."""
    fields = {"hands", "played", "stock", *more_fields} & {*(states.dtype.names or ())}
    columns = [states[name].reshape(len(states), -1).astype(np.int64) for name in sorted(fields)]
    return np.unique(np.hstack(columns), axis=0, return_inverse=True)[1].ravel()
