"""A command's seed is the seed of the function behind it."""

import json

from typer.testing import CliRunner

from cardenvs.arena import run_arena
from cardenvs.cli.main import app


def test_the_arena_command_plays_the_cards_of_its_seed():
    def points(text):
        return [row["points"] for row in json.loads(text)["standings"]]

    printed = CliRunner().invoke(app, "arena 369 heuristic random --blocks 4 --seed 7 --json")
    usual, seeded = (
        run_arena("369", ["heuristic", "random"], blocks=4, seed=seed).to_json() for seed in (0, 7)
    )
    assert points(printed.stdout) == points(seeded) != points(usual)
