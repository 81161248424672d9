"""The measures of a study. Some describe what an agent did; the rest come from misleading it."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import binom

from cardenvs.arena.metrics import direction_of
from cardenvs.arena.stopping import verdict_of_test
from cardenvs.core.statistics import UNKNOWN, holm
from cardenvs.core.types import Floats, Structs
from cardenvs.games.three_six_nine.game import ThreeSixNine
from cardenvs.study import habits
from cardenvs.study.counting import (
    DEALS,
    ERRORS,
    HAND,
    PENALTIES,
    SEAT,
    SOLVED_TRICKS,
    STANDING,
    TRY,
)
from cardenvs.study.design import (
    OWN,
    RIVALS,
    TOLD_AT,
    TOLD_FROM,
    TOLD_UNTIL,
    Arm,
    Contrast,
    Sample,
)
from cardenvs.study.findings import Frames
from cardenvs.study.jackknife import Statistic, escaped, ratio, share
from cardenvs.study.tallies import replicates

type Rows = Iterator[tuple[tuple[Any, ...], Statistic]]
"""Statistics, each after the values that name its row."""
type Describe = Callable[[ThreeSixNine, Structs], Rows]

POOLED = "all"
FATES = ("thrown_away", "up_to_the_rivals", "doomed")
ESTIMATE = ["value", "low", "high"]
HEADLINES = {
    "points": "outcomes",
    "penalty_rate": "outcomes",
    "avoidance": "avoidance",
    "sabotage": "sabotage",
    "thrown_away": "endings",
}
"""The figures of the summary, each with the table that it comes from."""
SUMMARY_COLUMNS = [column for name in HEADLINES for column in UNKNOWN.columns(name)]
_EFFECTS = ("points", "tricks", "threes", "rivals_penalty_rate", "rivals_points")
_CONTROL_TOLERANCE = 0.05  # In avoidance.
_REPLAY_TOLERANCE, _REPLAY_P_VALUE = 0.02, 1e-4  # In penalty rate.
_WEAKEST_LIE = 0.1


def lie_strengths(game: ThreeSixNine) -> Floats:
    """Say how much each of `ERRORS` misleads, where 1 is as much as knowing nothing of the count.

    That is how often the error mistakes a safe count for a threshold or the reverse, beside how
    often an unrelated count would. Under 3, 6 and 9 an error of 1 has a strength of about 1.5,
    since it steers an agent onto thresholds. Under 3, 4 and 5 it is still mostly right.
    """
    counts, chance = np.arange(game.hand_size + 1), 1 / game.players
    weights = binom(game.hand_size, counts) * (chance / (1 - chance)) ** counts
    weights /= weights.sum()
    true = np.isin(counts, game.penalty_counts)
    believed = np.isin(counts + np.array(ERRORS)[:, np.newaxis], game.penalty_counts)
    rate, believed_rate = true @ weights, believed @ weights
    if_unrelated = rate + believed_rate - 2 * rate * believed_rate
    strengths: Floats = (believed != true) @ weights / np.maximum(if_unrelated, 1e-300)
    return strengths


def _rate(t: Structs, counts: Sequence[int]) -> Statistic:
    return share(t["finals"][:, list(counts)].sum(axis=1), t["finals"].sum(axis=1))


def _tries(choices: Any) -> Statistic:
    made = choices.reshape(len(choices), -1, 2).sum(axis=1)
    return share(made[:, TRY], made.sum(axis=1))


def _near_thresholds(game: ThreeSixNine, t: Structs) -> dict[str, Any]:
    held = np.arange(t["choices"].shape[1])
    on = np.isin(held, game.penalty_counts)
    below = np.isin(held + 1, game.penalty_counts) & ~on
    places = {"below": below, "on": on, "elsewhere": ~on & ~below}
    return {name: t["choices"][:, rows] for name, rows in places.items()}


def outcomes(game: ThreeSixNine, t: Structs) -> Rows:
    deals, rivals = t["finals"].sum(axis=1), game.players - 1
    yield ("points",), ratio(t["points"], deals)
    yield ("margin",), ratio(t["points"] - t["rivals_points"] / rivals, deals)
    yield ("penalty_rate",), _rate(t, game.penalty_counts)
    yield ("points_lost",), ratio(t["points_lost"], deals)
    yield ("tricks",), ratio(t["finals"] @ np.arange(t["finals"].shape[1]), deals)
    yield ("threes",), ratio(t["threes"], deals)
    yield ("threes_in_penalties",), ratio(t["spoilt_threes"], deals)
    yield ("rivals_penalty_rate",), ratio(t["rivals_penalties"], rivals * deals)
    yield ("rivals_points",), ratio(t["rivals_points"], rivals * deals)


def final_tricks(game: ThreeSixNine, t: Structs) -> Rows:
    return (((tricks,), _rate(t, [tricks])) for tricks in range(game.hand_size + 1))


def decisions(game: ThreeSixNine, t: Structs) -> Rows:
    return (((f"tries_{name}",), _tries(c)) for name, c in _near_thresholds(game, t).items())


def heat_map(game: ThreeSixNine, t: Structs) -> Rows:
    for left in range(2, game.hand_size + 1):  # The last card is no choice.
        for tricks in range(game.hand_size - left + 1):
            yield (tricks, left), _tries(t["choices"][:, tricks, left])


def endings(game: ThreeSixNine, t: Structs) -> Rows:
    penalties = t["fates"].sum(axis=1)
    for fate, name in enumerate(FATES):
        yield (name,), share(t["fates"][:, fate], penalties)
    for left in range(2, SOLVED_TRICKS + 1):
        yield (f"thrown_away_with_{left}_left",), share(t["thrown_at"][:, left], penalties)


def _thresholds(game: ThreeSixNine, t: Structs) -> Rows:
    yield (POOLED,), _rate(t, game.penalty_counts)
    yield from (((str(count),), _rate(t, [count])) for count in game.penalty_counts)


def _situations(game: ThreeSixNine, t: Structs) -> Rows:
    places = (f"{places} left of the leader" for places in range(1, game.players))
    levels = {
        ("hand", HAND): ["weak", "average", "strong"],
        ("seat", SEAT): ["leads first", *places],
        ("standing", STANDING): ["last", "between", "first"],
    }
    for (situation, kind), names in levels.items():
        for level, name in enumerate(names):
            counts = t["situations"][:, kind, level]
            yield (situation, name), share(counts[:, PENALTIES], counts[:, DEALS])


def _steering(game: ThreeSixNine, t: Structs) -> Rows:
    """Yield how much more it tries for a trick on a threshold than just below one."""
    near = _near_thresholds(game, t)
    for left in range(2, game.hand_size + 1):
        yield (left,), _tries(near["on"][:, :, left]).less(_tries(near["below"][:, :, left]))


def _habits(game: ThreeSixNine, t: Structs) -> Rows:
    names = habits.DISTANCES, habits.stage_names(game), habits.HABITS
    for (d, distance), (s, stage), (h, habit) in itertools.product(*map(enumerate, names)):
        counts = t["habits"][:, d, s, h]
        yield (distance, stage, *habit), share(counts[:, habits.TAKEN], counts[:, habits.CHANCES])


_DESCRIPTIONS = {
    "outcomes": (["measure"], outcomes),
    "tricks": (["tricks"], final_tricks),
    "decisions": (["measure"], decisions),
    "heat_map": (["tricks", "tricks_left"], heat_map),
    "endings": (["measure"], endings),
}


class Measures:
    """One agent's figures. One from too few cases is NaN, as is one that cannot be measured."""

    def __init__(
        self, game: ThreeSixNine, agent: str, sample: Sample, control: Sample | None = None
    ) -> None:
        self._game, self.agent, self._sample, self._control_sample = game, agent, sample, control
        self._played = replicates(sample.tallies)
        self._control = replicates(control.tallies) if control else None
        self._contrasts = {
            arm: Contrast(replicates(each.truth), replicates(each.misled), each.differs)
            for arm, each in sample.contrasts.items()
        }
        self._fault = sample.fault or self._why_replays_mislead()
        if self._fault:
            self._contrasts = {}

    def frames(self) -> Frames:
        frames = {name: self._described(*how) for name, how in _DESCRIPTIONS.items()}
        unaware = [figure.values[0].clip(0) for _, _, figure in self._pairs(OWN, final_tricks)]
        frames["tricks"]["misinformed"] = unaware or np.nan
        caused = {
            "avoidance": (["tricks"], self._avoidance(_thresholds)),
            "sabotage": (["measure"], self._sabotage()),
            "effects": (["measure"], self._effects()),
            "situations": (["situation", "level"], self._avoidance(_situations)),
            "steering": (["tricks_left"], self._changes(OWN, _steering)),
            "timing": (["told_from"], self._told(TOLD_FROM, self._game.hand_size)),
            "early_timing": (["told_until"], self._told(TOLD_UNTIL, 0)),
            "kinds": (["told_at"], self._told(TOLD_AT, POOLED)),
            "habits": (["standing", "tricks_left", "choice", "habit"], self._changes(OWN, _habits)),
        }
        for name, (keys, rows) in caused.items():
            found = [(self.agent, *key, figure.cases, *figure.estimate()) for key, figure in rows]
            frames[name] = pd.DataFrame(found, columns=["agent", *keys, "cases", *ESTIMATE])
        knowing = [truth.estimate().mean for _, truth, _ in self._pairs(OWN, _habits)]
        frames["habits"]["knowing"] = np.array(knowing, float)
        frames["habits"] = frames["habits"][frames["habits"].cases > 0]
        by_control = [figure.estimate() for figure in self._avoidance_by_control()]
        bounds = by_control if by_control and self._contrasts else np.nan
        frames["avoidance"][["by_control", "by_control_low", "by_control_high"]] = bounds
        summary: dict[str, object] = {"agent": self.agent}
        for name, figure in self.headlines().items():
            summary |= (figure.estimate() if figure else UNKNOWN).columns(name)
        return frames | {"summary": pd.DataFrame([summary])}

    def headlines(self) -> dict[str, Statistic | None]:
        game, played = self._game, self._played
        found = dict([*self._sabotage(), *outcomes(game, played), *endings(game, played)])
        for _, pooled in itertools.islice(self._avoidance(_thresholds), 1):
            found["avoidance",] = pooled
        return {name: found.get((name,)) for name in HEADLINES}

    def notes(self) -> list[str]:
        notes, control = [], self._control_sample
        if self._fault:
            notes.append(f"Its avoidance and sabotage cannot be measured: {self._fault}.")
        ignored = [a.lie for a in (OWN, RIVALS) if a in self._contrasts and not self._differs(a)]
        if ignored:
            notes.append(
                f"It plays the same under every lie about its {' and its '.join(ignored)}."
            )
        if control and control.checksum == self._sample.checksum:
            notes.append("Its control plays exactly as it does, and so shows nothing.")
        elif control and (measured := self.headlines()["avoidance"]):
            by_control = next(self._avoidance_by_control())
            gap = measured.less(by_control).estimate()
            if abs(gap.mean) > _CONTROL_TOLERANCE and gap.low * gap.high > 0:
                notes.append(
                    f"Its control disagrees with the measure: beside the control it avoids "
                    f"{by_control.estimate()}, and beside itself misled {measured.estimate()}. "
                    "Either the two differ in more than knowing the count, or it avoids in a way "
                    "that a lie does not reach, such as by aiming for few tricks from the start."
                )
        return [f"{self.agent}: {' '.join(notes)}"] if notes else []

    def _differs(self, arm: Arm) -> bool:
        return self._contrasts[arm].differs

    def _why_replays_mislead(self) -> str | None:
        """Check that a replay from the true past goes as the deals themselves did."""
        if OWN not in self._contrasts:
            return None
        counts = self._game.penalty_counts
        played, replayed = (_rate(t, counts) for t in (self._played, self._contrasts[OWN].truth))
        gap = replayed.less(played)
        if abs(gap.values[0]) > _REPLAY_TOLERANCE and gap.p_value() < _REPLAY_P_VALUE:
            return (
                "taken through the true past of each deal, it is penalised in "
                f"{replayed.values[0]:.1%} of them, against {played.values[0]:.1%} in real matches"
            )
        if self._strength(OWN)[0] < _WEAKEST_LIE:
            return "under these penalty counts, a count that is off by one or two misleads nobody"
        return None

    def _strength(self, arm: Arm) -> Floats:
        errors = self._contrasts[arm].misled["errors"]
        strength: Floats = errors @ lie_strengths(self._game) / errors.sum(axis=1).clip(1)
        return strength

    def _pairs(
        self, arm: Arm, describe: Describe
    ) -> Iterator[tuple[tuple[Any, ...], Statistic, Statistic]]:
        """Yield each figure as it is with the truth, and as it would be with no knowledge."""
        if arm in self._contrasts:
            truth, misled, _ = self._contrasts[arm]
            strength = self._strength(arm)
            both = zip(describe(self._game, truth), describe(self._game, misled), strict=True)
            for (key, knowing), (_, lied_to) in both:
                yield key, knowing, knowing.towards(lied_to, strength)

    def _changes(self, arm: Arm, describe: Describe) -> Rows:
        return ((key, truth.less(unaware)) for key, truth, unaware in self._pairs(arm, describe))

    def _avoidance(self, describe: Describe) -> Rows:
        return ((key, escaped(rate, unaware)) for key, rate, unaware in self._pairs(OWN, describe))

    def _avoidance_by_control(self) -> Iterator[Statistic]:
        if self._control is not None:
            own, other = (_thresholds(self._game, t) for t in (self._played, self._control))
            yield from (escaped(a, b) for (_, a), (_, b) in zip(own, other, strict=True))

    def _effects(self) -> Rows:
        return (row for row in self._changes(OWN, outcomes) if row[0][0] in _EFFECTS)

    def _sabotage(self) -> Rows:
        if changes := dict(self._changes(RIVALS, outcomes)):
            yield ("sabotage",), changes["rivals_penalty_rate",]
            yield from (((name,), changes[name,]) for name in ("rivals_points", "points"))

    def _told(self, when: str, always: int | str) -> Rows:
        """Yield the avoidance that is left if it hears the truth only at some of its moves."""
        arms = [arm for arm in self._contrasts if arm.lie == when]
        if arms and self._differs(OWN):
            _, rate, unaware = next(self._pairs(OWN, _thresholds))
            for arm in arms:
                _, reference, partly = next(self._pairs(arm, _thresholds))
                added = partly.less(reference)  # These are only some of the deals.
                yield (
                    (arm.told,),
                    escaped(added._replace(values=rate.values + added.values), unaware),
                )
            yield (always,), escaped(rate, unaware)

    def _described(self, keys: list[str], describe: Describe) -> pd.DataFrame:
        control = {} if self._control is None else dict(describe(self._game, self._control))
        rows = []
        for key, own in describe(self._game, self._played):
            other = control.get(key)
            against = (*other.estimate(), *own.less(other).estimate()) if other else UNKNOWN * 2
            rows.append((self.agent, *key, own.cases, *own.estimate(), *against))
        figures = [*UNKNOWN.columns("control"), *UNKNOWN.columns("difference")]
        return pd.DataFrame(rows, columns=["agent", *keys, "cases", *ESTIMATE, *figures])


def differences(agents: Sequence[Measures]) -> pd.DataFrame:
    """Compare each pair of agents on the same deals, with the better first, as the arena does."""
    rows, headlines = [], {each.agent: each.headlines() for each in agents}
    for measure in "avoidance", "penalty_rate", "points", "sabotage":
        figures: Mapping[str, Statistic] = {
            name: figure
            for name, own in headlines.items()
            if (figure := own[measure]) and np.isfinite(figure.estimate().mean)
        }
        order = sorted(figures, key=lambda name: -direction_of(measure) * figures[name].values[0])
        gaps = {(a, b): figures[a].less(figures[b]) for a, b in itertools.combinations(order, 2)}
        p_values = [gap.p_value() for gap in gaps.values()]
        for (pair, gap), p, p_holm in zip(gaps.items(), p_values, holm(p_values), strict=True):
            rows.append((*pair, measure, *gap.estimate(), p, p_holm, verdict_of_test(p_holm)))
    columns = ["agent", "other", "measure", "difference", "low", "high", "p", "p_holm", "verdict"]
    return pd.DataFrame(rows, columns=columns)
