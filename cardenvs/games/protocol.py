"""This is the interface of a game, and all that the engine, agents and environments know of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cardenvs.core.cards import LONGEST_NAME, Card, Deck, Lister
from cardenvs.core.checks import nearest, one_of, true_or_false, whole_number
from cardenvs.core.compiler.intrinsics import members
from cardenvs.core.errors import OptionError
from cardenvs.core.layout import Layout
from cardenvs.core.types import Bitboard, Bits, Flags, Floats, Ints, Key, State, States
from cardenvs.games import solving
from cardenvs.games.diagrams import Diagram
from cardenvs.games.facts import COMMON_FACTS, Fact
from cardenvs.games.history import Tokens
from cardenvs.games.solving import Solver
from cardenvs.games.state import MAX_DEALS, NO_CARD, NOBODY
from cardenvs.games.symmetries import Symmetry, symmetries_of


class CompiledGame(Protocol):
    """A compiled game is a module of compiled functions, each of which works on one state."""

    __name__: str
    STATE: np.dtype[Any]
    ACTION_COUNT: int
    ZERO_SUM: bool
    """If true, what one seat scores counts against the others in the `score` reward."""
    SAMPLER_SIZE: int
    TOKENS: Tokens

    def shuffle(self, s: State, key: Key) -> None:
        """Deal random cards, by seat."""

    def lay_out(self, s: State, cards: Bits) -> None:
        """Deal these cards: the hands by seat, then the stock from its top."""

    def begin_deal(self, s: State) -> None:
        """Set the game's own fields for the cards just dealt."""

    def legal(self, s: State) -> Bitboard:
        """Return the legal actions of the seat to move, in a deal that is not over."""

    def distinct(self, s: State) -> Bitboard:
        """Return the legal actions, less any that is equivalent to the next lower legal one."""

    def play(self, s: State, action: int) -> None:
        """Make a legal move. If it ends the deal, set `deal_over` and `points`."""

    def heading(self, s: State) -> Bitboard:
        """Return the cards that would be the best of the trick so far."""

    def cards_shown_by(self, s: State, action: int) -> Bitboard:
        """Return the cards that the mover must hold to make this move."""

    def next_dealer(self, s: State) -> int: ...

    def target_reached(self, s: State) -> bool:
        """Return whether the scores end the match."""

    def observe(self, s: State, seat: int, out: Bits) -> None:
        """Write every byte of the seat's observation, from what the seat knows."""

    def disclose(self, s: State, seat: int, out: Bits) -> None:
        """Write what `state()` adds to the seat's observation: the hidden cards."""

    def write_history(self, s: State, seat: int, out: Bits) -> None:
        """Write every byte of the seat's history. In a sampled world, call `recall` first."""

    def recall(self, s: State, seat: int, key: Key) -> None:
        """For a sampled hand, make up an order in which the seat could have received its cards."""

    def danger(self, s: State, seat: int) -> float:
        """Return what the `danger` hook charges the seat for the move just made."""

    def hide(self, s: State, seat: int) -> None:
        """Erase the cards that the seat does not know."""

    def prepare_sampler(self, view: State, sampler: Floats) -> None:
        """Work out, once for a view, whatever `sample` needs."""

    def count_layouts(self, view: State, sampler: Floats) -> float:
        """Count the ways that the hidden hands can lie; infinite while a stock's order matters."""

    def sample(self, world: State, sampler: Floats, key: Key) -> None:
        """Fill in the hidden cards of `world`, a copy of the view that prepared `sampler`."""

    def retrace(self, world: State, key: Key, cards: Bits) -> None:
        """Write cards for `lay_out` from which this deal's moves would lead to the world."""

    def points_so_far(self, s: State, seat: int) -> float:
        """Return what the seat has collected in the deal, on its reward's scale, as a potential."""

    def match_worth(self, s: State, seat: int) -> float:
        """Return what the deal just scored is worth towards the match, on the scale of margin."""

    def win_chance(self, s: State, seat: int) -> float:
        """Return the seat's chance to win an unfinished match among equals, between deals."""

    def points_to_come(self, s: State, seat: int) -> float:
        """Return the seat's expected future points among equals, as far as the scores set them."""

    def draws_remain(self, s: State) -> bool:
        """Return whether the order of a stock can still matter."""

    def reshuffle(self, s: State, key: Key) -> None:
        """Put any face-down stock in a new order."""

    def align_draws(self, s: State, action: int) -> None:
        """Before a move, reorder the stock so that each seat draws the same card whoever wins.

        A shuffled stock stays shuffled, and the luck of the draw cancels between moves.
        """

    def heuristic(self, view: State) -> int:
        """Return the move of the rule-based `heuristic` agent."""


class Transition(NamedTuple):
    """A transition shows a shaping hook one move at each of `n` tables, in read-only arrays."""

    game: Game
    mover: Ints
    """(n,). The seat that moved."""
    action: Ints
    """(n,). The action that it took."""
    before: States
    """(n,). The states before the move."""
    after: States
    """(n,). The states straight after the move. A deal that it ended is still on the table."""
    next: States
    """(n,). The states after any new deal. Once the episode is over, they equal `after`."""

    @property
    def done(self) -> Flags:
        """Return whether the episode is over at each table."""
        return self.after["match_over"]


type Hook = Callable[[Transition], ArrayLike]
"""A hook returns a reward for every table and seat."""


class SeatDisplay(NamedTuple):
    notes: list[str]
    in_danger: bool = False
    """This is true if ending on the seat's count of tricks would be penalised."""
    shown: Bitboard = 0
    captured: Bitboard = 0
    """These cards from the seat's tricks are worth showing."""


class Display(NamedTuple):
    """A display holds the public facts that a table shows beside hands, tricks and scores."""

    facts: list[str]
    seats: list[SeatDisplay]
    face_up: int | None = None


class Game(ABC):
    """A game is a set of rules with its options settled. Games with equal options are equal."""

    name: ClassVar[str]
    """The name is `369` or `66`."""
    title: ClassVar[str]
    unit: ClassVar[str] = "points"
    """The scores are counted in this unit."""
    code: CompiledGame
    solver: Solver = solving
    deck: ClassVar[Deck]
    action_names: ClassVar[tuple[str, ...]]
    """The actions' names are listed in the order of their numbers."""
    observation_version: ClassVar[int]
    """Raise it when fields are added, and keep the old layout in `observation_layouts`."""
    ruinous_actions: ClassVar[tuple[str, ...]] = ()
    """These actions throw a deal away when taken at random, so random play can skip them."""
    beliefs: ClassVar[tuple[str, ...]] = ()
    """These options change only the scoring, so a bot can play under a false idea of them."""
    hooks: ClassVar[tuple[str, ...]] = ("points",)
    """The game has these built-in shaping hooks."""
    facts: ClassVar[Mapping[str, Fact]] = COMMON_FACTS
    stages: ClassVar[tuple[str, ...]] = ("opening", "middle", "ending")

    players: int
    """The table has this many seats."""
    hand_size: int
    stock_size: int = 0
    cards: Bitboard
    """These cards of the deck are in use."""
    stake: int
    """One move changes a seat's `score` reward over an episode by at most this much."""
    spread: ClassVar[float]
    """A deal's reward strays about this far from its mean, which scales searches and values."""
    observation_layout: Layout
    """This gives the observation's `size` and the `indices` of its fields, and can `decode` it."""
    state_layout: Layout
    """This is the layout of `state()`: the observation, then the hidden cards."""
    history_size: int
    """A history is this long, padding included."""
    score_limits: tuple[int, int]
    """In an unfinished match, a seat's score lies within these limits."""

    def __init__(self, max_deals: int | None, **options: Any) -> None:
        if max_deals is not None:
            max_deals = whole_number("max_deals", max_deals, 1, MAX_DEALS)
        self.max_deals = max_deals
        self._options = options | {"max_deals": max_deals}

    @abstractmethod
    def settings(self) -> dict[str, int]:
        """Return the values of the state's fields that the options fix."""

    @abstractmethod
    def why_illegal(self, s: State, action: int) -> str:
        """Describe the rule that an illegal action breaks."""

    @abstractmethod
    def display(self, s: State) -> Display: ...

    @abstractmethod
    def explain(self, s: State, names: Sequence[str]) -> list[str]:
        """Return sentences that explain how a finished deal was scored."""

    @abstractmethod
    def style(self, finished: States) -> dict[str, NDArray[Any]]:
        """Return figures, each (deals, players), on how the seats played these finished deals."""

    @abstractmethod
    def score_bounds(self, s: State) -> tuple[list[int], list[int]]:
        """Return a lower and an upper bound on each seat's total at the end of the episode."""

    @abstractmethod
    def why_not_held(self, view: State, seat: int, card: int) -> str | None:
        """Describe what proves that another seat lacks an unseen card, or return None."""

    def arrange(self, view: State, diagram: Diagram) -> None:
        """Set `tricks` and the game's own fields as they were before the diagram's trick began.

        Raise `OptionError` if no deal could have led there.
        """
        raise OptionError(f"A position of {self.title} cannot be given as a diagram")

    @property
    def variant_title(self) -> str:
        """Return what players call the game under these rules, such as Schnapsen."""
        return self.title

    def stage(self, states: States) -> Ints:
        """Return each table's stage of the deal, as an index into `stages`."""
        tricks: Ints = states["tricks"].sum(axis=1) * len(self.stages) // self.hand_size
        return tricks

    def cards_on_show(self, states: States) -> Ints:
        """Return, for each table, the cards that everybody has seen but nobody has played."""
        return np.zeros(len(states), np.int64)

    def put_on_stock(self, view: State, card: int) -> None:
        """Make this the next card that anyone draws."""
        raise NotImplementedError

    def cards_held(self, s: State, seat: int) -> int:
        """Return how many cards the seat holds. That is public, so a view will do."""
        return self.hand_size - int(s.played[seat]).bit_count()

    def stock(self, states: States) -> NDArray[np.int8]:
        """Return the stock from its top to the face-up card, for states at a deal's start."""
        return np.empty((len(states), 0), np.int8)

    @property
    def observation_layouts(self) -> Mapping[int, Layout]:
        """Return the layouts by version. Fields are only added, so older models can still play."""
        return {self.observation_version: self.observation_layout}

    @property
    def fixed_deals(self) -> int | None:
        """Return how many deals every episode has, or None if that varies."""
        return 1 if self.max_deals == 1 else None

    @property
    def options(self) -> dict[str, Any]:
        """Return the options with which `make_game` would make this game again."""
        return dict(self._options)

    @property
    def belief_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.beliefs}

    @cached_property
    def blank(self) -> States:
        """Return an array of one state, with the options set and no cards."""
        blank = np.zeros(1, self.code.STATE)
        fields = {"players": self.players, "viewer": NOBODY, "max_deals": self.max_deals or 0}
        for field, value in (fields | self.settings()).items():
            blank[field] = value
        return blank

    @cached_property
    def card_numbers(self) -> list[int]:
        return members(self.cards)

    @cached_property
    def action_numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.action_names)}

    @cached_property
    def card_of_action(self) -> Ints:
        """Return the card that each action plays, or NO_CARD if it plays none."""
        numbers = {name: number for number, name in enumerate(self.deck.names)}
        return np.array(
            [numbers.get(name.rpartition("-")[2], NO_CARD) for name in self.action_names]
        )

    @cached_property
    def actions_in(self) -> Lister[Card | str]:
        pairs = zip(self.action_names, self.card_of_action, strict=True)
        return Lister([name if card == NO_CARD else self.deck.card(name) for name, card in pairs])

    @cached_property
    def history_names(self) -> tuple[str, ...]:
        """Return the name of each token that a history can hold."""
        tokens, cards = self.code.TOKENS, self.deck.names
        return (
            *self.action_names,
            *(f"got-{card}" for card in cards),
            *(f"dealer+{places}" for places in range(tokens.face_up - tokens.dealer)),
            *(f"face-up-{card}" for card in cards if self.stock_size),
        )

    @cached_property
    def card_played_by(self) -> dict[str, int]:
        """Map each action's name to a bitboard of the card that it plays, which may be empty."""
        cards = zip(self.action_names, self.card_of_action.tolist(), strict=True)
        return {name: 1 << card if card >= 0 else 0 for name, card in cards}

    @cached_property
    def symmetries(self) -> tuple[Symmetry, ...]:
        """Return the permutations of the suits that the rules allow, the identity first."""
        return symmetries_of(self)

    @property
    def resolved_rules(self) -> dict[str, Any]:
        """Return every rule that a bot may need, whether an option or a preset gave it."""
        deck = {"cards": self.deck.names_in(self.cards), "ranks": self.deck.ranks}
        sizes = {"players": self.players, "hand_size": self.hand_size}
        return deck | sizes | {"deals": self.fixed_deals or self.max_deals}

    def action(self, typed: str, offered: Collection[str] = ()) -> int:
        """Return an action's number, from its name as people type it: `10h`, `marry K♥`.

        If some actions are `offered`, the error for a typo suggests only those.
        """
        if isinstance(typed, str) and typed in self.action_numbers:
            return self.action_numbers[typed]
        plain = [name for name in self.action_names if name not in self.deck.names]
        words = str(typed)[:LONGEST_NAME].strip().lower().replace("-", " ").split(maxsplit=1)
        if not words or not nearest(words[0], {name.partition("-")[0] for name in plain}):
            return self.deck.number(typed)
        cards = [self.deck.names[self.deck.number(card)] for card in words[1:]]
        name = "-".join([words[0], *cards])
        return self.action_numbers[
            one_of("action", name, [name] if name in plain else offered or plain)
        ]

    def skipped(self, switches: Mapping[str, object], default: bool) -> Bitboard:
        """Return the ruinous actions that options such as `close=False` switch off."""
        for name in switches:
            one_of(f"{self.title} random-play option", name, self.ruinous_actions)
        return sum(
            1 << self.action_names.index(name)
            for name in self.ruinous_actions
            if not true_or_false(name, switches.get(name, default))
        )

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Game) or self.code is not other.code:
            return False
        return self.blank.tobytes() == other.blank.tobytes()

    def __hash__(self) -> int:
        return hash(self.blank.tobytes())

    def __reduce__(self) -> tuple[Any, ...]:
        return _remake, (type(self), self._options)

    def __str__(self) -> str:
        given = (f"{key}={value}" for key, value in self._options.items() if value is not None)
        return ", ".join([self.title, *given])

    def __repr__(self) -> str:
        given = (f"{key}={value!r}" for key, value in self._options.items() if value is not None)
        return f"make_game({', '.join([repr(self.name), *given])})"


def _remake(kind: Callable[..., Game], options: dict[str, Any]) -> Game:
    return kind(**options)
