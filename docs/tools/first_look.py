"""Draw the README's first picture: `python docs/tools/first_look.py RUN`.

RUN is the folder of the README's minute of training. The frontier is read from findings.md, and
the leaderboard is of a round robin that this plays. It needs Chromium.
"""

import io
import re
import shutil
import sys
import tempfile
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.image import imread
from matplotlib.ticker import PercentFormatter
from playwright.sync_api import sync_playwright

from cardenvs.arena import run_arena

DOCS = Path(__file__).parents[1]
ENTRIES = {"net": "net", "ismcts": "ismcts", "heuristic": "heuristic"}
ENTRIES["my_bot"] = f"{DOCS.parent / 'examples' / 'rule_bot_66.py'}:choose"
FOUR_PLAYERS = re.compile(r"^\| Weight [\d,]+ \|[^|]+\| ([\d.]+)", re.MULTILINE)


def draw_training(axes, run):
    curve = pd.read_csv(run / "curve.csv").query("opponent == 'heuristic'")
    axes.plot(curve.seconds, curve.wins, marker="o")
    axes.fill_between(curve.seconds, curve.wins_low, curve.wins_high, alpha=0.2)
    axes.set(xlabel="Seconds of training", ylabel="Matches of 66 won against heuristic")
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def draw_frontier(axes):
    figures = [*map(float, FOUR_PLAYERS.findall((DOCS / "findings.md").read_text("utf-8")))]
    rates, points = figures[:4], figures[4:]
    axes.plot([rate / 100 for rate in rates], points, marker="o", label="trained")
    bots = ["heuristic", "heuristic:penalty_counts=none"]
    table = run_arena("369", bots, field="heuristic", blocks=500).standings.set_index("agent")
    for bot, label in zip(bots, ["heuristic", "heuristic, ignoring its count"], strict=True):
        axes.plot(table.penalty_rate[bot], table.points[bot], "s", label=label)
    axes.set(xlabel="Deals of 3-6-9 that end on a threshold", ylabel="Points a deal", xlim=0)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(loc="lower left")


def draw_leaderboard(axes):
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        run_arena("66", ENTRIES, round_robin=True, max_deals=1, blocks=200, out=folder)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 760, "height": 700}, device_scale_factor=2)
        page.goto(Path(folder, "leaderboard.html").as_uri())
        axes.imshow(imread(io.BytesIO(page.screenshot())))
    axes.set(xticks=[], yticks=[])


figure = Figure(figsize=(12, 3.9), layout="constrained")
panels = figure.subplots(1, 3, width_ratios=[1, 1, 1.25])
draw_training(panels[0], Path(sys.argv[1]))
draw_frontier(panels[1])
draw_leaderboard(panels[2])
titles = "Train in a minute", "Trade points for safety", "Rank your bots"
for axes, title in zip(panels, titles, strict=True):
    axes.set_title(title, loc="left", weight="bold")
figure.savefig(DOCS / "first-look.png", dpi=120)
