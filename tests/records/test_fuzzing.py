"""Mangled input to each parser must work or raise one of our own errors, and a full disk too."""

import contextlib
import copy
import json
import random
import subprocess
import sys

import pytest
from support import started
from typer.testing import CliRunner

import cardenvs
from cardenvs import CardEnvsError
from cardenvs.agents.hosted.external import ExternalAgent
from cardenvs.agents.networks.models import NETS, read_tensors, write_tensors
from cardenvs.arena import run_arena
from cardenvs.cli.main import app

PIECES = [*':=,- .\\\0\n♥é\ud800{}[]"', "9" * 5000, "1e999", "nan", "none", "true", "-1", "10"]
VALUES = [None, True, -1, 0, 2, 10**30, 1.5, float("nan"), "", "x", "AS", [], [[]], [None], {}]
VALUES += [{"a": 1}, ["AS", "AS"], "\ud800"]


def mangled_text(rng, text):
    for _ in range(rng.randint(1, 3)):
        start = rng.randint(0, len(text))
        text = text[:start] + rng.choice([*PIECES, ""]) + text[start + rng.randint(0, 4) :]
    return text


def mangled_json(rng, value):
    """A copy with one part replaced, removed or added."""
    part = value = copy.deepcopy(value)
    while True:
        key = rng.choice(list(part) if isinstance(part, dict) else range(len(part)))
        if not (isinstance(part[key], dict | list) and part[key] and rng.random() < 0.7):
            break
        part = part[key]
    if rng.random() < 0.15:
        del part[key]
    elif isinstance(part, dict) and rng.random() < 0.2:
        part[rng.choice(["game", "self", "options", "rules", "x"])] = rng.choice(VALUES)
    else:
        part[key] = rng.choice(VALUES)
    return value


def outcomes(attempt, times):
    rng, accepted = random.Random(0), 0
    for _ in range(times):
        with contextlib.suppress(CardEnvsError):
            attempt(rng)
            accepted += 1
    assert 0 < accepted < times


def test_specs():
    games = ["369:players=3,penalty_counts=3,6", "66:rules=santase,target=5,must_beat=true"]
    outcomes(lambda rng: cardenvs.make_game(mangled_text(rng, rng.choice(games))), 3000)
    hooks = ["points:gamma=0.9,weight=2", "danger:weight=1"]
    outcomes(
        lambda rng: cardenvs.make_batch("369", shaping=mangled_text(rng, rng.choice(hooks))), 1000
    )
    agents = ["heuristic:penalty_counts=3,6", "ismcts:ms=5,exploration=0.5", "net:temperature=1"]
    agents += ["champion:worlds=9,model=a.safetensors", "a.safetensors:other_rules=true"]
    outcomes(lambda rng: cardenvs.make_agent(mangled_text(rng, rng.choice(agents)), "369"), 2000)


def test_cards():
    game, typed = cardenvs.make_game("66"), ["10h", "marry K♥", "queen of spades", "close"]
    outcomes(lambda rng: game.action(mangled_text(rng, rng.choice(typed))), 3000)


@pytest.mark.parametrize("game", ["369", "66"])
def test_records(game, tmp_path):
    run_arena(game, ["random"], blocks=2, max_deals=2, out=tmp_path / "run")
    record = json.loads((tmp_path / "run" / "records.jsonl").read_text().splitlines()[0])
    record["forfeits"] = [{"seat": 0, "deal": 0, "move": 3, "cause": "none"}]

    def read(rng):
        text = json.dumps(mangled_json(rng, record))
        text = mangled_text(rng, json.dumps(record)) if rng.random() < 0.3 else text
        (tmp_path / "r.jsonl").write_bytes(text.encode(errors="surrogatepass"))
        for each in cardenvs.read_records(tmp_path / "r.jsonl"):
            assert cardenvs.Replay(each).page.encode()

    outcomes(read, 700)


def test_model_metadata(tmp_path):
    about, weights = read_tensors(NETS / "66-santase.safetensors", "cardenvs model")
    path, view = tmp_path / "m.safetensors", started("66:rules=santase").view()

    def load(rng):
        write_tensors(path, "cardenvs model", mangled_json(rng, about), weights)
        for spec in path, f"champion:worlds=1,model={path}":
            assert view.action_mask[cardenvs.make_agent(spec, view.game).act(view)]

    outcomes(load, 300)


def test_replies_of_a_program():
    class Pipe:
        fault = cardenvs.BotError

        def receive(self, seconds):
            return self.line

    agent = ExternalAgent([], cardenvs.make_game("66"))
    agent._process, reply = Pipe(), {"id": 1, "action": "marry-KH"}

    def answer(rng):
        text = json.dumps(mangled_json(rng, reply))
        text = mangled_text(rng, json.dumps(reply)) if rng.random() < 0.5 else text
        agent._process.line = text.encode(errors="surrogatepass")
        if isinstance(action := agent._action(1), CardEnvsError):
            raise action
        assert 0 <= action < 34

    outcomes(answer, 2000)


@pytest.mark.parametrize("room", [100, 3000, 20_000])
def test_a_full_disk_stops_a_run_that_can_then_go_on(room, tmp_path):
    resource = pytest.importorskip("resource")
    words = ["arena", "66", "heuristic", "random", "--blocks=20", "--out"]

    def goes_to_the_end(folder):
        return CliRunner().invoke(app, [*words, str(tmp_path / folder)]).exit_code == 0

    assert goes_to_the_end("whole")
    full = subprocess.run(
        [sys.executable, "-B", "-m", "cardenvs", *words, tmp_path / "cut"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert full.returncode == 1
    assert "File too large" in full.stderr and "Traceback" not in full.stderr
    assert not list(tmp_path.rglob("*.partial"))
    assert goes_to_the_end("cut")
    assert len({path.read_bytes() for path in tmp_path.glob("*/records.jsonl")}) == 1
