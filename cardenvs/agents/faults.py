"""Describing and reporting faults: the exceptions and illegal moves of a user's bot."""

import contextlib
import os
import traceback
from collections.abc import Callable
from pathlib import Path

from cardenvs.core.errors import BotError, CardEnvsError

type Answer = int | Exception
"""A bot's action, not yet checked for legality, or the exception that it raised."""

Faults = dict[int, Exception]
"""Each fault, keyed by its table's index among the tables that were asked about."""

_LONGEST_CAUSE, _LONGEST_TRACEBACK = 600, 20_000
_OUR_CODE = f"{Path(__file__).parent.parent}{os.sep}"


def call_ignoring_faults(call: Callable[[], object]) -> None:
    """Call into a bot and ignore any exception. Use this only where no move depends on it."""
    with contextlib.suppress(Exception):
        call()


def as_bot_error(name: str, fault: Exception) -> BotError:
    """Return a `BotError` that names the bot, for callers that cannot score a forfeit."""
    error = BotError(f"{name} {describe(fault)}")
    error.add_note(traceback_of(fault))
    return error


def describe(fault: BaseException) -> str:
    """Describe a fault in one line, with its place in the bot's code if that is known."""
    if isinstance(fault, CardEnvsError):
        return str(fault)[:_LONGEST_CAUSE]
    frames = traceback.extract_tb(fault.__traceback__)
    # The bot's own code starts where ours ends, and ends where any library's starts.
    paths = [frame.filename for frame in frames if not frame.filename.startswith(_OUR_CODE)]
    own = [frame for frame in frames if frame.filename in paths[:1]]
    where = f" at {Path(own[-1].filename).name}, line {own[-1].lineno}" if own else ""
    return f"raised {fault!r}"[:_LONGEST_CAUSE] + where


def traceback_of(fault: BaseException) -> str:
    """Return the traceback from the bot's first frame on.

    A fault from another process has no such frames, so its notes are returned instead.
    """
    frames = fault.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_OUR_CODE):
        frames = frames.tb_next
    if frames:
        lines = traceback.format_exception(type(fault), fault, frames)
    else:
        lines = getattr(fault, "__notes__", [])
    return "".join(lines).strip()[-_LONGEST_TRACEBACK:]
