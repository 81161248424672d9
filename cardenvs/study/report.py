"""A study's files. Names come from users, and stay text in all of them."""

import base64
from collections.abc import Iterable, Iterator
from pathlib import Path

from cardenvs.analysis.review import replay_of
from cardenvs.core.files import write_atomically
from cardenvs.records.match_record import RECORDS
from cardenvs.render.pages import html_page
from cardenvs.render.plots import png_bytes
from cardenvs.study import wording
from cardenvs.study.costly import COSTLY_MOVES
from cardenvs.study.figures import Panel, agents_panels, learning_panels, overview
from cardenvs.study.findings import DECISION_TABLE, REPORT, Findings
from cardenvs.study.jackknife import MIN_CASES


def write_report(folder: Path, study: Findings) -> None:
    if study.records:
        _write_replays(folder, study)
    (folder / "figures").mkdir(exist_ok=True)
    sections, over_training = {}, []
    if "learning" in study.tables:
        over_training = [*_saved(folder, 0, learning_panels(study))]
    else:
        agents = enumerate(study.summary.agent, 1)
        sections = {a: [*_saved(folder, number, agents_panels(study, a))] for number, a in agents}
    files = [f"{name}.csv" for name in study.tables]
    if (folder / DECISION_TABLE).exists():
        files.append(DECISION_TABLE)
    page = html_page(
        "cardenvs.study",
        "report.html",
        study=study,
        overview=[*_saved(folder, 0, overview(study))],
        sections=sections,
        over_training=over_training,
        files=files,
        wording=wording,
        min_cases=MIN_CASES,
    )
    write_atomically(folder / REPORT, page.encode())


def _saved(folder: Path, number: int, panels: Iterable[Panel]) -> Iterator[tuple[Panel, str]]:
    """Save each panel, and yield it with its picture in base 64 for the page."""
    for panel in panels:
        name = "-".join(panel.title.replace(",", "").lower().split())
        picture = png_bytes(panel.figure)
        write_atomically(folder / "figures" / f"{number}-{name}.png", picture)
        yield panel, base64.b64encode(picture).decode()


def _write_replays(folder: Path, study: Findings) -> None:
    write_atomically(folder / RECORDS, "".join(r.to_line() for r in study.records).encode())
    (folder / "replays").mkdir(exist_ok=True)
    moves, judge = study.tables[COSTLY_MOVES], study.settings["judge"]
    for place, row in enumerate(moves.itertuples()):
        replay = replay_of(study.records[row.match], moves.iloc[[place]], judge, seat=row.seat)
        replay.save(folder / "replays" / f"{row.number}.html")
