"""One job: some blocks of cards, played in one seating. It runs in any worker process."""

import contextlib
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cardenvs.agents.logs import capturing
from cardenvs.agents.player import Player
from cardenvs.agents.seating import seated
from cardenvs.arena.forfeits import raise_fault, report_of, where
from cardenvs.arena.luck import LuckMeter
from cardenvs.arena.luck_playouts import POINTS, WINS
from cardenvs.arena.metrics import METRICS, PENALTY_RATE
from cardenvs.arena.schedule import Seating, StartOrder
from cardenvs.core.streams import seed_for
from cardenvs.core.types import Floats
from cardenvs.games.protocol import Game
from cardenvs.tables.whole_matches import (
    FORFEITS_REPORTED,
    Forfeit,
    OutOfTimeError,
    Played,
    play_matches,
)


@dataclass(frozen=True)
class Plan:
    game: Game
    names: list[str]
    players: list[Player]
    """The entrants come first, here and in `names`, and any field comes last."""
    seatings: list[Seating]
    seed: int
    seconds_a_move: float | None
    recorded_blocks: int | None
    """Records are made of this many blocks, and of every forfeit; with None, of nothing."""

    metrics: tuple[str, ...] = METRICS
    stop_at_fault: bool = False
    starts: StartOrder | None = None
    luck: LuckMeter | None = None
    set_aside: tuple[str, ...] = ()
    """The broken entrants that were taken out of an earlier plan to make this one."""
    echoes: bool = True
    """Whether what bots print goes to standard error. A run with records also has logs of it."""

    def job(self, index: int) -> tuple[Plan, list[Player]]:
        """Return a seating's plan and players, so that a worker is sent no other bot's weights."""
        return replace(self, players=[]), [self.players[each] for each in self.seatings[index]]

    def units_in(self, blocks: int) -> int:
        """Count how many of these blocks are independent. One that repeats a start is not."""
        return min(blocks, self.starts.deals) if self.starts else blocks


@dataclass(frozen=True)
class Outcome:
    values: Floats
    """The figures, as (metrics, blocks, seats)."""
    totals: dict[str, Floats]
    """Each seat's deals, moves, seconds, forfeits and figures of style."""
    forfeits: list[dict[str, Any]]
    records: bytes
    luck: Floats | None
    """The part of `values` that was luck."""
    printed: dict[str, bytes]
    """What each bot printed, by name, if logs are kept."""


def play_job(
    plan: Plan, players: list[Player], blocks: range, index: int, deadline: float | None
) -> Outcome | None:
    """Play some blocks in one seating. Return None if the deadline passes first."""
    game, seating = plan.game, plan.seatings[index]
    seeds = [seed_for(plan.seed, "arena", blocks.start, index, s) for s in range(game.players)]
    keep_cards = plan.recorded_blocks is not None

    def report(forfeit: Forfeit) -> dict[str, Any]:
        name = plan.names[seating[forfeit.seat]]
        return report_of(forfeit, name, players[forfeit.seat], blocks[forfeit.row])

    logging = capturing(plan.echoes) if keep_cards else contextlib.nullcontext()
    with logging as capture, seated(players, seeds, plan.seconds_a_move) as seats:
        try:
            played = play_matches(
                seats,
                plan.seed,
                numbers := np.arange(blocks.start, blocks.stop),
                starts=plan.starts.of_blocks(numbers) if plan.starts else None,
                keep_cards=keep_cards,
                deadline=deadline,
                on_fault=(lambda f, fault: raise_fault(report(f), fault))
                if plan.stop_at_fault
                else None,
            )
        except OutOfTimeError:
            return None

    forfeits = np.bincount([forfeit.seat for forfeit in played.forfeits], minlength=game.players)
    deals = np.full(game.players, len(played.finished.rows))
    totals = {
        "deals": deals,
        "moves": played.moves,
        "seconds": played.seconds,
        "forfeits": forfeits,
    }
    totals |= {name: x.sum(axis=0) for name, x in game.style(played.finished.states).items()}
    reports = [
        report(forfeit)
        for seat in range(game.players)
        for forfeit in [f for f in played.forfeits if f.seat == seat][:FORFEITS_REPORTED]
    ]
    records = _records(plan, blocks, seating, played) if keep_cards else ""
    values, luck = _values(game, seating, played), None
    if PENALTY_RATE in plan.metrics:
        values = np.stack([*values, _penalty_rates(game, seating, played)])
    if plan.luck:
        lucks = plan.luck.measure(players, played.finished, plan.seed, np.array(blocks))
        points = lucks[:, POINTS] / (game.fixed_deals or 1)
        luck = np.zeros_like(values)  # A penalty rate keeps its luck.
        luck[: len(METRICS)] = points, points - _mean_of_others(points), lucks[:, WINS]
    printed = {
        plan.names[entrant]: bytes(capture.printed[player.token])
        for entrant, player in zip(seating, players, strict=True)
        if capture and player.token in capture.printed
    }
    return Outcome(values, totals, reports, records.encode(), luck, printed)


def _values(game: Game, seating: Seating, played: Played) -> Floats:
    before = played.first["scores"][:, : game.players]
    points = played.final["scores"][:, : game.players].astype(np.float64)
    out = np.zeros(points.shape, np.bool_)
    worst_margins = np.zeros(points.shape)
    for forfeit in played.forfeits:
        # An entrant loses all its seats, or it could throw one away to help another.
        seats = np.equal(seating, seating[forfeit.seat]) & ~out[forfeit.row]
        lowest, highest = map(np.array, game.score_bounds(forfeit.position[0]))
        if game.code.ZERO_SUM and not out[forfeit.row].any():
            points[forfeit.row] = highest
        points[forfeit.row, seats] = lowest[seats]
        worst_margins[forfeit.row, seats] = (
            lowest - before[forfeit.row] - _mean_of_others(highest - before[forfeit.row])
        )[seats]
        out[forfeit.row] |= seats
    gained = points - before
    margins = np.where(out, worst_margins, gained - _mean_of_others(gained))
    standing = np.where(out, -np.inf, points)
    winners = (standing == standing.max(axis=1, keepdims=True)) & ~out
    wins = winners / np.maximum(winners.sum(axis=1, keepdims=True), 1)
    deals = (played.final["deal"] - played.first["deal"])[:, None] if game.fixed_deals else 1
    return np.stack([gained / deals, margins / deals, wins])


def _penalty_rates(game: Game, seating: Seating, played: Played) -> Floats:
    """Return the share of each match's deals that each seat ended on a penalty count."""
    rows, finished = played.finished
    rates = np.zeros((len(played.final), game.players))
    np.add.at(rates, rows, game.style(finished)[PENALTY_RATE])
    rates /= np.bincount(rows)[:, np.newaxis]
    for forfeit in played.forfeits:  # A stand-in's play must not flatter the entrant.
        rates[forfeit.row, np.equal(seating, seating[forfeit.seat])] = 1
    return rates


def _mean_of_others(by_seat: Floats) -> Floats:
    others: Floats = by_seat.sum(axis=-1, keepdims=True) - by_seat
    return others / int(by_seat.shape[-1] - 1)


def _records(plan: Plan, blocks: range, seating: Seating, played: Played) -> str:
    assert plan.recorded_blocks is not None
    forfeits = defaultdict(list)
    for forfeit in played.forfeits:
        forfeits[forfeit.row].append(where(forfeit))
    wanted = np.array(blocks) < plan.recorded_blocks
    wanted[list(forfeits)] = True
    rows, names = np.flatnonzero(wanted), [plan.names[entrant] for entrant in seating]
    return "".join(
        replace(record, block=blocks[row], forfeits=tuple(forfeits[row])).to_line()
        for row, record in zip(rows.tolist(), played.records(plan.game, names, rows), strict=True)
    )
