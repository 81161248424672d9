"""Training runs and their folders."""

import functools
import json
import pickle
import signal
import subprocess
import sys
import time
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest
import torch
from stable_baselines3.common.callbacks import BaseCallback
from typer.testing import CliRunner

import cardenvs
from cardenvs import OptionError, RunFolderError
from cardenvs.agents.networks.models import Model, read_tensors
from cardenvs.arena import run_arena
from cardenvs.cli.main import app
from cardenvs.study import training_runs
from cardenvs.training import LookaheadTuning, Tuning, run, train
from cardenvs.training.learner import Experiment
from cardenvs.training.lookahead.learner import LookaheadLearner
from cardenvs.training.ppo.env import TrainingEnv
from cardenvs.training.ppo.learner import PpoLearner

TINY = {"width": 8, "num_envs": 16, "n_steps": 8, "batch_size": 64}
ROLLOUT = TINY["num_envs"] * TINY["n_steps"]


def tiny(folder, **options):
    defaults = {"steps": 4 * ROLLOUT, "tuning": TINY, "evaluation_matches": 4, "max_deals": 1}
    return train("66", folder, **defaults | options)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_one_seed_gives_one_model_and_leaves_the_global_generators(tmp_path):
    def generators():
        return pickle.dumps(np.random.get_state()), torch.get_rng_state().tolist()  # noqa: NPY002

    before = generators()
    runs = (tiny(tmp_path / str(i), seed=seed, self_play=0.5) for i, seed in enumerate([1, 1, 2]))
    first, again, other = (result.model.read_bytes() for result in runs)
    assert first == again != other
    assert generators() == before


def test_the_command_fills_the_folder(tmp_path):
    tuning = ",".join(f"{name}={value}" for name, value in TINY.items())
    words = f"train 369 --players 3 --max-deals 1 --steps 256 --tuning {tuning} --shaping danger"
    words += " --opponents random --opponents heuristic --reward margin --self-play 0.2"
    result = CliRunner().invoke(app, [*words.split(), "--out", str(tmp_path)])
    assert "Trained for 256 steps" in result.output
    last = pd.read_csv(tmp_path / "curve.csv").iloc[-1]
    assert f"{last.points:.2f} ± {last.points_high - last.points:.2f} points" in result.output
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert len((tmp_path / "curve.csv").read_text().splitlines()) == 1 + 3 * 3
    assert b"points/against random" in next((tmp_path / "tensorboard").iterdir()).read_bytes()
    assert json.loads((tmp_path / "settings.json").read_text())["shaping"] == ["danger"]
    assert len(list((tmp_path / "checkpoints").iterdir())) == 3
    cardenvs.make_agent(tmp_path / "model.safetensors", "369:players=3")


def test_a_folder_is_locked_never_overwritten_and_keeps_its_settings(tmp_path):
    def intrude(_):
        with pytest.raises(RunFolderError, match="in use"):
            tiny(tmp_path)

    tiny(tmp_path, steps=4 * ROLLOUT, on_progress=intrude)
    before = contents(tmp_path)
    assert tiny(tmp_path).steps == 4 * ROLLOUT
    with pytest.raises(RunFolderError, match=r'seed was 0 and is now 1; reward was "score"'):
        tiny(tmp_path, seed=1, reward="win")
    with pytest.raises(RunFolderError, match="not a run"):
        tiny(tmp_path / "checkpoints")
    assert contents(tmp_path) == before


def test_a_run_goes_on_with_its_optimiser_and_pool(tmp_path, monkeypatch):
    def interrupt(progress):
        if progress.steps == 2 * ROLLOUT:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tiny(tmp_path, self_play=1, on_progress=interrupt)
    saved = read_tensors(tmp_path / run.CHECKPOINT, "cardenvs checkpoint")[1]
    (tmp_path / "checkpoints" / "step-000000000999.safetensors").touch()
    improve, starts = PpoLearner.improve, []

    def watched(learner):
        tensors = {name: tensor.copy() for name, tensor in learner.tensors().items()}
        starts.append((tensors, len(learner.env.seating.tables.roster.seats)))
        return improve(learner)

    monkeypatch.setattr(PpoLearner, "improve", watched)
    result = tiny(tmp_path, self_play=1)
    (tensors, pool), _ = starts
    assert any(name.endswith("exp_avg_sq") for name in saved)
    assert all(np.array_equal(tensors[name], saved[name]) for name in saved)
    assert pool == 3
    assert sorted(set(result.curve.steps)) == [ROLLOUT * i for i in range(5)]
    assert len(list((tmp_path / "checkpoints").iterdir())) == 5


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_command_goes_on(tmp_path, stop):
    tuning = ",".join(f"{name}={value}" for name, value in TINY.items())
    words = [
        *f"train 66 --max-deals 1 --steps 12800 --tuning {tuning} --out".split(),
        str(tmp_path),
        "--evaluation-matches=2",
    ]
    command = [sys.executable, "-m", "cardenvs", *words]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as child:
        while child.poll() is None and not (tmp_path / run.CHECKPOINT).exists():
            time.sleep(0.01)
        child.send_signal(stop)
        assert "Traceback" not in child.communicate()[1]
    assert not (tmp_path / run.MODEL).exists()
    assert "Trained for 12,800 steps" in CliRunner().invoke(app, words).output


def test_a_self_play_learner_sees_losses_and_beats_its_early_self(tmp_path, monkeypatch):
    step_wait, rewards = TrainingEnv.step_wait, []

    def watched(env):
        result = step_wait(env)
        rewards.append(result[1])
        return result

    monkeypatch.setattr(TrainingEnv, "step_wait", watched)
    tuning = {"width": 32, "num_envs": 256, "batch_size": 512, "learning_rate": 0.01}
    result = train("66", tmp_path, steps=160_000, self_play=1, tuning=tuning, evaluation_matches=4)
    paid = np.concatenate(rewards)
    assert 0.2 < np.mean(paid[paid != 0] < 0) < 0.55
    early = sorted((tmp_path / "checkpoints").iterdir())[1]
    table = run_arena("66", [result.model], field=early, blocks=200).standings
    assert table.wins_low[0] > 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"minutes": 1}, "not both"),
        ({"steps": 0}, "steps"),
        ({"self_play": 2}, "from 0 to 1"),
        ({"opponents": "heuristc"}, "Did you mean"),
        ({"tuning": {"widht": 3}}, "Did you mean 'width'"),
        ({"tuning": {"gamma": 2}}, "gamma"),
        ({"schedule": {2: "net"}}, "share in a schedule"),
        ({"schedule": ["net"]}, "schedule is a dict"),
        ({"opponents": "self", "self_play": 0.5}, "self has none"),
        ({"judges": ["nett"]}, "Did you mean 'net'"),
        ({"teacher": "net"}, "option of the method clone"),
        ({"method": "clone", "tuning": {}}, "needs a teacher or records"),
        ({"policy": dict, "tuning": {}}, "MaskableActorCriticPolicy"),
        ({"policy": "MlpPolicy"}, "policy_kwargs"),
        ({"policy_kwargs": {"net_arch": []}}, "a policy of your own"),
        ({"init": "net"}, "init has width=64"),
        ({"device": "abacus"}, "device"),
        ({"minuts": 1}, "Did you mean 'minutes'"),
    ],
)
def test_bad_settings_make_no_folder(tmp_path, options, message):
    with pytest.raises(OptionError, match=message):
        tiny(tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_training_on_the_processor_leaves_an_old_gpu_driver_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    assert (
        train("66", tmp_path, steps=1, tuning=TINY, evaluation_matches=1, device="cpu").steps == 128
    )


def test_compiling_is_not_charged_to_the_minutes(tmp_path, monkeypatch):
    import numba

    improve, clock = PpoLearner.improve, [0.0]

    def compiling_for_an_hour(learner):
        with numba.core.event.trigger_event("numba:compiler_lock"):
            clock[0] += 3600
        clock[0] += 1
        return improve(learner)

    monkeypatch.setattr(PpoLearner, "improve", compiling_for_an_hour)
    monkeypatch.setattr(
        "cardenvs.training.run.time", type("T", (), {"monotonic": lambda: clock[0]})
    )
    monkeypatch.setattr(numba.core.event, "timer", lambda: clock[0])
    assert train("66", tmp_path, minutes=0.05, tuning=TINY, evaluation_matches=1).steps == 3 * 128


def test_a_potential_takes_the_learners_discount_or_is_refused(tmp_path):
    def run(name, **gamma):
        hook = cardenvs.Potential(lambda states: states["card_points"], **gamma)
        options = {"tuning": TINY | {"gamma": 0.5}, "evaluation_matches": 1, "shaping": [hook]}
        return train("66", tmp_path / name, steps=64, **options).model.read_bytes()

    assert run("a") == run("b", gamma=0.5)
    with pytest.raises(OptionError, match=r"gamma=1, but the learner discounts by 0\.5"):
        run("c", gamma=1)


def test_a_time_budget_ends(tmp_path):
    result = tiny(tmp_path, steps=None, minutes=0.005, reward="win")
    assert result.seconds >= 0.3
    assert result.model.exists()


SMALL_LOOKAHEAD = {"width": 16, "depth": 1, "batch_size": 256, "batches": 2}


@pytest.mark.parametrize("game", ["66", "369:players=5"])
def test_lookahead_learns_and_champion_searches_with_it(game, tmp_path):
    options = {"method": "lookahead", "tuning": SMALL_LOOKAHEAD, "evaluation_matches": 1}
    result = train(game, tmp_path, steps=80_000, max_deals=1, **options)
    first = min((tmp_path / "checkpoints").iterdir())
    table = run_arena(game, [result.model], field=first, blocks=400, max_deals=1).standings
    assert table.margin_low[0] > 0
    env = cardenvs.make(game)
    env.reset(seed=0)
    values = cardenvs.make_agent(f"champion:worlds=3,model={result.model}", game).values(env.view())
    assert np.array_equal(np.isfinite(values), env.view().action_mask)


def test_lookahead_is_reproducible_and_takes_up_its_optimisers_again(tmp_path):
    options = {"method": "lookahead", "tuning": SMALL_LOOKAHEAD, "steps": 2048}
    first, again = (tiny(tmp_path / name, **options).model.read_bytes() for name in "ab")
    assert first == again
    _, tensors = read_tensors(tmp_path / "a" / run.CHECKPOINT, "cardenvs checkpoint")
    tuning = LookaheadTuning(**SMALL_LOOKAHEAD)
    learner = LookaheadLearner(Experiment(cardenvs.make_game("66"), "match", 5), tuning)
    learner.restore(tensors)
    assert {"table.weight/momentum_buffer", "table.bias/exp_avg"} <= tensors.keys()
    assert all(np.array_equal(learner.tensors()[name], each) for name, each in tensors.items())


def test_what_lookahead_and_champion_refuse(tmp_path):
    with pytest.raises(OptionError, match="opponents is an option of the method ppo"):
        tiny(tmp_path, method="lookahead", opponents="random")
    with pytest.raises(OptionError, match="Unknown objective"):
        tiny(tmp_path, method="lookahead", tuning={}, reward="win")
    with pytest.raises(cardenvs.ModelError, match="--method lookahead"):
        cardenvs.make_agent(f"champion:model={tiny(tmp_path).model}", "66")


@pytest.mark.parametrize(("opponents", "turns"), [("random", 13), ("self", 52)])
def test_a_potential_adds_only_a_constant_to_a_return_that_ends_with_its_deal(opponents, turns):
    def phi(states):
        return states["scores"][:, :4] + states["tricks"][:, :4] + 1.0

    hook, game = cardenvs.Potential(phi, weight=2), cardenvs.make_game("369", max_deals=3)
    shaped, plain = (
        TrainingEnv(
            Experiment(game, "score", shaping=hooks, opponents={0: opponents}), Tuning(num_envs=4)
        )
        for hooks in ([hook], None)
    )
    shaped.reset(), plain.reset()
    for _ in range(4):
        first, added = shaped.seating.credit(hook, np.arange(4)), 0
        for _ in range(turns):
            actions = shaped.action_masks().argmax(axis=1)
            shaped.step(actions), plain.step(actions)
            added += shaped.latest.rewards - plain.latest.rewards
        assert first.any() and added == pytest.approx(-first)


def test_hooks_are_told_apart_by_their_functions_and_numbers(tmp_path):
    def lead(states, scale=1):
        return scale * states["card_points"]

    tiny(tmp_path, shaping=[cardenvs.Potential(functools.partial(lead, scale=2))])
    for other in (
        cardenvs.Potential(lead),
        cardenvs.Potential(functools.partial(lead, scale=2), weight=0.9),
    ):
        with pytest.raises(RunFolderError, match=r"shaping was .*lead:scale=2"):
            tiny(tmp_path, shaping=[other])


def test_the_smallest_rollouts_and_batches_train(tmp_path):
    result = tiny(tmp_path, steps=40, tuning={"num_envs": 1, "n_steps": 2, "batch_size": 2})
    cardenvs.make_agent(result.model, "66:max_deals=1")


def test_a_result_has_its_json_and_its_table(tmp_path):
    (result := tiny(tmp_path / "run")).save(tmp_path / "saved")
    saved = json.loads((tmp_path / "saved" / "result.json").read_text())
    assert (saved["steps"], saved["model"]) == (4 * ROLLOUT, str(result.model))
    assert [row["points"] for row in saved["curve"]] == result.curve.points.tolist()
    assert (tmp_path / "saved/curve.csv").read_bytes() == (tmp_path / "run/curve.csv").read_bytes()


@pytest.mark.parametrize("method", ["ppo", "lookahead"])
def test_a_finished_run_is_extended_by_a_larger_budget(tmp_path, method):
    options = {"method": method, "tuning": TINY if method == "ppo" else SMALL_LOOKAHEAD}
    first = tiny(tmp_path, steps=1024, **options)
    model, seen = first.model.read_bytes(), []
    longer = tiny(tmp_path, steps=2048, on_progress=lambda p: seen.append(p.share_done), **options)
    assert (longer.steps, seen[0], seen[-1]) == (2048, 0.5, 1)
    assert longer.model.read_bytes() != model
    assert model in [path.read_bytes() for path in (tmp_path / "checkpoints").iterdir()]
    assert longer.curve.head(len(first.curve)).equals(first.curve)
    with pytest.raises(RunFolderError, match="has already made 2,048 steps"):
        tiny(tmp_path, steps=1024, **options)


def test_a_stored_choice_stands_unless_another_is_given(tmp_path):
    tiny(tmp_path, tuning=TINY | {"ent_coef": 0.5})
    before = contents(tmp_path)
    tiny(tmp_path)
    with pytest.raises(RunFolderError, match=r"ent_coef was 0\.5"):
        tiny(tmp_path, tuning=TINY | {"ent_coef": 0.01})
    assert contents(tmp_path) == before


def test_opponents_follow_their_schedule_also_after_a_stop(tmp_path, monkeypatch):
    improve, met = PpoLearner.improve, []

    def watched(learner):
        improve(learner)
        tables = getattr(learner.env.seating, "tables", None)
        met.append(type(tables.roster.seats[0].agent).__name__ if tables else "self")
        return True

    def interrupt(progress):
        if progress.steps == 3 * ROLLOUT:
            raise KeyboardInterrupt

    monkeypatch.setattr(PpoLearner, "improve", watched)
    options = {
        "steps": 8 * ROLLOUT,
        "opponents": "random",
        "schedule": {0.25: "heuristic", 0.75: "self"},
    }
    with pytest.raises(KeyboardInterrupt):
        tiny(tmp_path, on_progress=interrupt, **options)
    tiny(tmp_path, **options)
    assert met == ["RandomAgent"] * 2 + ["HeuristicAgent"] * 4 + ["self"] * 2


@pytest.mark.parametrize(
    ("options", "stranger"),
    [
        ({}, "net"),
        ({"opponents": "heuristic", "schedule": {0.5: "net:temperature=1"}}, "montecarlo:worlds=5"),
        ({"game": "369:penalty_counts=2,5", "opponents": "heuristic"}, "montecarlo:worlds=5"),
    ],
)
def test_one_default_judge_is_never_trained_on(tmp_path, options, stranger):
    options = {"game": "66", "steps": 1, "tuning": TINY, "evaluation_matches": 1} | options
    assert train(out=tmp_path, max_deals=1, **options).curve.opponent.iloc[-1] == stranger


def test_judges_and_rungs_are_the_users_to_name(tmp_path):
    def first_legal(view):
        return view.legal[0]

    judges = {"=mine$^$": first_legal, "net": "net"}
    result = tiny(tmp_path, judges=judges, rungs=["net", "random"], evaluation_matches=200)
    assert [*result.curve.opponent.unique()] == [*judges]
    assert "\n'=mine" in (tmp_path / "rungs.csv").read_text().replace("net,", "")
    rungs = pd.read_csv(tmp_path / "rungs.csv").set_index(["rung", "opponent"]).margin
    assert rungs["net", "net"] == 0 and rungs["random", "net"] < -1


@pytest.mark.parametrize("method", ["ppo", "lookahead"])
def test_progress_has_the_model_and_the_losses(tmp_path, method):
    seen = []
    result = tiny(
        tmp_path,
        method=method,
        tuning=TINY if method == "ppo" else SMALL_LOOKAHEAD,
        on_progress=lambda progress: seen.append((progress.model, progress.losses)),
    )
    (first, none), *_, (last, losses) = seen
    assert not none and losses["value_loss"] > 0 and "loss" in losses
    last.save(tmp_path / "last.safetensors")
    assert (tmp_path / "last.safetensors").read_bytes() == result.model.read_bytes()
    assert run_arena("66", [first, last], blocks=2, max_deals=1).matches == 4


def test_neither_a_lost_checkpoint_nor_a_budget_left_out_touches_a_finished_run(tmp_path):
    tiny(tmp_path, steps=None, minutes=0.002)
    before = contents(tmp_path)
    tiny(tmp_path, steps=None)
    assert contents(tmp_path) == before
    (tmp_path / run.CHECKPOINT).unlink()
    with pytest.raises(RunFolderError, match="as init"):
        tiny(tmp_path, steps=None, minutes=0.004)
    assert contents(tmp_path).items() == before.items() - {
        (p, x) for p, x in before.items() if p.name == run.CHECKPOINT
    }


def test_a_study_spaces_the_snapshots_of_an_extended_run_by_steps(tmp_path):
    tiny(tmp_path, steps=8 * ROLLOUT)
    tiny(tmp_path, steps=40 * ROLLOUT)
    chosen = training_runs._checkpoints(tmp_path, 5)
    assert [int(path.stem[5:]) // ROLLOUT for path in chosen] == [0, 10, 20, 30, 40]


def test_a_callbacks_opponents_stay_beside_the_snapshots_and_it_can_log_at_the_end(tmp_path):
    class Curriculum(BaseCallback):
        def _on_training_start(self):
            self.training_env.env_method("set_opponents", "random")

        def _on_step(self):
            return True

        def _on_training_end(self):
            roster = self.training_env.seating.tables.roster
            met.extend(type(each.agent).__name__ for each in roster.seats[:2])
            self.logger.record("mine", 1)
            self.logger.dump()

    met = []
    tiny(tmp_path, self_play=0.5, callback=Curriculum())
    assert met == ["RandomAgent", "ModelAgent"]


def test_models_and_the_run_say_what_made_them_and_other_threads_may_go_on(tmp_path, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    first = Model.load(tiny(tmp_path, seed=4, reward="margin").model).provenance
    same = {"release": version("cardenvs"), "method": "ppo", "reward": "margin", "seed": 4}
    assert first == same | {"steps": 4 * ROLLOUT, "threads": 1}
    assert first.items() <= json.loads((tmp_path / "settings.json").read_text()).items()
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    monkeypatch.setattr(torch, "set_num_threads", lambda _: None)
    later = tiny(tmp_path, seed=4, reward="margin", steps=5 * ROLLOUT).model
    assert Model.load(later).provenance == same | {"steps": 5 * ROLLOUT, "threads": 2}
    assert Model.load(min((tmp_path / "checkpoints").iterdir())).provenance["steps"] == 0
