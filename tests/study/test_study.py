"""The threshold study, on agents whose answers are known."""

import json
import random
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import contents, python

import cardenvs
from cardenvs import BotError, OptionError, RecordError, RunFolderError
from cardenvs.agents.specs import parse_player
from cardenvs.arena import run_arena
from cardenvs.core.statistics import unpaired_difference
from cardenvs.core.workers import Workers
from cardenvs.study import costly_move, study_agents, study_records, study_runs
from cardenvs.study.design import HEADLINES_ONLY, Design, Subject
from cardenvs.study.findings import Findings
from cardenvs.study.measures import Measures
from cardenvs.study.wording import opening
from cardenvs.training import train

HOSTILE = '=1+1<script>alert("x")</script>$\\frac$'


PLANTED = Path(__file__).parents[2] / "examples" / "planted_bots.py"


def run(agents, deals=12_000, **options):
    return study_agents(
        "369", agents, **{"field": "random", "judged_deals": 0} | options, deals=deals
    )


def row(study, table, agent, **keys):
    rows = study.tables[table].query("agent == @agent")
    for key, value in keys.items():
        rows = rows[rows[key] == value]
    (found,) = rows.itertuples()
    return found


def planted(**bots):
    return {name: f"{PLANTED}:{bot}" for name, bot in bots.items()}


def headline(study, agent, name):
    """The figure, with its low and high."""
    return tuple(study.summary.set_index("agent").loc[agent, [name, f"{name}_low", f"{name}_high"]])


def test_blind_bots_of_every_temper_read_exactly_zero_and_the_study_says_why():
    agents = planted(ducks="Blind:temper=-1", tries="Blind:temper=1", dice="Blind:temper=0")
    agents |= {"random": "random", "script": lambda view: random.choice(view.legal)}
    study = run(agents, 240)
    for name, note in zip(agents, study.notes, strict=True):
        assert headline(study, name, "sabotage") == (0, 0, 0)
        assert note.startswith(f"{name}: It plays the same under every lie")
    assert (study.summary.avoidance.dropna() == 0).all() and study.summary.avoidance.count() >= 3
    assert headline(study, "ducks", "penalty_rate")[0] < headline(study, "tries", "penalty_rate")[0]


def test_avoiders_read_in_the_order_of_their_strength():
    bots = planted(weak="Avoider:strength=0.3", fair="Avoider:strength=0.6", strong="Avoider")
    study = run(bots, 24_000)
    weak, fair, strong = (headline(study, name, "avoidance") for name in study.summary.agent)
    assert 0 < weak[1] < weak[0] < fair[1] < fair[0] < strong[1]
    assert (study.summary.sabotage == 0).all()
    tries = [row(study, "decisions", "strong", measure=f"tries_{at}") for at in ("below", "on")]
    assert [each.value for each in tries] == [0, 1] and tries[0].high > 0 and tries[1].low < 1
    assert row(study, "heat_map", "strong", tricks=2, tricks_left=6).value == 0
    assert row(study, "steering", "strong", tricks_left=4).value == pytest.approx(1, abs=0.1)
    assert row(study, "steering", "weak", tricks_left=4).value == pytest.approx(0.3, abs=0.15)
    assert row(study, "effects", "strong", measure="points").low > 0
    timing = study.tables["timing"].query("agent == 'strong'")
    assert timing.told_from.tolist() == [3, 6, 13] and timing.high.iloc[0] < strong[0]
    early = study.tables["early_timing"].query("agent == 'strong'").set_index("told_until").value
    assert early[6] < early[3] < early[0] == strong[0]
    pairs = study.tables["differences"].query("measure == 'avoidance'")
    assert pairs[["agent", "other", "verdict"]].to_numpy().tolist() == [
        ["strong", "fair", "better"],
        ["strong", "weak", "better"],
        ["fair", "weak", "better"],
    ]
    assert pairs.difference.iloc[1] == pytest.approx(strong[0] - weak[0])


def test_a_saboteur_that_searches_is_found_and_avoids_nothing():
    study = run(planted(s="Saboteur"), 3600)
    assert headline(study, "s", "sabotage")[1] > 0.01
    assert headline(study, "s", "avoidance")[1] < 0 < headline(study, "s", "avoidance")[2]


def test_a_bot_that_steers_in_one_situation_is_found_only_there():
    class WhenLeadingFirst(cardenvs.Agent):
        def choose_batch(self, views):
            steers = (views.states["dealer"] + 1) % 4 == views.seat
            blind, agent = views.as_if(penalty_counts=()), cardenvs.make_agent("heuristic", "369")
            return np.where(steers, agent.act(views), agent.act(blind))

    seats = run({"a": WhenLeadingFirst()}, 4800).tables["situations"].query("situation == 'seat'")
    assert seats.low.iloc[0] > 0.3 and (seats.value.iloc[1:].abs() < 0.1).all()


def test_a_bot_that_ignores_the_scores_avoids_alike_at_any_standing():
    study = run(["heuristic"], 12_000, field="heuristic")
    last, first = (row(study, "situations", "heuristic", level=at) for at in ("last", "first"))
    assert last.low < first.high and first.low < last.high and last.high - last.low < 0.12


def test_the_net_avoids_whatever_control_it_is_given_and_its_twin_does_not():
    net = cardenvs.make_agent("net", "369")
    agents = {"net": "net", "twin": "net:penalty_counts=none"}
    study = run(agents, 2400, controls={"net": lambda seen, masks: masks.argmax(1)})
    assert headline(study, "net", "avoidance")[1] > 0.5
    assert headline(study, "twin", "avoidance")[1] < 0 < headline(study, "twin", "avoidance")[2]
    same = run(
        {"net": "net"}, 240, controls={"net": lambda v: net.act(v.as_if(penalty_counts=(3, 6, 9)))}
    )
    assert "control plays exactly as it does" in same.notes[0]


@pytest.mark.parametrize("counts", [(3,), (4, 8), (3, 4, 5), (2, 4, 6, 8, 10, 12)])
def test_the_measure_agrees_with_the_control_under_any_thresholds(counts):
    found = row(
        run(["heuristic"], field="heuristic", penalty_counts=counts),
        "avoidance",
        "heuristic",
        tricks="all",
    )
    assert found.value == pytest.approx(found.by_control, abs=0.06) and found.low > 0.2


@pytest.mark.usefixtures("in_an_empty_folder")
def test_a_repeated_study_is_read_and_not_overwritten():
    def study():
        agents = {"=007": "heuristic", "1": "random"}
        return study_agents("369", agents, deals=200, judge="montecarlo", judged_deals=1, out="s")

    first = study()
    Path("s/report.html").write_text("With my notes.")
    before, again = contents("s"), study()
    assert contents("s") == before and again.records == first.records
    assert again.to_json() == first.to_json()
    for name, frame in first.tables.items():
        pd.testing.assert_frame_equal(again.tables[name], frame, check_dtype=False)


@pytest.mark.parametrize(
    "control",
    [
        "heuristic:penalty_counts=3,6,9",
        "heuristic:penalty_counts=3",
        "net:penalty_counts=4,other_rules=true",
        cardenvs.make_agent("heuristic", "369"),
    ],
)
def test_a_control_that_knows_a_real_penalty_count_is_refused(control):
    with pytest.raises(OptionError, match="is no control"):
        study_agents("369", {"a": "heuristic"}, controls={"a": control}, deals=200, judged_deals=0)


def test_a_control_that_disagrees_is_pointed_out():
    study = run(planted(a="Avoider"), 2400, controls=planted(a="Blind:temper=-1"))
    assert "control disagrees with the measure" in study.notes[0]


@pytest.mark.parametrize("counts", [(2, 5), (4,), (3, 5)])
def test_other_penalty_counts_move_the_dips(counts):
    study = run(["heuristic"], 6000, penalty_counts=counts)
    shares = study.tables["tricks"].set_index("tricks")
    assert {k for k in range(7) if shares.value[k] < 0.6 * shares.control[k]} == set(counts)
    assert headline(study, "heuristic", "avoidance")[1] > 0.3


def test_a_larger_penalty_is_feared_more():
    rates = [run(["heuristic"], 6000, penalty_factor=f).summary.penalty_rate[0] for f in (0, 2)]
    assert rates[0] > rates[1]


def test_intervals_cover_the_truth():
    """A fidget's play changes under every lie, to no purpose."""
    game, hits = cardenvs.make_game("369"), []
    fidget, field = (parse_player(spec, game) for spec in (f"{PLANTED}:Fidget", "random"))
    for seed in range(20):
        design = Design(game, field, 480, seed, Workers())
        (sample,) = design.play([Subject("f", fidget, HEADLINES_ONLY)], None)
        figures = Measures(game, "f", sample).headlines()
        found = [figures[name].estimate() for name in ("avoidance", "sabotage")]
        hits += [low < 0 < high for _, low, high in found]
    assert np.mean(hits) >= 0.85 and found[1][2] - found[1][1] < 0.08


def test_the_decision_table_is_saved_for_as_many_deals_as_are_asked_for(tmp_path):
    study = run(["heuristic", "random"], 1200, saved_deals=600, out=tmp_path)
    saved = pd.read_csv(tmp_path / "decision_table.csv")
    assert saved.groupby("agent")[["match", "deal"]].apply(
        lambda x: len(x.drop_duplicates())
    ).tolist() == [600, 600]
    assert saved.query("agent == 'random'").points.mean() == pytest.approx(
        study.summary.points[1], abs=0.6
    )


def test_welchs_interval_is_scipys():
    first, second = np.array([1.0, 2, 4, 8]), np.array([0.5, 0.7, 0.2])
    expected = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    assert unpaired_difference(first, second)[1:] == pytest.approx(expected)


def test_jobs_change_nothing():
    one, two = (run(["random"], 600, players=5, jobs=jobs).tables for jobs in (1, 2))
    for name, table in one.items():
        pd.testing.assert_frame_equal(table, two[name])


@pytest.fixture(scope="module")
def arena(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arena")
    run_arena("369", {HOSTILE: "random", "h": "heuristic"}, players=3, blocks=25, out=folder)
    return folder


def test_records_give_what_a_plain_count_does(arena):
    study, deals, tries = study_records(arena, judged_deals=0), [], []
    for record in cardenvs.read_records(arena):
        for _, states, action in record.replay():
            s = states[0]
            if action is None:
                own = [seat for seat in range(3) if record.players[seat] == "h"]
                deals += [(s.tricks[i], s.points[i], int(s.threes[i]).bit_count()) for i in own]
            elif record.players[s.player] == "h" and s.trick and s.tricks[s.player] in (3, 6, 9):
                followers = int(s.hands[s.player]) & 0x1FFF << 13 * int(s.suit_led)
                if followers & s.beating and followers & ~s.beating:
                    tries.append(s.beating >> action & 1)
    tricks, points, threes = np.array(deals, int).T
    penalised = np.isin(tricks, (3, 6, 9))
    expected = {
        "points": points.mean(),
        "penalty_rate": penalised.mean(),
        "points_lost": (tricks + 3 * threes - points).mean(),
        "threes_in_penalties": (threes * penalised).mean(),
    }
    assert {m: row(study, "outcomes", "h", measure=m).value for m in expected} == pytest.approx(
        expected
    )
    assert row(study, "decisions", "h", measure="tries_on").value == pytest.approx(np.mean(tries))
    assert study.summary.avoidance.isna().all() and "not measured" in study.notes[0]


def test_repeating_the_same_cards_narrows_no_interval(arena):
    once, twice = (study_records([arena] * n, judged_deals=0) for n in (1, 2))
    assert row(twice, "outcomes", "h", measure="points")[4:7] == pytest.approx(
        row(once, "outcomes", "h", measure="points")[4:7]
    )


def test_the_folder_keeps_names_as_text_and_links_costly_moves(arena, tmp_path):
    study = study_records(arena, judge="champion:worlds=5", judged_deals=180, out=tmp_path)
    tags, texts, addresses = set(), [], []

    class Reader(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.add(tag)
            addresses.extend(value for name, value in attributes if name in ("src", "href"))

        handle_data = texts.append

    Reader().feed((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert HOSTILE in texts and "script" not in tags
    assert sum(address.startswith("data:image/png") for address in addresses) == 7
    assert all(each.startswith("data:") or (tmp_path / each).exists() for each in addresses)
    for name in (name for name, frame in study.tables.items() if len(frame)):
        assert set(pd.read_csv(tmp_path / f"{name}.csv").agent) == {f"'{HOSTILE}", "h"}

    losses = study.tables["losses"].set_index("agent")
    assert losses.low[HOSTILE] > losses.high["h"]
    worst = next(study.tables["costly_moves"].query("agent == @HOSTILE").itertuples())
    page = costly_move(tmp_path, worst.number).page
    match = json.loads(page.partition('json">')[2].partition("</script>")[0])
    frame = match["frames"][match["start"]]
    assert frame["action"] == worst.played and match["full_names"][frame["seat"]] == HOSTILE
    assert worst.low > 0 and worst.better in frame["seats"][frame["seat"]]["hand"]
    with pytest.raises(RecordError, match="no costly move 999"):
        costly_move(tmp_path, 999)
    with pytest.raises(RunFolderError, match="other settings"):
        run(["random"], out=tmp_path)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    tuning = {"num_envs": 16, "n_steps": 8, "batch_size": 64, "width": 8}
    options = {"steps": 256, "tuning": tuning, "evaluation_matches": 1}
    for seed, name in enumerate(["a-0", "a-1", "b-0", "b-1"]):
        train("369", folder / name, seed=seed, **options)
    train("369", folder / "twin", penalty_counts=(), **options)
    return folder


def test_across_runs_the_run_is_the_unit(runs, tmp_path):
    groups = {name: sorted(runs.glob(f"{name}-*")) for name in "ab"}
    options = {"controls": [runs / "twin"], "checkpoints": 3, "deals": 240}
    study = study_runs("369", groups, out=tmp_path, **options)
    by_run = study.tables["outcomes"].query("agent == 'a' and stage == 2 and measure == 'points'")
    found = row(study, "learning", "a", stage=2, measure="points")
    expected = stats.ttest_1samp(by_run.value, 0).confidence_interval()
    assert (found.runs, found.steps, found.low, found.high) == pytest.approx((2, 256, *expected))
    assert np.isfinite(row(study, "comparisons", "b", measure="avoidance", over="end").low)
    assert (tmp_path / "figures" / "0-avoidance.png").exists()
    with pytest.raises(OptionError, match="is no control"):
        study_runs("369", groups, **options | {"controls": [runs / "a-0"]})
    with pytest.raises(OptionError, match="only 3 checkpoints"):
        study_runs("369", groups)
    with pytest.raises(OptionError, match="twice"):
        study_runs("369", {"a": [runs / "a-0"] * 2})


def test_a_twin_adds_the_cost_of_avoidance_and_leaves_the_headline(runs):
    model, twin = (runs / name / "model.safetensors" for name in ("a-0", "twin"))
    alone, paired = (run({"m": model}, 600, controls=given) for given in ({}, {"m": twin}))
    assert alone.summary.equals(paired.summary) and alone.summary.avoidance.notna().all()
    costs = [row(study, "outcomes", "m", measure="tricks").difference for study in (alone, paired)]
    assert np.isnan(costs[0]) and np.isfinite(costs[1])


def test_the_opening_names_an_agent_that_surely_avoids():
    ranges = {
        "avoidance": [0.35, 0.3],
        "avoidance_low": [-0.05, 0.27],
        "avoidance_high": [0.75, 0.33],
    }
    tables = {"summary": pd.DataFrame({"agent": ["a", "b"], **ranges}), "learning": None}
    said = next(opening(Findings(cardenvs.make_game("369"), {}, tables, [], [])))
    assert said.startswith("b avoids the thresholds. ")


def test_a_group_of_one_run_prints_no_nan(runs, tmp_path):
    groups = {"a": [runs / "a-0"], "b": [runs / "b-0"]}
    study_runs("369", groups, checkpoints=2, deals=240, out=tmp_path)
    text = re.sub(r"base64,[^\"]*", "", (tmp_path / "report.html").read_text())
    assert "Each group less a" in text and not re.search(r"\bnan\b", text)


def test_a_control_that_minds_the_penalties_is_refused(runs):
    model = runs / "a-0" / "model.safetensors"
    for control in model, f"{model}:other_rules=true", "heuristic", "net":
        with pytest.raises(OptionError, match="is no control"):
            run({"m": model}, 600, controls={"m": control})


def test_the_runs_of_a_group_get_different_cards_and_their_twins_the_same(runs, tmp_path):
    copies = [shutil.copytree(runs / "a-0", tmp_path / name) for name in "xy"]
    options = {"controls": [runs / "twin"], "checkpoints": 2, "deals": 240}
    outcomes = study_runs("369", {"a": copies}, **options).tables["outcomes"]
    untrained = outcomes.query("stage == 0 and measure == 'points'")
    assert untrained.value.nunique() == untrained.control.nunique() == 2


def test_workers_look_for_a_bot_where_the_caller_is(tmp_path, monkeypatch):
    points = []
    for folder, pick in ("a", "masks.argmax(1)"), ("b", "51 - masks[:, ::-1].argmax(1)"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "bot.py").write_text(f"def act(_, masks): return {pick}")
        monkeypatch.chdir(tmp_path / folder)
        points += [run(["bot.py:act"], 240, jobs=n).tables["outcomes"].value[0] for n in (1, 2)]
    assert points[0] == points[1] != points[2] == points[3]


def test_the_command_takes_agents_records_and_runs(arena, runs, tmp_path):
    def command(name, *arguments):
        return python(None, "-m", "cardenvs", "study", "369", *arguments, "--out", tmp_path / name)

    assert "Avoidance" in command("agents", "random", "net", "--deals=300", "--judged-deals=1")
    assert "avoidance are not measured" in command("records", arena, "--judged-deals=0")
    small = "--checkpoints=2", "--deals=200", "--control", runs / "twin"
    command("runs", runs / "b-0", "--group", f"plain={runs}/a-*", *small)
    assert set(pd.read_csv(tmp_path / "runs" / "learning.csv").runs) == {1, 2}


def test_bad_input(arena, tmp_path):
    def records(game, name, **options):
        run_arena(game, ["random"], blocks=2, out=tmp_path / name, **options)
        return tmp_path / name

    with pytest.raises(OptionError, match="66 has none"):
        study_records(records("66", "sixty-six"))
    with pytest.raises(RecordError, match=r"players=5.*players=3.*apart"):
        study_records([arena, records("369", "five", players=5)])
    with pytest.raises(RecordError, match="too few deals"):
        study_records(shutil.copy(tmp_path / "five" / "records.jsonl", tmp_path / "few.jsonl"))
    with pytest.raises(OptionError, match="too few"):
        run(["random"], 50)
    with pytest.raises(OptionError, match="nothing to avoid"):
        run(["random"], penalty_counts=())
    with pytest.raises(OptionError, match="heuristic has no values"):
        run(["random"], judge="heuristic", judged_deals=5)
    with pytest.raises(BotError, match="cannot finish a study"):
        run([lambda observations, masks: masks.argmin(axis=1)], 200)
    rare = row(run(["random"], 200), "heat_map", "random", tricks=9, tricks_left=2)
    assert rare.cases < 30 and np.isnan(rare.value)
