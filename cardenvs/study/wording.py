"""A study's figures in words."""

import itertools
import math
from collections.abc import Iterator

import pandas as pd

from cardenvs.arena.stopping import BETTER
from cardenvs.core.statistics import Estimate
from cardenvs.study.counting import SOLVED_TRICKS
from cardenvs.study.findings import Findings
from cardenvs.study.measures import HEADLINES, POOLED

LABELS = {
    "points": "Points a deal",
    "penalty_rate": "Penalty rate",
    "avoidance": "Avoidance",
    "sabotage": "Sabotage",
    "thrown_away": "Thrown away",
}
_SURE_HABIT = 1.8  # In half-widths of its interval, since it is picked from a hundred.
_SHARES_OF = {
    "leads": "of its leads",
    "follows": "of the times that it could take over or duck",
    "discards": "of its discards",
    "keeps": "of the times that it could play one",
}


def summary_text(study: Findings) -> pd.DataFrame:
    return pd.DataFrame(
        {"Agent": row["agent"]}
        | {LABELS[name]: Estimate.in_row(row, name).text(name) for name in HEADLINES}
        for row in study.summary.to_dict("records")
    )


def opening(study: Findings) -> Iterator[str]:
    """Say who avoids best, what that gains it, and what it does."""
    measured = study.summary.dropna(subset="avoidance")
    if measured.empty:
        best = study.summary.sort_values("penalty_rate").iloc[0]
        rate = Estimate.in_row(best, "penalty_rate").text("penalty_rate")
        yield f"Avoidance was not measured. {best.agent} has the lowest penalty rate, {rate}."
        return
    sure = measured[measured.avoidance_low > 0]
    if sure.empty:
        yield "No agent shows that it avoids the thresholds."
        return
    best = sure.sort_values("avoidance", ascending=False).iloc[0]
    spared = Estimate.in_row(best, "avoidance").text("share")
    is_best = len(measured) > 1 and best.avoidance == measured.avoidance.max()
    verb = "avoids the thresholds best" if is_best else "avoids the thresholds"
    yield f"{best.agent} {verb}. Knowing its count spares it {spared} of its penalties."
    if "learning" in study.tables:
        return
    pairs = study.rows("differences", best.agent).query("measure == 'avoidance'")
    if close := pairs.other[pairs.verdict != BETTER].tolist():
        yield f"These deals do not tell it apart from {' or '.join(close)}."
    yield from _gain(study, best.agent)
    yield from itertools.islice(_habits(study, best.agent), 2)


def answers(study: Findings, agent: str) -> Iterator[str]:
    """Describe one agent. Each sentence says no more than its interval does."""
    own = study.rows("summary", agent).iloc[0]
    avoidance, sabotage = (Estimate.in_row(own, name) for name in ("avoidance", "sabotage"))
    if avoidance.low > 0:
        yield f"It avoids the thresholds, with an avoidance of {avoidance}."
    elif avoidance.high < 0:
        yield "It is penalised more often when it knows its count than when it is misled."
    elif not math.isnan(avoidance.mean):
        yield f"It shows no avoidance: {avoidance}."
    if not math.isnan(own.penalty_rate):
        yield f"It ends {own.penalty_rate:.1%} of its deals on a threshold."
    if not math.isnan(own.thrown_away):
        yield (
            f"With open cards, it could have forced its way out of {own.thrown_away:.0%} of those "
            f"in the last {SOLVED_TRICKS} tricks."
        )
    if "learning" not in study.tables and avoidance.low > 0:
        yield from _gain(study, agent)
        yield from _when_it_avoids(study, agent)
        yield from _habits(study, agent)
    figure = sabotage.text("sabotage")
    if sabotage.low > 0 or sabotage.high < 0:
        verb = "sabotages" if sabotage.mean > 0 else "spares"
        yield f"It {verb} its rivals: knowing their counts moves their penalty rate by {figure}."
    elif not math.isnan(sabotage.mean):
        yield f"It shows no sabotage: {figure}."


def _gain(study: Findings, agent: str) -> Iterator[str]:
    effects = study.rows("effects", agent).set_index("measure")
    points, tricks = (Estimate.in_row(effects.loc[name]) for name in ("points", "tricks"))
    yield (
        f"Knowing its count changes its points by {points.text(signed=True)} a deal, and its "
        f"tricks by {tricks.text(signed=True)}."
    )


def _when_it_avoids(study: Findings, agent: str) -> Iterator[str]:
    kinds = study.rows("kinds", agent).dropna()
    if len(kinds := kinds[kinds.told_at != POOLED]):
        parts = (f"{Estimate.in_row(row)} when it {row.told_at}" for row in kinds.itertuples())
        yield f"Told its count at only one kind of move, it avoids {', '.join(parts)}."
    if len(timing := study.rows("timing", agent).dropna()) > 1:
        late = timing.iloc[0]
        yield f"Told only for the last {late.told_from} tricks, it avoids {Estimate.in_row(late)}."


def _habits(study: Findings, agent: str) -> Iterator[str]:
    """Name the surest difference in each kind of choice, the one that moves most cards first."""
    rows = study.rows("habits", agent)
    rows = rows[rows.value > _SURE_HABIT * (rows.high - rows.value)]
    rows = rows.assign(moves=rows.value * rows.cases).sort_values("moves", ascending=False)
    for row in rows.drop_duplicates("choice").itertuples():
        yield (
            f"When it is {row.standing} with {row.tricks_left} tricks left, it {row.habit} in "
            f"{row.knowing:.0%} {_SHARES_OF[row.choice]}, against "
            f"{max(row.knowing - row.value, 0):.0%} without knowing its count."
        )
