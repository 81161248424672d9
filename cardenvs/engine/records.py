"""Game records: matches as JSON lines that name their cards and replay exactly."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cardenvs.core.checks import shown, true_or_false, whole_number
from cardenvs.core.errors import CardEnvsError, RecordError
from cardenvs.core.records import gather, join
from cardenvs.core.types import Ints, Records
from cardenvs.engine.actions import NO_ACTION
from cardenvs.engine.inputs import refuse
from cardenvs.engine.matches import Matches
from cardenvs.games import make_game
from cardenvs.games.protocol import Game

FORMAT, VERSION = "cardenvs record", 1
RECORDS = "records.jsonl"  # In the folder of a run.
MAX_RECORD_LENGTH = 1 << 24
_LONGEST_TOKEN = len(r"\u0000")
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?')


class Position(NamedTuple):
    deal: int
    states: Records
    """An array of one record."""
    action: int | None
    """The move made here, or None where the deal or the record ends."""


class Course(NamedTuple):
    """All of a match's positions as arrays. Each deal has one more than it has moves."""

    states: Records
    actions: Ints
    """NO_ACTION at a deal's last position."""
    deals: Ints

    @property
    def finished(self) -> Records:
        """The last state of each deal that was played out."""
        return gather(self.states, np.flatnonzero(self.states["deal_over"]))


@dataclass(frozen=True)
class MatchRecord:
    game: Game
    players: list[str]
    dealer: int
    deals: list[dict[str, Any]]
    """Each has `hands`, any `stock`, `moves` and, once it is over, the `scores`."""
    finished: bool = True
    block: int | None = None
    forfeits: tuple[dict[str, Any], ...] = ()
    """The `seat`, `deal`, `move` and `cause`. From there on, the seat's moves are a stand-in's."""

    def to_line(self) -> str:
        head = {"format": FORMAT, "version": VERSION, "game": self.game.name}
        body = {name: value for name, value in vars(self).items() if name != "game"}
        return (
            json.dumps(head | {"options": self.game.options} | body, separators=(",", ":")) + "\n"
        )

    @property
    def cards(self) -> dict[str, Any]:
        """The `reset` options that deal this match again."""
        deals = [{k: deal[k] for k in ("hands", "stock") if k in deal} for deal in self.deals]
        return {"dealer": self.dealer, "deals": deals}

    def replay(self, to_the_end: bool = False) -> Iterator[Position]:
        """Every position in turn. `to_the_end` adds the one at which an unfinished deal stops."""
        states, actions, deals = self.course()
        for row, (action, deal) in enumerate(zip(actions.tolist(), deals.tolist(), strict=True)):
            if action != NO_ACTION:
                yield Position(deal, states[row : row + 1], action)
            elif to_the_end or states["deal_over"][row]:
                yield Position(deal, states[row : row + 1], None)

    def course(self) -> Course:
        """Raises `RecordError` where the record and the rules part."""
        game, matches = self.game, Matches(self.game, 1)
        matches.reset(0, self.cards)
        s, parts = matches.states[0], []
        for number, deal in enumerate(self.deals):
            if number and (not s["deal_over"] or s["match_over"]):
                fault = "the match is over" if s.deal_over else "the deal before it is unfinished"
                raise RecordError(f"deal {number} cannot start: {fault}")
            matches.carry_on(matches.rows)
            parts.append(_replay_deal(matches, number, deal["moves"]))
            scores = s["scores"][: game.players].tolist() if s["deal_over"] else None
            if deal.get("scores") != scores:
                found = f"give the scores {scores}" if scores else "do not finish it"
                stated = shown(deal.get("scores"))
                raise RecordError(
                    f"the moves of deal {number} {found}, but the record has {stated}"
                )
        if self.finished != s.match_over:
            state = "ends before the match does" if self.finished else "holds a whole match"
            raise RecordError(f'the record {state}, but "finished" is {json.dumps(self.finished)}')
        states, actions = zip(*parts, strict=True)
        deals = np.repeat(np.arange(len(parts)), list(map(len, actions)))
        return Course(join(states), np.concatenate(actions), deals)


def _replay_deal(matches: Matches, number: int, moves: list[Any]) -> tuple[Records, Ints]:
    game, actions = matches.game, list[int]()
    try:
        for name in moves[: game.code.STATE["moves"].shape[0] + 1]:
            actions.append(game.action(name))
        positions = np.empty(len(actions) + 1, game.code.STATE)
        numbers = np.array([*actions, NO_ACTION], np.int64)
        del actions[matches.kernels.replay_deal(matches.states, numbers[:-1], positions) :]
        if len(actions) < len(moves):
            if matches.states[0].deal_over:
                raise RecordError("the deal is already over")
            refuse(game, matches.states[0], int(numbers[len(actions)]))
    except CardEnvsError as error:
        raise RecordError(f"deal {number}, move {len(actions)}: {error}") from None
    return positions, numbers


def deal_entries(game: Game, dealt: Records, finished: Records) -> list[dict[str, Any]]:
    """A record's entry for each deal, from its first and last states."""
    entries, names, players = [], game.action_names, game.players
    columns = [dealt["hands"][:, :players], game.stock(dealt), finished["moves"]]
    columns += [finished["move_count"], finished["scores"][:, :players], finished["deal_over"]]
    for hands, stock, moves, count, scores, over in zip(
        *(c.tolist() for c in columns), strict=True
    ):
        entry: dict[str, Any] = {"hands": [game.deck.names_in(hand) for hand in hands]}
        if stock:
            entry["stock"] = [game.deck.names[card] for card in stock]
        entry["moves"] = [names[move] for move in moves[:count]]
        entries.append(entry | {"scores": scores} if over else entry)
    return entries


def read_record(path: str | Path, match: int) -> MatchRecord:
    """One match of a file, counted from 0."""
    for record in read_records(path, whole_number("match", match, 0)):
        return record
    raise RecordError(f"{path} has no match {match}: they are counted from 0")


def read_records(path: str | Path, first: int = 0) -> Iterator[MatchRecord]:
    """The matches of a file or a run's folder, each checked by replay. Nothing in them is run."""
    path = Path(path, RECORDS) if Path(path).is_dir() else Path(path)
    with path.open(encoding="utf-8-sig") as file:
        try:
            values = _json_values(iter(lambda: file.readline(MAX_RECORD_LENGTH + 1), ""))
            for line, value in itertools.islice(values, first, None):
                try:
                    record = _as_record(value)
                    record.course()
                except CardEnvsError as error:
                    raise RecordError(f"line {line}: {error}") from None
                yield record
        except UnicodeDecodeError:
            raise RecordError(f"{path} is not UTF-8 text: save it as UTF-8") from None
        except RecordError as error:
            raise RecordError(f"{path}, {error}") from None


def _json_values(lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
    """Each value with the line that it starts on. One that was re-indented spans many."""
    held: list[str] = []
    first = depth = length = 0
    for number, line in enumerate(lines, 1):
        if not held and not line.strip():
            continue
        first = first if held else number
        held.append(line)
        length += len(line)
        bare = _STRING.sub("", line)
        depth += bare.count("{") + bare.count("[") - bare.count("}") - bare.count("]")
        if depth <= 0 or length > MAX_RECORD_LENGTH:
            yield first, _parse("".join(held), first, depth > 0)
            held, depth, length = [], 0, 0
    if held:
        yield first, _parse("".join(held), first, depth > 0)


def _parse(text: str, first: int, unclosed: bool) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        at_the_end = len(text.rstrip()) - error.pos <= _LONGEST_TOKEN
        if not (unclosed and (at_the_end or error.msg.startswith("Unterminated"))):
            place = f"line {first + error.lineno - 1}, column {error.colno}"
            cause = f"the record is not valid JSON: {error.msg} at {place}"
        elif len(text) > MAX_RECORD_LENGTH:
            cause = f"a record may have at most {MAX_RECORD_LENGTH:,} characters"
        else:
            cause = "the record is cut short"
    except (ValueError, RecursionError) as error:
        cause = str(error)
    raise RecordError(f"line {first}: {cause}")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(merged := dict(pairs)) < len(pairs):
        counts = Counter(key for key, _ in pairs)
        raise ValueError(f"the key {shown(counts.most_common(1)[0][0])} is there twice")
    return merged


def _as_record(value: Any) -> MatchRecord:
    if isinstance(value, list):
        raise RecordError("this is a JSON list: write the records one after another, without it")
    if not isinstance(value, dict) or value.get("format") != FORMAT:
        raise RecordError(f'this is not a game record: an object with "format": "{FORMAT}"')
    if _part(value, "version", int) != VERSION:
        raise RecordError(f"this record has version {value['version']}, so upgrade cardenvs")
    options = _part(value, "options", dict)
    game = make_game(_part(value, "game", str), **options)
    players, deals = _part(value, "players", list), _part(value, "deals", list)
    if len(players) != game.players or not all(isinstance(name, str) for name in players):
        raise RecordError(f'"players" must be {game.players} names')
    if not deals:
        raise RecordError('"deals" is empty')
    for deal in deals:
        _part(deal, "moves", list)
    forfeits = _part({"forfeits": []} | value, "forfeits", list)
    for forfeit in forfeits:
        whole_number("A forfeit's seat", _part(forfeit, "seat", int), 0, game.players - 1)
        for key in "deal", "move":
            _part(forfeit, key, int)
    block = None if value.get("block") is None else whole_number("block", value["block"], 0)
    finished = true_or_false("finished", value.get("finished"))
    dealer = _part(value, "dealer", int)
    return MatchRecord(game, players, dealer, deals, finished, block, tuple(forfeits))


def _part(value: Any, key: str, kind: type) -> Any:
    if not isinstance(value, dict) or key not in value:
        raise RecordError(f'"{key}" is missing from {shown(value)}')
    if not isinstance(value[key], kind):
        raise RecordError(f'"{key}" must be of type {kind.__name__}, not {shown(value[key])}')
    return value[key]
