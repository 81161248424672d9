"""A move of a user's bot must not cost more for each module that the caller has loaded."""

import importlib
import sys

import pytest
from support import write

from cardenvs.core.user_code import modules, scopes
from cardenvs.envs.gym import SeatVectorEnv

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")


def test_entering_a_scope_does_not_search_all_modules_each_time(monkeypatch, tmp_path):
    names = [f"callers_{number}" for number in range(200)]
    for name in names:
        write(f"{name}.py", "")
    monkeypatch.syspath_prepend(tmp_path)
    try:
        loaded, scope = [*map(importlib.import_module, names)], scopes.Scope({})
        searches = modules._users_modules.cache_info().misses
        for _ in range(50):
            with scope:
                assert not sys.modules.keys() & names
        assert modules._users_modules.cache_info().misses <= searches + 2
        assert [sys.modules[name] for name in names] == loaded
    finally:
        for name in names:
            sys.modules.pop(name, None)


@pytest.fixture
def swaps(monkeypatch):
    """This gains an item whenever the caller's modules are put aside."""
    write("bot.py", "def choose(view): return view.legal[0]")
    calls, listed = [], modules.imported_users_modules
    monkeypatch.setattr(scopes, "imported_users_modules", lambda: calls.append(1) or listed())
    return calls


def test_a_vector_puts_the_callers_modules_aside_once_for_all_its_tables(swaps):
    env = SeatVectorEnv("369", 40, opponents="bot.py:choose", seat=0)
    env.reset(seed=0)
    for _ in range(2):  # The first step loads the last copies.
        swaps.clear()
        env.step(env.action_masks().argmax(axis=1))
    assert 0 < len(swaps) <= 2 * (env.game.players - 1)
