"""The suit network's front end in torch. `agents.networks.live_ranks` is its compiled twin."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from cardenvs.agents.networks.suit_packing import Shape
from cardenvs.core.cards import SUIT_COUNT
from cardenvs.games import make_game
from cardenvs.games.protocol import Game


class Ranked(NamedTuple):
    features: Tensor
    """(rows, size). Zeros and ones."""
    places: Tensor
    """(rows, 52). The output that each card of the hand reads."""


class LiveRanks(nn.Module):
    """This module turns observations of 3-6-9 into features that rank cards among the live ones.

    A live card is one that somebody still holds. The module has no weights. Let a network make 52
    outputs from the `features`, and take `outputs.gather(1, places)` as the logits of the cards.
    Touching cards then get the same logit.

    Args:
        game: 3-6-9, with its number of players.

    Attributes:
        size: The number of features.
        layout: Their fields, with the `indices` of each.
    """

    def __init__(self, game: str | Game) -> None:
        super().__init__()
        game = make_game(game)
        self.layout = Shape(0, 0, live_ranks=True).input_layout(game)
        self.size, ranks = self.layout.size, len(game.deck.ranks)
        self._seen = game.observation_layout.indices
        names = np.reshape(game.deck.names, (SUIT_COUNT, ranks))
        constants = {
            "in_use": np.isin(names, game.deck.names_in(game.cards)),
            "is_three": np.char.startswith(names, "3"),
            "is_higher": np.tril(np.ones((ranks, ranks)), -1),
            "first_of_suit": ranks * np.arange(SUIT_COUNT)[:, None],
        }
        self.in_use: Tensor
        self.is_three: Tensor
        self.is_higher: Tensor
        self.first_of_suit: Tensor
        for name, constant in constants.items():
            self.register_buffer(name, torch.tensor(constant).float(), persistent=False)

    def forward(self, observations: Tensor) -> Ranked:
        """Map (rows, observation size) to the `features` and the `places`."""
        seen = {name: _field(observations.float(), at) for name, at in self._seen.items()}
        hand, trick, beating, played = (
            torch.unflatten(seen[name], -1, (SUIT_COUNT, -1))
            for name in ("hand", "trick", "beating", "played")
        )
        live = self.in_use.float() * (1 - played.sum(1))
        others, threes, up = live * (1 - hand), self.is_three.float(), self.is_higher.float()
        with torch.autocast(observations.device.type, enabled=False):
            higher, lower, beaten_by, beats = live @ up, live @ up.T, others @ up, others @ up.T
        own_tricks = seen["tricks"][:, 0].argmax(-1)
        fields = seen | {
            "by_higher": _placed(hand, higher),
            "by_lower": _placed(hand, lower),
            "beaten_by": _placed(hand, beaten_by),
            "beats": _placed(hand, beats),
            "taking": _placed(beating * live, higher),
            "live_threes": _placed(threes * live, higher),
            "own_threes": (hand * threes).sum(2),
            "other_threes": (others * threes).sum(2),
            "table_threes": (trick * threes).sum(2),
        }
        numbers = {
            "held": hand.sum(2) - 1,
            "out": others.sum(2) - 1,
            "live": live.sum(2) - 1,
            "on_table": trick.sum((1, 2)),
            "at_stake": (trick * threes).sum((1, 2)),
            "most_tricks": own_tricks + hand.sum((1, 2)),
            "threes": seen["threes"].sum(2),
        }
        sections = []
        for section, repeats in self.layout.parts:
            parts = []
            for field in section.fields:
                width = field.width // (1 if field.weights else SUIT_COUNT)
                is_number = field.name in numbers
                part = _one_hot(numbers[field.name], width) if is_number else fields[field.name]
                parts.append(part.reshape(-1, repeats, field.width))
            sections.append(torch.cat(parts, 2).flatten(1))
        return Ranked(torch.cat(sections, 1), self._places(hand, beating, higher, lower))

    def _places(self, hand: Tensor, beating: Tensor, higher: Tensor, lower: Tensor) -> Tensor:
        """Each run of touching cards reads the place of its lowest."""
        kinds = hand * (1 - self.is_three.float()) * (1 + beating)
        by_rank = nn.functional.pad(_added_at(kinds, lower), (1, 0))
        touches = (kinds > 0) & (by_rank.gather(2, lower.long()) == kinds)
        begins_run = hand * ~touches
        runs = (begins_run.cumsum(2) - 1).clamp(min=0)
        places = _added_at(begins_run * higher, runs).gather(2, runs.long())
        return (places + self.first_of_suit.float()).flatten(1).long()


def _field(observations: Tensor, indices: np.ndarray) -> Tensor:
    """Return (rows, width), or (rows, seats, width) for a field of each seat."""
    parts = [observations[:, row[0] : row[-1] + 1] for row in np.atleast_2d(indices).tolist()]
    return torch.stack(parts, 1) if indices.ndim > 1 else parts[0]


def _added_at(values: Tensor, places: Tensor) -> Tensor:
    return torch.zeros_like(values).scatter_add(2, places.long(), values)


def _placed(cards: Tensor, places: Tensor) -> Tensor:
    return _added_at(cards, places).clamp(max=1)


def _one_hot(numbers: Tensor, width: int) -> Tensor:
    return (numbers[..., None] == torch.arange(width, device=numbers.device)).float()
