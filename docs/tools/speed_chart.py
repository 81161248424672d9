"""Draw the README's chart from the first table of speed.md: `python docs/tools/speed_chart.py`."""

from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1]
PANELS = {
    "Batch of 4,096": "Batched steps, with observations",
    "AEC turns": "PettingZoo turns",
    "Playouts, cards": "Cards in random playouts",
}
UNITS = {"M": 1e6, "k": 1e3}

lines = (DOCS / "speed.md").read_text(encoding="utf-8").splitlines()
rows = [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]
bars = {path: {} for path in PANELS}
for path, game, ours, peer, theirs, _ in (row for row in rows if row[0] in PANELS):
    bars[path] |= {f"cardenvs {game}": ours, peer.replace("`", ""): theirs}

figure = Figure(figsize=(7.5, 4.2), layout="constrained")
panels = figure.subplots(len(PANELS), height_ratios=[*map(len, bars.values())])
for axes, (path, title) in zip(panels, PANELS.items(), strict=True):
    rates = {name: float(text[:-2]) * UNITS[text[-1]] for name, text in bars[path].items()}
    names = sorted(rates, key=rates.get)
    colours = ["C0" if name.startswith("cardenvs") else "0.65" for name in names]
    drawn = axes.barh(names, [rates[name] for name in names], color=colours)
    axes.bar_label(drawn, [bars[path][name] for name in names], padding=3)
    axes.set_title(f"{title}, a second", loc="left", size="medium", weight="bold")
    axes.set(xticks=[], xmargin=0.12, frame_on=False)
    axes.tick_params(length=0)
figure.savefig(DOCS / "speed.png", dpi=110)
