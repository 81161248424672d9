"""What a hook pays on fixed moves. That tells its version, and whether it singles out a suit."""

from collections.abc import Callable, Generator
from functools import partial

import numpy as np

from cardenvs.agents.players.specs import spec_name
from cardenvs.core.cards import SUITS
from cardenvs.core.digests import digest_of
from cardenvs.core.errors import OptionError
from cardenvs.core.global_generators import borrowed_generators, seed_global_generators
from cardenvs.core.streams import key_for
from cardenvs.core.types import Floats
from cardenvs.core.user_code.copies import Frozen
from cardenvs.core.user_code.scopes import ScopedCall
from cardenvs.core.versions import Versioned, source_of
from cardenvs.engine import stepping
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

    def refuse_if_about_a_suit(self) -> None:
        """A potential is let through, since it does not change what there is to learn."""
        game = variant(self._game, max_deals=1)
        if isinstance(self.hook, Discounted):
            return
        plain, again, *renamed = (self._paid(game, s) for s in (SUITS, SUITS, *_RENAMINGS))
        if np.allclose(plain, again) and not all(np.allclose(plain, each) for each in renamed):
            raise OptionError(
                f"The hook {spec_name(self.hook)} pays differently when the suits are renamed, and "
                "the default network cannot tell suits apart, so it would not learn that. Train a "
                'policy that can, such as policy="MlpPolicy" (--policy MlpPolicy).'
            )

    def _behave(self) -> Generator[str, None, None]:
        yield digest_of(self._paid(self._game, SUITS, deals=2).round(5) + 0)

    def _paid(self, game: Game, suits: str, deals: int = 1) -> Floats:
        """All that it pays in random play, with the suits of every card renamed to these."""
        plain, shown = Matches(game, _TABLES), Matches(game, _TABLES, shaping=[self._copy()])
        renaming, rng, paid = Symmetry(game, suits), np.random.default_rng(_SEED), []
        plain.reset(_SEED)
        shown.reset(_SEED)
        new_names = np.array(game.deck.numbers([*map(renaming.name, game.deck.names)]), np.int8)
        shown.kernels[stepping.rename_cards](shown.states, new_names, np.zeros_like(new_names))
        with borrowed_generators():
            seed_global_generators(_SEED)
            for _ in range(deals):
                while len(rows := np.flatnonzero(~plain.states["deal_over"])):
                    masks = plain.view(rows).action_mask
                    actions = (masks * (1 + rng.random(masks.shape))).argmax(axis=1)
                    paid.append(shown.play(rows, renaming.action(actions)))
                    plain.play(rows, actions)
                for matches in plain, shown:
                    matches.carry_on(matches.rows)
        return np.vstack(paid).astype(np.float64)  # type: ignore[arg-type]


def _thawed(frozen: Frozen) -> AnyHook:
    hook, scope = frozen.thaw()
    return ScopedCall(hook, scope) if callable(hook) else hook
