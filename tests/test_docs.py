"""The manual and the examples work as written."""

import importlib
import inspect
import re
from pathlib import Path

import pytest
import references
import tutorials
from support import every_game, python

import cardenvs

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TINY_BUDGETS = {
    "central_critic_ppo.py": ["66", "2"],
    "custom_shaping.py": ["1"],
    "ismcts.py": ["2"],
    "maskable_ppo.py": ["1"],
    "offline_minari.py": ["4"],
    "sequence_model.py": ["0.01"],
}
NOT_RUN_HERE = {
    # .ci/ecosystem runs these four, each beside its own library.
    "open_spiel_nfsp.py",
    "rllib_self_play.py",
    "tianshou_dqn.py",
    "torchrl_ppo.py",
    "external_bot.py",
    "numba_bot.py",
    "planted_bots.py",
    "rule_bot_66.py",
    "rule_bot_369.py",
}
EXAMPLES = sorted(
    path for path in (ROOT / "examples").glob("*.py") if path.name not in NOT_RUN_HERE
)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_samples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(encoding="utf-8"), {}
    for sample in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(sample, names)
    for target in re.findall(r"\]\((?!http)([^)# ]+)", text):
        assert (page.parent / target).exists(), target


def test_the_references_are_the_codes():
    for path, text in references.pages().items():
        assert path.read_text(encoding="utf-8") == text, "Run docs/tools/references.py"


def test_a_docstring_that_lists_arguments_lists_them_all():
    for module in map(importlib.import_module, references.MODULES):
        for thing in (getattr(module, name) for name in getattr(module, "__all__", ())):
            if section := re.search(r"Args:\n(.*?)(\n\n|$)", inspect.getdoc(thing), re.DOTALL):
                listed = re.findall(r"^    \**(\w+):", section[1], re.MULTILINE)
                assert sorted(listed) == sorted(inspect.signature(thing).parameters), thing


@pytest.mark.parametrize("page", tutorials.PAGES, ids=lambda page: page.name)
def test_a_tutorial_prints_what_it_shows(page, tmp_path):
    text, shown = tutorials.follow(page, tmp_path), page.read_text(encoding="utf-8")
    advice = f"Run docs/tools/tutorials.py {page.stem}"
    assert tutorials.repeatable_output(text) == tutorials.repeatable_output(shown), advice
    assert all((tmp_path / shown["made"]).exists() for shown in tutorials.PICTURE.finditer(text))


@pytest.mark.parametrize(
    ("title", "old", "new", "is_noticed"),
    [
        ("", "1.41", "1.42", True),
        ("", "+1.15", "-1.15", True),
        ("", "0.735", "0.736", True),
        ("", "0.00133", "9.9e-05", False),
        (' title="Varies"', "1.41", "1.42", False),
        (' title="Varies"', "1,000", "2,000", True),
        (' title="Varies"', "better", "unclear", True),
    ],
)
def test_only_timings_and_titled_figures_may_differ_from_a_tutorial(title, old, new, is_noticed):
    totals = "1,000 matches\nAgent Points Margin Verdict\n───\nbot 1.41 +1.15 better\n"
    styles = "Agent Marriages Ms a move\n───\nbot 0.735 0.00133\n"
    page = f"```sh\ncardenvs arena\n```\n\n```text{title}\n{totals}\n{styles}```"
    before, after = map(tutorials.repeatable_output, [page, page.replace(old, new)])
    assert (before != after) == is_noticed


def test_the_page_of_examples_lists_them_all():
    page = (ROOT / "docs" / "examples.md").read_text(encoding="utf-8")
    files = {path.name for path in (ROOT / "examples").glob("*.*")}
    assert set(re.findall(r"\]\(\.\./examples/(.+?)\)", page)) == files


@every_game
def test_the_observation_table_is_the_codes(game):
    page = (ROOT / "docs" / f"{game}.md").read_text(encoding="utf-8")
    layout = cardenvs.make_game(game).observation_layout
    assert layout.markdown() in page
    assert f"{layout.size} bytes" in page


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda p: p.name)
def test_examples_run(path, tmp_path):
    assert python(None, path, *TINY_BUDGETS.get(path.name, []), cwd=tmp_path)
