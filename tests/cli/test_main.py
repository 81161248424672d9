import tomllib
from pathlib import Path

from typer.testing import CliRunner

from cardenvs.cli.main import app


def test_the_version_is_the_projects():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    result = CliRunner().invoke(app, ["--version"])
    assert (result.exit_code, result.output) == (0, f"cardenvs {project['project']['version']}\n")


def test_a_preset_named_as_a_game_is_pointed_to():
    result = CliRunner().invoke(app, ["arena", "Schnapsen", "random"])
    assert "use 66:rules=schnapsen" in str(result.exception)


def test_a_first_look_gives_no_interval_that_is_wider_than_the_game():
    result = CliRunner().invoke(app, "arena 66 heuristic net --max-deals 1 --decide 0.02")
    assert "16 blocks: too few to tell" in result.stderr
