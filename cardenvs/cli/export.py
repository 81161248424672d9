"""`cardenvs export`."""

from pathlib import Path
from typing import Annotated

import typer

from cardenvs.core.errors import OptionError
from cardenvs.core.files import users_path
from cardenvs.core.text import printable


def export(
    file: Annotated[
        str, typer.Argument(help="Game records; or, for .onnx, a model, a run's folder or net.")
    ],
    out: Annotated[
        Path,
        typer.Argument(help="A name ending in moves.csv, deals.csv, decisions.csv, .npz or .onnx."),
    ],
    reward: Annotated[str, typer.Option(help="In a .npz: score, margin or win.")] = "score",
    transitions: Annotated[
        bool, typer.Option("--transitions", help="In a .npz: by episode, with next observations.")
    ] = False,
    game: Annotated[
        str | None, typer.Option(help="For .onnx from net or a zip, such as 369:players=5.")
    ] = None,
) -> None:
    """Turn game records into a table or arrays for offline learning, or a model into ONNX."""
    from cardenvs.core.csv_files import write_csv
    from cardenvs.records.exports import CSV_EXPORTS, learning_parts, write_npz
    from cardenvs.records.match_record import read_records

    if (path := users_path(out)).exists():
        raise OptionError(f"{out} already exists: choose a new name")
    name = path.name.lower()
    tables = [frames for end, frames in CSV_EXPORTS.items() if name.endswith(end)]
    if not tables and not name.endswith((".npz", ".onnx")):
        raise OptionError(f"The name {out} must end in {', '.join(CSV_EXPORTS)}, .npz or .onnx")
    if transitions and not name.endswith(".npz"):
        raise OptionError("--transitions is only for a .npz")
    if game and not name.endswith(".onnx"):
        raise OptionError("--game is only for a .onnx, since records name their own")
    path.parent.mkdir(parents=True, exist_ok=True)
    if tables:
        write_csv(path, tables[0](read_records(file)))
    elif name.endswith(".npz"):
        write_npz(path, learning_parts(read_records(file), reward, transitions))
    else:
        from cardenvs.training import export_onnx
        from cardenvs.training.model_files import game_of

        export_onnx(file, path, game or game_of(file))
    print(printable(f"Wrote {out}"))
