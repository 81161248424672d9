"""What a game provides. The engine, the agents and the environments know nothing else of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cardenvs.core.cards import LONGEST_NAME, Card, Deck, Lister
from cardenvs.core.checks import nearest, one_of, true_or_false, whole_number
from cardenvs.core.compiler.intrinsics import members
from cardenvs.core.layout import Layout
from cardenvs.core.types import Bitboard, Bits, Flags, Floats, Ints, Key, State, States
from cardenvs.games import solving
from cardenvs.games.facts import COMMON_FACTS, Fact
from cardenvs.games.history import Tokens
from cardenvs.games.solving import Solver
from cardenvs.games.state import MAX_DEALS, NO_CARD, NOBODY
from cardenvs.games.symmetries import Symmetry, symmetries_of


class CompiledGame(Protocol):
    """A module of compiled functions, each on one state `s`."""

    __name__: str
    STATE: np.dtype[Any]
    ACTION_COUNT: int
    ZERO_SUM: bool
    """Whether what one seat scores counts against the others in the `score` reward."""
    SAMPLER_SIZE: int
    TOKENS: Tokens

    def shuffle(self, s: State, key: Key) -> None:
        """Deal random cards, by seat."""

    def lay_out(self, s: State, cards: Bits) -> None:
        """Deal these cards: the hands by seat, then the stock from its top."""

    def begin_deal(self, s: State) -> None:
        """Set the game's own fields for the cards just dealt."""

    def legal(self, s: State) -> Bitboard:
        """The actions open to the seat to move, in a deal that is not over."""

    def distinct(self, s: State) -> Bitboard:
        """The legal actions, less any that does just what the next lower legal one does."""

    def play(self, s: State, action: int) -> None:
        """Make a legal move. If it ends the deal, set `deal_over` and `points`."""

    def heading(self, s: State) -> Bitboard:
        """The cards that would be the best of the trick so far."""

    def cards_shown_by(self, s: State, action: int) -> Bitboard:
        """Those that the mover must hold to make this move."""

    def next_dealer(self, s: State) -> int: ...

    def target_reached(self, s: State) -> bool:
        """Whether the scores end the match."""

    def observe(self, s: State, seat: int, out: Bits) -> None:
        """Write every byte of the seat's observation, from what the seat knows."""

    def disclose(self, s: State, seat: int, out: Bits) -> None:
        """Write what `state()` adds to the seat's observation: the hidden cards."""

    def write_history(self, s: State, seat: int, out: Bits) -> None:
        """Write every byte of the seat's history, which `recall` has made whole."""

    def recall(self, s: State, seat: int, key: Key) -> None:
        """Where a sampled hand has no past, make up when the seat got each card."""

    def danger(self, s: State, seat: int) -> float:
        """What the `danger` hook charges the seat for the move just made."""

    def hide(self, s: State, seat: int) -> None:
        """Erase the cards that the seat does not know."""

    def prepare_sampler(self, view: State, sampler: Floats) -> None:
        """Work out, once for a view, whatever `sample` needs."""

    def count_layouts(self, view: State, sampler: Floats) -> float:
        """In how many ways the hands can lie. It is infinite while a stock's order matters too."""

    def sample(self, world: State, sampler: Floats, key: Key) -> None:
        """Fill in the hidden cards of a copy of that view."""

    def retrace(self, world: State, key: Key, cards: Bits) -> None:
        """Write cards for `lay_out` from which this deal's moves would lead to the world."""

    def points_so_far(self, s: State, seat: int) -> float:
        """A potential: what the seat has collected in the deal, on the scale of its reward."""

    def match_worth(self, s: State, seat: int) -> float:
        """What the deal just scored is worth towards winning the match, on the scale of margin."""

    def win_chance(self, s: State, seat: int) -> float:
        """Between equals, after a deal that did not end the match."""

    def points_to_come(self, s: State, seat: int) -> float:
        """Likewise, what the seat will still score, as far as that depends on the scores."""

    def draws_remain(self, s: State) -> bool:
        """Whether the order of a stock can still matter."""

    def reshuffle(self, s: State, key: Key) -> None:
        """Put any face-down stock in a new order."""

    def align_draws(self, s: State, action: int) -> None:
        """Before a move, reorder the stock so that each seat draws the same card whoever wins.

        A shuffled stock stays shuffled, and the luck of the draw cancels between moves.
        """

    def heuristic(self, view: State) -> int:
        """A club player's move."""


class Transition(NamedTuple):
    """One move at each of `n` tables, as a shaping hook sees it. The arrays are read-only."""

    game: "Game"
    mover: Ints
    """(n,). The seat that moved."""
    action: Ints
    """(n,)."""
    before: States
    """(n,). The states before the move."""
    after: States
    """Straight after the move. A deal that it ended is still on the table."""
    next: States
    """After any new deal. Once the episode is over, the same as `after`."""

    @property
    def done(self) -> Flags:
        """Where the episode is over."""
        return self.after["match_over"]


Hook: TypeAlias = Callable[[Transition], ArrayLike]
"""Returns a reward for every table and seat."""


class SeatDisplay(NamedTuple):
    notes: list[str]
    in_danger: bool = False
    """Whether its count of tricks would be punished."""
    shown: Bitboard = 0
    captured: Bitboard = 0
    """The cards in its tricks that are worth showing."""


class Display(NamedTuple):
    """What a picture of the table shows beside hands, tricks and scores. All of it is public."""

    facts: list[str]
    seats: list[SeatDisplay]
    face_up: int | None = None


class Game(ABC):
    """A game with its options settled. Games with equal options are equal."""

    name: ClassVar[str]
    """`369` or `66`."""
    title: ClassVar[str]
    unit: ClassVar[str] = "points"
    """What its scores count."""
    code: CompiledGame
    solver: Solver = solving
    deck: ClassVar[Deck]
    action_names: ClassVar[tuple[str, ...]]
    """By number."""
    observation_version: ClassVar[int]
    """Raise it when fields are added, and keep the old layout in `observation_layouts`."""
    ruinous_actions: ClassVar[tuple[str, ...]] = ()
    """Actions that throw a deal away when taken at random, so that random play can skip them."""
    beliefs: ClassVar[tuple[str, ...]] = ()
    """Options that change only the scoring, so that a bot can play under a false idea of them."""
    hooks: ClassVar[tuple[str, ...]] = ("points",)
    """The built-in shaping hooks that it has."""
    facts: ClassVar[Mapping[str, Fact]] = COMMON_FACTS
    stages: ClassVar[tuple[str, ...]] = ("opening", "middle", "ending")

    players: int
    """How many seats there are."""
    hand_size: int
    stock_size: int = 0
    cards: Bitboard
    """The part of the deck in use."""
    stake: int
    """A bound on how much one move can change a seat's `score` reward over an episode."""
    spread: ClassVar[float]
    """About how far a deal's reward strays from its mean: the scale of searches and values."""
    observation_layout: Layout
    """The observation's `size` and the `indices` of its fields, and how to `decode` it."""
    state_layout: Layout
    """The same for `state()`."""
    history_size: int
    """The length of a history, padding included."""
    score_limits: tuple[int, int]
    """The least and most that a seat can have in a match that goes on."""

    def __init__(self, max_deals: int | None, **options: Any) -> None:
        if max_deals is not None:
            max_deals = whole_number("max_deals", max_deals, 1, MAX_DEALS)
        self.max_deals = max_deals
        self._options = options | {"max_deals": max_deals}

    @abstractmethod
    def settings(self) -> dict[str, int]:
        """The state's fields that the options fix."""

    @abstractmethod
    def why_illegal(self, s: State, action: int) -> str:
        """The rule that an illegal action breaks."""

    @abstractmethod
    def display(self, s: State) -> Display: ...

    @abstractmethod
    def explain(self, s: State, names: Sequence[str]) -> list[str]:
        """How a finished deal was scored, in sentences."""

    @abstractmethod
    def style(self, finished: States) -> dict[str, NDArray[Any]]:
        """Figures that show how each seat played these finished deals."""

    @abstractmethod
    def score_bounds(self, s: State) -> tuple[list[int], list[int]]:
        """By seat, totals that the episode can end neither below nor above."""

    @abstractmethod
    def why_not_held(self, view: State, seat: int, card: int) -> str | None:
        """What proves that another seat lacks a card that the viewer has not seen."""

    def stage(self, states: States) -> Ints:
        """By table, the place in `stages`."""
        tricks: Ints = states["tricks"].sum(axis=1) * len(self.stages) // self.hand_size
        return tricks

    def cards_on_show(self, states: States) -> Ints:
        """By table, the cards that everybody has seen but nobody has played."""
        return np.zeros(len(states), np.int64)

    def put_on_stock(self, view: State, card: int) -> None:
        """Make this the next card that anyone draws."""
        raise NotImplementedError

    def cards_held(self, s: State, seat: int) -> int:
        """How many. It is public, so this holds for a view too."""
        return self.hand_size - int(s.played[seat]).bit_count()

    def stock(self, states: States) -> NDArray[np.int8]:
        """The stock as dealt, from its top to the face-up card, for states at a deal's start."""
        return np.empty((len(states), 0), np.int8)

    @property
    def observation_layouts(self) -> Mapping[int, Layout]:
        """By version. Fields are only ever added, so a model for an older one can still play."""
        return {self.observation_version: self.observation_layout}

    @property
    def fixed_deals(self) -> int | None:
        """How many deals every episode has, if that is fixed."""
        return 1 if self.max_deals == 1 else None

    @property
    def options(self) -> dict[str, Any]:
        """What `make_game` needs, with the name, to make this game again."""
        return dict(self._options)

    @property
    def belief_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.beliefs}

    @cached_property
    def blank(self) -> States:
        """One state with the options set and no cards."""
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
        """NO_CARD for an action that plays none."""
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
        """What each number in a history means."""
        tokens, cards = self.code.TOKENS, self.deck.names
        return (
            *self.action_names,
            *(f"got-{card}" for card in cards),
            *(f"dealer+{places}" for places in range(tokens.face_up - tokens.dealer)),
            *(f"face-up-{card}" for card in cards if self.stock_size),
        )

    @cached_property
    def card_played_by(self) -> dict[str, int]:
        """By an action's name: a bitboard of the card that it plays, if any."""
        cards = zip(self.action_names, self.card_of_action.tolist(), strict=True)
        return {name: 1 << card if card >= 0 else 0 for name, card in cards}

    @cached_property
    def symmetries(self) -> tuple[Symmetry, ...]:
        """The permutations of the suits that the rules allow. The first changes nothing."""
        return symmetries_of(self)

    @property
    def resolved_rules(self) -> dict[str, Any]:
        """Every rule that a bot may need, whether an option gave it or a preset did."""
        deck = {"cards": self.deck.names_in(self.cards), "ranks": self.deck.ranks}
        sizes = {"players": self.players, "hand_size": self.hand_size}
        return deck | sizes | {"deals": self.fixed_deals or self.max_deals}

    def action(self, typed: str) -> int:
        """The number of an action, from its name as people type it: `10h`, `marry K♥`."""
        if isinstance(typed, str) and typed in self.action_numbers:
            return self.action_numbers[typed]
        plain = [name for name in self.action_names if name not in self.deck.names]
        words = str(typed)[:LONGEST_NAME].strip().lower().replace("-", " ").split(maxsplit=1)
        if not words or not nearest(words[0], {name.partition("-")[0] for name in plain}):
            return self.deck.number(typed)
        cards = [self.deck.names[self.deck.number(card)] for card in words[1:]]
        return self.action_names.index(one_of("action", "-".join([words[0], *cards]), plain))

    def skipped(self, switches: Mapping[str, object], default: bool) -> Bitboard:
        """The ruinous actions that are switched off, from options such as `close=False`."""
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
