"""This module builds a pool of starts from users' deals, positions, worlds or game records."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from cardenvs.core.arrays import clone, gather, join
from cardenvs.core.checks import as_list, shown
from cardenvs.core.errors import CardEnvsError, OptionError
from cardenvs.core.streams import key_for
from cardenvs.core.text import counted
from cardenvs.core.types import States
from cardenvs.engine.kernel_types import Dealing, no_pool
from cardenvs.engine.matches import Matches
from cardenvs.engine.rewinding import with_histories
from cardenvs.engine.views import View, Worlds
from cardenvs.games import variant
from cardenvs.games.protocol import Game
from cardenvs.records.match_record import MatchRecord, read_records

type Start = Worlds | View | Mapping[str, Any] | MatchRecord | str | os.PathLike[str]
type Starts = Start | Iterable[Start] | Dealing | None

MAX_STATES = 10_000_000
WORLDS_A_POSITION, WORLDS_A_VIEW = 1000, 100_000
"""A position's hidden cards are sampled this often, or less if a batch would exceed its limit."""
_KEY = key_for(0, "starts")


def pool_of(starts: Starts, game: Game) -> Dealing:
    """Build a pool where each start is equally likely, however many dealers or worlds it has."""
    if starts is None or isinstance(starts, Dealing):
        return starts or no_pool(game)
    alone = isinstance(starts, Worlds | View | Mapping | MatchRecord | str | os.PathLike)
    parts, sizes, total = [], [], 0
    for number, start in enumerate([starts] if alone else as_list("starts", starts)):
        try:
            for states, each in _read(start, game):
                if states["deal_over"].any():
                    raise OptionError("the position is finished, so nothing is left to play")
                if (total := total + len(states)) > MAX_STATES:
                    raise OptionError(f"a pool may have at most {MAX_STATES:,} positions")
                parts.append(states)
                sizes.append(np.full(len(states) // each, each))
        except CardEnvsError as error:
            raise OptionError(f"Start {number}: {error}") from None
    if not total:
        raise OptionError("The pool of starts is empty")
    states = with_histories(game, join(parts), _KEY)
    states["key"], states["match"], states["chosen_deals"] = 0, 0, 0
    states["max_deals"] = game.blank["max_deals"]
    if game.max_deals:  # They are counted from the start.
        states["deal"] = 0
    return no_pool(game)._replace(starts=states, ends=np.concatenate(sizes).cumsum())


def pool_summary(pool: Dealing) -> str | None:
    """Return a pool's size and digest for a run's settings, or None if it is empty."""
    digest = hashlib.blake2b(pool.ends.tobytes(), digest_size=8)
    for name in "hands", "moves", "move_count", "scores", "deal", "dealer", "stock":
        if name in pool.starts.dtype.fields:  # type: ignore[operator]
            digest.update(pool.starts[name].tobytes())
    return f"{counted(len(pool.ends), 'start')}, {digest.hexdigest()}" if len(pool.ends) else None


def _read(start: object, game: Game) -> Iterator[tuple[States, int]]:
    """Yield arrays of states, each with how many in a row are variants of one start."""
    if isinstance(start, str | os.PathLike):
        for record in read_records(os.fspath(start)):
            yield from _read(record, game)
    elif isinstance(start, Mapping):
        states = _arranged(start, game)
        yield states, len(states)
    elif not isinstance(start, Worlds | View | MatchRecord):
        raise OptionError(f"{shown(start)} is no deal, position, worlds or file of records")
    elif variant(start.game, max_deals=None) != variant(game, max_deals=None):
        raise OptionError(f"it is of {start.game}, not of {game}")
    elif isinstance(start, Worlds):
        yield clone(start.states), 1
    elif isinstance(start, View):
        each = min(WORLDS_A_POSITION, max(WORLDS_A_VIEW // max(len(start), 1), 1))
        yield start.sampled_with(_KEY, each), each
    else:
        course = start.course().states
        yield gather(course, np.flatnonzero(course["move_count"] == 0)), 1


def _arranged(given: Mapping[str, Any], game: Game) -> States:
    """Return the states for a deal or for `reset` options, one for each dealer if none is named."""
    options = {key: value for key, value in given.items() if key not in ("hands", "stock")}
    if "hands" in given:
        options["deals"] = [{key: given[key] for key in ("hands", "stock") if key in given}]
    if len(as_list("deals", options.get("deals", ()))) != 1:
        raise OptionError('a start has one deal: {"hands": ...}, or {"deals": [{"hands": ...}]}')
    if options.get("dealer") is None and options.get("moves"):
        raise OptionError("a start with moves needs its dealer")
    matches, parts = Matches(variant(game, max_deals=None), 1), []
    for dealer in range(game.players) if options.get("dealer") is None else [options["dealer"]]:
        matches.reset(0, options | {"dealer": dealer})
        parts.append(clone(matches.states))
    return join(parts)
