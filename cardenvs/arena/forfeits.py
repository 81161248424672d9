"""Reports of forfeits, which tell a bot's author what went wrong and how to repeat it."""

import shlex
import sys
from collections import Counter
from collections.abc import Iterable
from typing import Any, NoReturn

import numpy as np

from cardenvs.agents.player import Origin, Player
from cardenvs.core.specs import write_spec
from cardenvs.core.text import printable
from cardenvs.engine.positions import knowledge_of
from cardenvs.engine.views import views_of
from cardenvs.render.scene import scene_of, scene_text
from cardenvs.tables.whole_matches import FORFEITS_REPORTED, Forfeit

type Report = dict[str, Any]


def where(forfeit: Forfeit) -> dict[str, Any]:
    """Return a forfeit's seat, deal, move and cause, as a game record stores them."""
    s = forfeit.position[0]
    at = {"seat": forfeit.seat, "deal": forfeit.deal, "move": int(s.move_count)}
    return at | {"cause": forfeit.cause}


def report_of(forfeit: Forfeit, name: str, player: Player, block: int) -> Report:
    return {
        "agent": name,
        "block": block,
        **where(forfeit),
        "position": scene_text(scene_of(player.game, forfeit.position[0])),
        "traceback": forfeit.traceback,
        "command": _command(player, forfeit),
    }


def _command(player: Player, forfeit: Forfeit) -> str:
    """Return a shell command that repeats the move, or Python code if the bot was an object."""
    game, rows = player.game, np.zeros(1, np.int64)
    known = knowledge_of(views_of(game, forfeit.position, rows, forfeit.seat, single=True))
    spec = write_spec(game.name, {k: v for k, v in game.options.items() if v is not None})
    if player.origin in (Origin.OBJECT, Origin.OUR_OBJECT):
        arguments = ", ".join(f"{name}={value!r}" for name, value in known.items())
        return f"cardenvs.make_agent(bot, {spec!r}).act(cardenvs.position({spec!r}, {arguments}))"
    if "scores" in known:
        known["scores"] = ",".join(map(str, known["scores"]))
    flags = (f"--{name.replace('_', '-')}={shlex.quote(str(v))}" for name, v in known.items())
    return f"cardenvs advise {spec} --bot {shlex.quote(player.name)} {' '.join(flags)}"


def first_of_each_agent(reports: Iterable[Report], earlier: Iterable[Report] = ()) -> list[Report]:
    """Return the reports within each agent's limit, which the `earlier` ones count towards."""
    counts, kept = Counter(report["agent"] for report in earlier), []
    for report in reports:
        counts[report["agent"]] += 1
        if counts[report["agent"]] <= FORFEITS_REPORTED:
            kept.append(report)
    return kept


class FaultTeller:
    """Prints each agent's first fault to standard error, in full or in one line."""

    def __init__(self, in_brief: bool = False) -> None:
        self._in_brief, self._told = in_brief, set[str]()

    def tell_of_new(self, reports: Iterable[Report]) -> None:
        for report in reports:
            if report["agent"] not in self._told:
                self._told.add(report["agent"])
                text = printable(_heading(report)) if self._in_brief else fault_text(report)
                print(text, file=sys.stderr)


def _heading(report: Report) -> str:
    return (
        "{agent} forfeited as player_{seat} (block {block}, deal {deal}, move {move}, counted "
        "from 0): {cause}"
    ).format(**report)


def fault_text(report: Report) -> str:
    lines = [_heading(report), *report.get("traceback", "").splitlines()]
    lines += ["", *report["position"].splitlines(), ""]
    if report.get("command"):
        lines += ["To repeat just this move:", report["command"], ""]
    return "\n".join(map(printable, lines))


def raise_fault(report: Report, fault: Exception) -> NoReturn:
    """Raise the bot's own exception with the report as a note, so a debugger sees its frames."""
    fault.add_note(fault_text(report | {"traceback": ""}))
    raise fault
