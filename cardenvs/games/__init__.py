"""This package lists the games and makes them. Importing it does not import Numba."""

from __future__ import annotations  # Some annotations name what only type checkers import.

import difflib
import functools
import inspect
import pkgutil
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from cardenvs.games.protocol import Game


class Entry(NamedTuple):
    implementation: str
    pettingzoo_id: str
    gymnasium_id: str
    presets: tuple[str, ...] = ()
    """Players know these presets as games of their own."""


GAMES = {
    "369": Entry(
        "cardenvs.games.three_six_nine.game:ThreeSixNine",
        "cardenvs/three_six_nine-v0",
        "cardenvs/ThreeSixNine-v0",
    ),
    "66": Entry(
        "cardenvs.games.sixty_six.game:SixtySix",
        "cardenvs/sixty_six-v0",
        "cardenvs/SixtySix-v0",
        ("santase", "schnapsen"),
    ),
}


def make_game(game: str | Game, /, **options: Any) -> Game:
    """Return a game with its options settled.

    Args:
        game: A name such as `"66"` or `"66:rules=santase"`, or a `Game` to change.
        **options: The game's options, and `max_deals`.

    Raises:
        OptionError: If the game or an option is unknown, or an option is impossible.
    """
    from cardenvs.core.checks import one_of
    from cardenvs.core.errors import OptionError
    from cardenvs.core.specs import build, parse_spec
    from cardenvs.games.protocol import Game

    if isinstance(game, Game):
        if not options:
            return game
        name, kind, given = game.name, type(game), game.options
    elif hasattr(game, "game"):
        raise OptionError(f"Expected a game: pass the .game of this {type(game).__name__}")
    else:
        name, given = parse_spec(str(game))
        for other, entry in GAMES.items():
            if name.lower() in entry.presets:
                raise OptionError(
                    f"{name} is a preset of {other}: use {other}:rules={name.lower()}"
                )
        name = one_of("game", name.replace("-", ""), GAMES)
        kind = pkgutil.resolve_name(GAMES[name].implementation)
        if repeated := given.keys() & options.keys():
            raise OptionError(f"The option {repeated.pop()!r} is given twice")
    made: Game = build(name, kind, given | options)
    return made


@functools.lru_cache(typed=True)
def _variant(game: Game, described: str, /, **options: Any) -> Game:
    return make_game(game, **options)


def variant(game: Game, /, **options: Any) -> Game:
    """Return a cached `make_game(game, **options)`, which is quick enough for every move."""
    return _variant(game, str(game), **options)  # Equal games can differ in how they were named.


def game_for(caller: Callable[..., object], game: str | Game, options: dict[str, Any]) -> Game:
    """Make the game from `caller`'s spare keywords, naming any misspelt keyword of its own."""
    from cardenvs.core.checks import one_of
    from cardenvs.core.errors import OptionError

    try:
        return make_game(game, **options)
    except OptionError:
        parameters = inspect.signature(caller).parameters.values()
        own = [each.name for each in parameters if each.kind is not each.VAR_KEYWORD]
        for option in options:
            if difflib.get_close_matches(option, own, cutoff=0.8):
                one_of("option", option, own)
        raise
