"""The table of games. Reading it compiles nothing and does not import Numba."""

from __future__ import annotations

import pkgutil
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from cardenvs.games.protocol import Game


class Entry(NamedTuple):
    implementation: str
    pettingzoo_id: str


GAMES = {
    "369": Entry("cardenvs.games.three_six_nine.game:ThreeSixNine", "cardenvs/three_six_nine-v0"),
    "66": Entry("cardenvs.games.sixty_six.game:SixtySix", "cardenvs/sixty_six-v0"),
}


def make_game(game: str | Game, **options: Any) -> Game:
    """A game with its options: `make_game("66", rules="santase")` or `"66:rules=santase"`."""
    from cardenvs.core.checks import one_of
    from cardenvs.core.errors import OptionError
    from cardenvs.core.specs import build, parse_spec
    from cardenvs.games.protocol import Game

    if isinstance(game, Game):
        if not options:
            return game
        name, given = game.name, game.options
    else:
        name, given = parse_spec(str(game))
        name = one_of("game", name.replace("-", ""), GAMES)
        for option in given.keys() & options.keys():
            raise OptionError(f"The option {option!r} is given twice")
    made: Game = build(name, pkgutil.resolve_name(GAMES[name].implementation), given | options)
    return made
