"""A person's match against agents. Its record is saved after every move."""

import contextlib
from collections.abc import Sequence
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

import numpy as np

from cardenvs.agents.faults import as_bot_error
from cardenvs.agents.seating import seated
from cardenvs.agents.specs import AgentSpec, built_in_kind, parse_player, spec_name, strongest
from cardenvs.core.arrays import clone
from cardenvs.core.errors import IllegalActionError, OptionError, RecordError
from cardenvs.core.files import write_atomically
from cardenvs.core.streams import key_for, seed_for
from cardenvs.core.types import State
from cardenvs.engine.inputs import as_seat
from cardenvs.engine.matches import Matches
from cardenvs.engine.views import View
from cardenvs.games.protocol import Game
from cardenvs.records.match_record import MatchRecord, deal_entries, read_records
from cardenvs.render.scene import Scene, scene_of

PERSON = "you"


class HumanMatch:
    """A match between a person and agents, saved to `path`.

    `against` holds one agent for all the other seats, or one for each, from the person's left.
    """

    def __init__(
        self,
        game: Game,
        path: Path,
        against: Sequence[AgentSpec] = (),
        seat: int = 0,
        seed: int | None = None,
        earlier: MatchRecord | None = None,
    ) -> None:
        if earlier is None and path.exists():
            raise OptionError(f"{path} already exists: play it to go on, or choose a new name")
        self.game, self.path, self.seat = game, path, as_seat(game, seat)
        against, others = against or [strongest(game)], game.players - 1
        if len(against) not in (1, others):
            raise OptionError(f"Name one opponent for all, or {others}: one for each seat")
        specs = {(seat + 1 + i) % game.players: against[i % len(against)] for i in range(others)}
        self.players = [spec_name(specs.get(each, PERSON)) for each in range(game.players)]
        self._recorded_names = list(self.players)
        for other, was in enumerate(earlier.players if earlier else ()):
            now = self.players[other]
            same = was == now or was.endswith(f", then {now}")
            self._recorded_names[other] = (
                was if same else f"first {was.removeprefix('first ')}, then {now}"
            )
        players = [parse_player(spec, game) for spec in specs.values()]
        self._seed = seed
        seeds = [seed_for(seed, "opponent", other) for other in specs]
        self._closing, self._saved = contextlib.ExitStack(), b""
        self._others, self._seated = [*specs], partial(seated, players, seeds)
        self._matches = matches = Matches(game, 1)
        self._deal = partial(
            matches.reset,
            key_for(None) if seed is None else seed,
            earlier.cards if earlier else None,
        )
        self._start = earlier.start if earlier else None
        self._restart_and_replay(
            [p.action for p in earlier.replay() if p.action is not None] if earlier else []
        )

    @staticmethod
    def resume(
        path: Path, against: Sequence[AgentSpec] = (), seed: int | None = None
    ) -> HumanMatch:
        found = list(islice(read_records(path), 2))
        if len(found) != 1 or path.is_dir() or (record := found[0]).players.count(PERSON) != 1:
            raise RecordError(f"{path} is not a match of yours: it can only be replayed")
        if record.finished:
            raise RecordError(f"The match in {path} is over: see it with cardenvs replay")
        seat = record.players.index(PERSON)
        names = record.players[seat + 1 :] + record.players[:seat]
        if not against and not all(map(built_in_kind, names)):  # A file must not start programs.
            raise OptionError(f"Name the opponents again, with --against. They were: {names}")
        seed = record.seed if seed is None else seed
        return HumanMatch(record.game, path, against or names, seat, seed, record)

    @property
    def over(self) -> bool:
        return bool(self._s.match_over)

    @property
    def mover(self) -> int:
        return int(self._s.player)

    @cached_property
    def names(self) -> list[str]:
        """Return a short, unique name for each seat."""
        kinds = (built_in_kind(name) or "bot" for name in self.players)
        return [PERSON if i == self.seat else f"{kind} {i}" for i, kind in enumerate(kinds)]

    @property
    def scene(self) -> Scene:
        return scene_of(self.game, self._s, self.seat, self.names)

    @property
    def legal(self) -> list[str]:
        return [self.game.action_names[action] for action in np.flatnonzero(self.view.action_mask)]

    def play(self, typed: str) -> list[str]:
        """Make the person's move, and return the lines to show for it."""
        name = self.game.action_names[action := self.game.action(typed, self.legal)]
        if name not in self.legal:
            raise IllegalActionError(f"Not {name}: {self.game.why_illegal(self._s, action)}.")
        return self._move_and_save(action)

    def undo(self) -> list[str]:
        """Go back to before the person's last move. The cards stay the same."""
        own = [place for place, (mover, _) in enumerate(self._moves) if mover == self.seat]
        if not own:
            raise IllegalActionError("You have made no move to take back.")
        name = self.game.action_names[self._moves[own[-1]][1]]
        self._restart_and_replay([action for _, action in self._moves[: own[-1]]])
        return [f"You take back {name}."]

    def earlier_tricks(self) -> list[str]:
        """Return a line for each finished trick of this deal."""
        plays, size, names, lines = self.view.plays, self.game.players, self.names, []
        for end in range(size, len(plays) + 1, size):
            cards = ", ".join(f"{card} ({names[seat]})" for seat, card in plays[end - size : end])
            winner = plays[end][0] if end < len(plays) else self.mover
            lines.append(f"{end // size}. {cards}: to {names[winner]}")
        return lines or ["No trick has been played in this deal."]

    @property
    def record(self) -> MatchRecord:
        current = [] if self.over else deal_entries(self.game, self._dealt, self._matches.states)
        deals = self._finished_deals + current
        return MatchRecord(
            self.game,
            self._recorded_names,
            self._dealer,
            deals,
            self.over,
            start=self._start,
            seed=self._seed,
        )

    def let_the_bot_move(self) -> list[str]:
        seat = self._seats[self.mover]
        if not seat.may_remember:  # After an undo it is not asked again, to restore its stream.
            seat.reseed(seed_for(self._seed, "move", len(self._moves)))
        actions, faults = seat.ask(self._matches, self._matches.rows)
        if faults:
            raise as_bot_error(self.players[self.mover], faults[0])
        return self._move_and_save(int(actions[0]))

    @property
    def view(self) -> View:
        return self._matches.view(self._matches.rows, self.seat, single=True)

    def close(self) -> None:
        self._closing.close()

    @property
    def _s(self) -> State:
        return self._matches.states[0]

    def _restart_and_replay(self, actions: list[int]) -> None:
        """Restart the match with fresh bots, and replay these actions.

        Bots that may remember are shown their turns again, so that their memory is of this match.
        """
        self._closing.close()
        seats = self._closing.enter_context(self._seated())
        self._seats = dict(zip(self._others, seats, strict=True))
        self._matches.keep_events(other for other, seat in self._seats.items() if seat.listens)
        self._deal()
        self._dealer, self._dealt = int(self._s.dealer), clone(self._matches.states)
        self._finished_deals: list[dict[str, object]] = []
        self._moves: list[tuple[int, int]] = []
        for action in actions:
            if self.mover != self.seat and self._seats[self.mover].may_remember:
                self._seats[self.mover].ask(self._matches, self._matches.rows)
            self._move(action)
        self._save()

    def _move(self, action: int) -> list[str]:
        self._moves.append((self.mover, action))
        matches, tricks = self._matches, self._s.tricks.copy()
        news = [f"{self.names[self.mover]}: {self.game.action_names[action]}"]
        matches.play(matches.rows, np.array([action]))
        for winner in np.flatnonzero(self._s.tricks > tricks):
            news.append(f"Trick to {self.names[winner]}.")
        if self._s.deal_over:
            explanation = self.game.explain(self._s, self.names)
            news += ["", f"End of deal {self._s.deal}.", *explanation, ""]
            self._finished_deals += deal_entries(self.game, self._dealt, matches.states)
            matches.start_next_deals(matches.rows)
            matches.notify_match_ends()
            self._dealt = clone(matches.states)
        return news

    def _move_and_save(self, action: int) -> list[str]:
        news = self._move(action)
        self._save()
        return news

    def _save(self) -> None:
        if self._saved and self.path.exists() and self.path.read_bytes() != self._saved:
            raise RecordError(f"{self.path} has been changed from elsewhere: play it to go on")
        write_atomically(self.path, line := self.record.to_line().encode())
        self._saved = line
