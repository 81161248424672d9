"""This is the `Game` of 3-6-9: its options, its messages and its display."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cardenvs.core.cards import SUIT_NAMES
from cardenvs.core.checks import shown, whole_number
from cardenvs.core.compiler.intrinsics import members
from cardenvs.core.errors import OptionError
from cardenvs.core.text import counted
from cardenvs.core.types import State, States
from cardenvs.games.diagrams import Diagram
from cardenvs.games.protocol import Display, Game, SeatDisplay
from cardenvs.games.three_six_nine import compiled, observation, rules
from cardenvs.games.three_six_nine.diagram import arrange
from cardenvs.games.three_six_nine.facts import FACTS

USUAL_PENALTY_COUNTS = (3, 6, 9)
MAX_PENALTY_FACTOR = 2
_FATES = ("lost", "subtracted", "subtracted twice")  # By the penalty factor.


class ThreeSixNine(Game):
    name = "369"
    title = "3-6-9"
    code = compiled
    deck = rules.DECK
    action_names = deck.names
    observation_version = 1
    spread = 6.0
    beliefs = ("penalty_counts", "penalty_factor")
    hooks = ("points", "danger", "penalty")
    facts = FACTS
    score_limits = (-300, 300)  # Beyond any that play can reach, and within the observation.

    def __init__(
        self,
        players: int = 4,
        penalty_counts: Iterable[int] | int | None = USUAL_PENALTY_COUNTS,
        max_deals: int | None = None,
        penalty_factor: int = 1,
    ) -> None:
        self.players = whole_number("players", players, rules.MIN_PLAYERS, rules.MAX_PLAYERS)
        self.cards = rules.CARDS_IN_USE[self.players]
        self.hand_size = self.cards.bit_count() // self.players
        self.penalty_counts = self._checked_counts(penalty_counts)
        factor = whole_number("penalty_factor", penalty_factor, 0, MAX_PENALTY_FACTOR)
        self.penalty_factor = factor if self.penalty_counts else 1
        # Deals are independent, so a move decides at most between one deal's best and worst.
        threes = rules.POINTS_PER_THREE * rules.THREES.bit_count()
        self.stake = (
            self.hand_size
            + threes
            + self.penalty_factor * (max(self.penalty_counts, default=0) + threes)
        )
        self.observation_layout, self.state_layout = observation.layouts(self.players)
        self.history_size = 1 + self.hand_size + len(self.deck)
        # Named only if unusual, so that records and runs that never name it stay as they are.
        unusual = {"penalty_factor": self.penalty_factor} if self.penalty_factor != 1 else {}
        super().__init__(
            max_deals, players=self.players, penalty_counts=self.penalty_counts, **unusual
        )

    def _checked_counts(self, counts: Iterable[int] | int | None) -> tuple[int, ...]:
        if counts is None:  # As a spec reads `penalty_counts=none`.
            return ()
        if isinstance(counts, int):
            counts = [counts]
        if isinstance(counts, str | bytes) or not isinstance(counts, Iterable):
            raise OptionError(f"penalty_counts must be a list of trick counts, not {shown(counts)}")
        name = f"With {self.players} players, each of penalty_counts"
        return tuple(sorted({whole_number(name, count, 0, self.hand_size) for count in counts}))

    def settings(self) -> dict[str, int]:
        deals = rules.DEALS_IN_A_MATCH[self.players]
        return {
            "hand_size": self.hand_size,
            "penalty_factor": self.penalty_factor,
            "max_deals": min(deals, self.max_deals or deals),
            "penalty_counts": sum(1 << count for count in self.penalty_counts),
        }

    def why_illegal(self, s: State, action: int) -> str:
        if not self.cards >> action & 1:
            return f"it is left out of the deck with {self.players} players"
        if not s.hands[s.player] >> action & 1:
            return "it is not in the player's hand"
        return f"the player must follow suit with {SUIT_NAMES[s.suit_led]}"

    def why_not_held(self, view: State, seat: int, card: int) -> str | None:
        suit = card // rules.RANK_COUNT
        is_void = view.voids[seat] >> suit & 1
        return f"it failed to follow {SUIT_NAMES[suit]} earlier" if is_void else None

    def arrange(self, view: State, diagram: Diagram) -> None:
        arrange(self, view, diagram)

    @property
    def resolved_rules(self) -> dict[str, Any]:
        scoring = {
            "penalty_counts": self.penalty_counts,
            "penalty_factor": self.penalty_factor,
            "points_per_three": rules.POINTS_PER_THREE,
        }
        return super().resolved_rules | scoring

    def display(self, s: State) -> Display:
        threes = members(rules.THREES)
        seats = [
            SeatDisplay(
                [],
                in_danger=s.tricks[seat] in self.penalty_counts,
                captured=sum(1 << threes[suit] for suit in members(s.threes[seat])),
            )
            for seat in range(self.players)
        ]
        counts = "/".join(map(str, self.penalty_counts)) or "none"
        return Display(
            [f"{counted(s.tricks_left, 'trick')} left", f"penalty counts {counts}"], seats
        )

    def explain(self, s: State, names: Sequence[str]) -> list[str]:
        lines = []
        for seat, name in enumerate(names):
            tricks, threes = int(s.tricks[seat]), int(s.threes[seat]).bit_count()
            bonus = f" and {counted(threes, 'three')} at {rules.POINTS_PER_THREE}" if threes else ""
            penalty = (
                f", {_FATES[self.penalty_factor]} for ending on {tricks}"
                if tricks in self.penalty_counts
                else ""
            )
            lines.append(
                f"{name}: {counted(tricks, 'trick')}{bonus}{penalty}: {s.points[seat]:+}. "
                f"Total {s.scores[seat]}."
            )
        return lines

    def style(self, finished: States) -> dict[str, NDArray[Any]]:
        tricks = finished["tricks"][:, : self.players]
        return {
            "penalty_rate": finished["penalty_counts"][:, np.newaxis] >> tricks & 1,
            "threes": np.bitwise_count(finished["threes"][:, : self.players]),
        }

    def score_bounds(self, s: State) -> tuple[list[int], list[int]]:
        all_threes = rules.THREES.bit_count()
        caught = np.bitwise_count(s.threes[: self.players]).tolist()
        later = self._outcomes(0, 0, self.hand_size, all_threes)
        deals_left = int(s.max_deals - s.deal) - 1
        lowest, highest = [], []
        for seat, threes in enumerate(caught):
            now = self._outcomes(
                int(s.tricks[seat]), threes, s.tricks_left, all_threes - sum(caught)
            )
            lowest.append(int(s.scores[seat]) + min(now) + deals_left * min(later))
            highest.append(int(s.scores[seat]) + max(now) + deals_left * max(later))
        return lowest, highest

    def _outcomes(self, tricks: int, threes: int, tricks_left: int, loose_threes: int) -> list[int]:
        """Return the extremes of a deal's points, for each number of further tricks."""
        return [
            (-self.penalty_factor if tricks + more in self.penalty_counts else 1)
            * (tricks + more + rules.POINTS_PER_THREE * (threes + caught))
            for more in range(tricks_left + 1)
            for caught in (0, loose_threes if more else 0)
        ]

    @property
    def fixed_deals(self) -> int:
        return self.settings()["max_deals"]
