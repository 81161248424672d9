import compileall
import gc
import os
import shutil
import signal
import sys

import pytest
from numba.core.dispatcher import Dispatcher
from support import DESK

import cardenvs
from cardenvs.core.compiler.cache import KernelCache
from cardenvs.render.plots import png_bytes

# Tests run in parallel, where torch's and NumPy's spinning threads would starve each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
gc.set_threshold(100_000)  # Beside torch and Numba, each full collection takes long.
# Under PYTHONDONTWRITEBYTECODE, every process that a test starts would parse the package again.
compileall.compile_dir(cardenvs.__path__[0], quiet=1)


@pytest.fixture(scope="session", autouse=True)
def every_kernel_keeps_one_signature():
    """A second signature would be compiled in the middle of someone's run."""
    yield
    for name, module in list(sys.modules.items()):
        if name.startswith("cardenvs."):
            for function in vars(module).values():
                if isinstance(function, Dispatcher) and isinstance(function._cache, KernelCache):
                    assert len(function.signatures) <= 1, (function, function.signatures)


@pytest.fixture(scope="session", autouse=True)
def learning_curves_with_the_same_texts_are_drawn_once():
    """Hundreds of tiny runs would each spend longer on this picture than on training."""
    pictures = {}

    def picture(figure):
        legend = (text.get_text() for text in figure.legends[0].get_texts())
        if (texts := (*(axes.get_title() for axes in figure.axes), *legend)) not in pictures:
            pictures[texts] = png_bytes(figure)
        return pictures[texts]

    with pytest.MonkeyPatch.context() as patch:
        if evaluation := sys.modules.get("cardenvs.training.evaluation"):
            patch.setattr(evaluation, "png_bytes", picture)
        yield


@pytest.fixture(scope="module", autouse=True)
def other_test_modules_are_set_aside(request):
    """They count as the user's own modules, which are swapped out around each move of a bot."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [*sys.modules]:
            if name.startswith("test_") and name != request.module.__name__:
                patch.delitem(sys.modules, name)
        yield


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


@pytest.fixture(scope="module")
def browser():
    chromium = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if not (chromium or os.environ.get("CI")):
        pytest.skip("needs Chromium on the PATH")
    from playwright.sync_api import sync_playwright  # Some of CI's environments lack it.

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """A tab that fails its test on a script's error, a dialog or a request to any host."""
    page, trouble = browser.new_page(viewport=DESK), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: trouble.append(dialog))
    page.on("request", lambda sent: sent.url.startswith("file:") or trouble.append(sent.url))
    yield page
    page.close()
    assert not trouble
