"""The settings of an arena run: its checked options, which its folder stores."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from cardenvs.agents.player import Player
from cardenvs.arena import schedule
from cardenvs.arena.luck import LuckMeter
from cardenvs.arena.metrics import metrics_of, usual_metric
from cardenvs.arena.stopping import (
    FIRST_LOOK,
    MAX_BLOCKS,
    MIN_BLOCKS,
    PILOT_BLOCKS,
    blocks_to_decide,
    sequential,
)
from cardenvs.core.checks import one_of, real_number, true_or_false, whole_number
from cardenvs.core.errors import OptionError
from cardenvs.core.statistics import Moments, Scale, blocks_for
from cardenvs.games.protocol import Game

FORMAT, FORMAT_BY_PAIRS = "cardenvs arena run 1", "cardenvs round robin 1"
LENGTHS = ("blocks", "precision", "decide")
DEFAULT_MATCHES, MIN_DEFAULT_BLOCKS = 1000, 10
_LIMITS: dict[str, tuple[Callable[..., Any], tuple[float, ...]]] = {
    "blocks": (whole_number, (MIN_BLOCKS, MAX_BLOCKS)),
    "precision": (real_number, (1e-6,)),
    "decide": (real_number, (1e-6,)),
    "minutes": (real_number, (1e-4,)),
    "ms_a_move": (real_number, (1, 1e9)),
    "recorded_blocks": (whole_number, (0,)),
}


@dataclass(frozen=True)
class Settings:
    """The options that decide a run's figures, under the names that `run_arena` gives them."""

    game: Game
    field: Player | None
    round_robin: bool
    seed: int
    starts: Any
    """A summary of the pool of starts, or None if the cards are shuffled."""
    metric: str
    blocks: int | None
    precision: float | None
    decide: float | None
    minutes: float | None
    ms_a_move: float | None
    recorded_blocks: int | None
    luck: bool | None
    """None leaves it to `luck_meter`, which a round robin asks for each pair."""
    critic: str | None
    by_pairs: bool
    """Whether each pair's games are kept apart: in any round robin but one stored as `FORMAT`."""
    entrants: Mapping[str, Player]

    @classmethod
    def checked(cls, **options: Any) -> Self:
        """Make the settings from what a user gave. `entered` completes them."""
        for name, (check, limits) in _LIMITS.items():
            if options[name] is not None:
                options[name] = check(name, options[name], *limits)
        game, critic = options["game"], options["critic"]
        options |= {
            "metric": one_of("metric", options["metric"] or usual_metric(game), metrics_of(game)),
            "round_robin": true_or_false("round_robin", options["round_robin"]),
            "seed": whole_number("seed", options["seed"], 0),
            "critic": critic and str(critic),
        }
        if sum(options[name] is not None for name in LENGTHS) > 1:
            raise OptionError("Give one of blocks, precision and decide, not two")
        if options["field"] and options["round_robin"]:
            raise OptionError("Choose a field or a round robin, not both")
        if options["luck"] is not None:
            options["luck"] = true_or_false("luck", options["luck"])
        return cls(**options, by_pairs=options["round_robin"], entrants={})

    def going_on_from(self, stored: Mapping[str, Any]) -> Self:
        """Take over what a kept run has already fixed."""
        if not stored:
            return self
        settings = replace(self, by_pairs=self.round_robin and stored.get("format") != FORMAT)
        if self.luck is None and self.critic is None:
            luck = stored.get("luck")
            settings = replace(settings, luck=luck if settings.by_pairs else bool(luck))
        if stored.get("decide") and (self.blocks or not self._has_length):
            # It stopped when it looked decided, which no later play can undo: its rule stays.
            settings = replace(settings, decide=stored["decide"])
        # The default length would change with a late entry, and would undo a decision.
        if (settings.by_pairs or settings.decide) and not self._has_length:
            settings = replace(settings, blocks=stored.get("blocks"))
        return settings

    def entered(self, entrants: Mapping[str, Player]) -> Self:
        """Add the entrants, and the default length that their number gives."""
        seatings, blocks = self.seatings(len(entrants)), self.blocks
        if self.decide and len(entrants) < 2:
            raise OptionError("decide compares agents, so it needs two or more")
        if not self._has_length:
            blocks = max(MIN_DEFAULT_BLOCKS, math.ceil(DEFAULT_MATCHES / len(seatings)))
        return replace(self, entrants=entrants, blocks=blocks)

    @property
    def _has_length(self) -> bool:
        return bool(self.blocks or self.precision or self.decide or self.minutes)

    @property
    def plays_in_stages(self) -> bool:
        """Whether the figures so far decide how long it goes on."""
        return not self.blocks and bool(self.precision or self.decide)

    @property
    def first_look(self) -> int:
        return FIRST_LOOK if self.decide else PILOT_BLOCKS

    def blocks_wanted(self, moments: Moments, scale: Scale, entrants: int) -> int:
        """Return the blocks that the next stage should reach, or those played if they will do."""
        if self.decide:
            return blocks_to_decide(self.decide, moments, sequential(self.decide, scale, entrants))
        assert self.precision
        return blocks_for(self.precision, moments, scale)

    def luck_meter(self, players: Sequence[Player]) -> LuckMeter | None:
        """Return the meter for games among these players, or None if their luck is left in."""
        meter, luck = LuckMeter.of(players, self.critic), self.luck
        if luck is None:
            luck = self.critic is not None or (not self.starts and meter.saves_time(players))
        if luck and self.starts:
            raise OptionError(
                "Luck is measured against shuffled cards, so it cannot be with starts"
            )
        return meter if luck else None

    def seatings(self, entrants: int) -> list[schedule.Seating]:
        """List who sits where in a block, for this many entrants."""
        if self.field:
            return schedule.alone_in_a_field(entrants, self.game.players)
        if self.round_robin:
            return schedule.round_robin(entrants, self.game.players)
        return schedule.all_against_all(entrants, self.game.players)

    @property
    def opponents(self) -> str:
        """Who each agent plays against, in words."""
        if self.field:
            return f"each alone in a field of {self.field.name}"
        if self.round_robin:
            return "round robin"
        return {1: "against itself", 2: "head to head"}.get(len(self.entrants), "all against all")

    @property
    def seconds_a_move(self) -> float | None:
        return self.ms_a_move and self.ms_a_move / 1000

    def stored(self) -> dict[str, Any]:
        """Return the settings as `settings.json` has them."""
        as_they_are = ("metric", *_LIMITS, "starts", "seed", "critic")
        return {
            "format": FORMAT_BY_PAIRS if self.by_pairs else FORMAT,
            "game": self.game.name,
            **self.game.options,
            "agents": [[name, player.name] for name, player in self.entrants.items()],
            "field": self.opponents,
            **{name: getattr(self, name) for name in as_they_are},
            "blocks": None if self.decide else self.blocks,
            "luck": self.luck if self.by_pairs else self.luck or None,
        }
