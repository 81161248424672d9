"""Round robins: the cross-table, and a kept one whose entries come, go and change."""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import alive, arena_figures, contents, every_game, write

import cardenvs
from cardenvs import BotError, RunFolderError
from cardenvs.agents.logs import MAX_LOG_BYTES
from cardenvs.arena import deals_table, round_robin, run_arena
from cardenvs.arena.logs import file_stem
from cardenvs.arena.ranking import contradictions, rank_range
from cardenvs.core.statistics import Moments, Scale

# The bots leave their files open, as students' do.
pytestmark = [
    pytest.mark.usefixtures("in_an_empty_folder"),
    pytest.mark.filterwarnings("ignore::ResourceWarning"),
]

AT_RANDOM = "import random\ndef choose(view): return random.choice(view.legal_cards)"
CLASS = ["class/*/bot.py:choose", "heuristic"]
PLANTED = Path(__file__).with_name("circle.py")


def enter(*names, code=AT_RANDOM):
    for name in names:
        write(f"class/{name}/bot.py", code)


def cup(agents=CLASS, **options):
    options = {"blocks": 12, "max_deals": 1, "out": "cup"} | options
    return run_arena("66", agents, round_robin=True, **options)


def crossed(result, without=None):
    table = result.cross_table.query("agent != @without and other != @without")
    return table.set_index(["agent", "other"]).sort_index()


def pairs_recorded(path="cup"):
    return Counter(" ".join(sorted(record.players)) for record in cardenvs.read_records(path))


@every_game
def test_every_figure_is_that_of_the_records(game):
    agents = {"c": "random", "a": "heuristic", "b": "montecarlo:worlds=1"}
    result = run_arena(
        game, agents, round_robin=True, blocks=14, max_deals=1, metric="points", out="cup"
    )
    records = list(cardenvs.read_records("cup"))
    seats = deals_table(records)
    seats["block"] = [records[match].block for match in seats["match"]]
    seats["other"] = [
        ({*records[m].players} - {a}).pop()
        for m, a in zip(seats["match"], seats.agent, strict=True)
    ]
    expected = seats.groupby(["agent", "other"]).points.mean()
    assert result.matches == len(records)
    assert crossed(result).value.to_dict() == pytest.approx(expected.to_dict())
    for pair in result.differences.itertuples():
        gap = expected[pair.agent, pair.other] - expected[pair.other, pair.agent]
        assert pair.difference == pytest.approx(gap) and gap >= 0
    for row in result.standings.itertuples():
        by_block = seats[seats.agent == row.agent].groupby("block").points.mean()
        assert row.points == pytest.approx(by_block.mean())
        assert row.points_high - row.points > 2.16 * by_block.sem()  # Student's, for 14 blocks.


def test_a_pairs_interval_is_that_of_its_duel():
    bots = {"a": "heuristic", "b": lambda view: view.legal_cards[0], "c": "random"}
    duel = run_arena("66", {"a": bots["a"], "b": bots["b"]}, blocks=30, max_deals=1)
    result = cup(bots, blocks=30, out=None)
    row, gap = duel.standings.iloc[0], duel.differences.iloc[0]
    assert [*crossed(result).loc["a", "b"]] == pytest.approx(
        [row.margin, row.margin_low, row.margin_high]
    )
    found = result.differences.set_index(["agent", "other"]).loc["a", "b"]
    assert [found.low, found.high] == pytest.approx([gap.low, gap.high])


def test_a_planted_circle_shows():
    result = cup({name: f"{PLANTED}:{name}" for name in ("rock", "paper", "scissors")}, blocks=100)
    wins = {*crossed(result).query("low > 0").index}
    assert wins == {("paper", "rock"), ("scissors", "paper"), ("rock", "scissors")}
    assert {*zip(result.differences.agent, result.differences.other, strict=True)} == wins
    assert result.differences.significant.all() and "not transitive" in result.notes[0]


def test_only_true_contradictions_are_named():
    assert not contradictions("abc", {("a", "b"), ("b", "c"), ("a", "c")})
    assert "c ranks below b but beats it" in contradictions("abc", {("a", "b"), ("c", "b")})[0]
    (note,) = contradictions("abc", {("a", "c"), ("c", "b"), ("b", "a")})
    assert note.endswith("transitive: a beats c, who beats b, who beats a.")


def test_a_ranks_range_covers_the_truth_and_is_no_wider_than_it_must_be():
    rng, scale, truth = np.random.default_rng(0), Scale(0.5, 1.0), np.array([3, 0.02, 0.01, 0, -3])
    ranges = np.array(
        [
            [rank_range(Moments.of(values), scale, entrant, 1) for entrant in range(5)]
            for values in truth[:, None] + rng.normal(size=(100, 5, 200))
        ]
    )
    ranks = np.arange(1, 6)
    assert (((ranges[..., 0] <= ranks) & (ranks <= ranges[..., 1])).mean(axis=0) >= 0.95).all()
    assert np.median(ranges, axis=0).tolist() == [[1, 1], [2, 4], [2, 4], [2, 4], [5, 5]]


@pytest.mark.parametrize("options", [{}, {"luck": True}, {"blocks": None}])
def test_a_late_entry_plays_only_its_own_games_and_changes_no_other(options):
    enter("ann", "cat")
    first, records = cup(**options), Path("cup/records.jsonl").read_bytes()
    enter("bob")
    late = cup(**options)
    pd.testing.assert_frame_equal(crossed(late, "bob"), crossed(first), check_exact=True)
    assert Path("cup/records.jsonl").read_bytes().startswith(records)
    assert [*pairs_recorded().values()] == [2 * first.blocks] * 6
    afresh = cup(CLASS[::-1], **options | {"out": None, "blocks": first.blocks})
    pd.testing.assert_frame_equal(crossed(afresh), crossed(late), check_exact=True)


def test_a_mended_entry_plays_again_and_its_old_games_are_set_aside():
    enter("ann", "cat")
    enter("bob", code="def choose(view): print('old'); return view.legal_cards[0]")
    first = cup()
    enter("bob", code="def choose(view): print('new'); return view.legal_cards[-1]")
    mended = cup()
    pd.testing.assert_frame_equal(crossed(mended, "bob"), crossed(first, "bob"), check_exact=True)
    pd.testing.assert_frame_equal(crossed(mended), crossed(cup(out=None)), check_exact=True)
    assert "bob played its games again" in mended.notes[0] and not cup().notes
    assert [*pairs_recorded().values()] == [24] * 6
    assert {*pairs_recorded("cup/set-aside.jsonl")} == {"ann bob", "bob cat", "bob heuristic"}
    assert {*Path("cup/logs/bob.log").read_text().split()} == {"new"}


@pytest.mark.parametrize("renames", range(5))
def test_a_kill_while_games_are_set_aside_harms_nothing(renames, monkeypatch):
    def stop_at_a_rename(path, target):
        if "jsonl" in target.name and next(counter) == renames:
            raise KeyboardInterrupt
        return replace(path, target)

    agents, replace, counter = (
        {"a": "random", "b": "heuristic", "c": "random"},
        Path.replace,
        iter(range(9)),
    )
    cup(agents, blocks=2)
    agents["a"] = "random:close=false"
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", stop_at_a_rename)
        cup(agents, blocks=2)
    assert crossed(cup(agents, blocks=2)).equals(crossed(cup(agents, blocks=2, out=None)))
    assert [*pairs_recorded().values()] == [4] * 3


def test_an_entry_that_is_absent_for_a_while_keeps_its_games():
    enter("ann", "bob")
    first, records = cup(), Path("cup/records.jsonl").read_bytes()
    enter("bob", code="oops")
    assert crossed(cup()).equals(crossed(first, "bob"))
    enter("bob")
    assert crossed(cup()).equals(crossed(first))
    assert Path("cup/records.jsonl").read_bytes() == records


def test_other_settings_and_another_tournament_are_refused():
    cup(["random", "heuristic"])
    before = contents("cup")
    with pytest.raises(RunFolderError, match="seed was 0"):
        cup(["random", "heuristic", "random"], seed=1)
    with pytest.raises(RunFolderError, match="other agents"):
        cup({"a": "random", "b": "heuristic"})
    assert contents("cup") == before
    assert cup(["random", "heuristic"], blocks=20).matches == sum(pairs_recorded().values()) == 40


def test_a_bot_that_changes_during_the_run_costs_only_its_own_games():
    enter("ann")
    enter("bob", code="import os\ndef choose(view): return view.legal_cards[-os.path.exists('x')]")
    with pytest.raises(BotError, match="bob changed during the run"):
        cup(progress=lambda *_: Path("x").touch())
    assert pairs_recorded() == {"ann heuristic": 24}


def test_a_hopeless_bot_meets_one_opponent_and_can_be_mended(capsys):
    enter("ann", "cat", "dan")
    enter("bob", code="def choose(view): return 1 / 0")
    result = cup(blocks=40)
    assert result.broken == result.set_aside == ["bob"] == [result.standings.agent[4]]
    assert sum(count for pair, count in pairs_recorded().items() if "bob" in pair) == 20
    assert result.standings.forfeits[4] == len(result.forfeits) == 20
    assert len(capsys.readouterr().err.splitlines()) == 1
    enter("bob")
    mended = cup(blocks=40)
    assert mended.forfeits.empty and crossed(mended, "bob").equals(crossed(result))


def test_with_one_sound_bot_nobody_gets_a_verdict():
    enter("ann", "bob", code="def choose(view): return 1 / 0")
    result = cup()
    assert sorted(result.broken) == ["ann", "bob"] and {*result.differences.verdict} == {"none"}


@pytest.mark.parametrize("length", [{"blocks": 40}, {"decide": 0.8}, {"precision": 0.5}])
def test_neither_stops_nor_workers_change_a_figure(length):
    def stop_soon(done, _):
        if len(seen := calls.setdefault(attempt, {done})) > 4:
            raise KeyboardInterrupt
        seen.add(done)

    enter("ann", "bob")
    options, calls = {"round_robin": True, "max_deals": 1, **length}, {}
    for attempt in range(2):  # noqa: B007
        with pytest.raises(KeyboardInterrupt):
            run_arena("66", CLASS, out="cup", progress=stop_soon, **options)
    assert min(calls[1]) == max(calls[0]) or min(calls[1]) > max(calls[0]) > 0
    whole = arena_figures("66", CLASS, **options)
    assert (
        arena_figures("66", CLASS, out="cup", jobs=2 if "blocks" in length else 1, **options)
        == whole
    )
    assert {*pairs_recorded().values()} == {2 * whole[0]}


def test_deciding_goes_on_until_each_pair_has_its_own_verdict():
    agents = {"a": "heuristic", "b": "heuristic", "c": "random"}
    verdicts = (
        cup(agents, blocks=None, decide=0.3).differences.set_index(["agent", "other"]).verdict
    )
    assert verdicts.to_dict() == {("a", "b"): "within", ("a", "c"): "better", ("b", "c"): "better"}


def test_minutes_end_it_with_equal_games_for_all_and_a_late_entry_catches_up():
    enter("ann", "cat")
    first = cup(blocks=None, minutes=0.01)
    assert [*pairs_recorded().values()] == [2 * first.blocks] * 3
    enter("bob")
    assert crossed(cup(blocks=None, minutes=0.01), "bob").equals(crossed(first))
    assert [*pairs_recorded().values()] == [2 * first.blocks] * 6


def test_under_a_limit_slow_bots_are_saved_every_few_seconds(monkeypatch):
    monkeypatch.setattr(round_robin, "SECONDS_A_LEG", 0.15)
    monkeypatch.setattr(round_robin, "ms_a_choice", lambda _: 0.01)  # Only the clock can tell.
    enter("ann", code="import time\ndef choose(view): return time.sleep(0.01) or view.legal[0]")
    cup(blocks=8, ms_a_move=20_000)
    lines = map(json.loads, Path("cup/progress.jsonl").read_text().splitlines())
    assert max(len(range(*line["blocks"])) for line in lines) <= 3


def test_a_killed_tournament_keeps_its_games_and_leaves_no_process():
    code = "import os\nopen('pids', 'a').write(f'{os.getpid()} {os.getppid()} ')\n" + AT_RANDOM
    enter("ann", "bob", "cat", code=code)
    words = "arena 66 class/*/bot.py:choose heuristic --round-robin --max-deals 1 --blocks 60"
    words += " --ms-a-move 20000 --out cup"
    with subprocess.Popen([sys.executable, "-m", "cardenvs", *words.split()]) as child:
        journal = Path("cup/progress.jsonl")
        while child.poll() is None and not (
            journal.exists() and journal.read_text().count("\n") > 6
        ):
            time.sleep(0.005)
        child.kill()
    assert not Path("cup/result.json").exists()
    kept, pids = journal.read_text().rpartition("\n")[0], {*Path("pids").read_text().split()}
    result = cup(blocks=60, ms_a_move=20_000)
    assert journal.read_text().startswith(kept) and not result.notes
    assert [*pairs_recorded().values()] == [120] * 6
    assert not any(map(alive, pids - {str(os.getpid())}))


@pytest.mark.parametrize("options", [{}, {"jobs": 2}, {"ms_a_move": 20_000}])
def test_each_bot_prints_to_its_own_log(options, capfd):
    for name in "ann", "bob":
        lines = f"print('{name}'); print('{name}-error', file=sys.stderr); return view.legal[0]"
        enter(name, code=f"import sys\nprint('{name}-loads')\ndef choose(view): {lines}")
    example = Path(__file__).parents[2] / "examples" / "external_bot.py"
    write("talks.sh", f"echo program >&2; exec {sys.executable} {example}")
    cup([CLASS[0], "cat=exec:sh talks.sh"], blocks=2, **options)
    logs = {path.stem: {*path.read_text().split()} for path in Path("cup/logs").iterdir()}
    own = {name: {name, f"{name}-error", f"{name}-loads"} for name in ("ann", "bob")}
    assert logs == own | {"cat": {"program"}}
    assert capfd.readouterr() == ("", "")


def test_a_log_stops_at_its_stated_size():
    enter("ann", code="def choose(view): print('x' * 30_000); return view.legal[0]")
    cup()
    log = Path("cup/logs/ann.log").read_text()
    assert 0 < len(log) - MAX_LOG_BYTES < 100 and log.endswith("limit of 1,000,000 bytes.]\n")


def test_no_two_names_share_a_file_and_none_leaves_the_folder():
    names = ["ann", "Ann", "a/b", "a_b", "a:b", "..", "../x", "", "-rf", "x" * 300, "x" * 301]
    stems = [*map(file_stem, names)]
    assert len({*map(str.casefold, stems)}) == len(names)
    assert all(Path(s).name == s and s[0] not in ".-" and len(s) < 60 for s in stems)
