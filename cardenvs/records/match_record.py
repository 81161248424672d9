"""This module writes, reads and replays game records, which are matches as lines of JSON."""

import contextlib
import functools
import itertools
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TextIO, cast

import numpy as np

from cardenvs.core.arrays import gather
from cardenvs.core.checks import shown, true_or_false, whole_number
from cardenvs.core.errors import CardEnvsError, RecordError
from cardenvs.core.files import users_path
from cardenvs.core.types import Ints, State, States
from cardenvs.engine.actions import NO_ACTION
from cardenvs.engine.inputs import refuse
from cardenvs.engine.kernels import stepping
from cardenvs.engine.matches import Matches
from cardenvs.games import make_game
from cardenvs.games.protocol import Game

FORMAT = "cardenvs record"
VERSION, VERSION_WITH_A_START = 1, 2
RECORDS = "records.jsonl"  # In the folder of a run.
MAX_RECORD_LENGTH = 1 << 24
_LONGEST_TOKEN = len(r"\u0000")
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?')


class Position(NamedTuple):
    deal: int
    states: States
    """This is an array of one state."""
    action: int | None
    """This is the move made here, or None where the deal or the record ends."""


class Course(NamedTuple):
    """A course holds all of a match's positions. Each deal has one more than it has moves."""

    states: States
    actions: Ints
    """These are the moves made, with NO_ACTION at each deal's last position."""
    deals: Ints

    @property
    def finished(self) -> States:
        """Return the last state of each deal that was played out."""
        return gather(self.states, np.flatnonzero(self.states["deal_over"]))


@dataclass(frozen=True)
class MatchRecord:
    """A record saves one match: its `game`, `players` by seat, first `dealer` and `deals`."""

    game: Game
    players: list[str]
    dealer: int
    deals: list[dict[str, Any]]
    """Each deal has `hands`, any `stock`, `moves` and, once it is over, the `scores`."""
    finished: bool = True
    block: int | None = None
    forfeits: tuple[dict[str, Any], ...] = ()
    """Each forfeit has a `seat`, `deal`, `move` and `cause`. A stand-in plays on from there."""
    start: dict[str, Any] | None = None
    """A match that began midway has `deals_played`, `scores`, and a count of given `moves`."""
    seed: int | None = None
    """A person's match keeps the seed that it was given, to go on with the same cards."""

    def to_line(self) -> str:
        head = {
            "format": FORMAT,
            "version": VERSION_WITH_A_START if self.start else VERSION,
            "game": self.game.name,
        }
        keys = ["players", "dealer", "deals", "finished", "block", "forfeits"]
        if self.start:
            keys.append("start")
        if self.seed is not None:
            keys.append("seed")
        body = {name: getattr(self, name) for name in keys}
        return (
            json.dumps(head | {"options": self.game.options} | body, separators=(",", ":")) + "\n"
        )

    @property
    def cards(self) -> dict[str, Any]:
        """Return the `reset` options that deal this match again."""
        deals = [{k: deal[k] for k in ("hands", "stock") if k in deal} for deal in self.deals]
        start = {key: value for key, value in (self.start or {}).items() if key != "moves"}
        return {"dealer": self.dealer, "deals": deals, **start}

    def replay(self, to_the_end: bool = False) -> Iterator[Position]:
        """Yield every position in turn. `to_the_end` adds the last one of an unfinished deal."""
        states, actions, deals = self.course()
        for row, (action, deal) in enumerate(zip(actions.tolist(), deals.tolist(), strict=True)):
            if action != NO_ACTION:
                yield Position(deal, states[row : row + 1], action)
            elif to_the_end or states["deal_over"][row]:
                yield Position(deal, states[row : row + 1], None)

    def course(self) -> Course:
        """Replay the match and return its positions. Raise `RecordError` if it breaks the rules."""
        if "_course" in vars(self):
            return cast(Course, vars(self)["_course"])
        game, matches = self.game, Matches(self.game, 1)
        matches.reset(0, self.cards)
        by_deal = [self._actions(deal) for deal in range(len(self.deals))]
        lengths = [*map(len, by_deal)]
        actions = np.fromiter(itertools.chain.from_iterable(by_deal), np.int64, sum(lengths))
        states = np.empty(len(actions), game.code.STATE)
        made = matches.kernels[stepping.replay](
            matches.states, actions, matches.dealing.chosen, states
        )
        ends = gather(states, np.flatnonzero(actions[:made] == NO_ACTION))
        totals = ends["scores"][:, : game.players].tolist()
        for number, over in enumerate(ends["deal_over"].tolist()):
            if (stated := self.deals[number].get("scores")) != (totals[number] if over else None):
                found = f"give the scores {totals[number]}" if over else "do not finish it"
                raise RecordError(
                    f"the moves of deal {number} {found}, but the record has {shown(stated)}"
                )
        s = matches.states[0]
        if made < len(actions):
            move = made - sum(lengths[: len(ends)])
            raise _replay_error(
                game, s, int(states["deal"][0]), len(ends), move, int(actions[made])
            )
        if self.finished != s["match_over"]:
            state = "ends before the match does" if self.finished else "holds a whole match"
            raise RecordError(f'the record {state}, but "finished" is {json.dumps(self.finished)}')
        return Course(states, actions, np.repeat(np.arange(len(lengths)), lengths))

    def _actions(self, deal: int) -> list[int]:
        game, actions = self.game, list[int]()
        moves = self.deals[deal]["moves"][: game.code.STATE["moves"].shape[0] + 1]
        with contextlib.suppress(KeyError, TypeError):  # A fast path for standard names.
            return [*map(game.action_numbers.__getitem__, moves), NO_ACTION]
        try:
            actions.extend(map(game.action, moves))
        except CardEnvsError as error:
            raise RecordError(f"deal {deal}, move {len(actions)}: {error}") from None
        return [*actions, NO_ACTION]


def _replay_error(
    game: Game, s: State, first: int, deal: int, move: int, action: int
) -> RecordError:
    """Return the error that explains why a replay stopped where it did."""
    if deal and not move and (s.match_over or s.deal != first + deal):
        fault = "the match is over" if s.match_over else "the deal before it is unfinished"
        return RecordError(f"deal {deal} cannot start: {fault}")
    try:
        if s.deal_over:
            raise RecordError("the deal is already over")
        refuse(game, s, action)
    except CardEnvsError as error:
        return RecordError(f"deal {deal}, move {move}: {error}")


def deal_entries(game: Game, dealt: States, finished: States) -> list[dict[str, Any]]:
    """Return a record's entry for each deal, from its first and last states."""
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


def records_file(path: str | Path) -> Path:
    """Return the path itself, or for a run's folder the file of records in it."""
    path = users_path(path)
    return path / RECORDS if path.is_dir() else path


def read_record(path: str | Path, match: int) -> MatchRecord:
    """Return one match of a file, counted from 0."""
    for record in read_records(path, whole_number("match", match, 0)):
        return record
    raise RecordError(f"{path} has no match {match}: they are counted from 0")


def read_records(path: str | Path, first: int = 0) -> Iterator[MatchRecord]:
    """Yield the matches of a file, each checked by replay. Nothing in them is run.

    Args:
        path: A file of records, or an arena run's folder.
        first: How many matches to skip.

    Raises:
        RecordError: If a match is cut short, breaks a rule or disagrees with its scores.
    """
    return skim_records(path, lambda _: True, first)


def skim_records(
    path: str | Path, needs_replay: Callable[[MatchRecord], bool], first: int = 0
) -> Iterator[MatchRecord]:
    """Do as `read_records` does, but check only some matches by replay, which takes longest."""
    path = records_file(path)
    with path.open(encoding="utf-8-sig") as file:
        try:
            for line, value in itertools.islice(_json_values(file), first, None):
                try:
                    record = _as_record(value)
                    if needs_replay(record):
                        vars(record)["_course"] = record.course()
                except CardEnvsError as error:
                    raise RecordError(f"line {line}: {error}") from None
                yield record
                vars(record).pop("_course", None)  # Or a list would hold every position.
        except UnicodeDecodeError:
            raise RecordError(f"{path} is not UTF-8 text: save it as UTF-8") from None
        except RecordError as error:
            raise RecordError(f"{path}, {error}") from None


def _as_record(value: Any) -> MatchRecord:
    if isinstance(value, list):
        raise RecordError("this is a JSON list: write the records one after another, without it")
    if not isinstance(value, dict) or value.get("format") != FORMAT:
        raise RecordError(f'this is not a game record: an object with "format": "{FORMAT}"')
    if _part(value, "version", int) not in (VERSION, VERSION_WITH_A_START):
        raise RecordError(f"this record has version {value['version']}, so upgrade cardenvs")
    game = _game(_part(value, "game", str), json.dumps(_part(value, "options", dict)))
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
    start = None
    if value.get("start") is not None:
        kinds = {"deals_played": int, "scores": list, "moves": int}
        start = {key: _part(value["start"], key, kind) for key, kind in kinds.items()}
    seed = None if value.get("seed") is None else whole_number("seed", value["seed"], 0)
    return MatchRecord(game, players, dealer, deals, finished, block, tuple(forfeits), start, seed)


@functools.lru_cache(8)
def _game(name: str, options: str) -> Game:
    return make_game(name, **json.loads(options))


def _part(value: Any, key: str, kind: type) -> Any:
    if not isinstance(value, dict) or key not in value:
        raise RecordError(f'"{key}" is missing from {shown(value)}')
    if not isinstance(value[key], kind):
        raise RecordError(f'"{key}" must be of type {kind.__name__}, not {shown(value[key])}')
    return value[key]


def _json_values(file: TextIO) -> Iterator[tuple[int, Any]]:
    """Yield each JSON value with the number of its first line. A value may span many lines."""
    held: list[str] = []
    first = depth = length = 0
    for number, line in enumerate(iter(lambda: file.readline(MAX_RECORD_LENGTH + 1), ""), 1):
        if not held and not line.strip():
            continue
        if not held and len(line) <= MAX_RECORD_LENGTH:
            try:
                value = json.loads(line, object_pairs_hook=_without_repeats)
            except ValueError, RecursionError:
                pass  # It goes on in the next line, or `_parse` will say what is wrong.
            else:
                yield number, value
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
