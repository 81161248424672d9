"""Both games in OpenSpiel. Importing this module registers `cardenvs_66` and `cardenvs_369`.

Chance picks the first dealer, and then before each deal every card: the hands by seat, then any
stock from its top. The players see their cards once the last is dealt.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from cardenvs.core.compiler.intrinsics import members
from cardenvs.core.errors import IllegalActionError, OptionError, OutOfOrderError, require_extra
from cardenvs.core.specs import parse_value
from cardenvs.core.streams import KEY_BITS, key_from
from cardenvs.core.types import Bits, States
from cardenvs.engine.arrays import action_masks, histories, observe
from cardenvs.engine.inputs import as_seat, check_legal
from cardenvs.engine.kernel_types import no_pool
from cardenvs.engine.kernels import stepping
from cardenvs.engine.matches import Matches
from cardenvs.engine.rewinding import rewound
from cardenvs.engine.templates import kernels_for
from cardenvs.engine.views import views_of, worlds_of
from cardenvs.games import make_game
from cardenvs.games.history import PADDING
from cardenvs.games.protocol import Game
from cardenvs.games.sixty_six.game import PRESETS
from cardenvs.games.three_six_nine.game import USUAL_PENALTY_COUNTS
from cardenvs.games.three_six_nine.rules import MAX_PLAYERS, MIN_PLAYERS
from cardenvs.render.modes import render

require_extra("open-spiel", "cardenvs.envs.open_spiel")

import pyspiel  # noqa: E402

# OpenSpiel fills in every default, and a boolean has no third value for "not given".
AS_THE_PRESET = -1
_PARAMETERS: dict[str, dict[str, int | str]] = {
    "66": {"rules": "standard", **dict.fromkeys(PRESETS["standard"], AS_THE_PRESET)},
    "369": {"players": 4, "penalty_counts": "/".join(map(str, USUAL_PENALTY_COUNTS))},
}
_PLAYERS = {"66": (2, 2), "369": (MIN_PLAYERS, MAX_PLAYERS)}
_CHANCE, _TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)
_ROW = np.zeros(1, np.int64)


def _game_type(name: str) -> Any:
    kinds, rules = pyspiel.GameType, make_game(name)
    return kinds(
        short_name=f"cardenvs_{name}",
        long_name=f"cardenvs {rules.title}",
        dynamics=kinds.Dynamics.SEQUENTIAL,
        chance_mode=kinds.ChanceMode.EXPLICIT_STOCHASTIC,
        information=kinds.Information.IMPERFECT_INFORMATION,
        utility=kinds.Utility.ZERO_SUM if rules.code.ZERO_SUM else kinds.Utility.GENERAL_SUM,
        reward_model=kinds.RewardModel.TERMINAL,
        min_num_players=_PLAYERS[name][0],
        max_num_players=_PLAYERS[name][1],
        provides_information_state_string=True,
        provides_information_state_tensor=True,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=_PARAMETERS[name] | {"max_deals": 1},
    )


def _options(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Convert OpenSpiel's parameters to the options of `make_game`."""
    options = dict(parameters)
    for name, usual in PRESETS["standard"].items():
        if options.get(name) == AS_THE_PRESET:
            del options[name]
        elif isinstance(usual, bool) and options.get(name) in (0, 1):
            options[name] = bool(options[name])
    if "penalty_counts" in options:  # A comma would end the parameter in a game's string.
        options["penalty_counts"] = parse_value(options["penalty_counts"].replace("/", ","))
    return options


class SpielGame(pyspiel.Game):  # type: ignore[misc]
    """An OpenSpiel game, made by `pyspiel.load_game`.

    An episode pays the sum of its deals' `score` rewards.
    """

    name: ClassVar[str]

    def __init__(self, parameters: Mapping[str, Any]) -> None:
        rules, parameters = make_game(self.name, **_options(parameters)), dict(parameters)
        if str(parameters.get("penalty_counts")).isdigit():
            parameters["penalty_counts"] += "/"  # Or the game's string would give it as an integer.
        fresh = Matches(rules, 1)
        fresh.reset(0)
        lowest, highest = rules.score_bounds(fresh.states[0])
        deals, zero_sum = int(rules.blank["max_deals"][0]), rules.code.ZERO_SUM
        info = pyspiel.GameInfo(
            num_distinct_actions=len(rules.action_names),
            max_chance_outcomes=len(rules.deck) + rules.players,
            num_players=rules.players,
            min_utility=-max(highest) if zero_sum else min(lowest),
            max_utility=max(highest),
            utility_sum=0.0 if zero_sum else None,
            max_game_length=deals * rules.code.STATE["moves"].shape[0],
        )
        super().__init__(_game_type(self.name), info, parameters)
        self.rules, self.deals = rules, deals

    def new_initial_state(self) -> SpielState:
        return SpielState(self)

    def max_chance_nodes_in_history(self) -> int:
        return 1 + self.deals * len(self.rules.card_numbers)

    def make_py_observer(self, kind: Any = None, parameters: Any = None) -> _Observer:
        if isinstance(kind, Mapping):  # OpenSpiel passes only parameters for its default kind.
            kind, parameters = None, kind
        if parameters:
            raise OptionError(f"The observers take no parameters, not {parameters}")
        own_cards = pyspiel.PrivateInfoType.SINGLE_PLAYER
        if kind is not None and not (kind.public_info and kind.private_info == own_cards):
            raise OptionError("The observers show what one player knows, public and private")
        return _Observer(self.rules, self.deals if kind is not None and kind.perfect_recall else 0)

    def __reduce__(self) -> tuple[Any, ...]:
        return _load, (str(self),)  # OpenSpiel's own way would lose the attributes.


def _load(description: str) -> Any:
    """Load a game. Unpickling this function imports this module, which registers the games."""
    return pyspiel.load_game(description)


class SpielState(pyspiel.State):  # type: ignore[misc]
    """An OpenSpiel state, which holds the engine's state for each deal so far.

    A chance outcome is a card's number or, for the dealer, the deck's size plus the seat.

    OpenSpiel deep-copies the attributes at every `clone`, so they are all immutable.
    """

    def __init__(self, game: SpielGame) -> None:
        super().__init__(game)
        self._dealer: int | None = None
        self._dealt = b""  # The cards so far, while chance is dealing.
        self._deals: tuple[bytes, ...] = ()  # The engine's last state in each deal.
        self._player = _CHANCE

    @property
    def rules(self) -> Game:
        rules: Game = self.get_game().rules
        return rules

    def deals(self) -> States:
        """Return a copy of the engine's state in each deal so far, with all the cards."""
        return np.frombuffer(bytearray().join(self._deals), self.rules.code.STATE)

    def current_player(self) -> int:
        return self._player

    def is_terminal(self) -> bool:
        return self._player == _TERMINAL

    def chance_outcomes(self) -> list[tuple[int, float]]:
        outcomes = self._outcomes()
        return [(outcome, 1 / len(outcomes)) for outcome in outcomes]

    def returns(self) -> list[float]:
        if not self.is_terminal():
            return [0.0] * self.rules.players
        totals: list[float] = worlds_of(self.rules, self.deals()).rewards().sum(axis=0).tolist()
        return totals

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> SpielState:
        """Sample a state, with a full history, that the player cannot tell from this one."""
        rules, state = self.rules, SpielState(self.get_game())
        seat, deals = as_seat(rules, player), self.deals()
        rng = np.random.default_rng(int(sampler() * (1 << KEY_BITS)))
        if self._dealer is not None:
            state.apply_action(len(rules.deck) + self._dealer)
        for number in range(len(deals)):
            for action in _resampled_deal(rules, deals[number : number + 1], seat, rng):
                state.apply_action(action)
        for _ in self._dealt:
            state.apply_action(rng.choice(state._outcomes()))
        return state

    def __str__(self) -> str:
        rules, lines = self.rules, []
        if self._deals:
            lines.append(render("ansi", rules, self.deals()[-1], None))
        if self._player == _CHANCE:
            lines.append(" ".join(["Dealing:", *(rules.deck.names[card] for card in self._dealt)]))
        return "\n".join(lines)

    def _legal_actions(self, player: int) -> list[int]:
        mask = action_masks(self.rules, self.deals()[-1:], np.array([player]))[0]
        actions: list[int] = mask.nonzero()[0].tolist()
        return actions

    def _action_to_string(self, player: int, action: int) -> str:
        if player != _CHANCE:
            return self.rules.action_names[action]
        cards = self.rules.deck.names
        return f"deal-{cards[action]}" if action < len(cards) else f"dealer-{action - len(cards)}"

    def _apply_action(self, action: int) -> None:
        rules = self.rules
        if self._player == _TERMINAL:
            raise OutOfOrderError("The episode is over")
        if self._player != _CHANCE:
            states, actions = self.deals()[-1:], np.array([action])
            check_legal(rules, states, _ROW, actions)
            kernels_for(rules)[stepping.move](states, _ROW, actions)
            self._keep(self._deals[:-1], states)
        elif action not in self._outcomes():
            raise IllegalActionError(f"{action} is not among the outcomes of this chance node")
        elif self._dealer is None:
            self._dealer = action - len(rules.deck)
        else:
            self._dealt += bytes([action])
            if len(self._dealt) == len(rules.card_numbers):
                self._begin_deal(self._dealer)

    def _outcomes(self) -> Sequence[int]:
        rules = self.rules
        if self._dealer is None:
            return range(len(rules.deck), len(rules.deck) + rules.players)
        return [card for card in rules.card_numbers if card not in self._dealt]

    def _begin_deal(self, first_dealer: int) -> None:
        rules, kernels = self.rules, kernels_for(self.rules)
        # The engine reads only this deal's row, and would shuffle for a deal that had none.
        chosen = np.tile(np.frombuffer(self._dealt, np.int8), (self.get_game().deals, 1))
        dealing = no_pool(rules)._replace(chosen=chosen)
        if self._deals:
            states = self.deals()[-1:]
            kernels[stepping.start_next_deals](states, _ROW, dealing, False)
        else:
            states = rules.blank.copy()
            opening = stepping.Opening(False, first_dealer, 0, np.empty(0, np.int64))
            kernels[stepping.start_matches](states, 0, _ROW, False, opening, dealing)
        self._dealt = b""
        self._keep(self._deals, states)

    def _keep(self, earlier: tuple[bytes, ...], states: States) -> None:
        self._deals = (*earlier, states.tobytes())
        if states["deal_over"][0]:
            self._player = _TERMINAL if states["match_over"][0] else _CHANCE
        else:
            self._player = int(states["player"][0])


def _resampled_deal(rules: Game, deal: States, seat: int, rng: np.random.Generator) -> list[int]:
    """Return a deal's chance outcomes and moves, with the seat's unseen cards drawn anew."""
    moves = deal["moves"][0, : deal["move_count"][0]].astype(np.int64)
    view, positions = views_of(rules, deal, _ROW, seat), np.empty(len(moves), deal.dtype)
    replay, none_chosen = kernels_for(rules)[stepping.replay], no_pool(rules).chosen
    while True:
        start = rewound(rules, view.sampled_with(key_from(rng), 1), key_from(rng))
        hands = start["hands"][0, : rules.players].tolist()
        cards = [card for hand in hands for card in members(hand)] + rules.stock(start)[0].tolist()
        # The sampler does not know what the last reply of a finished deal ruled out.
        if replay(start, moves, none_chosen, positions) == len(moves):
            return [*cards, *moves.tolist()]


class _Observer:
    """An observer of one seat. For an information state, it adds the history of every deal.

    A history's numbers, plus one, are written in binary, lowest bit first. OpenSpiel passes tensors
    as lists of floats, and one-hot rows would make its learners several times slower.
    """

    def __init__(self, rules: Game, deals_recalled: int) -> None:
        self._rules, self._recalls = rules, deals_recalled > 0
        size = rules.observation_layout.size
        self._bits = np.arange(len(rules.history_names).bit_length(), dtype=np.int8)
        shape = (deals_recalled, rules.history_size, len(self._bits))
        self.tensor = np.zeros(rules.players + size + np.prod(shape), np.float32)
        player, observation, history = np.split(self.tensor, [rules.players, rules.players + size])
        self.dict = {"player": player, "observation": observation}
        if self._recalls:
            self.dict["history"] = history.reshape(shape)

    def set_from(self, state: SpielState, player: int) -> None:
        seat, deals = as_seat(self._rules, player), state.deals()
        self.tensor.fill(0)
        self.dict["player"][seat] = 1
        if len(deals):
            self.dict["observation"][:] = observe(self._rules, deals[-1:], np.array([seat]))[0][0]
        if self._recalls:
            codes = self._histories(deals, seat)[..., np.newaxis] - PADDING
            self.dict["history"][: len(deals)] = codes >> self._bits & 1

    def string_from(self, state: SpielState, player: int) -> str:
        seat, deals = as_seat(self._rules, player), state.deals()
        if len(deals) and not self._recalls:
            return str(views_of(self._rules, deals[-1:], _ROW, seat, single=True))
        names = self._rules.history_names
        lines = (
            " ".join([names[token] for token in tokens if token != PADDING])
            for tokens in self._histories(deals, seat).tolist()
        )
        return "\n".join([f"player_{seat}", *lines])

    def _histories(self, deals: States, seat: int) -> Bits:
        return histories(self._rules, deals, np.full(len(deals), seat))


class _SixtySix(SpielGame):
    name = "66"


class _ThreeSixNine(SpielGame):
    name = "369"


# Classes, because OpenSpiel would free a function after Python has shut down, and abort.
for _kind in (_SixtySix, _ThreeSixNine):
    pyspiel.register_game(_game_type(_kind.name), _kind)
