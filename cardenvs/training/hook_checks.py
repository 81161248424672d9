"""Running a hook on fixed moves, to tell its version and what a network needs to learn it."""

from collections.abc import Callable, Generator, Iterator
from functools import partial
from typing import Any

import numpy as np

from cardenvs.agents.specs import spec_name
from cardenvs.core.arrays import gather
from cardenvs.core.cards import SUITS
from cardenvs.core.digests import digest_of
from cardenvs.core.errors import OptionError
from cardenvs.core.global_generators import preserving_global_generators, seed_global_generators
from cardenvs.core.streams import key_for
from cardenvs.core.types import Floats, Ints
from cardenvs.core.user_code.copies import Frozen
from cardenvs.core.user_code.scopes import ScopedCall
from cardenvs.core.versions import Versioned, source_of
from cardenvs.engine.kernels import reading, stepping
from cardenvs.engine.matches import Matches
from cardenvs.engine.shaping import AnyHook, Discounted, code_of_hook, load_hook, make_hooks
from cardenvs.games import variant
from cardenvs.games.protocol import Game
from cardenvs.games.symmetries import Symmetry

_SEED, _TABLES = key_for(0, "hook checks"), 256
_RENAMINGS = ("DHSC", "DCHS")  # Together they lead to every order of the suits.


class CheckedHook:
    """The checks call fresh copies, so that the hook that trains has seen nothing of them."""

    def __init__(self, spec: str | AnyHook, game: Game) -> None:
        self._game, code = game, code_of_hook(spec)
        self._copy: Callable[[], AnyHook]
        if code:
            self.hook: AnyHook = load_hook(code)
            self._copy, words = partial(load_hook, code), [*code.options.values()]
            self.versioned = Versioned(
                (code.name, code.options), code.sources, words, self._behave, True
            )
        else:
            (self.hook,) = make_hooks([spec], game)
            self._copy = partial(_thawed, Frozen(self.hook))
            text = source_of(getattr(self.hook, "phi", self.hook))
            self.versioned = Versioned((text,), behave=self._behave, is_code=True)

    @property
    def _is_harmless(self) -> bool:
        """A potential changes no best policy, and the compiled hooks look only at the counts."""
        return isinstance(self.hook, Discounted) or not callable(self.hook)

    def refuse_if_about_a_suit(self) -> None:
        """Refuse a hook that favours a suit."""
        game = variant(self._game, max_deals=1)
        if self._is_harmless:
            return
        plain, again, *renamed = (self._paid(game, s) for s in (SUITS, SUITS, *_RENAMINGS))
        if np.allclose(plain, again) and not all(np.allclose(plain, each) for each in renamed):
            raise OptionError(
                f"The hook {spec_name(self.hook)} pays differently when the suits are renamed, and "
                "the default network cannot tell suits apart, so it would not learn that. Train a "
                'policy that can, such as policy="MlpPolicy" (--policy MlpPolicy).'
            )

    def is_about_ranks(self) -> bool:
        """Tell whether it pays differently for touching cards, which `live_ranks` merges."""
        if self._is_harmless:
            return False
        matches = Matches(self._game, _TABLES, shaping=[self._copy()])
        matches.reset(_SEED)
        states, differs = matches.states, False
        for rows, actions in _random_play(matches, deals=1):
            distinct, unused = np.empty(len(rows), np.int64), np.empty(len(rows), np.bool_)
            matches.kernels[reading.write_distinct](gather(states, rows), distinct, unused)
            lowest_touching = np.frexp(distinct & (2 << actions) - 1)[1].astype(np.int64) - 1
            paid, again, instead = (
                np.array(matches.hooks.from_all(states, rows, each, matches.dealing.chosen))
                for each in (actions, actions, lowest_touching)
            )
            differs |= np.allclose(paid, again) and not np.allclose(paid, instead)
        return differs

    def _behave(self) -> Generator[str]:
        yield digest_of(self._paid(self._game, SUITS, deals=2).round(5) + 0)

    def _paid(self, game: Game, suits: str, deals: int = 1) -> Floats:
        """Return its rewards in random play, with the suits of the first deal renamed to these."""
        plain, shown = Matches(game, _TABLES), Matches(game, _TABLES, shaping=[self._copy()])
        renaming, paid = Symmetry(game, suits), list[Any]()
        plain.reset(_SEED)
        shown.reset(_SEED)
        new_names = np.array(game.deck.numbers([*map(renaming.name, game.deck.names)]), np.int8)
        shown.kernels[stepping.rename_cards](shown.states, new_names, np.zeros_like(new_names))
        with preserving_global_generators():
            seed_global_generators(_SEED)
            for rows, actions in _random_play(plain, deals):
                shown.start_next_deals(rows)
                paid.append(shown.play(rows, renaming.action(actions)))
        return np.vstack(paid).astype(np.float64)


def _random_play(matches: Matches, deals: int) -> Iterator[tuple[Ints, Ints]]:
    """Yield the tables and their actions, just before each move is made."""
    rng = np.random.default_rng(_SEED)
    for _ in range(deals):
        while len(rows := np.flatnonzero(~matches.states["deal_over"])):
            masks = matches.view(rows).action_mask
            yield rows, (actions := (masks * (1 + rng.random(masks.shape))).argmax(axis=1))
            matches.play(rows, actions)
        matches.start_next_deals(matches.rows)


def _thawed(frozen: Frozen) -> AnyHook:
    hook, scope = frozen.thaw()
    return ScopedCall(hook, scope) if callable(hook) else hook
