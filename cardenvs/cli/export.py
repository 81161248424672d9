"""`cardenvs export`."""

from pathlib import Path
from typing import Annotated

import typer

from cardenvs.core.errors import OptionError
from cardenvs.core.files import users_path
from cardenvs.core.text import printable


def export(
    file: Annotated[Path, typer.Argument(help="Game records, such as an arena's records.jsonl.")],
    out: Annotated[
        Path, typer.Argument(help="A name ending in moves.csv, deals.csv, decisions.csv or .npz.")
    ],
    reward: Annotated[str, typer.Option(help="In a .npz: score, margin or win.")] = "score",
) -> None:
    """Turn game records into a table, or into arrays for offline learning."""
    from cardenvs.core.csv_files import write_csv
    from cardenvs.records.exports import CSV_EXPORTS, learning_parts, write_npz
    from cardenvs.records.match_record import read_records

    if (path := users_path(out)).exists():
        raise OptionError(f"{out} already exists: choose a new name")
    tables = [frames for end, frames in CSV_EXPORTS.items() if path.name.lower().endswith(end)]
    if not tables and path.suffix.lower() != ".npz":
        raise OptionError(f"The name {out} must end in {', '.join(CSV_EXPORTS)} or .npz")
    path.parent.mkdir(parents=True, exist_ok=True)
    if tables:
        write_csv(path, tables[0](read_records(file)))
    else:
        write_npz(path, learning_parts(read_records(file), reward))
    print(printable(f"Wrote {out}"))
