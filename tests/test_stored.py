"""What users stored with a release opens in every later one. Never replace these files."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sb3_contrib import MaskablePPO

import cardenvs
from cardenvs.arena import run_arena
from cardenvs.envs.sb3 import make_vec_env
from cardenvs.study import costly_move, study_agents
from cardenvs.training import train

STORED = Path(__file__).parent / "stored"
TUNINGS = {
    "ppo": {"width": 4, "depth": 1, "num_envs": 16, "n_steps": 8, "batch_size": 64},
    "lookahead": {"width": 4, "depth": 1, "batch_size": 64, "batches": 2},
}


def arena(folder):
    return run_arena("66", ["heuristic", "random"], blocks=4, max_deals=1, out=folder)


def training(folder, method, **options):
    tuning = TUNINGS[method]
    return train(
        "66", folder, method=method, steps=256, tuning=tuning, evaluation_matches=1, **options
    )


def recorded_views(record):
    env = cardenvs.make(record.game)
    env.reset(options=record.cards)
    for deal in record.deals:
        for move in deal["moves"]:
            yield env.view()
            env.step(env.game.action(move))


def test_records_version_1():
    records = list(cardenvs.read_records(STORED / "records-1.jsonl"))
    assert [(r.game.name, r.finished, len(r.forfeits)) for r in records] == [
        ("369", True, 0),
        ("66", True, 1),
        ("66", False, 0),
    ]
    assert all(cardenvs.Replay(record).page for record in records)


@pytest.mark.parametrize("name", ["369-suits", "369-live-ranks", "66-suits", "66-mlp"])
def test_models_version_1_choose_as_they_did(name):
    record = next(
        r for r in cardenvs.read_records(STORED / "records-1.jsonl") if name.startswith(r.game.name)
    )
    bot = cardenvs.make_agent(STORED / "models-1" / f"{name}.safetensors", record.game)
    files = (STORED / "models-1").glob("choices*.json")
    expected = {k: v for file in files for k, v in json.loads(file.read_text()).items()}[name]
    # Rounding may part actions that tie.
    assert np.mean(np.equal([bot.act(view) for view in recorded_views(record)], expected)) > 0.9


def test_an_arena_run_version_1_is_whole(tmp_path):
    folder = shutil.copytree(STORED / "arena-1", tmp_path / "run")
    texts = arena(folder).to_json(), (STORED / "arena-1" / "result.json").read_text()

    def measured(pairs):  # Intervals are worked out anew from the stored sums.
        derived = ("low", "high", "p", "p_holm", "significant", "verdict")
        return {key: value for key, value in pairs if not key.endswith(derived)}

    def rounded(text):
        return round(float(text), 9)

    found, stored = (json.loads(t, parse_float=rounded, object_pairs_hook=measured) for t in texts)
    assert (folder / "records.jsonl").read_bytes() == (
        STORED / "arena-1/records.jsonl"
    ).read_bytes()
    assert found == stored


def round_robin(folder, *more, blocks=2):
    agents = ["heuristic", "random", "random:close=false", *more]
    return run_arena("66", agents, round_robin=True, blocks=blocks, max_deals=1, out=folder)


@pytest.mark.parametrize("name", ["round-robin-pooled", "round-robin-1"])
def test_a_round_robin_is_whole_and_goes_on(name, tmp_path):
    folder = shutil.copytree(STORED / name, tmp_path / "run")
    records = (folder / "records.jsonl").read_bytes()
    stored = json.loads((folder / "result.json").read_text())
    found = json.loads(round_robin(folder).to_json())
    for table in stored.keys() & {"standings", "differences", "cross_table"}:
        for then, now in zip(stored[table], found[table], strict=True):
            assert {column: now[column] for column in then} == pytest.approx(then)
    assert (folder / "records.jsonl").read_bytes() == records
    late = ["heuristic"] if "cross_table" in stored else []
    longer = round_robin(folder, *late, blocks=4)
    assert longer.matches == len([*cardenvs.read_records(folder)]) == (48 if late else 24)
    assert (folder / "records.jsonl").read_bytes().startswith(records)


@pytest.mark.parametrize("method", TUNINGS)
def test_a_training_run_version_1_goes_on(method, tmp_path):
    folder, seen = shutil.copytree(STORED / f"{method}-1", tmp_path / "run"), []
    result = training(folder, method, on_progress=lambda progress: seen.append(progress.steps))
    assert seen == [128, 256] and result.model.exists()
    assert result.curve.opponent.value_counts().nunique() == 1  # No judge joined half way.
    assert (folder / "settings.json").read_bytes() == (
        STORED / f"{method}-1/settings.json"
    ).read_bytes()


def test_a_study_version_1_opens_its_costly_moves():
    page = costly_move(STORED / "study-1", 1).page
    match = json.loads(page.partition('json">')[2].partition("</script>")[0])
    played = pd.read_csv(STORED / "study-1" / "costly_moves.csv").played[0]
    assert match["frames"][match["start"]]["action"] == played


def test_records_version_2_keep_their_start():
    (record, *_) = cardenvs.read_records(STORED / "records-2.jsonl")
    _, states, _ = next(record.replay())
    assert states["scores"].tolist() == [[6, 5]] and cardenvs.Replay(record).page


@pytest.mark.parametrize(("version", "avoids"), [(1, False), (2, True)])
def test_a_finished_study_is_read_back(version, avoids, tmp_path):
    """Their reports, which only mark them finished, were emptied to keep these small."""
    stored = STORED / f"finished-study-{version}"
    folder = shutil.copytree(stored, tmp_path / "study")
    study = study_agents("369", ["heuristic"], deals=240, judged_deals=0, out=folder)
    points = pd.read_csv(stored / "outcomes.csv").query("measure == 'points'").value.item()
    assert study.summary.points.item() == pytest.approx(points)
    assert (study.summary.avoidance.item() > 0) == avoids
    assert all(path.read_bytes() == (folder / path.name).read_bytes() for path in stored.iterdir())


@pytest.mark.parametrize("name", ["ppo", "lookahead", "clone", "policy"])
def test_a_training_run_version_2_goes_on(name, tmp_path):
    folder, seen = shutil.copytree(STORED / f"{name}-2", tmp_path / "run"), []
    result = second_training(folder, name, on_progress=lambda progress: seen.append(progress.steps))
    assert seen[0] > 0 and seen[-1] >= 2560
    assert run_arena(
        "66", [result.model, min((folder / "checkpoints").iterdir())], blocks=2
    ).matches


def second_training(folder, name, **options):
    options |= {
        "ppo": {"tuning": TUNINGS["ppo"]},
        "lookahead": {"method": name, "tuning": TUNINGS["lookahead"]},
        "clone": {
            "method": name,
            "teacher": "heuristic",
            "tuning": {"width": 4, "depth": 1, "batch_size": 128, "num_envs": 8},
        },
        "policy": {
            "policy": "MlpPolicy",
            "policy_kwargs": {"net_arch": [2]},
            "tuning": {"num_envs": 16, "n_steps": 8},
        },
    }[name]
    return train("66", folder, steps=2560, evaluation_matches=1, **options)


def test_a_zip_that_a_callback_saved_plays_and_loads_into_sb3():
    path, env = STORED / "zip-1" / "66-suits.zip", make_vec_env("66", 8, seed=0)
    seen, masks = env.reset(), env.action_masks()
    expected = MaskablePPO.load(path).predict(seen, action_masks=masks, deterministic=True)[0]
    assert (cardenvs.make_agent(path, "66").act(env.view()) == expected).all()
