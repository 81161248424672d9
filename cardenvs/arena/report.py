"""The files of a finished run. Names and causes come from users, and stay text in all of them."""

from pathlib import Path

from cardenvs.arena.journal import RESULT
from cardenvs.arena.results import ArenaResult
from cardenvs.core.csv_files import write_csv
from cardenvs.core.files import write_atomically
from cardenvs.core.text import printable
from cardenvs.render.plots import png_bytes

_LONGEST_LABEL = 40


def metric_label(result: ArenaResult, metric: str) -> str:
    return "Matches won" if metric == "wins" else f"{metric.capitalize()} a {result.unit}"


def write_report(folder: Path, result: ArenaResult) -> None:
    for name, frame in result.tables.items():
        write_csv(folder / f"{name}.csv", frame)
    write_atomically(folder / RESULT, f"{result.to_json()}\n".encode())
    write_atomically(folder / "standings.png", _picture(result))


def _picture(result: ArenaResult) -> bytes:
    from matplotlib.figure import Figure  # Slow to import, and most runs draw nothing.

    frame, metric = result.standings, result.metric
    figure = Figure(figsize=(8, 1.6 + 0.4 * len(frame)), layout="constrained")
    axes, places = figure.subplots(), range(len(frame))
    axes.hlines(places, frame[f"{metric}_low"], frame[f"{metric}_high"], linewidth=2)
    axes.plot(frame[metric], places, "o")
    names = [printable(name)[-_LONGEST_LABEL:] for name in frame.agent]
    axes.set_yticks(places, names, parse_math=False)
    axes.set(
        ylim=(len(frame) - 0.5, -0.5), xlabel=f"{metric_label(result, metric)}, with 95% intervals"
    )
    title = f"{result.game}\n{result.matches:,} matches, {printable(result.field)}"
    figure.suptitle(title, parse_math=False, fontsize="medium")
    axes.grid(axis="x", alpha=0.3)
    return png_bytes(figure)
