"""A Python agent in a process of its own, where a time limit can stop it.

A process serves all the seatings of one player, and loads the player afresh for each. Requests and
replies are lines of JSON, and a pickle goes only from the parent to the child.
"""

import base64
import contextlib
import itertools
import json
import os
import pickle
import sys
import threading
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from cardenvs.agents.baselines import RandomAgent
from cardenvs.agents.faults import Answer, describe, traceback_of
from cardenvs.agents.hosted.external import SECONDS_TO_START
from cardenvs.agents.hosted.fork_server import ForkServer
from cardenvs.agents.logs import write_as
from cardenvs.agents.player import Player, import_torch_for
from cardenvs.agents.probes import sample_deals
from cardenvs.agents.seat import RemoteAgent, Seat
from cardenvs.core.child_process import Process, end_with_parent
from cardenvs.core.errors import BotError, OptionError
from cardenvs.core.global_generators import seed_for_seats
from cardenvs.engine.events import Event, EventQueue
from cardenvs.engine.matches import Matches
from cardenvs.engine.views import View, views_of
from cardenvs.games.protocol import Game
from cardenvs.games.state import NOBODY

SECONDS_TO_WARM_UP = 30.0
"""The time allowed for a seating's warm-up deal, on top of the time limits of its moves."""
_SECONDS_FOR_A_LATE_MOVE = 1.0  # A late move forfeits, but waiting beats a restart.
_SECONDS_UNUSED = 3.0  # Idle hosts time out, since a worker is not told when its run ends.


class MisnamedBotError(BotError, OptionError):
    """A hosted bot's spec has a name or an option that its file lacks."""


def fork_server(game: Game) -> ForkServer:
    """Make a server whose children host this game's bots. They all share its seed for hashes."""
    return ForkServer(partial(_load_what_all_bots_need, game), _serve)


class Host:
    """The parent's end of one player's process. The process starts again after it is killed."""

    def __init__(self, player: Player, server: ForkServer) -> None:
        self._player, self._server, self.numbers = player, server, itertools.count()
        self.process: Process | None = None

    def call(self, seconds: float, *request: Any) -> Any:
        """Call a method of the child's `_Guest`. Any fault is raised as a `BotError`."""
        try:
            if not self.process:
                self.process = Process(self._server.fork, partial(write_as, self._player.token))
                player = base64.b64encode(cloudpickle.dumps(self._player)).decode()
                self.process.send(json.dumps([str(Path.cwd()), {**os.environ}, sys.path, player]))
            self.process.send(json.dumps(request))
            is_late = not self.process.has_a_line_within(seconds)
            if is_late and not self.process.has_a_line_within(_SECONDS_FOR_A_LATE_MOVE):
                raise self.process.fault(f"did not answer within {seconds:g} s")
            reply = json.loads(self.process.receive(0))
        except BaseException:
            self.close()
            raise
        if is_late:
            raise BotError(f"did not answer within {seconds:g} s")
        if "error" in reply:
            fault = (MisnamedBotError if reply["misnamed"] else BotError)(reply["error"])
            fault.add_note(reply["traceback"])
            raise fault
        return reply["result"]

    def close(self) -> None:
        process, self.process = self.process, None
        if process:
            process.kill()


class _Hosts:
    """This process's hosts, by thread and player. They are closed after a few idle seconds."""

    def __init__(self) -> None:
        self._hosts: dict[tuple[int, str], Host] = {}
        self._servers: dict[Game, ForkServer] = {}
        self._lock, self._users, self._runs = threading.Lock(), 0, 0
        self._timer: threading.Timer | None = None
        self.not_warmed_up = set[str]()
        """The tokens of players that hung or crashed in a warm-up, and get no other."""

    @contextlib.contextmanager
    def for_a_run(self) -> Iterator[None]:
        """Keep the fork servers until the block ends, and then leave no process behind.

        A bot that goes by the order of a set then plays the same at a run's start and at its end.
        """
        with self._lock:
            self._runs += 1
        try:
            yield
        finally:
            with self._lock:
                self._runs -= 1
            self._close_if_unused(servers_too=True)

    def take(self, player: Player, server: ForkServer | None) -> Host:
        with self._lock:
            self._users += 1
            server = server or self._servers.setdefault(player.game, fork_server(player.game))
            key = threading.get_ident(), player.token
            return self._hosts.setdefault(key, Host(player, server))

    def give_back(self) -> None:
        with self._lock:
            self._users -= 1
            if self._timer:
                self._timer.cancel()
            self._timer = threading.Timer(_SECONDS_UNUSED, self._close_if_unused)
            self._timer.daemon = True
            self._timer.start()

    def _close_if_unused(self, servers_too: bool = False) -> None:
        with self._lock:
            while self._hosts and not self._users:
                self._hosts.popitem()[1].close()
            while servers_too and self._servers and not (self._users or self._runs):
                self._servers.popitem()[1].close()


HOSTS = _Hosts()


class HostedAgent(RemoteAgent):
    """An agent that forwards one seat's calls to the player's child process."""

    takes_batches = False

    def __init__(
        self,
        player: Player,
        seed: int,
        seconds_a_move: float,
        warms_up: bool = True,
        server: ForkServer | None = None,
    ) -> None:
        self._host, self._seed, self._seconds = HOSTS.take(player, server), seed, seconds_a_move
        self._number, self._moves_a_deal = next(self._host.numbers), 2 * player.game.hand_size
        self._loaded_in: Process | None = None
        self._token, self._warms_up, self._has_own_server = player.token, warms_up, bool(server)
        self.fault_in_loading: BotError | None = None
        try:
            self.launch()  # This sets `listens`.
        except BotError as fault:
            self.fault_in_loading = fault  # It recurs in play.
        except BaseException:
            HOSTS.give_back()
            raise

    def launch(self) -> None:
        host = self._host
        while not (host.process and self._loaded_in is host.process):
            self.listens = host.call(SECONDS_TO_START, "load", self._number, self._seed)
            self._loaded_in = host.process
            seconds = SECONDS_TO_WARM_UP + self._moves_a_deal * self._seconds
            with_a_deal = self._warms_up and self._token not in HOSTS.not_warmed_up
            try:
                host.call(seconds, "warm_up", self._number, self._seed, with_a_deal)
            except BotError:
                if not with_a_deal:
                    raise
                HOSTS.not_warmed_up.add(self._token)

    def answer(self, views: View, queues: Sequence[EventQueue]) -> list[Answer]:
        return [self._answer(*each) for each in itertools.zip_longest(views, queues)]

    def finish(self, queue: EventQueue) -> None:
        if self._is_loaded and queue.notes[0] is self._loaded_in:
            with contextlib.suppress(BotError):
                self._host.call(SECONDS_TO_WARM_UP, "finish", self._number, self._news(queue))

    def close(self) -> None:
        try:
            if self._is_loaded:
                self._host.call(SECONDS_TO_WARM_UP, "close", self._number)
        finally:
            if self._has_own_server:  # Which is about to end.
                self._host.close()
            HOSTS.give_back()

    @property
    def _is_loaded(self) -> bool:
        return self._host.process is not None and self._loaded_in is self._host.process

    def _answer(self, view: View, queue: EventQueue | None) -> Answer:
        try:
            self.launch()
            state, news = view.states.tobytes().hex(), queue and self._news(queue)
            return int(self._host.call(self._seconds, "choose", self._number, state, news))
        except BotError as fault:
            return fault

    def _news(self, queue: EventQueue) -> tuple[int, int, list[Event]]:
        if not queue.notes or queue.notes[0] is not self._loaded_in:  # A new process hears all.
            queue.notes, queue.told = (self._loaded_in, next(self._host.numbers)), 0
        return queue.notes[1], queue.seat, queue.news()


def load_kernels(seat: Seat) -> None:
    """Load compiled code before the clock starts, so that it is not charged to the bot."""
    matches, rng = Matches(seat.game, 1), np.random.default_rng(0)
    matches.reset(0)
    view = matches.view(matches.rows)
    worlds = view.sample(rng)
    worlds.step(view.action_mask.argmax(axis=1))
    worlds.playout(rng), worlds.rewards(), worlds.view().observation, view.facts(), view.history
    with seat.scope:
        seat.agent.load_kernels(view)


def _load_what_all_bots_need(game: Game) -> None:
    load_kernels(seat := Seat(Player("random", game, partial(RandomAgent, game), ()), 0))
    next(sample_deals(seat))


class _Guest:
    """The child process's end, which holds the seats of one player by number."""

    def __init__(self, player: str) -> None:
        self._pickled, self._player = base64.b64decode(player), None
        self._seats: dict[int, Seat] = {}
        self._queues: dict[int, tuple[int, EventQueue]] = {}

    def load(self, number: int, seed: int) -> bool:
        self._player = player = self._player or pickle.loads(self._pickled)
        import_torch_for([player])
        seed_for_seats(seed, stage="loading")
        self._seats[number] = seat = Seat(player, seed)
        return seat.listens

    def warm_up(self, number: int, seed: int, with_a_deal: bool) -> None:
        """Load the kernels, and play an unscored deal so that the bot does any lazy setup."""
        load_kernels(seat := self._seats[number])
        if with_a_deal and seat.player.runs_users_python:
            next(sample_deals(seat))
        seat.reseed(seed)
        seed_for_seats(seed, stage="playing")

    def choose(self, number: int, state: str, news: Any) -> int:
        game = (seat := self._seats[number]).game
        states = np.frombuffer(bytearray.fromhex(state), game.code.STATE)
        view = views_of(game, states, np.zeros(1, np.int64), NOBODY, single=True)
        answer = seat.choose(view, news and self._queue(number, *news))
        if isinstance(answer, Exception):
            raise answer
        return answer

    def finish(self, number: int, news: Any) -> None:
        if (queue := self._queue(number, *news)).finish:
            queue.finish(queue)

    def close(self, number: int) -> None:
        self._queues.pop(number, None)
        self._seats.pop(number).close()

    def _queue(self, number: int, match: int, seat: int, events: list[Event]) -> EventQueue:
        if self._queues.get(number, (None,))[0] != match:
            self._queues[number] = match, EventQueue(seat)
        queue = self._queues[number][1]
        queue.events += events
        return queue


def _serve(server: int) -> None:
    """Answer the parent's requests until it closes the pipe. This is the child's main loop."""
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # The bot must not read the requests,
    os.dup2(2, 1)  # or print into the replies.
    end_with_parent(server)
    # These may have changed since the server started.
    folder, environment, sys.path[:], player = json.loads(requests.readline())
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    guest = _Guest(player)
    reply: dict[str, Any]
    for method, *arguments in map(json.loads, requests):
        try:
            reply = {"result": getattr(guest, method)(*arguments)}
        except Exception as fault:
            reply = {"error": describe(fault), "traceback": traceback_of(fault)}
            reply["misnamed"] = method == "load" and isinstance(fault, OptionError)
        print(json.dumps(reply), file=replies)
