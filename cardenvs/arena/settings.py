"""The settings of an arena run: its checked options, which its folder stores."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from cardenvs.agents.player import Player
from cardenvs.arena import schedule
from cardenvs.arena.metrics import metrics_of, usual_metric
from cardenvs.arena.stopping import MAX_BLOCKS, MIN_BLOCKS
from cardenvs.core.checks import one_of, real_number, true_or_false, whole_number
from cardenvs.core.errors import OptionError
from cardenvs.games.protocol import Game

FORMAT = "cardenvs arena run 1"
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
    entrants: Mapping[str, Player]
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
    """None until it is decided whether correction pays."""
    critic: str | None

    @classmethod
    def checked(cls, **options: Any) -> Self:
        """Make the settings from what a user gave, with the defaults filled in."""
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
        settings, lengths = cls(**options), sum(options[name] is not None for name in LENGTHS)
        seatings = settings.seatings(len(settings.entrants))
        if lengths > 1:
            raise OptionError("Give one of blocks, precision and decide, not two")
        if settings.decide and len(settings.entrants) < 2:
            raise OptionError("decide compares agents, so it needs two or more")
        if lengths or settings.minutes:
            return settings
        blocks = max(MIN_DEFAULT_BLOCKS, math.ceil(DEFAULT_MATCHES / len(seatings)))
        return replace(settings, blocks=blocks)

    def going_on_from(self, stored: Mapping[str, Any]) -> Self:
        """Take over what a kept run has already fixed."""
        settings = self
        if stored and self.luck is None and self.critic is None:
            settings = replace(settings, luck=bool(stored.get("luck")))
        if self.blocks and stored.get("decide"):
            # It stopped when it looked decided, which no later play can undo: its rule stays.
            settings = replace(settings, decide=stored["decide"])
        return settings

    def seatings(self, entrants: int) -> list[schedule.Seating]:
        """List who sits where in a block, for this many entrants."""
        if self.field and self.round_robin:
            raise OptionError("Choose a field or a round robin, not both")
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
            "format": FORMAT,
            "game": self.game.name,
            **self.game.options,
            "agents": [[name, player.name] for name, player in self.entrants.items()],
            "field": self.opponents,
            **{name: getattr(self, name) for name in as_they_are},
            "blocks": None if self.decide else self.blocks,
            "luck": self.luck or None,
        }
