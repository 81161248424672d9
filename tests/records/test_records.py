"""Game records, as written and as people save them."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from support import every_configuration, started
from typer.testing import CliRunner

import cardenvs
from cardenvs import RecordError, read_records
from cardenvs.arena import learning_arrays, moves_table, run_arena
from cardenvs.cli.main import app
from cardenvs.records.decisions import POSITIONS_AT_ONCE


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    run_arena("66", {"Zoë": "heuristic", "b": "random"}, blocks=2, out=folder)
    return (folder / "records.jsonl").read_text()


@pytest.fixture
def read(tmp_path):
    def read(content, encoding="utf-8"):
        (tmp_path / "r.jsonl").write_bytes(content.encode(encoding))
        return list(read_records(tmp_path / "r.jsonl"))

    return read


@every_configuration
def test_a_record_replays_in_the_environment_and_exports_what_was_seen(game, tmp_path):
    run_arena(cardenvs.make_game(game), ["random"], blocks=2, max_deals=2, out=tmp_path)
    matches = list(read_records(tmp_path / "records.jsonl"))
    assert "".join(match.to_line() for match in matches) == (tmp_path / "records.jsonl").read_text()
    arrays, row = learning_arrays(matches), 0
    for match in matches:
        cards = [{k: deal[k] for k in deal if k in ("hands", "stock")} for deal in match.deals]
        env = started(match.game, options={"dealer": match.dealer, "deals": cards})
        for deal in match.deals:
            for name in deal["moves"]:
                seen = env.last()[0]
                assert all(np.array_equal(arrays[part][row], seen[part]) for part in seen)
                assert env.action_names[arrays["action"][row]] == name
                env.step(env.game.action(name))
                row += 1
            assert env.scores.tolist() == deal["scores"]
    assert row == len(arrays["action"])


def test_it_reads_the_same_however_it_was_saved(text, read):
    values = [json.loads(line) for line in text.splitlines()]
    indented = "\n".join(
        json.dumps(v, indent=2, sort_keys=True, ensure_ascii=False) for v in values
    )
    expected = read(text)
    assert len(expected) == 4
    for variant in text.rstrip(), "\n" + text.replace("\n", "\n \n"), indented:
        assert read(variant) == read(variant.replace("\n", "\r\n"), "utf-8-sig") == expected
    with pytest.raises(RecordError, match="save it as UTF-8"):
        read(text, "utf-16")


def test_a_file_cut_anywhere_names_the_line(text, read):
    lines = text.splitlines(keepends=True)
    for length in range(1, len(lines[1]) - 1, 7):
        with pytest.raises(RecordError, match="line 2: the record is cut short"):
            read(lines[0] + lines[1][:length])
    with pytest.raises(RecordError, match="line 2: "):
        read(lines[0] + lines[1][:300] + "\n" + lines[2])


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (
            lambda r: r["deals"][0]["moves"].insert(0, "exchange"),
            "deal 0, move 0: .*cannot play exchange",
        ),
        (lambda r: r["deals"][0]["moves"].insert(1, 7), "deal 0, move 1: .*not a card"),
        (lambda r: r["deals"][0]["moves"].pop(), "do not finish"),
        (lambda r: r["deals"][0]["moves"].append("AS"), "already over"),
        (lambda r: r["deals"][1].update(scores=[9, 9]), r"deal 1 give the scores"),
        (lambda r: r["deals"][0]["hands"][0].pop(), "missing"),
        (lambda r: r["deals"].pop(), "ends before the match does"),
        (lambda r: r["deals"].append(r["deals"][0]), "the match is over"),
        (lambda r: r["deals"].append(3), '"moves" is missing'),
        (lambda r: r.update(version=3), "upgrade"),
        (lambda r: r.update(game="os:system"), "name=value|Unknown game"),
        (lambda r: r.update(options={"self": 1, "game": 2}), "Unknown 66 option"),
        (lambda r: r.update(dealer=5), "dealer"),
        (lambda r: r.update(players=["a"]), "2 names"),
        (lambda r: r.update(forfeits=[{"seat": 0}]), '"deal" is missing'),
        (lambda r: r.pop("format"), "not a game record"),
    ],
)
def test_an_edit_names_the_line_and_the_cause(text, read, edit, message):
    lines = text.splitlines()
    edit(record := json.loads(lines[1]))
    with pytest.raises(RecordError, match=f"line 2: .*({message})"):
        read(f"{lines[0]}\n{json.dumps(record)}")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": 1, "a": 2}', "twice"),
        ("[" * 10**5, "line 1"),
        ('{"a": "' + "x" * 2**24, "at most"),
        ("{,}", "column 2"),
    ],
    ids=range(4),
)
def test_other_things_that_are_no_record(read, content, message):
    with pytest.raises(RecordError, match=message):
        read(content)


def test_nothing_named_in_a_record_is_run(text, read, tmp_path):
    record = json.loads(text.splitlines()[0]) | {
        "players": [f"exec:touch {tmp_path}/ran", "a.py:B"]
    }
    assert read(json.dumps(record))[0].players == record["players"]
    assert not (tmp_path / "ran").exists()


def test_the_export_command(text, tmp_path):
    (tmp_path / "r.jsonl").write_text(text)
    for name in "moves.csv", "deals.csv", "data.npz":
        assert (
            CliRunner()
            .invoke(app, ["export", str(tmp_path / "r.jsonl"), str(tmp_path / name)])
            .exit_code
            == 0
        )
    moves = (tmp_path / "moves.csv").read_text(encoding="utf-8").splitlines()
    with np.load(tmp_path / "data.npz") as arrays:
        assert arrays["observation"].shape == (len(moves) - 1, 366)
    assert "Zoë" in (tmp_path / "deals.csv").read_text(encoding="utf-8")


@every_configuration
def test_transitions_follow_each_seat_to_the_end_of_its_match(game, tmp_path):
    run_arena(cardenvs.make_game(game), ["random"], blocks=2, max_deals=2, out=tmp_path)
    matches = list(read_records(tmp_path))
    arrays, row, episode = learning_arrays(matches, transitions=True), 0, 0
    for match in matches:
        cards = [{k: deal[k] for k in deal if k in ("hands", "stock")} for deal in match.deals]
        env = cardenvs.make(match.game, history=True)
        env.reset(options={"dealer": match.dealer, "deals": cards})
        turns = {agent: [] for agent in env.possible_agents}
        for name in (name for deal in match.deals for name in deal["moves"]):
            turns[env.agent_selection].append(env.last()[:2])
            env.step(env.game.action(name))
        for agent, own in turns.items():
            own.append((env.observe(agent), env._cumulative_rewards[agent]))
            for (seen, _), (later, reward) in itertools.pairwise(own):
                assert all(np.array_equal(arrays[part][row], seen[part]) for part in seen)
                assert all(np.array_equal(arrays[f"next_{x}"][row], later[x]) for x in later)
                assert (arrays["episode"][row], arrays["reward"][row]) == (episode, reward)
                assert arrays["done"][row] == (later is own[-1][0])
                row += 1
            episode += 1
    assert row == len(arrays["action"]) and not arrays["truncated"].any()


@pytest.mark.parametrize(("match", "truncated"), [(1, 1), (2, 2)], ids=["forfeit", "unfinished"])
def test_transitions_mark_what_was_cut_off_and_are_the_same_in_a_file(match, truncated, tmp_path):
    record = [*read_records(Path(__file__).parents[1] / "stored" / "records-1.jsonl")][match]
    for forfeit in record.forfeits:
        forfeit.update(deal=0, move=5)
    copies = POSITIONS_AT_ONCE // len(record.course().actions) + 2  # More than one part.
    (tmp_path / "r.jsonl").write_text(record.to_line() * copies)
    words = ["export", str(tmp_path / "r.jsonl"), str(tmp_path / "t.npz"), "--transitions"]
    assert "Wrote" in CliRunner().invoke(app, words).output
    arrays = learning_arrays(read_records(tmp_path / "r.jsonl"), transitions=True)
    with np.load(tmp_path / "t.npz") as file:
        np.testing.assert_equal(dict(file), arrays)
    ends = arrays["done"] | arrays["truncated"]
    assert arrays["episode"][ends].tolist() == [*range(2 * copies)]
    assert arrays["truncated"].sum() == truncated * copies
    inner = np.flatnonzero(~ends)
    assert (arrays["next_observation"][inner] == arrays["observation"][inner + 1]).all()
    assert (arrays["next_observation"] != arrays["observation"]).any(axis=1).all()


@pytest.mark.parametrize("seat", [-1, 2])
def test_a_forfeit_is_of_a_seat_at_the_table(text, read, seat):
    forfeit = {"seat": seat, "deal": 0, "move": 0, "cause": "none"}
    with pytest.raises(RecordError, match=r"forfeit's seat .* from 0 to 1"):
        read(json.dumps(json.loads(text.splitlines()[0]) | {"forfeits": [forfeit]}))


def test_a_stand_in_makes_the_forfeited_move_and_all_the_seats_later_ones(text, read):
    record = json.loads(text.splitlines()[0])
    moves = moves_table(read(json.dumps(record)))
    first = moves.query("deal == 1 and move == 3").iloc[0]
    forfeit = {"seat": int(first.seat), "deal": 1, "move": 3, "cause": "none"}
    marked = moves_table(read(json.dumps(record | {"forfeits": [forfeit]}))).stand_in
    assert marked.tolist() == ((moves.seat == first.seat) & (moves.index >= first.name)).tolist()
