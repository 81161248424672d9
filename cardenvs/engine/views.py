"""A view is all that a bot sees, and worlds are the full states that a search samples from it."""

import io
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from cardenvs.core.arrays import clone, empty, gather, read_only, writable
from cardenvs.core.cards import Card
from cardenvs.core.checks import one_of, whole_number
from cardenvs.core.compiler.jit import direct
from cardenvs.core.errors import OptionError, OutOfOrderError
from cardenvs.core.streams import key_from
from cardenvs.core.text import counted
from cardenvs.core.thread_safety import Lock
from cardenvs.core.types import Bits, Flags, Ints, Key, Rewards, Scores, States
from cardenvs.engine.arrays import action_masks, histories, observe
from cardenvs.engine.fact_cache import HEADING, FactCache, fact_names
from cardenvs.engine.inputs import MAX_TABLES, as_action, as_actions, as_seat, check_legal, refuse
from cardenvs.engine.kernel_types import objective_kind
from cardenvs.engine.kernels import reading, stepping
from cardenvs.engine.rewinding import refuse_diagrams
from cardenvs.engine.templates import kernels_for
from cardenvs.games import variant
from cardenvs.games.protocol import Game
from cardenvs.games.state import NOBODY
from cardenvs.render.scene import scene_of, scene_text


def views_of(game: Game, states: States, rows: Ints, seat: int, single: bool = False) -> View:
    views, rows = empty(len(rows), states.dtype), np.ascontiguousarray(rows, np.int64)
    all_to_move = direct[kernels_for(game)[reading.make_views]](
        np.ascontiguousarray(states), rows, seat, views
    )
    return View._of(game, views, single, all_to_move)


def single_view(game: Game, states: States) -> View:
    """Wrap the one state that a kernel has made into the view of the seat to move."""
    view = object.__new__(View)
    view.game, view._states, view.single, view.all_to_move = game, states, True, True
    view._known = FactCache(game, states)
    return view


def worlds_of(game: Game, states: States) -> Worlds:
    """Return a copy of the true states as worlds."""
    return Worlds._holding(game, clone(states))


class _Tables:
    """This wraps states that the engine made. Kernels trust them, so users cannot build one."""

    game: Game
    _states: States

    def __init__(self, *_: object) -> None:
        raise OptionError("Get a view from env.view(), and worlds from view.sample()")

    @classmethod
    def _holding(cls, game: Game, states: States) -> Self:
        tables = object.__new__(cls)
        tables.game, tables._states = game, states
        return tables

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(writable(state))

    def __len__(self) -> int:
        return len(self._states)

    @property
    def _rows(self) -> Ints:
        return np.arange(len(self))

    @property
    def states(self) -> States:
        """Return the states, read-only and always with a leading axis."""
        return read_only(self._states)


class _Fact:
    """This descriptor makes a readable fact an attribute of views."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, view: View | None, _: object) -> Any:
        if view is None:
            return self
        by_table = view._known[self._name]
        if view.single:
            fact = by_table[view._row]
            return fact[:] if type(fact) is list else fact  # The caller may sort its copy.
        return [*map(_own, by_table)]


def _own(fact: Any) -> Any:
    return fact[:] if type(fact) is list else fact


class View(_Tables):
    """A view is what one seat knows of one table, or of each table of a batch.

    It is a copy of the state with the hidden cards and the dealing stream erased. The properties
    of a batch's view have a leading axis; `view[i]` is the view of one table.
    """

    single: bool
    all_to_move: bool

    _row = 0
    """This is the view's row in `_known`, which the views from one batch share."""

    @classmethod
    def _of(cls, game: Game, states: States, single: bool, all_to_move: bool) -> View:
        view = object.__new__(cls)
        view.game, view._states, view.single, view.all_to_move = game, states, single, all_to_move
        return view

    def __getitem__(self, tables: Any) -> View:
        rows = self._rows[tables]
        states = gather(self._states, rows.reshape(-1))
        to_move = self.all_to_move or bool(
            ((states["viewer"] == states["player"]) & ~states["deal_over"]).all()
        )
        return View._of(self.game, states, rows.ndim == 0, to_move)

    def __iter__(self) -> Iterator[View]:
        if self.single or not self.all_to_move:
            yield from (self[row] for row in range(len(self)))
            return
        game, states, known = self.game, self._states, self._known
        for row in range(len(states)):
            view = object.__new__(View)
            view.game, view._states, view._known = game, states[row : row + 1], known
            view.single, view.all_to_move, view._row = True, True, row
            yield view

    def __getattr__(self, name: str) -> Any:
        """Return a fact such as `hand`, `trick` or `trumps`; for a batch, a list by table."""
        if name.startswith("_") or name == "game":
            raise AttributeError(name)
        self._known[name]  # An unknown name raises here.
        setattr(View, name, _Fact(name))  # A descriptor is much quicker than `__getattr__`.
        return getattr(self, name)

    def __dir__(self) -> list[str]:
        own = (name for name in super().__dir__() if not isinstance(vars(View).get(name), _Fact))
        return [*own, *fact_names(self.game)]

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("game", "_states", "single", "all_to_move")}

    def __str__(self) -> str:
        if not self.single:
            return f"<View of {counted(len(self), 'table')} of {self.game}>"
        return scene_text(scene_of(self.game, self._states[0], self.seat))

    __repr__ = __str__

    def _repr_png_(self) -> bytes | None:
        """Return a picture of a single view, for a notebook to show."""
        from cardenvs.render.picture import draw_scene  # Most programs never need Pillow.

        if not self.single:
            return None
        draw_scene(scene_of(self.game, self._states[0], self.seat)).save(png := io.BytesIO(), "png")
        return png.getvalue()

    def would_win(self, card: str | int) -> Any:
        """Return whether the card would be the best of the trick so far, as any lead is."""
        game, heading = self.game, self._known[HEADING]
        played = game.card_played_by.get(card) if type(card) is Card else None
        if played is None:
            if not 0 <= (action := as_action(game, card)) < len(game.action_names):
                refuse(game, self._states[0], action)
            played = game.card_played_by[game.action_names[action]]
        if self.single:
            return heading[self._row] & played != 0
        return [cards & played != 0 for cards in heading]

    def facts(self) -> Any:
        """Return every readable fact by name, as an external program gets them."""
        names = [*fact_names(self.game), "seat", "scores"]
        rows = [self._row] if self.single else range(len(self))
        columns = {name: self._known[name] for name in names}
        return self.shaped([{name: _own(by[row]) for name, by in columns.items()} for row in rows])

    @cached_property
    def _known(self) -> FactCache:
        return FactCache(self.game, self._states)

    def as_batch(self) -> View:
        """Return the same view with a leading axis, even if it is of one table."""
        return View._of(self.game, self._states, False, self.all_to_move) if self.single else self

    def as_lone_deal(self) -> View:
        """Return the view as if this deal were the whole episode, with no scores before it."""
        states = clone(self._states)
        states["scores"], states["deal"], states["max_deals"] = 0, 0, 1
        return View._of(self.game, states, self.single, self.all_to_move)

    def as_if(self, **options: Any) -> View:
        """Return the view under these options, which may change only the scoring or the length."""
        for option in options:
            one_of("option that a view can change", option, ["max_deals", *self.game.beliefs])
        game, states = variant(self.game, **options), clone(self._states)
        if game.max_deals and "max_deals" in options and (states["deal"] >= game.max_deals).any():
            raise OptionError(
                f"With max_deals={game.max_deals} the episode would be over already. For this "
                "deal as the only one, use view.as_lone_deal()."
            )
        for field in options:
            states[field] = game.blank[field]
        return View._of(game, states, self.single, self.all_to_move)

    def states_to_move(self) -> States:
        """Return the states for a bot's kernel, after checking that every viewer is to move."""
        if not self.all_to_move:
            raise OutOfOrderError("This is the view of a seat that is not to move")
        return self._states

    def shaped(self, by_table: Any) -> Any:
        """Return `by_table` for a batch, and its only row for a single view."""
        return by_table[0] if self.single else by_table

    @property
    def _seats(self) -> Ints:
        return self._states["viewer"].astype(np.int64)

    @property
    def seat(self) -> Any:
        """Return the seat whose view this is."""
        return self._known["seat"][self._row] if self.single else self._seats

    @property
    def scores(self) -> Any:
        """Return the totals in the match: (players,)."""
        return self.shaped(self._states["scores"][:, : self.game.players].copy())

    @property
    def observation(self) -> Any:
        """Return the zeros and ones that learners take: (observation size,)."""
        return self.shaped(observe(self.game, self._states, self._seats)[0])

    @property
    def action_mask(self) -> Any:
        """Return 1 for each legal action: (actions,). All are 0 unless the seat is to move."""
        return self.shaped(action_masks(self.game, self._states, self._seats))

    @property
    def history(self) -> Any:
        """Return all that the seat has learnt in this deal, in order; see `game.history_names`."""
        refuse_diagrams(self._states)
        return self.shaped(histories(self.game, self._states, self._seats))

    def sample(self, rng: np.random.Generator, count: int = 1) -> Worlds:
        """Draw `count` worlds for each table, uniformly from those that agree with the view."""
        count = whole_number("count", count, 1, MAX_TABLES // max(len(self), 1))
        return Worlds._holding(self.game, self.sampled_with(key_from(rng), count))

    def sampled_with(self, key: Key, count: int) -> States:
        worlds = empty(len(self) * count, self._states.dtype)
        sampler = np.empty(self.game.code.SAMPLER_SIZE)
        direct[kernels_for(self.game)[reading.sample]](self._states, count, key, sampler, worlds)
        return worlds


class Worlds(_Tables):
    """Worlds are full states that can be played to the end of the current deal, and no further."""

    _lock: Lock

    @classmethod
    def _holding(cls, game: Game, states: States) -> Self:
        worlds = super()._holding(game, states)
        worlds._lock = Lock()
        return worlds

    def __getitem__(self, worlds: Any) -> Worlds:
        """Return a copy of the worlds that an index, a slice or an array of indices selects."""
        with self._lock:
            return Worlds._holding(self.game, gather(self._states, self._rows[worlds].reshape(-1)))

    def __iter__(self) -> Iterator[Worlds]:
        return (self[row] for row in range(len(self)))

    def copy(self) -> Worlds:
        """Return independent worlds in the same states."""
        with self._lock:
            return Worlds._holding(self.game, clone(self._states))

    __copy__ = copy

    @property
    def player(self) -> Ints:
        """Return the seat to move: (worlds,)."""
        return self._states["player"].astype(np.int64)

    @property
    def action_mask(self) -> Bits:
        """Return the movers' masks: (worlds, actions), with all zeros where the deal is over."""
        with self._lock:
            return action_masks(self.game, self._states, self.player)

    @property
    def done(self) -> Flags:
        """Return whether the deal is over: (worlds,)."""
        return self._states["deal_over"].copy()

    @property
    def points(self) -> Scores:
        """Return what the deal adds to each score: (worlds, players), with zeros until it ends."""
        return self._states["points"][:, : self.game.players].copy()

    def rewards(self, objective: str = "score") -> Rewards:
        """Return each seat's `score`, `margin` or `match` worth, won or lost: (worlds, players)."""
        rewards = np.zeros((len(self), self.game.players), np.float32)
        with self._lock:
            kernels_for(self.game)[reading.write_worths](
                self._states, objective_kind(objective), rewards
            )
        return rewards

    def step(self, actions: ArrayLike) -> None:
        """Make one move in each world. Actions for worlds that are done are ignored."""
        actions = as_actions(self.game, actions, len(self))
        with self._lock:
            if self._states["deal_over"].all():
                raise OutOfOrderError("The deal is over in every world")
            check_legal(self.game, self._states, rows := self._rows, actions, "World")
            kernels_for(self.game)[stepping.move](self._states, rows, actions)

    def playout(self, rng: np.random.Generator, **switches: bool) -> Scores:
        """Finish every world with random moves, and return `points`.

        In 66 nobody closes unless `close=True`: random closes drown out a position's value.
        """
        skipped = self.game.skipped(switches, default=False)
        with self._lock:
            kernels_for(self.game)[stepping.play_out](self._states, skipped, key_from(rng))
            return self.points

    def view(self, seat: int | None = None) -> View:
        """Return the view of the seat to move in each world, or of one seat in all of them."""
        seat = NOBODY if seat is None else as_seat(self.game, seat)
        with self._lock:
            return views_of(self.game, self._states, self._rows, seat)
