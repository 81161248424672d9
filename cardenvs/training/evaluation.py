"""Evaluation on fixed deals, and the learning curve."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from cardenvs.agents.player import Player
from cardenvs.agents.specs import AgentSpec, plays_the_shipped_net
from cardenvs.analysis.curves import PANELS
from cardenvs.analysis.training_files import CURVE
from cardenvs.arena import run_arena
from cardenvs.arena.metrics import unit_of
from cardenvs.core.csv_files import write_csv
from cardenvs.core.digests import digest_of
from cardenvs.core.files import write_atomically
from cardenvs.core.streams import key_for
from cardenvs.games.protocol import Game
from cardenvs.render.plots import as_text, png_bytes

# Every run is evaluated on these deals, and none trains on them.
EVALUATION_SEED = key_for(0, "evaluation")


class Evaluator(NamedTuple):
    """An evaluator measures a run's models against its judges, and draws the curve."""

    game: Game
    judges: Mapping[str, Player]
    rungs: Mapping[str, Player]
    """Known players, whose results among the same judges are drawn for reference."""
    trained_on: Collection[str]
    matches: int

    @property
    def shipped_net_digest(self) -> str | None:
        """A digest of the shipped net, if a judge plays with it."""
        nets = (each.model for each in self.judges.values() if plays_the_shipped_net(each.name))
        return next((digest_of(sorted(net.weights.items())) for net in nets if net), None)

    def evaluate(self, agent: AgentSpec) -> list[dict[str, Any]]:
        """Return a row of unshaped results for each judge, which fills all the other seats."""
        rows, blocks = [], max(2, self.matches // self.game.players)
        for name, judge in self.judges.items():
            result = run_arena(
                self.game, [agent], field=judge, blocks=blocks, luck=False, seed=EVALUATION_SEED
            )
            figures = result.standings.filter(regex=f"^({'|'.join(PANELS)})").iloc[0]
            rows.append({"opponent": name} | {key: float(x) for key, x in figures.items()})
        return rows

    def write_curve(self, folder: Path, curve: pd.DataFrame) -> None:
        rungs = pd.DataFrame(
            {"rung": name} | row for name, rung in self.rungs.items() for row in self.evaluate(rung)
        )
        write_csv(folder / CURVE, curve)
        write_csv(folder / "rungs.csv", rungs)
        write_atomically(folder / "curve.png", png_bytes(self._figure(curve, rungs)))

    def _figure(self, curve: pd.DataFrame, rungs: pd.DataFrame) -> Figure:
        figure = Figure(figsize=(11, 0.8 + 2.5 * len(self.judges)), layout="constrained")
        figure.suptitle(f"{self.game}: fixed deals, with 95% intervals")
        grid = figure.subplots(len(self.judges), len(PANELS), sharex=True, squeeze=False)
        for panels, judge in zip(grid, self.judges, strict=True):
            own = curve[curve.opponent == judge]
            millions = own.steps / 1e6
            lines = rungs[rungs.opponent == judge].to_dict("records") if len(rungs) else []
            for axes, (metric, label) in zip(panels, PANELS.items(), strict=True):
                axes.plot(millions, own[metric], marker=".", label="this run")
                axes.fill_between(millions, own[f"{metric}_low"], own[f"{metric}_high"], alpha=0.2)
                for place, line in enumerate(lines, 1):
                    axes.axhline(line[metric], c=f"C{place}", ls="--", label=as_text(line["rung"]))
                axes.set_ylabel(label.format(unit=unit_of(self.game)))
                axes.grid(alpha=0.3)
            met = "trained on" if judge in self.trained_on else "not trained on"
            panels[1].set_title(f"Against {as_text(judge)} ({met})")
        figure.supxlabel("Million steps", size="medium")
        figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside right upper")
        return figure
