"""This module exchanges lines of text with a child process that may hang or crash."""

import codecs
import contextlib
import os
import select
import signal
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from cardenvs.core.errors import BotError

MAX_LINE = 1 << 16
_STDERR_KEPT, _STDERR_QUOTED = 20_000, 400
_LONGEST_WAIT, _POLL_SECONDS = 3600.0, 0.25
_SECONDS_TO_EXIT = 1.0


type Log = Callable[[str], object]


def spawn(command: Sequence[str]) -> subprocess.Popen[bytes]:
    """Start a program as `Process` needs it: with three pipes, in a process group of its own."""
    pipe = subprocess.PIPE
    return subprocess.Popen(
        command, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
    )


class Process:
    """A child process runs in its own process group, so that whatever it starts ends with it.

    `start` returns what `spawn` does, or the like. The child's standard error is copied to `log`,
    or else to ours, and the end of it is quoted in any `BotError`.
    """

    def __init__(self, start: Callable[[], Any], log: Log | None = None) -> None:
        if os.name != "posix":
            raise BotError("Bots in their own process need Linux, macOS or WSL")
        self._log = log or (lambda text: sys.stderr.write(text))
        try:
            self._child = child = start()
        except OSError as error:
            raise BotError(f"could not be started: {error}") from None
        self._input, self._output = child.stdin.fileno(), child.stdout.fileno()
        self._open = [self._output, child.stderr.fileno()]
        os.set_blocking(self._input, False)
        self._unsent, self._unread, self._stderr_tail = bytearray(), bytearray(), b""
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self.kill = weakref.finalize(self, _kill, child, os.getpid(), self._log)
        _children.add(self)

    def send(self, line: str) -> None:
        """Queue a line. It goes out while `receive` waits, so that neither side can block."""
        self._unsent += f"{line}\n".encode()

    def has_a_line_within(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while self._unread.find(b"\n", 0, MAX_LINE) < 0:
            if len(self._unread) >= MAX_LINE:
                raise self.fault(f"wrote a line of more than {MAX_LINE:,} bytes")
            if self._output not in self._open:
                self._exchange(time.monotonic() + 0.05)  # Collect the last of its standard error.
                raise self.fault("exited")
            if not self._exchange(deadline):
                return False
        return True

    def receive(self, seconds: float) -> bytes:
        if not self.has_a_line_within(seconds):
            raise self.fault(f"did not answer within {seconds:g} s")
        end = self._unread.index(b"\n")
        line = bytes(self._unread[:end])
        del self._unread[: end + 1]
        return line

    def fault(self, what: str) -> BotError:
        if not (stderr_tail := self._stderr_tail.decode(errors="replace").strip()):
            return BotError(what)
        fault = BotError(f"{what}; its standard error ends: {stderr_tail[-_STDERR_QUOTED:]}")
        fault.add_note(stderr_tail)
        return fault

    def close(self) -> None:
        """Send what is queued, give the child a moment to exit, and then kill it."""
        deadline = time.monotonic() + _SECONDS_TO_EXIT
        try:
            while self._unsent and self._exchange(deadline):
                self._unread.clear()
            self._child.stdin.close()
            while self._output in self._open and self._exchange(deadline):
                self._unread.clear()
        finally:
            self.kill()

    def _exchange(self, deadline: float) -> bool:
        """Read and write whatever the pipes allow. Return False once the deadline has passed."""
        if (left := deadline - time.monotonic()) <= 0:
            return False
        poll = select.poll()  # select() fails once a process has 1,024 files open.
        for pipe in self._open:
            poll.register(pipe, select.POLLIN)
        if self._unsent:
            poll.register(self._input, select.POLLOUT)
        ready = dict(poll.poll(1000 * min(left, _LONGEST_WAIT)))
        if ready.pop(self._input, None):
            try:
                del self._unsent[: os.write(self._input, self._unsent)]
            except BrokenPipeError:
                self._unsent.clear()
        for pipe in ready:
            if not (data := os.read(pipe, MAX_LINE)):
                self._open.remove(pipe)
            elif pipe == self._output:
                self._unread += data
            else:
                self._log(self._decode(data))
                self._stderr_tail = (self._stderr_tail + data)[-_STDERR_KEPT:]
        return True


def _kill(child: Any, parent: int, log: Log) -> None:
    if os.getpid() == parent:  # Not from a fork that merely inherited the object.
        with child, contextlib.suppress(OSError, ValueError):
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
            os.set_blocking(child.stderr.fileno(), False)
            log(os.read(child.stderr.fileno(), MAX_LINE).decode(errors="replace"))


_children = weakref.WeakSet[Process]()


def end_with_parent(parent: int) -> None:
    """Have this process, and the bots that it has started, end if its parent is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_POLL_SECONDS)
        for child in list(_children):
            child.kill()
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
