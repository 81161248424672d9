"""The logs of a kept run: a file for each bot, with the start of what it printed."""

import re
from collections.abc import Mapping
from pathlib import Path

from cardenvs.agents.logs import MAX_LOG_BYTES
from cardenvs.core.digests import digest_of

LOGS = "logs"
_FULL = f"\n[The log ends here, at its limit of {MAX_LOG_BYTES:,} bytes.]\n".encode()
_LONGEST_STEM, _DIGITS_OF_A_DIGEST = 40, 8


def file_stem(name: str) -> str:
    """Turn a bot's name into a file's, which no other has, even where case is ignored."""
    stem = re.sub(r"[^\w-]+", "_", name)[-_LONGEST_STEM:].lstrip("-")
    if name and stem == name.lower() == name:
        return stem
    return f"{stem or '_'}.{digest_of(name)[:_DIGITS_OF_A_DIGEST]}"


def log_file(folder: Path, name: str) -> Path:
    return folder / LOGS / f"{file_stem(name)}.log"


def add_to_logs(folder: Path, printed: Mapping[str, bytes]) -> None:
    """Append what each bot printed to its log, until that is full."""
    for name, text in printed.items():
        (path := log_file(folder, name)).parent.mkdir(exist_ok=True)
        with path.open("ab") as log:
            if (room := MAX_LOG_BYTES - log.tell()) > 0:
                log.write(text if len(text) < room else text[:room] + _FULL)
