"""The choices that cloning imitates, from game records or from a teacher's play."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cardenvs.agents.faults import as_bot_error
from cardenvs.agents.seat import Seat
from cardenvs.core.arrays import gather, join
from cardenvs.core.checks import as_list, one_of, shown
from cardenvs.core.errors import OptionError
from cardenvs.core.types import Flags, Ints, Singles, States
from cardenvs.engine.arrays import action_masks
from cardenvs.engine.kernels import reading
from cardenvs.engine.matches import Matches
from cardenvs.engine.templates import kernels_for
from cardenvs.games.protocol import Game
from cardenvs.records.decisions import decisions_in
from cardenvs.records.match_record import MatchRecord, read_records

type Recorded = str | os.PathLike[str] | MatchRecord
type Records = Recorded | Iterable[Recorded]

MAX_EXAMPLES = 10_000_000
_HELD_OUT_ONE_IN = 10


class Examples(NamedTuple):
    """Each choice has a row. States are kept, since they are smaller than observations."""

    states: States
    actions: Ints
    outcomes: Singles
    """What the deal came to for the mover; NaN if it was not finished."""
    held_out: Flags

    def rows(self, rows: Ints) -> Examples:
        states, actions, outcomes, held_out = self
        return Examples(gather(states, rows), actions[rows], outcomes[rows], held_out[rows])


def _joined(parts: Sequence[Examples]) -> Examples:
    states, *others = zip(*parts, strict=True)
    return Examples(join(states), *map(np.concatenate, others))


def recorded_examples(records: Records, game: Game, name: str | None, objective: int) -> Examples:
    """Read the choices of the player with this name, or of all. Whole blocks are held out."""
    parts, names, total = [], set[str](), 0
    for decisions in decisions_in(_records_of(records, game)):
        names.update(decisions.columns["agent"])
        choices = decisions.choices()
        choices = choices if name is None else choices.where(choices.columns["agent"] == name)
        if (total := total + len(choices)) > MAX_EXAMPLES:
            raise OptionError(f"The records may hold at most {MAX_EXAMPLES:,} choices")
        columns = choices.columns
        outcomes = _outcomes(game, choices.ends, objective)[choices.end_of, columns["seat"]]
        blocks = np.where(columns["block"] < 0, columns["match"], columns["block"])
        held_out = blocks % _HELD_OUT_ONE_IN == _HELD_OUT_ONE_IN - 1
        parts.append(Examples(choices.states, columns["action"], outcomes, held_out))
    if name is not None:
        one_of("player in the records", name, sorted(map(str, names)))
    if not total:
        raise OptionError("The records hold no choice to learn from")
    return _joined(parts)


def _records_of(records: Records, game: Game) -> Iterator[MatchRecord]:
    alone = isinstance(records, str | os.PathLike | MatchRecord)
    for given in [records] if alone else as_list("records", records):
        if not isinstance(given, str | os.PathLike | MatchRecord):
            raise OptionError(f"{shown(given)} is no record, and no file of records")
        for record in [given] if isinstance(given, MatchRecord) else read_records(os.fspath(given)):
            if record.game != game:
                raise OptionError(
                    f"A record is of {record.game}, not of {game}: give the run the same options"
                )
            yield record


def teacher_examples(
    teacher: Seat, matches: Matches, objective: int, epsilon: float, rng: np.random.Generator
) -> Examples:
    """Play one deal at each table. A share `epsilon` of the moves is random, for exploration."""
    game, rows, parts, places = matches.game, matches.rows, [], []
    ruinous = [game.action_numbers[name] for name in game.ruinous_actions]
    while len(rows):
        actions, faults = teacher.ask(matches, rows)
        for fault in faults.values():
            raise as_bot_error(teacher.player.name, fault) from fault
        states = gather(matches.states, rows)
        seats = states["player"].astype(np.int64)
        masks = action_masks(game, states, seats)
        choices = np.flatnonzero(masks.sum(axis=1) > 1)
        parts.append((gather(states, choices), actions[choices]))
        places.append((rows[choices], seats[choices]))
        masks[:, ruinous] = 0
        at_random = ((1 + rng.random(masks.shape, np.float32)) * masks).argmax(axis=1)
        matches.play(rows, np.where(rng.random(len(rows)) < epsilon, at_random, actions))
        rows = rows[~matches.states["deal_over"][rows]]
    outcomes = _outcomes(game, matches.states, objective)[*np.hstack(places)]
    matches.notify_match_ends()
    matches.start_next_deals(matches.rows, restart=True)
    before, chosen = zip(*parts, strict=True)
    return Examples(
        join(before), np.concatenate(chosen), outcomes, np.zeros(len(outcomes), np.bool_)
    )


def _outcomes(game: Game, ends: States, objective: int) -> Singles:
    outcomes = np.zeros((len(ends), game.players), np.float32)
    kernels_for(game)[reading.write_worths](ends, objective, outcomes)
    outcomes[~ends["deal_over"]] = np.nan
    return outcomes
