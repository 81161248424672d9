"""The journal of an arena run's finished work, from which a killed run can resume."""

import contextlib
import json
import os
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from cardenvs.arena.logs import add_to_logs
from cardenvs.core.errors import RunFolderError
from cardenvs.core.files import replacing, unused_name
from cardenvs.records.match_record import RECORDS

type Line = dict[str, Any]

JOURNAL, RESULT, SET_ASIDE = "progress.jsonl", "result.json", "set-aside.jsonl"
_NEXT = ".next"
_OUT_OF_TIME = b'{"out_of_time": true}\n'
_READ_AT_ONCE = 1 << 20


class Journal[Work]:
    """A journal that keeps nothing, for runs without a folder."""

    out_of_time = False
    blocks_reported: int | None = None
    """The blocks that the folder's result counts, if it has one."""
    earlier: Sequence[Work] = ()
    """The work that was found on opening."""
    seconds = 0.0
    """How long the run had taken by then."""

    def add(self, records: bytes, printed: Mapping[str, bytes]) -> None:
        """Keep some records, and what each bot printed in those games."""

    def commit(self, line: Line, seconds: float) -> None: ...

    def run_out_of_time(self) -> None: ...

    def take_back(self) -> None:
        """Discard the work that was committed since the journal was opened."""


class FolderJournal[Work](Journal[Work]):
    """A journal on disk, with one line for each piece of work, written after its records.

    Work without a complete line is played again. Records that no line covers may be a killed run's
    or a user's, so they are moved to another file and never deleted.
    """

    _lines: BinaryIO
    _records: BinaryIO
    _checksum: int

    def __init__(self, folder: Path, read: Callable[[Line], Work]) -> None:
        self._folder, self._read_line = folder, read
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            self.blocks_reported = int(json.loads((folder / RESULT).read_bytes())["blocks"])
        if self.blocks_reported and not (folder / JOURNAL).exists():
            raise RunFolderError(
                f"{folder / JOURNAL} is gone, so this finished run cannot be taken up again. "
                f"Its result is still in {folder / RESULT}."
            )
        self._open()

    def add(self, records: bytes, printed: Mapping[str, bytes]) -> None:
        self._start_writing()
        self._records.write(records)
        self._checksum = zlib.crc32(records, self._checksum)
        add_to_logs(self._folder, printed)

    def commit(self, line: Line, seconds: float) -> None:
        self._records.flush()
        os.fsync(self._records.fileno())
        self._committed = os.fstat(self._records.fileno()).st_size
        _write(self._lines, line | {"seconds": seconds}, self._committed, self._checksum)

    def lines(self) -> Iterator[Line]:
        """Read the committed work from the disk, a line at a time."""
        with (self._folder / JOURNAL).open("rb") as file:
            for text in file:
                if not self._writing and file.tell() > self._size_when_opened:
                    return
                if text != _OUT_OF_TIME:
                    yield json.loads(text)

    def run_out_of_time(self) -> None:
        self._start_writing()
        self._lines.write(_OUT_OF_TIME)
        self._lines.flush()
        self.out_of_time = True

    def take_back(self) -> None:
        self._lines.truncate(self._size_when_opened)  # Its records are set aside by the next run.

    def discard(self, is_unwanted: Callable[[Line], bool]) -> None:
        """Take some work out of the journal, and set its records aside.

        Both files are written anew under other names, the journal last. Once that exists, `_open`
        puts them in place, so a kill at any point leaves either the old pair or the new one.
        """
        self._start_writing()
        folder, checksum = self._folder, 0
        with (
            replacing(folder / (JOURNAL + _NEXT)) as lines,
            replacing(folder / (RECORDS + _NEXT)) as kept,
            replacing(unused_name(folder / SET_ASIDE)) as set_aside,
        ):
            self._records.seek(0)
            for line in self.lines():
                parts = self._records_up_to(line["records_end"])
                if is_unwanted(line):
                    set_aside.writelines(parts)
                    continue
                for part in parts:
                    kept.write(part)
                    checksum = zlib.crc32(part, checksum)
                _write(lines, line, kept.tell(), checksum)
            if self.out_of_time:
                lines.write(_OUT_OF_TIME)
        self.close()
        self._open()

    def close(self) -> None:
        with contextlib.closing(self._lines), contextlib.closing(self._records):
            if self._writing and not self._records.closed:
                self._records.truncate(self._committed)

    def _open(self) -> None:
        if (self._folder / (JOURNAL + _NEXT)).exists():
            for name in RECORDS, JOURNAL:
                with contextlib.suppress(FileNotFoundError):
                    (self._folder / (name + _NEXT)).replace(self._folder / name)
        self._committed = self._checksum = self._size_when_opened = 0
        self._writing = False
        with contextlib.ExitStack() as stack:
            self._lines = stack.enter_context((self._folder / JOURNAL).open("a+b"))
            self._records = stack.enter_context((self._folder / RECORDS).open("a+b"))
            self.earlier = list(self._read())
            stack.pop_all()

    def _read(self) -> Iterator[Work]:
        self._lines.seek(0)
        self._records.seek(0)
        for number, text in enumerate(self._lines, 1):
            if text == _OUT_OF_TIME:
                self.out_of_time = True
                self._size_when_opened += len(text)
                continue
            if not text.endswith(b"\n"):
                break
            try:
                line = json.loads(text)
                work, seconds, end = self._read_line(line), line["seconds"], line["records_end"]
                if end > os.fstat(self._records.fileno()).st_size:
                    break
                for part in self._records_up_to(end):
                    self._checksum = zlib.crc32(part, self._checksum)
                intact = self._checksum == line["records_crc"]
            except ValueError, LookupError, TypeError, RecursionError:
                raise RunFolderError(
                    f"{self._folder / JOURNAL} is damaged at line {number}"
                ) from None
            if not intact:
                raise RunFolderError(
                    f"{self._folder / RECORDS} was edited, so the run cannot go on"
                )
            self._size_when_opened += len(text)
            self._committed, self.seconds = end, seconds
            yield work

    def _start_writing(self) -> None:
        if self._writing:
            return
        end = os.fstat(self._records.fileno()).st_size
        if self._records.seek(self._committed) < end:
            with replacing(unused_name(self._folder / SET_ASIDE)) as file:
                file.writelines(self._records_up_to(end))
            self._records.truncate(self._committed)
        self._lines.truncate(self._size_when_opened)
        self._writing = True

    def _records_up_to(self, end: int) -> Iterator[bytes]:
        while (left := end - self._records.tell()) > 0:
            yield self._records.read(min(left, _READ_AT_ONCE))


def _write(file: BinaryIO, line: Line, records_end: int, checksum: int) -> None:
    about = {"records_end": records_end, "records_crc": checksum}
    file.write(json.dumps(line | about).encode() + b"\n")
    file.flush()
