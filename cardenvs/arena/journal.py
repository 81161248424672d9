"""The journal of an arena run's finished work, from which a killed run can resume."""

import contextlib
import json
import os
import shutil
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from cardenvs.arena.tally import Tally
from cardenvs.core.errors import RunFolderError
from cardenvs.core.files import replacing, unused_name
from cardenvs.records.match_record import RECORDS

JOURNAL, RESULT = "progress.jsonl", "result.json"
_OUT_OF_TIME = b'{"out_of_time": true}\n'
_READ_AT_ONCE = 1 << 20


class Journal:
    """A journal that keeps nothing, for runs without a folder."""

    out_of_time = False
    finished = False
    """Whether the result has been written, and the journal has every block that it counts."""

    earlier: Sequence[tuple[Tally, float]] = ()
    """The tallies found on opening, each with the seconds that the run had taken by then."""

    def add_records(self, lines: bytes) -> None: ...

    def commit(self, tally: Tally, seconds: float) -> None: ...

    def run_out_of_time(self) -> None: ...

    def take_back(self) -> None:
        """Discard the tallies that were committed since the journal was opened."""


class FolderJournal(Journal):
    """A journal on disk, with one line for each tally, written after that tally's records.

    Work without a complete line is played again. Records that no line covers may be a killed run's
    or a user's, so they are moved to another file and never deleted.
    """

    def __init__(self, lines: BinaryIO, records: BinaryIO, folder: Path) -> None:
        self._lines, self._records, self._folder = lines, records, folder
        self._committed = self._checksum = self._journal_size = 0
        self._writing = False
        self.earlier = list(self._read())
        self._size_when_opened = self._journal_size

    def _read(self) -> Iterator[tuple[Tally, float]]:
        self._lines.seek(0)
        self._records.seek(0)
        kept, blocks = 0, Counter[tuple[str, ...]]()
        for number, line in enumerate(self._lines, 1):
            if line == _OUT_OF_TIME:
                self.out_of_time, kept = True, kept + len(line)
                continue
            if not line.endswith(b"\n"):
                break
            try:
                entry = json.loads(line)
                tally, seconds, end = Tally.from_json(entry), entry["seconds"], entry["records_end"]
                if end > os.fstat(self._records.fileno()).st_size:
                    break
                intact = self._checksum_up_to(end) == entry["records_crc"]
            except (ValueError, LookupError, TypeError, RecursionError):
                raise RunFolderError(
                    f"{self._folder / JOURNAL} is damaged at line {number}"
                ) from None
            if not intact:
                raise RunFolderError(
                    f"{self._folder / RECORDS} was edited, so the run cannot go on"
                )
            kept, self._committed = kept + len(line), end
            blocks[tally.set_aside] += tally.blocks
            yield tally, seconds
        self._journal_size, reported = kept, self._blocks_reported()
        self.finished = [*blocks.values()][-1:] == [reported]
        if reported and not self._lines.tell():
            raise RunFolderError(
                f"{self._folder / JOURNAL} is gone, so this finished run cannot be taken up again. "
                f"Its result is still in {self._folder / RESULT}."
            )

    def add_records(self, lines: bytes) -> None:
        if not self._writing:
            self._set_aside_uncommitted_records()
            self._lines.truncate(self._journal_size)
            self._writing = True
        self._records.write(lines)
        self._checksum = zlib.crc32(lines, self._checksum)

    def commit(self, tally: Tally, seconds: float) -> None:
        self._records.flush()
        os.fsync(self._records.fileno())
        self._committed = os.fstat(self._records.fileno()).st_size
        about = {"seconds": seconds, "records_end": self._committed, "records_crc": self._checksum}
        self._lines.write(json.dumps(about | tally.to_json()).encode() + b"\n")
        self._lines.flush()

    def run_out_of_time(self) -> None:
        if not self._writing:
            self._lines.truncate(self._journal_size)
        self._lines.write(_OUT_OF_TIME)

    def take_back(self) -> None:
        self._lines.truncate(self._size_when_opened)  # Its records are set aside by the next run.

    def drop_unfinished_chunk(self) -> None:
        if self._writing:
            self._records.truncate(self._committed)

    def _blocks_reported(self) -> int | None:
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            return int(json.loads((self._folder / RESULT).read_bytes())["blocks"])
        return None

    def _set_aside_uncommitted_records(self) -> None:
        if self._records.seek(self._committed) < os.fstat(self._records.fileno()).st_size:
            with replacing(unused_name(self._folder / "set-aside.jsonl")) as file:
                shutil.copyfileobj(self._records, file)
            self._records.truncate(self._committed)

    def _checksum_up_to(self, end: int) -> int:
        while (left := end - self._records.tell()) > 0:
            self._checksum = zlib.crc32(
                self._records.read(min(left, _READ_AT_ONCE)), self._checksum
            )
        return self._checksum


@contextlib.contextmanager
def journal_in(folder: Path) -> Iterator[Journal]:
    with (folder / JOURNAL).open("a+b") as lines, (folder / RECORDS).open("a+b") as records:
        journal = FolderJournal(lines, records, folder)
        try:
            yield journal
        finally:
            journal.drop_unfinished_chunk()
