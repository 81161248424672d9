"""What every tool returns: tables, their JSON, and a folder of files."""

import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from cardenvs.core.csv_files import write_csv
from cardenvs.core.files import users_path, write_atomically
from cardenvs.core.run_folders import refuse_other_contents


class Result:
    """The base of the tools' results, which are frozen dataclasses with some tables as fields."""

    JSON_FILE: ClassVar[str] = "result.json"
    LONG_TABLES: ClassVar[tuple[str, ...]] = ()
    """These have a row for each move, and are left out of the JSON."""

    @cached_property
    def tables(self) -> Mapping[str, pd.DataFrame]:
        """Every table of the result, by the name of its CSV file."""
        return {name: each for name, each in vars(self).items() if isinstance(each, pd.DataFrame)}

    def to_json(self) -> str:
        """Return the result as `--json` prints it. A figure that is not known is null."""
        tables = {
            name: table.astype(object).where(table.notna(), None).to_dict("records")
            for name, table in self.tables.items()
            if name not in self.LONG_TABLES
        }
        game = vars(self).get("game")
        played = {"game": game.name, "options": game.options} if game else {}
        return json.dumps(played | self.about() | tables, indent=2, allow_nan=False)

    def save(self, folder: str | Path) -> None:
        """Write the tables, the JSON and any pages and pictures to a folder.

        Raises:
            RunFolderError: If the folder holds anything other than this same result.
        """
        folder = users_path(folder)
        stored = folder / self.JSON_FILE
        if not stored.is_file() or stored.read_bytes() != self._json_file():
            refuse_other_contents(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self.write_into(folder)

    def write_into(self, folder: Path) -> None:
        # The caller has made sure that the folder is this result's.
        for name, table in self.tables.items():
            write_csv(folder / f"{name}.csv", table)
        write_atomically(folder / self.JSON_FILE, self._json_file())
        self.write_pages(folder)

    def about(self) -> dict[str, Any]:
        # What the JSON holds beside the game and the tables.
        raise NotImplementedError

    def write_pages(self, folder: Path) -> None:
        # Pages and pictures, for the results that have some.
        pass

    def _json_file(self) -> bytes:
        return f"{self.to_json()}\n".encode()
