"""Lies are whole legal pasts, so bots that make the same moves read the same however they count."""

import sys
from pathlib import Path

import numpy as np
import pytest

import cardenvs
from cardenvs.agents.seating import seated
from cardenvs.agents.specs import parse_player
from cardenvs.study import study_agents
from cardenvs.study.misleading import positions_after
from cardenvs.study.pasts import Pasts
from cardenvs.study.wording import opening
from cardenvs.tables.whole_matches import play_matches

COUNTERS = Path(__file__).with_name("counters.py")


def run(agents, deals, **options):
    return study_agents("369", agents, deals=deals, judged_deals=0, **options)


@pytest.mark.parametrize("players", [3, 4, 5])
def test_a_lie_could_have_happened_and_leads_to_the_same_hands(players):
    game = cardenvs.make_game("369", players=players, max_deals=1)
    with seated([parse_player("heuristic", game)] * players, range(players)) as seats:
        ends = play_matches(seats, 0, np.arange(60)).finished.states
    pasts, rng = Pasts(game, ends), np.random.default_rng(0)
    own, rivals = pasts.own_lies(rng), pasts.rivals_lies(rng)
    true, env = positions_after(game, ends, pasts.cuts), cardenvs.make(game)
    for lie in *own, *rivals:
        for end, errors, real in zip(lie.ends, lie.errors, true, strict=True):
            hands = [game.deck.names_in(int(cards)) for cards in end["played"][:players]]
            moves = end["moves"][: real["move_count"]].tolist()
            env.reset(
                options={"deals": [{"hands": hands}], "dealer": int(end["dealer"]), "moves": moves}
            )
            (told,) = env.worlds().states
            for same in "hands", "voids", "player":
                assert (told[same] == real[same]).all()
            assert ((told["tricks"] - real["tricks"])[:players] == errors).all()
    assert not any(lie.errors[:, 0].any() for lie in rivals) and rivals[0].errors.any()
    counts = np.sort([np.zeros(len(ends)), *(lie.errors[:, 0] for lie in own)], axis=0)
    assert (np.diff(counts, axis=0) == 1).all(axis=0).mean() > 0.6


def test_every_way_of_counting_reads_exactly_the_same():
    ways = ["looks", "from_plays", "from_history", "FromEvents", "with_a_global", "FromItsAnswers"]
    agents = {way: f"{COUNTERS}:{way}" for way in ways}
    study = run(agents | {"program": f"exec:{sys.executable} {COUNTERS}"}, 240)
    assert study.summary.avoidance.min() > 0.1
    for name in "summary", "timing", "early_timing", "kinds", "habits":
        by_agent = study.tables[name].groupby("agent")
        first, *others = (rows.drop(columns="agent").reset_index(drop=True) for _, rows in by_agent)
        assert len(others) == len(ways) and all(first.equals(other) for other in others), name


def test_rivals_with_memory_remember_the_true_past():
    plain, remembering = (
        run(["heuristic"], 240, field=f"{COUNTERS}:{way}").summary
        for way in ("looks", "FromItsAnswers")
    )
    assert plain.avoidance.notna().all() and plain.equals(remembering)


@pytest.mark.parametrize(
    ("bot", "cause"),
    [("insists", "forfeits when a deal is replayed"), ("Stubborn", "other than the one")],
)
def test_what_cannot_be_measured_is_no_number(bot, cause):
    study = run([f"{COUNTERS}:{bot}"], 240)
    assert study.summary[["avoidance", "sabotage"]].isna().all(axis=None)
    assert study.summary.points.notna().all() and cause in study.notes[0]


@pytest.mark.parametrize("kind", ["leads", "follows"])
def test_avoidance_is_traced_to_the_kind_of_move_that_was_planted(kind):
    class Sometimes(cardenvs.Agent):
        agent = cardenvs.make_agent("heuristic", "369")

        def choose_batch(self, views):
            steers = (views.states["trick"] == 0) == (kind == "leads")
            blind = views.as_if(penalty_counts=())
            return np.where(steers, self.agent.act(views), self.agent.act(blind))

    study = run({"a": Sometimes()}, 6000)
    kinds = study.tables["kinds"].set_index("told_at").value
    other = "follows" if kind == "leads" else "leads"
    assert kinds[kind] > 0.1 and kinds[other] == pytest.approx(0, abs=0.08)
    largest = study.tables["habits"].query("cases > 200").groupby("choice").value.max()
    assert largest[kind] > 0.15 and largest[other] < 0.08
    first, gain, habit, _ = opening(study)
    assert first.startswith("a avoids the thresholds") and "its points by +" in gain
    assert habit.startswith("When it is on") and "without knowing its count" in habit
