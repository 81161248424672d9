"""Capturing what each bot prints, whether it runs in this process or in its own."""

import contextlib
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import Any

MAX_LOG_BYTES = 1_000_000


class Capture:
    """The start of what each player has printed, by the player's token."""

    def __init__(self, echoes: bool) -> None:
        self.printed, self.echoes = defaultdict[str, bytearray](bytearray), echoes


_capture = ContextVar[Capture | None]("capture", default=None)
_speaker = ContextVar[str | None]("speaker", default=None)


@contextlib.contextmanager
def capturing(echoes: bool) -> Iterator[Capture]:
    """Capture what bots print in this thread. With `echoes` it also goes to standard error."""
    before = _capture.set(capture := Capture(echoes))
    try:
        yield capture
    finally:
        _capture.reset(before)


def is_capturing() -> bool:
    return _capture.get() is not None


def write_as(token: str, text: str) -> None:
    """Pass on some output of the player with this token."""
    if (capture := _capture.get()) and text:
        printed = capture.printed[token]
        printed += text.encode(errors="backslashreplace")[: MAX_LOG_BYTES - len(printed)]
    if not capture or capture.echoes:
        (sys.stderr.stream if isinstance(sys.stderr, RoutedStream) else sys.stderr).write(text)


class Speaking:
    """A context that enters a bot's scope, and counts what is printed there as the bot's."""

    def __init__(self, token: str, scope: contextlib.AbstractContextManager[None]) -> None:
        self._token, self._scope, self._outer = token, scope, list[Any]()

    def __enter__(self) -> None:
        self._scope.__enter__()
        self._outer.append(_speaker.set(self._token))

    def __exit__(self, *error: Any) -> None:
        _speaker.reset(self._outer.pop())
        self._scope.__exit__(*error)


class RoutedStream:
    """A stand-in for standard error, which diverts the text of a bot that is `Speaking`."""

    def __init__(self, stream: Any) -> None:
        self.stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("stream"), name)

    def write(self, text: str) -> int:
        if token := _speaker.get():
            write_as(token, text)
        else:
            self.stream.write(text)
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))
