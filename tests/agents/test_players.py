"""A result belongs to one version of each player, and ordinary Python is an ordinary bot."""

import functools
import importlib
import json
import os
import pickle
import random
import resource
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from support import alive, python

import cardenvs
from cardenvs import BotError, ModelError, RunFolderError
from cardenvs.agents.networks.models import NETS
from cardenvs.arena import run_arena
from cardenvs.study import study_agents
from cardenvs.training import train

SIXTY_SIX = "cardenvs:cardenvs/SixtySix-v0"
BOT = """
import cardenvs
{top}
class Bot(cardenvs.Agent):
    def choose(self, view):
        {inside}
        return view.action_mask[:33].nonzero()[0][{place}] if view.game.name == "66" else (
            view.action_mask.nonzero()[0][{place}]
        )
"""
TINY = {"width": 4, "num_envs": 8, "n_steps": 8, "batch_size": 64}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_bot(name="bot.py", top="", inside="", place="0"):
    Path(name).write_text(BOT.format(top=top, inside=inside, place=place))
    return f"{name}:Bot"


def points(bot, **options):
    result = run_arena("66", {"bot": bot}, field="heuristic", **{"blocks": 12} | options)
    assert result.forfeits.cause.tolist() == []
    return result.standings.points[0]


def tiny_training(**options):
    return train("66", "run", steps=64, tuning=TINY, evaluation_matches=1, **options)


@pytest.mark.parametrize("edited", ["bot.py", "late.py"])
@pytest.mark.parametrize("jobs", [1, 2])
def test_saving_a_file_in_mid_run_changes_nothing(edited, jobs):
    Path("late.py").write_text("PLACE = 0")
    bot = write_bot(inside="import late", place="late.PLACE")
    expected = points(bot)
    assert points(bot, jobs=jobs, progress=lambda *_: Path(edited).write_text("1 / 0")) == expected


def test_replacing_a_model_in_mid_run_changes_nothing_and_its_folder_then_refuses():
    model = Path("m.safetensors")
    model.write_bytes((NETS / "66-standard.safetensors").read_bytes())
    bot, other = f"{model}:other_rules=true", (NETS / "66-santase.safetensors").read_bytes()
    assert points(bot) == points(bot, out="run", progress=lambda *_: model.write_bytes(other))
    with pytest.raises(RunFolderError, match="another version of bot:"):
        points(bot, out="run")


@pytest.mark.parametrize(
    ("top", "inside"),
    [
        ("import numpy\nW = numpy.load('w' + '.npy')", ""),
        ("import numpy", "W = numpy.load('w.npy')"),
    ],
    ids=["read as it loads", "read at each move"],
)
def test_weights_that_a_bot_reads_for_itself_are_watched(top, inside):
    np.save("w.npy", 0)
    bot = write_bot(top=top, inside=inside, place="W")
    points(bot, out="run")
    with pytest.raises(BotError, match="changed during the run"):
        points(bot, progress=lambda *_: np.save("w.npy", -1))
    with pytest.raises(RunFolderError, match="another version of bot:"):
        points(bot, out="run")


def test_every_kind_of_run_refuses_a_changed_neighbour_but_not_an_unrelated_file():
    bot = write_bot(top="from neighbour import PLACE", place="PLACE")
    runs = [
        lambda: points(bot, out="arena", blocks=2),
        lambda: study_agents("369", [bot], deals=200, judged_deals=0, out="study"),
        lambda: tiny_training(opponents=bot),
    ]
    Path("neighbour.py").write_text("PLACE = 0")
    for unrelated in "1", "2":
        Path("unrelated.py").write_text(unrelated)
        for run in runs:
            run()
    Path("neighbour.py").write_text("PLACE = -1")
    for run in runs:
        with pytest.raises(RunFolderError, match=r"another version of .*bot"):
            run()


def test_a_changed_hook_is_refused_by_name():
    hook = "import numpy\ndef pay(move): return numpy.full((len(move.mover), 2), {})"
    Path("hooks.py").write_text(hook.format(0.1))
    assert (
        tiny_training(shaping="hooks.py:pay").steps == tiny_training(shaping="hooks.py:pay").steps
    )
    Path("hooks.py").write_text(hook.format(0.2))
    with pytest.raises(RunFolderError, match=r"the hook pay"):
        tiny_training(shaping="hooks.py:pay")


def test_an_ordinary_bot_plays_again_in_a_new_process():
    """It has a cached Numba function, pickles its own class, and imports a neighbour late."""
    top = "import importlib, pickle, numba\nclass Note: pass\n"
    top += "@numba.njit(cache=True)\ndef one(): return 1"
    inside = "one(), pickle.loads(pickle.dumps(Note())), importlib.import_module('neigh' + 'bour')"
    Path("neighbour.py").touch()
    words = ["-P", "-m", "cardenvs", "arena", "66", write_bot(top=top, inside=inside), "random"]
    for _ in range(2):
        assert json.loads(python(None, *words, "--blocks", 2, "--json"))["forfeits"] == []


@pytest.mark.parametrize("option", ["--jobs=2", "--ms-a-move=20000"])
def test_a_file_may_be_called_random(option):
    bot = write_bot("random.py", top="import random", inside="random.random()")
    words = ["-P", "-m", "cardenvs", "arena", "66", bot, "random", "--blocks=2", "--json", option]
    assert json.loads(python(None, *words))["forfeits"] == []


OBJECTS = """
import functools
import helper
SEEN = []
def remember(observations, masks, limit):
    import late
    for memory in SEEN, helper.SEEN, late.SEEN:
        memory.append(len(masks))
        assert sum(memory) <= limit
    helper.CALLS += 1
    assert helper.calls() == len(SEEN)
    return masks.argmax(axis=1)
class Callable:
    __slots__ = ()
    def __call__(self, observations, masks): return remember(observations, masks, 26)
    def method(self, observations, masks): return self(observations, masks)
BOTS = functools.partial(remember, limit=26), Callable(), Callable().method
"""


@pytest.mark.parametrize("jobs", [1, 2])
def test_no_kind_of_callable_shares_globals_across_seatings(monkeypatch, tmp_path, jobs):
    Path("objects.py").write_text(OBJECTS)
    Path("helper.py").write_text("SEEN, CALLS = [], 0\ndef calls(): return CALLS")
    Path("late.py").write_text("SEEN = []")
    monkeypatch.syspath_prepend(tmp_path)
    try:
        module = importlib.import_module("objects")
        for bot in module.BOTS:  # A seat makes 13 moves in each of the two deals of a chunk.
            result = run_arena("369", [bot, "random"], blocks=2, max_deals=1, jobs=jobs)
            assert result.forfeits.cause.tolist() == []
        assert module.SEEN == module.helper.SEEN == []
    finally:
        for name in "objects", "helper", "late":
            sys.modules.pop(name, None)


def test_what_cannot_be_copied_is_shared_here_and_named_in_another_process():
    lock = threading.Lock()

    def bot(view):
        with lock:
            return view.legal[0]

    points(bot)
    result = run_arena("66", [bot], field="random", blocks=2, jobs=2)
    assert "give the bot as file.py:Name" in result.forfeits.cause[0]


@pytest.mark.parametrize("algorithm", [MaskablePPO, PPO, DQN])
def test_predict_plays_as_the_saved_model_does(algorithm):
    model = algorithm("MlpPolicy", gymnasium.make(SIXTY_SIX), seed=0)
    model.save("m.zip")
    assert points(model.predict) == points("m.zip")


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_lambda_over_a_model_that_logs_to_tensorboard(jobs):
    env = gymnasium.make(SIXTY_SIX)
    model = MaskablePPO("MlpPolicy", env, n_steps=64, n_epochs=1, tensorboard_log="logs").learn(64)
    model.save("m.zip")

    def bot(seen, masks):
        return model.predict(seen, action_masks=masks, deterministic=True)[0]

    assert points(bot, jobs=jobs, out="run") == points("m.zip") == points(bot, out="run")


def rescaled(low, high):
    limits = {"min_obs": np.float32(low), "max_obs": np.float32(high)}
    return functools.partial(gymnasium.wrappers.RescaleObservation, **limits)


def transformed(change):
    return lambda env: gymnasium.wrappers.TransformObservation(env, change, None)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("wrap", "reason"),
    [
        (gymnasium.wrappers.NormalizeObservation, "from -inf to inf"),
        (rescaled(-1, 1), "from -1 to 1"),
        (transformed(lambda seen: seen / 2), "another wrapper had changed"),
        (transformed(lambda seen: 1 - seen), "another wrapper had changed"),
        (lambda env: gymnasium.wrappers.FrameStackObservation(env, 3), "stacks of 3"),
    ],
)
def test_a_model_that_saw_other_observations_is_refused_with_the_reason(wrap, reason):
    model = MaskablePPO("MlpPolicy", wrap(gymnasium.make(SIXTY_SIX)), n_steps=64, n_epochs=1)
    model.learn(64).save("m.zip")
    for bot in "m.zip", model.predict:
        with pytest.raises(ModelError, match=reason):
            cardenvs.make_agent(bot, "66")


@pytest.mark.filterwarnings("ignore:An illegal action")
def test_a_model_saved_after_set_env_plays_if_that_hides_nothing():
    for name, model in {
        "ppo.zip": PPO("MlpPolicy", gymnasium.make(SIXTY_SIX), n_steps=64, n_epochs=1),
        "dqn.zip": DQN("MlpPolicy", gymnasium.make(SIXTY_SIX), buffer_size=100),
    }.items():
        model.learn(64).set_env(gymnasium.make(SIXTY_SIX))
        model.save(name)
    points("ppo.zip")
    with pytest.raises(ModelError, match="saved after set_env"):
        points("dqn.zip")


@pytest.mark.parametrize(
    ("top", "draw"),
    [
        ("import random", "random.randrange(2)"),
        ("import numpy", "numpy.random.randint(2)"),
        ("import torch", "int(torch.randint(2, ()))"),
        (
            "import numba, numpy\n@numba.njit(cache=True)\ndef f(): return numpy.random.randint(2)",
            "f()",
        ),
    ],
    ids=["random", "numpy", "torch", "numba"],
)
def test_the_seed_fixes_global_generators_and_leaves_the_callers(top, draw):
    def generators():
        numpy_state = pickle.dumps(np.random.get_state())  # noqa: NPY002
        return random.getstate(), numpy_state, torch.get_rng_state().tolist()

    bot, before = write_bot(top=top, place=f"-{draw}"), generators()

    def moves(name, **options):
        points(bot, blocks=4, out=name, **options)
        return Path(name, "records.jsonl").read_bytes()

    assert moves("a") == moves("b") == moves("c", jobs=2)
    assert generators() == before


def test_a_killed_run_leaves_no_worker_and_no_bot():
    hangs_in_play = "if os.path.exists('run'): open(f'{os.getpid()}.pid', 'w'); time.sleep(99)"
    bot = write_bot(top="import os, time", inside=hangs_in_play)
    words = ["arena", "66", bot, "random", "--jobs=2", "--out=run"]
    for limit in [], ["--ms-a-move=99000"]:
        with subprocess.Popen([sys.executable, "-m", "cardenvs", *words, *limit]) as parent:
            while len(pids := list(Path().glob("*.pid"))) < 2 and parent.poll() is None:
                time.sleep(0.05)
            parent.send_signal(signal.SIGKILL)
        deadline = time.monotonic() + 20
        while any(alive(path.stem) for path in pids):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        assert len([path.unlink() for path in pids]) == 2
        shutil.rmtree("run")


def test_a_program_plays_with_many_files_open():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(2048, hard)), hard))
    files = [os.open(os.devnull, os.O_RDONLY) for _ in range(1100)]
    try:
        source = Path(__file__).parents[2] / "examples" / "external_bot.py"
        points(f"exec:{sys.executable} {source}", blocks=2)
    finally:
        for file in files:
            os.close(file)


def test_a_path_may_hold_anything_and_end_in_any_case(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("lr=0.01,width=64").mkdir()
    model = "~/lr=0.01,width=64/M.SafeTensors"
    Path(model).expanduser().write_bytes((NETS / "66-standard.safetensors").read_bytes())
    assert points(model) == points(f"net:model={model},temperature=0") == points("net")
    assert points(f"~/{write_bot('BOT.PY')}", out="~/run") == points(write_bot())
    assert len(list(cardenvs.read_records("~/run"))) == 24 and not Path("~").exists()
