"""What goes wrong in a user's bot, as a value."""

import contextlib
import os
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

from cardenvs.core.errors import BotError, CardEnvsError

Answer: TypeAlias = int | Exception
"""An action, which may yet be illegal, or what went wrong instead."""

Faults = dict[int, Exception]
"""By place among the tables that were asked about."""

_LONGEST_CAUSE, _LONGEST_TRACEBACK = 600, 20_000
_OUR_CODE = f"{Path(__file__).parent.parent}{os.sep}"


def despite_faults(call: Callable[[], object]) -> None:
    """For calls into a bot where no move depends on the outcome."""
    with contextlib.suppress(Exception):
        call()


def blamed(name: str, fault: Exception) -> BotError:
    """The error to raise where a fault cannot be a forfeit."""
    error = BotError(f"{name} {describe(fault)}")
    error.add_note(traceback_of(fault))
    return error


def describe(fault: BaseException) -> str:
    """In one line."""
    if isinstance(fault, CardEnvsError):
        return str(fault)[:_LONGEST_CAUSE]
    frames = traceback.extract_tb(fault.__traceback__)
    # The bot's own code starts where ours ends, and ends where any library's starts.
    paths = [frame.filename for frame in frames if not frame.filename.startswith(_OUR_CODE)]
    own = [frame for frame in frames if frame.filename in paths[:1]]
    where = f" at {Path(own[-1].filename).name}, line {own[-1].lineno}" if own else ""
    return f"raised {fault!r}"[:_LONGEST_CAUSE] + where


def traceback_of(fault: BaseException) -> str:
    """From the bot's first frame on; or, from another process, the notes on the fault."""
    frames = fault.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_OUR_CODE):
        frames = frames.tb_next
    if frames:
        lines = traceback.format_exception(type(fault), fault, frames)
    else:
        lines = getattr(fault, "__notes__", [])
    return "".join(lines).strip()[-_LONGEST_TRACEBACK:]
