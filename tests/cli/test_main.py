import os
import sys
import tomllib
from pathlib import Path

import pexpect
import pytest
from support import run_main, started
from typer.testing import CliRunner

import cardenvs
from cardenvs.cli import main
from cardenvs.cli.main import app


def test_the_version_is_the_projects():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    result = CliRunner().invoke(app, ["--version"])
    assert (result.exit_code, result.output) == (0, f"cardenvs {project['project']['version']}\n")


@pytest.mark.usefixtures("in_an_empty_folder")
def test_in_a_terminal_prints_are_no_markup_and_a_log_gets_its_lines():
    Path("bot.py").write_text(
        "def bot(view):\n    print('[/book]', end='', flush=True)\n    return view.legal[0]"
    )
    tuning = "width=4,num_envs=8,n_steps=8,batch_size=64"
    run = f"{sys.executable} -m cardenvs"
    line = f"{run} arena 66 bot.py:bot random --blocks 2 && "
    line += f"{run} train 66 --steps 64 --tuning {tuning} > log"
    terminal = os.environ | {"TERM": "xterm"}
    _, status = pexpect.run(f"sh -c '{line}'", withexitstatus=True, timeout=300, env=terminal)
    assert status == 0 and "64 steps | " in Path("log").read_text()
    assert Path("runs/66-ppo-seed0/model.safetensors").exists()


def test_quoted_globs_are_not_expanded_on_windows(monkeypatch):
    given = {}
    monkeypatch.setattr(main, "app", lambda **options: sys.exit(given.update(options)))
    run_main(monkeypatch, "study")
    assert given["windows_expand_args"] is False


def test_a_preset_named_as_a_game_is_pointed_to():
    result = CliRunner().invoke(app, ["arena", "Schnapsen", "random"])
    assert "use 66:rules=schnapsen" in str(result.exception)


def test_a_first_look_gives_no_interval_that_is_wider_than_the_game():
    result = CliRunner().invoke(app, "arena 66 heuristic net --max-deals 1 --decide 0.02")
    assert "16 blocks: too few to tell" in result.stderr


def test_only_an_error_in_a_users_move_needs_a_traceback():
    def choose(view):
        cardenvs.make_game("bridge")

    view, needs = started("66").view(), []
    for bot, shown in (choose, view), ("net", started("66", rules="santase").view()):
        with pytest.raises(cardenvs.CardEnvsError) as caught:
            cardenvs.make_agent(bot, "66").act(shown)
        needs.append(main._was_raised_under_a_bot(caught.value))
    assert needs == [True, False]
