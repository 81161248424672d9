"""A process that has loaded cardenvs once, and forks a copy of itself for each hosted bot.

A new Python takes seconds to load Numba and the kernels. A fork takes milliseconds, and shares
their memory. The server of `multiprocessing` will not do: its children rerun the user's script.
"""

import contextlib
import gc
import os
import pickle
import signal
import socket
import struct
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

_SERVE = f"import sys; sys.path.append(sys.argv[1]); from {__name__} import serve; serve()"
# With -P, a file in the working folder cannot take the place of one of Python's own.
_COMMAND = [sys.executable, "-P", "-u", "-c", _SERVE, str(Path(__file__).parents[3])]
_MESSAGE = struct.Struct("q")  # The id of a process, or _FORK.
_FORK, _STANDARD_STREAMS = 0, 3


class ForkServer:
    """The parent's end of a server, which starts on first use and ends with its parent.

    The server calls `prepare` once. Each child calls `run`, with the server's process id.
    """

    def __init__(self, prepare: Callable[[], object], run: Callable[[int], object]) -> None:
        self._task, self._lock = pickle.dumps((prepare, run)), threading.RLock()
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def fork(self) -> ForkedChild:
        with self._lock:
            if self._running and self._running[0].poll() is not None:
                self.close()
            try:
                self._running = self._running or self._start()
                return ForkedChild(self._running[1])
            except BaseException:
                self.close(at_once=True)  # Its reply would be taken for that to a later request.
                raise

    def close(self, at_once: bool = False) -> None:
        """End the server, which first ends its children."""
        with self._lock:
            if self._running:
                (server, connection), self._running = self._running, None
                with contextlib.suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)  # A fork of ours may hold it too.
                connection.close()
                if at_once:
                    server.kill()
                server.wait()

    def _start(self) -> tuple[subprocess.Popen[bytes], socket.socket]:
        ours, theirs = socket.socketpair()
        with theirs:
            command = [*_COMMAND, self._task.hex()]
            server = subprocess.Popen(
                command, stdin=theirs.fileno(), stdout=2, start_new_session=True
            )
        return server, ours


class ForkedChild:
    """A child of the server, with the parts of `subprocess.Popen` that `Process` uses."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        (its_input, stdin), (stdout, its_output), (stderr, its_errors) = (
            os.pipe() for _ in range(_STANDARD_STREAMS)
        )
        self.stdin = os.fdopen(stdin, "wb", 0)
        self.stdout, self.stderr = os.fdopen(stdout, "rb", 0), os.fdopen(stderr, "rb", 0)
        streams = [its_input, its_output, its_errors]
        try:
            socket.send_fds(connection, [_MESSAGE.pack(_FORK)], streams)
            if not (reply := connection.recv(_MESSAGE.size)):
                raise ChildProcessError("the process that starts bots has ended")
        finally:
            for stream in streams:
                os.close(stream)
        self.pid: int = _MESSAGE.unpack(reply)[0]

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        """Let the server reap the child. Until then its id cannot pass to another process."""
        for stream in self.stdin, self.stdout, self.stderr:
            stream.close()
        with contextlib.suppress(OSError):
            self._connection.sendall(_MESSAGE.pack(self.pid))


def serve() -> None:
    """Fork and reap children as the parent asks, until it hangs up. This is the server's loop."""
    prepare, run = pickle.loads(bytes.fromhex(sys.argv[2]))
    prepare()
    gc.freeze()  # A collection in a child would otherwise copy every page that it looks at.
    connection, children, server = socket.socket(fileno=os.dup(0)), set[int](), os.getpid()
    with contextlib.suppress(ConnectionError):
        while (request := socket.recv_fds(connection, _MESSAGE.size, _STANDARD_STREAMS))[0]:
            (pid,), streams = _MESSAGE.unpack(request[0]), request[1]
            if pid != _FORK:
                children.remove(pid)
                os.waitpid(pid, 0)
            elif pid := os.fork():
                children.add(pid)
            else:
                _be_a_child(connection, streams, lambda: run(server))
            for stream in streams:
                os.close(stream)
    for pid in children:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
    os._exit(0)  # The parent is waiting, and there is nothing to tidy up.


def _be_a_child(
    connection: socket.socket, streams: list[int], run: Callable[[], object]
) -> NoReturn:
    try:
        os.setsid()  # Before the parent learns its id, by which it kills the group.
        with connection:
            connection.sendall(_MESSAGE.pack(os.getpid()))
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
            os.close(stream)
        run()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)
