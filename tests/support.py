"""What the tests share."""

import os
import subprocess
import sys
from pathlib import Path

import naive
import numpy as np
import pytest

import cardenvs
from cardenvs.arena import run_arena
from cardenvs.cli import main
from cardenvs.core.arrays import clone
from cardenvs.games import GAMES

VARIANTS = {
    "369": [
        "players=3,penalty_factor=0",
        "players=5,penalty_factor=2",
        "penalty_counts=",
        "players=3,penalty_counts=0,3,6,9,12",
    ],
    "66": [
        "rules=santase",
        "max_deals=2",
        "must_beat=true,target=3,min_stock=6",
        "auto_marriage=true,failed_close_points=1,first_lead_close=false",
        "rules=schnapsen",
        "rules=schnapsen,nines=true,auto_marriage=true,count_at_close=false,last_trick_wins=false",
        "nines=false,late_marriages=false,auto_marriage=true,count_at_close=true,winner_deals=false",
    ],
}
CONFIGURATIONS = [*GAMES, *(f"{game}:{text}" for game in VARIANTS for text in VARIANTS[game])]
PHONE, DESK = {"width": 390, "height": 844}, {"width": 1280, "height": 800}
every_configuration = pytest.mark.parametrize("game", CONFIGURATIONS)
every_game = pytest.mark.parametrize("game", list(GAMES))


def started(game, seed=0, options=None, **settings):
    env = cardenvs.make(game, **settings)
    env.reset(seed=seed, options=options)
    return env


def over(env):
    return all(env.terminations.values())


def legal_names(env):
    return sorted(env.action_names[a] for a in env.last()[0]["action_mask"].nonzero()[0])


def random_move(env, rng):
    """Uniform, but closing seldom, so that deals of 66 get to their later stages."""
    weights = env.last()[0]["action_mask"].astype(float)
    for name in env.game.ruinous_actions:
        weights[env.action_names.index(name)] *= 0.2
    return int(rng.choice(len(weights), p=weights / weights.sum()))


def positions(game, seed, **settings):
    """The environment before each move of one random match."""
    env, rng = started(game, seed, **settings), np.random.default_rng(seed)
    while not over(env):
        yield env
        env.step(random_move(env, rng))


def play(env, moves):
    for name in moves.split():
        env.step(env.game.action(name))


def records(env):
    return env._matches.states


def snapshot(env):
    return clone(records(env))


def cards_of(game, s):
    """The hands and stock of a record, as `reset` and the reference take them."""
    hands = [game.deck.names_in(hand) for hand in s.hands[: game.players]]
    stock = s.stock[: s.stock_size][::-1] if game.stock_size else []
    return {"hands": hands, "stock": [game.deck.names[card] for card in stock]}


def reference(game, dealer):
    return {"369": naive.ThreeSixNine, "66": naive.SixtySix}[game.name](dealer, **game.options)


def python(code, *arguments, cwd=None, **environment):
    """Run Python in a new process, and return what it printed."""
    command = [sys.executable, *(["-c", code] if code else []), *map(str, arguments)]
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


def dealt(first, second, top="", face_up="JH", **options):
    game = cardenvs.make_game("66", **{k: v for k, v in options.items() if k in ("rules", "nines")})
    names = game.deck.names_in(game.cards)
    rest = [card for card in names if card not in f"{first} {second} {top} {face_up}"]
    deal = {"hands": [first, second], "stock": [*top.split(), *rest, face_up]}
    return started("66", options={"dealer": 1, "deals": [deal]}, **options)


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except FileNotFoundError, ProcessLookupError:
        return False


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def run_main(monkeypatch, *words):
    """Run the command in this process, and return its exit status or its error."""
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("sys.argv", ["cardenvs", *words])
    with pytest.raises(SystemExit) as stopped:
        main.main()
    return stopped.value.code


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def duel(bot, blocks=12, **options):
    agents = {"bot": bot, "other": "heuristic"}
    return run_arena("66", agents, blocks=blocks, max_deals=1, **options)


def arena_figures(*arguments, **options):
    """Run the arena, and return all of its result but the timings."""
    result = run_arena(*arguments, **options)
    tables = result.standings.drop(columns="ms_a_move"), result.differences, result.forfeits
    return result.blocks, *(table.to_dict() for table in tables)


def margin(result, name="bot"):
    return result.standings.set_index("agent").margin[name]
