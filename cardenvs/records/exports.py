"""This module exports game records as tables and as arrays for offline learning, part by part."""

import contextlib
import itertools
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cardenvs.core.arrays import gather, join
from cardenvs.core.checks import true_or_false
from cardenvs.core.errors import RecordError
from cardenvs.core.files import replacing
from cardenvs.core.types import Ints, States
from cardenvs.engine.arrays import hidden_cards, histories, observe
from cardenvs.engine.kernel_types import reward_kind
from cardenvs.engine.kernels import reading
from cardenvs.engine.templates import kernels_for
from cardenvs.games.protocol import Game
from cardenvs.records.decisions import Columns, Decisions, decisions_in
from cardenvs.records.match_record import MatchRecord

_BIT_COLUMNS = ("observation", "action_mask", "hidden", "next_observation", "next_action_mask")
_MOVE_COLUMNS = ["match", "deal", "move", "seat", "agent", "action", "stand_in"]


def moves_table(records: Iterable[MatchRecord]) -> pd.DataFrame:
    """Return a row for each move. `stand_in` marks those that the seat's agent did not choose."""
    return _concatenated(map(_moves, decisions_in(records)), _MOVE_COLUMNS)


def deals_table(records: Iterable[MatchRecord]) -> pd.DataFrame:
    """Return a row for each seat of each finished deal, with the game's style figures."""
    return _concatenated(_deals(records))


def decisions_table(records: Iterable[MatchRecord]) -> pd.DataFrame:
    """Return a row for each choice, with the hand, trick, counts, legal moves and outcome."""
    return _concatenated(_choices(records))


def learning_arrays(
    records: Iterable[MatchRecord], reward: str = "score", transitions: bool = False
) -> Columns:
    """Return a dict of arrays for offline learning, with a row for each move that an agent made.

    Args:
        records: Matches of one game, as `read_records` gives them.
        reward: `score`, `margin` or `win`.
        transitions: Whether to order the rows by episode, which is one seat's match. That adds
            `episode`, and the seat's `next_observation`, `next_action_mask` and `next_history`.

    Returns:
        `observation`, `action_mask`, `history` and `hidden`, each (moves, its size); and `action`,
            `seat`, `agent`, `match`, `deal`, `reward`, `return`, `deal_done`, `done` and
            `truncated`, each (moves,).
    """
    games, parts = zip(*_labelled_states(records, reward, transitions), strict=True)
    return _encoded(games[0], {name: _joined([part[name] for part in parts]) for name in parts[0]})


def learning_parts(
    records: Iterable[MatchRecord], reward: str, transitions: bool
) -> Iterator[Columns]:
    return itertools.starmap(_encoded, _labelled_states(records, reward, transitions))


def write_npz(path: Path, parts: Iterable[Columns]) -> None:
    """Write the parts' columns, concatenated, to an `.npz` file.

    An archive holds one array after another, so the parts wait in temporary files.
    """
    with contextlib.ExitStack() as stack:
        file = stack.enter_context(replacing(path))
        empty: Columns = {}
        spools, rows, count = {}, 0, 0
        for part in parts:
            for name, column in part.items():
                if name not in spools:
                    spools[name] = stack.enter_context(tempfile.TemporaryFile(dir=path.parent))
                empty[name] = np.concatenate([empty.get(name, column[:0]), column[:0]])
                np.save(
                    spools[name], np.packbits(column, axis=1) if name in _BIT_COLUMNS else column
                )
            rows, count = rows + len(column), count + 1
        archive = stack.enter_context(
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
        )
        for name, spool in spools.items():
            spool.seek(0)
            kind, shape = empty[name].dtype, (rows, *empty[name].shape[1:])
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                header = {"descr": kind.str, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(member, header)
                for column in (np.load(spool) for _ in range(count)):
                    whole = np.unpackbits(column, 1, shape[1]) if name in _BIT_COLUMNS else column
                    member.write(whole.astype(kind).tobytes())


def _labelled_states(
    records: Iterable[MatchRecord], reward: str, transitions: bool
) -> Iterator[tuple[Game, Columns]]:
    """Yield the agents' own moves a part at a time, with states in place of what they show."""
    game, kind, rows, episodes = None, reward_kind(reward), 0, 0
    true_or_false("transitions", transitions)
    for decisions in decisions_in(records):
        if game not in (None, decisions.game):
            match = decisions.columns["match"][:1].sum()
            raise RecordError(
                f"Match {match} is of {decisions.game}, but those before it are of {game}"
            )
        game, columns = decisions.game, decisions.columns
        labels = {name: columns[name] for name in ("seat", "action", "match", "deal")}
        codes, names = pd.factorize(columns["agent"])  # Quicker than `astype` on all.
        labels |= {"agent": names.astype(str)[codes]} | _outcomes(decisions, kind)
        order = np.arange(len(decisions))
        if transitions:
            order = np.lexsort((columns["seat"], columns["match"]))
        own = order[~columns["stand_in"][order]]
        part = {name: column[own] for name, column in labels.items()}
        part["state"] = gather(decisions.states, own)
        if transitions:
            is_last = part["done"] | part["truncated"]
            part["episode"] = episodes + is_last.cumsum() - is_last
            part["next_state"] = _next_states(decisions, order, own)
            episodes += int(is_last.sum())
        rows += len(own)
        yield game, part
    if not rows:
        raise RecordError("There are no moves in these records")


def _next_states(decisions: Decisions, by_episode: Ints, rows: Ints) -> States:
    """Return the state at each row's seat's next move, or else the last state of its match."""
    matches, seats = decisions.columns["match"], decisions.columns["seat"]
    last_moves = np.searchsorted(matches, matches, "right") - 1
    following = len(decisions) + decisions.end_of[last_moves]
    earlier, later = by_episode[:-1], by_episode[1:]
    goes_on = (matches[earlier] == matches[later]) & (seats[earlier] == seats[later])
    following[earlier[goes_on]] = later[goes_on]
    return gather(join([decisions.states, decisions.ends]), following[rows])


def _joined(parts: list[Any]) -> Any:
    return join(parts) if parts[0].dtype.names else np.concatenate(parts)


def _encoded(game: Game, labelled: Columns) -> Columns:
    arrays: Columns = {}
    labels, seats = dict(labelled), labelled["seat"]
    for prefix in "", "next_":
        if (states := labels.pop(f"{prefix}state", None)) is not None:
            observations, masks = observe(game, states, seats)
            arrays[f"{prefix}observation"], arrays[f"{prefix}action_mask"] = observations, masks
            arrays[f"{prefix}history"] = histories(game, states, seats)
    return arrays | {"hidden": hidden_cards(game, labelled["state"], seats)} | labels


def _outcomes(decisions: Decisions, kind: int) -> Columns:
    """Return each move's reward, return and end flags. A seat is paid at its deal's last move."""
    game, ends, columns = decisions.game, decisions.ends, decisions.columns
    paid = np.zeros((len(ends), game.players), np.float32)
    kernels_for(game)[reading.write_worths](ends, kind, paid)
    seats, deals = columns["seat"], decisions.end_of
    last_moves, moves = np.full(paid.shape, -1), np.arange(len(seats))
    np.maximum.at(last_moves.reshape(-1), deals * game.players + seats, moves)
    is_last, is_own = last_moves[deals, seats] == moves, ~columns["stand_in"]
    paid[deals[is_last & ~is_own], seats[is_last & ~is_own]] = 0  # A stand-in earned that.
    # A return is all that is paid from its deal on, less what is paid in the later matches.
    to_come = np.zeros((len(ends) + 1, game.players))
    to_come[:-1] = (paid * (last_moves >= 0))[::-1].cumsum(axis=0, dtype=np.float64)[::-1]
    past_its_match = deals[np.searchsorted(columns["match"], columns["match"], "right") - 1] + 1
    returns = to_come[deals, seats] - to_come[past_its_match, seats]
    episodes, done = columns["match"] * game.players + seats, is_last & ends["match_over"][deals]
    own = np.flatnonzero(is_own)[::-1]
    ends_episode = np.isin(moves, own[np.unique(episodes[own], return_index=True)[1]])
    return {
        "reward": paid[deals, seats] * is_last,
        "return": returns.astype(np.float32),
        "deal_done": is_last & ends["deal_over"][deals],
        "done": done,
        "truncated": ends_episode & ~done,
    }


def _moves(decisions: Decisions) -> pd.DataFrame:
    names = np.array(decisions.game.action_names, object)[decisions.columns["action"]]
    return pd.DataFrame(decisions.columns | {"action": names}, columns=_MOVE_COLUMNS)


def _choices(records: Iterable[MatchRecord]) -> Iterator[pd.DataFrame]:
    return (decisions.choices().frame() for decisions in decisions_in(records))


def _deals(records: Iterable[MatchRecord]) -> Iterator[pd.DataFrame]:
    kept: dict[int, MatchRecord] = {}

    def keeping() -> Iterator[MatchRecord]:
        for match, record in enumerate(records):
            kept[match] = record
            yield record

    for decisions in decisions_in(keeping()):
        game, ends, columns = decisions.game, decisions.ends, decisions.columns
        places, first_moves = np.unique(decisions.end_of, return_index=True)
        over = ends["deal_over"][places]
        rows, seats = np.indices((over.sum(), game.players)).reshape(2, -1)
        places, moves = places[over][rows], first_moves[over][rows]
        matches, deals = columns["match"][moves].tolist(), columns["deal"][moves]
        own = [*zip(map(kept.__getitem__, matches), deals.tolist(), seats.tolist(), strict=True)]
        part: dict[str, Any] = {
            "match": matches,
            "block": [r.block for r, _, _ in own],
            "deal": deals,
            "seat": seats,
        }
        part["agent"] = [record.players[seat] for record, _, seat in own]
        figures = {"tricks": ends["tricks"], "points": ends["points"], "score": ends["scores"]}
        for name, by_seat in (figures | game.style(ends)).items():
            part[name] = by_seat[places, seats].astype(np.int64)
        part["forfeited"] = [
            bool(record.forfeits)
            and any(f["seat"] == seat and f["deal"] <= deal for f in record.forfeits)
            for record, deal, seat in own
        ]
        for match in set(columns["match"].tolist()):
            del kept[match]
        yield pd.DataFrame(part)


def _concatenated(parts: Iterable[pd.DataFrame], columns: list[str] | None = None) -> pd.DataFrame:
    """Concatenate the parts. A column that some lack, such as a game's style, is NaN there."""
    frames = list(parts)
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=columns)


CSV_EXPORTS: dict[str, Callable[[Iterable[MatchRecord]], Iterable[pd.DataFrame]]] = {
    "moves.csv": lambda records: map(_moves, decisions_in(records)),
    "deals.csv": lambda records: [deals_table(records)],  # Small, and its columns vary by game.
    "decisions.csv": _choices,
}
