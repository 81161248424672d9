"""A program in any language as an agent. docs/bots.md describes the protocol."""

import json
import os
import shlex
import shutil
from collections.abc import Sequence
from functools import partial
from typing import Any

from cardenvs.agents.faults import Answer
from cardenvs.agents.seat import RemoteAgent
from cardenvs.core.checks import shown
from cardenvs.core.child_process import Log, Process, spawn
from cardenvs.core.errors import BotError, OptionError, OutOfOrderError
from cardenvs.core.streams import seed_for
from cardenvs.core.thread_safety import Lock
from cardenvs.engine.events import Event, EventQueue
from cardenvs.engine.views import View
from cardenvs.games.protocol import Game

PROTOCOL = 1
SECONDS_TO_START = 120.0
DEFAULT_SECONDS_A_MOVE = 30.0


def split_command(text: str) -> list[str]:
    """Split a command into words, and check that its program exists.

    No shell is involved: quotes group words, `~` is home, and nothing else is special.
    """
    try:
        command = [os.path.expanduser(word) for word in shlex.split(text)]  # noqa: PTH111
    except ValueError as error:
        raise OptionError(f"The command {shown(text)} cannot be read: {error}") from None
    if not command or not shutil.which(command[0]):
        raise OptionError(f"There is no program to run in {shown(text)}")
    return command


class ExternalAgent(RemoteAgent):
    """An agent played by a subprocess, which starts on first use and restarts after a fault."""

    def __init__(self, command: Sequence[str], game: Game, seed: int | None = None) -> None:
        self.command, self.game = command, game
        self.seconds_a_move = DEFAULT_SECONDS_A_MOVE
        self.log: Log | None = None
        self._process: Process | None = None
        self._queue: EventQueue | None = None
        self._lock, self._wants_views = Lock(), True
        self.reseed(seed)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_process": None, "_queue": None}

    def reseed(self, seed: int | None) -> None:
        self.close()
        self._seed, self._numbers_used = seed_for(seed, "agent"), 0

    def start(self, game: Game, seat: int) -> None:
        self._queue = EventQueue(seat)

    def observe(self, events: list[Event]) -> None:
        self._own_queue().events += events
        if self._own_queue().events[-1:] == [{"event": "end"}]:
            self.finish(self._own_queue())

    def choose(self, view: View) -> int:
        (answer,) = self.answer(view.as_batch(), [self._own_queue()])
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        with self._lock:
            process, self._process = self._process, None
        if process:
            process.close()

    def launch(self) -> Process:
        if not self._process:
            self._process = process = Process(partial(spawn, self.command), self.log)
            process.send(json.dumps(self._hello()))
            try:
                reply = self._receive(SECONDS_TO_START)
                self._wants_views = reply.get("view") is not False
                if reply.get("protocol") != PROTOCOL:
                    raise process.fault(f'did not answer hello with {{"protocol": {PROTOCOL}}}')
            except BaseException:
                self._abandon()
                raise
        return self._process

    def answer(self, views: View, queues: Sequence[EventQueue]) -> list[Answer]:
        """Send all the questions at once, then read the answers.

        If the process fails, the remaining questions go to a new one.
        """
        questions, answers = list[dict[str, Any]](), list[Answer]()
        with self._lock:
            while len(answers) < len(queues):
                try:
                    process = self.launch()
                    questions = questions or self._questions(views)
                    waiting = zip(questions[len(answers) :], queues[len(answers) :], strict=True)
                    for turn in [self._ask(process, *each) for each in waiting]:
                        answers.append(self._action(turn))
                except BotError as fault:
                    self._abandon()
                    answers.append(fault)
                except BaseException:
                    self._abandon()
                    raise
        return answers

    def finish(self, queue: EventQueue) -> None:
        with self._lock:
            if self._process and queue.notes and queue.notes[0] is self._process:
                self._process.send(json.dumps({"type": "end"} | self._news(self._process, queue)))

    def _hello(self) -> dict[str, Any]:
        game = self.game
        about = {"game": game.name, "options": game.options, "players": game.players}
        return {
            "type": "hello",
            "protocol": PROTOCOL,
            **about,
            "rules": game.resolved_rules,
            "seed": self._seed,
        }

    def _questions(self, views: View) -> list[dict[str, Any]]:
        if not self._wants_views:
            return [{"legal": legal} for legal in views.legal]
        return [{"legal": facts["legal"], "view": facts} for facts in views.facts()]

    def _ask(self, process: Process, question: dict[str, Any], queue: EventQueue) -> int:
        turn = self._number()
        process.send(
            json.dumps({"type": "turn", "id": turn} | self._news(process, queue) | question)
        )
        return turn

    def _news(self, process: Process, queue: EventQueue) -> dict[str, Any]:
        if not queue.notes or queue.notes[0] is not process:  # A new process hears it all.
            queue.notes, queue.told = (process, self._number()), 0
        return {"match": queue.notes[1], "seat": queue.seat, "events": queue.news()}

    def _action(self, turn: int) -> Answer:
        reply = self._receive(self.seconds_a_move)
        if reply.get("id") != turn:
            raise BotError(f'wrote {shown(reply)} when the answer with "id": {turn} was due')
        if "error" in reply:
            fault = BotError(str(reply["error"]))
            fault.add_note(str(reply.get("traceback", "")))
            return fault
        try:
            return self.game.action(str(reply.get("action")))
        except OptionError as error:
            return BotError(f"answered with no action: {error}")

    def _receive(self, seconds: float) -> dict[str, Any]:
        assert self._process
        line = self._process.receive(seconds)
        try:
            reply = json.loads(line)
        except ValueError, RecursionError:
            reply = None
        if not isinstance(reply, dict):
            raise self._process.fault(f"wrote {shown(line)}, which is not a JSON object")
        return reply

    def _abandon(self) -> None:
        if self._process:
            self._process.kill()
        self._process = None

    def _number(self) -> int:
        self._numbers_used += 1
        return self._numbers_used

    def _own_queue(self) -> EventQueue:
        if self._queue is None:
            raise OutOfOrderError(
                "A program follows events: call start(game, seat) for each match, and "
                "observe(env.events(seat)) before each move"
            )
        return self._queue
