import os
import signal
import sys

import pytest
from numba.core.dispatcher import Dispatcher

from cardenvs.core.compiler.cache import KernelCache

# Tests run in parallel, where torch's and NumPy's spinning threads would starve each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def every_kernel_keeps_one_signature():
    """A second signature would be compiled in the middle of someone's run."""
    yield
    for name, module in list(sys.modules.items()):
        if name.startswith("cardenvs."):
            for function in vars(module).values():
                if isinstance(function, Dispatcher) and isinstance(function._cache, KernelCache):
                    assert len(function.signatures) <= 1, (function, function.signatures)


@pytest.fixture
def ray_stays_local(tmp_path_factory, monkeypatch):
    """Without a cluster's config file, Ray asks cloud metadata addresses where it is running."""
    home = tmp_path_factory.mktemp("home")
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Keeps it on loopback.


@pytest.fixture
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
