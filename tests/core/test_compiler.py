"""The ways in which Numba's cache can go wrong, and the ways to run without it."""

import shutil
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support import python

import cardenvs
from cardenvs.core.compiler.jit import compiled
from cardenvs.games.three_six_nine.game import ThreeSixNine

PLAY = """
import hashlib, sys, numpy as np, cardenvs
from cardenvs.core.compiler.jit import announcing_compilation
with announcing_compilation(lambda: print("compiling")), np.errstate(over="ignore"):
    for game in sys.argv[1:]:
        batch, digest = cardenvs.make_batch(game, 3, seed=0, max_deals=2), hashlib.sha1()
        batch.reset()
        for _ in range(110):
            digest.update(b"".join(part.tobytes() for part in batch.step(batch.random_actions())))
        print(digest.hexdigest())
"""
SEARCH = """
import numpy as np, cardenvs
with np.errstate(over="ignore"):
    for game in "369:players=5", "66:rules=santase":
        env = cardenvs.make(game, max_deals=1, reward="win", shaping="points", events=True)
        bots = [cardenvs.make_agent(spec, game, 0) for spec in ("heuristic", "random") * 2]
        env.reset(seed=0)
        while not all(env.terminations.values()):
            view = env.view()
            late = len(view.moves) > env.game.cards.bit_count() // 3
            search = cardenvs.make_agent("montecarlo:worlds=1", game, 0) if late else bots[0]
            env.step([search, *bots][view.seat].act(view))
            print(view.moves, env.state().sum(), env.rewards, env.events(0))
"""


def digests(output):
    return [line for line in output.split() if line != "compiling"]


@pytest.fixture(scope="module")
def expected():
    return digests(python(PLAY, "369", "66"))


@pytest.fixture
def checkout(tmp_path):
    """A copy of the package with a cold cache. Python imports it when run from this folder."""
    source = Path(cardenvs.__file__).parent
    shutil.copytree(source, tmp_path / "cardenvs", ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


def test_cold_processes_share_a_cache_and_an_edited_rule_reaches_its_callers(checkout, expected):
    with ThreadPoolExecutor() as pool:
        cold = list(pool.map(lambda game: python(PLAY, game, cwd=checkout), ["369", "66"]))
    assert [output.split() for output in cold] == [["compiling", each] for each in expected]
    assert python(PLAY, "369", "66", cwd=checkout).split() == expected

    rules = checkout / "cardenvs/games/three_six_nine/rules.py"
    rules.write_text(rules.read_text().replace("POINTS_PER_THREE = 3", "POINTS_PER_THREE = 4"))
    stale = set(checkout.rglob("*.nbc"))
    assert digests(python(PLAY, "369", cwd=checkout)) != expected[:1]
    assert stale and not any(path.exists() for path in stale)


RESET = """
import cardenvs
from cardenvs.core.compiler.jit import announcing_compilation
with announcing_compilation(lambda: print("compiling")):
    cardenvs.make("369").reset(seed=0)
"""


def test_damage_is_a_miss_and_other_processors_share_the_folder(tmp_path):
    def compiles(**environment):
        return python(RESET, NUMBA_CACHE_DIR=tmp_path, **environment) == "compiling\n"

    assert compiles() and compiles(NUMBA_CPU_NAME="generic")
    assert not compiles() and not compiles(NUMBA_CPU_NAME="generic")
    files = sorted(tmp_path.rglob("*.nbc"))
    assert max(len(str(path.relative_to(tmp_path))) for path in files) < 110  # Of Windows' 260.
    for number, path in enumerate(files):
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 1
        path.write_bytes(content if number % 2 else b"")
    assert compiles() and not compiles()


def test_the_cache_notices_a_constant_in_a_module_without_compiled_code(checkout):
    def digest():
        return python(
            "from cardenvs.core.compiler.cache import SOURCES as s; print(s)", cwd=checkout
        )

    first = digest()
    for module, matters in ("cli/main.py", False), ("engine/kernel_types.py", True):
        with (checkout / "cardenvs" / module).open("a") as file:
            file.write("EDITED = True\n")
        assert (digest() != first) == matters


def test_a_subclass_with_other_rules_runs_its_own_kernels():
    code = types.ModuleType("doubled")
    vars(code).update(vars(ThreeSixNine.code), __name__="doubled")
    code.legal = compiled(lambda s: s.hands[s.player])

    class AnyCard(ThreeSixNine):
        pass

    AnyCard.code = code
    counts = []
    for kind in ThreeSixNine, AnyCard:
        env = cardenvs.make(kind(), max_deals=1)
        env.reset(seed=0)
        env.step(env.last()[0]["action_mask"].argmax())
        counts.append(env.last()[0]["action_mask"].sum())
    assert counts[0] < counts[1] == 13
    assert AnyCard() != ThreeSixNine()


def test_importing_compiles_nothing():
    """Only kernels are cached, so any other compiled call would slow every start."""
    code = """
import importlib, pkgutil, cardenvs
from cardenvs.core.compiler.jit import announcing_compilation
with announcing_compilation(lambda: print("compiling")):
    for module in pkgutil.walk_packages(cardenvs.__path__, "cardenvs."):
        if module.name != "cardenvs.__main__":
            importlib.import_module(module.name)
"""
    assert python(code) == ""


def test_it_runs_where_no_folder_is_writable_and_on_a_plain_processor(checkout, expected):
    # Root may write anywhere, so files stand in the way of every cache folder instead.
    for folder in [path for path in checkout.rglob("*") if path.is_dir()]:
        (folder / "__pycache__").touch()
    blocked = checkout / "cardenvs" / "__pycache__"
    nowhere = {"HOME": blocked, "XDG_CACHE_HOME": blocked, "NUMBA_CACHE_DIR": ""}
    output = python(PLAY, "66", cwd=checkout, NUMBA_CPU_NAME="generic", **nowhere)
    assert output.split() == ["compiling", expected[1]]
    assert not list(checkout.rglob("*.nbc"))


def test_plain_python_plays_as_the_compiled_code_does(expected):
    assert python(PLAY, "369", "66", NUMBA_DISABLE_JIT=1).split() == expected
    assert python(SEARCH, NUMBA_DISABLE_JIT=1) == python(SEARCH)


def test_direct_calls_give_what_checked_ones_do():
    def play(actions):
        batch = cardenvs.make_batch("66", 6, seed=0)
        batch.reset()
        return batch.step(actions(batch.random_actions())).observation

    usual = play(lambda actions: actions)
    for odd in (lambda a: a.astype(np.int8), lambda a: a.repeat(2)[::2], lambda a: a.astype(">i8")):
        assert np.array_equal(play(odd), usual)
