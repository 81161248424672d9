"""Episodes that begin at chosen scores, moves, or entries of a pool."""

import gymnasium
import numpy as np
import pytest
from support import cards_of, every_game, over, records, started

import cardenvs
from cardenvs import CardEnvsError, OptionError, RunFolderError, position
from cardenvs.arena import deals_table, moves_table, run_arena
from cardenvs.envs.sb3 import make_vec_env
from cardenvs.games import GAMES
from cardenvs.training import train


def worlds_after(game, moves, tables=5, **options):
    batch = cardenvs.make_batch(game, tables, seed=1, **options)
    bot = cardenvs.make_agent("heuristic", game)
    batch.reset()
    for _ in range(moves):
        batch.step(bot.act(batch.view()))
    return batch.worlds()


def keys(views):
    return [history.tobytes() for history in views.history]


def test_reset_takes_scores_and_moves_and_a_refusal_changes_nothing():
    deal = cards_of((env := started("66", events=True)).game, records(env)[0])
    options = {"dealer": 1, "deals": [deal], "scores": [6, 5], "moves": [deal["hands"][0][0]]}
    env.reset(options=options)
    assert (env.scores.tolist(), env.agent_selection) == ([6, 5], "player_1")
    assert [event["event"] for event in env.events(1)] == ["score", "deal", "move"]
    before = records(env).tobytes()
    for change, message in [
        ({"moves": [deal["hands"][1][0]]}, "Move 0: player_0 cannot play"),
        ({"scores": [1]}, "needs 2 numbers"),
        ({"score": [1, 1]}, "Did you mean 'scores'"),
        ({"anything": 1}, "Unknown reset option"),
    ]:
        with pytest.raises(CardEnvsError, match=message):
            env.reset(options=options | change)
    assert records(env).tobytes() == before


def test_deals_played_shortens_a_match():
    env, moves = started("369", options={"deals_played": 10, "scores": [40, -3, 0, 7]}), 0
    while not over(env):
        env.step(env.view().legal[0])
        moves += 1
    assert moves == 2 * 52


@every_game
def test_every_episode_of_every_interface_begins_in_the_pool(game):
    pool = worlds_after(game, 61)
    wanted, options = set(keys(pool.view())), {"starts": pool, "max_deals": 1}
    batch = cardenvs.make_batch(game, 64, seed=0, **options)
    batch.reset()
    found = keys(batch.view())
    for _ in range(100):
        done = batch.step(batch.random_actions()).done
        found += keys(batch.view()[done])
    assert set(found) == wanted and len(found) > 150

    env = cardenvs.make(game, **options)
    assert {(env.reset(), env.view().history.tobytes())[1] for _ in range(99)} == wanted
    single = gymnasium.make(GAMES[game].gymnasium_id, history=True, **options)
    assert {single.reset()[0]["history"].tobytes() for _ in range(99)} == wanted
    vector, found = make_vec_env(game, 32, **options), []
    vector.reset()
    for _ in range(30):
        done = vector.step(vector.action_masks().argmax(axis=1))[2]
        found += keys(vector.view()[done])
    assert set(found) == wanted


def test_deals_positions_and_records_are_equally_likely(tmp_path):
    run_arena("66", ["random"], blocks=2, max_deals=1, out=tmp_path)
    deal = cards_of((env := started("66", 9)).game, records(env)[0])
    view = position("66", hand="AH TH KH QH AS TS", face_up="JH", moves="AS 9S", draws="KC")
    batch = cardenvs.make_batch("66", 8000, seed=0, starts=[deal, view, tmp_path])
    batch.reset()
    hands = batch.states["hands"]
    shares = np.unique(batch.states["hands"][:, 0], return_counts=True)[1]
    assert shares / 8000 == pytest.approx([0.25] * 4, abs=0.02)
    assert len(np.unique(hands[batch.states["move_count"] == 2, 1])) > 300  # The unseen cards vary.
    assert len(set(batch.states["dealer"][hands[:, 0] == records(env)[0].hands[0]])) == 2


@every_game
def test_the_arena_counts_from_the_start_and_its_records_replay(game, tmp_path):
    class Listening(cardenvs.Agent):
        def start(self, game, seat):
            self.moves = []

        def observe(self, events):
            for event in events:
                self.moves = [] if event["event"] == "deal" else self.moves
                self.moves += [event["action"]] if event["event"] == "move" else []

        def choose(self, view):
            assert self.moves == view.moves
            return view.legal[0]

    pool = worlds_after(game, 61)
    result = run_arena(game, [Listening(), "heuristic"], blocks=6, starts=pool, out=tmp_path)
    matches = list(cardenvs.read_records(tmp_path))
    assert result.forfeits.empty and all(any(match.start["scores"]) for match in matches)
    deals = deals_table(matches).query("agent == 'heuristic'")
    per = deals.groupby(["match", "seat"]).points.agg("mean" if result.unit == "deal" else "sum")
    assert result.standings.set_index("agent").points["heuristic"] == pytest.approx(per.mean())
    assert moves_table(matches).stand_in.sum() == sum(match.start["moves"] for match in matches) > 0
    assert cardenvs.Replay(matches[0]).page
    with pytest.raises(RunFolderError, match="starts was"):
        run_arena(game, [Listening(), "heuristic"], blocks=6, starts=pool[:2], out=tmp_path)


@pytest.mark.parametrize(
    ("method", "tuning"),
    [("ppo", {"num_envs": 8, "n_steps": 8, "batch_size": 64}), ("lookahead", {"batch_size": 16})],
)
def test_training_takes_starts(method, tuning, tmp_path):
    options = {
        "steps": 64,
        "method": method,
        "tuning": tuning | {"width": 4},
        "evaluation_matches": 1,
    }
    plain, pooled = (
        train("66", tmp_path / str(bool(starts)), starts=starts, **options).model.read_bytes()
        for starts in (None, worlds_after("66", 5))
    )
    assert plain != pooled


def test_a_fixed_seat_that_never_gets_a_turn_is_refused():
    pool = worlds_after("369", 51, tables=1, max_deals=1)
    env = make_vec_env("369", 2, starts=pool, max_deals=1, seat=(pool.player[0] + 1) % 4)
    with pytest.raises(OptionError, match="before the learner's seat can move"):
        env.reset()


def finished():
    (worlds := worlds_after("66", 3)).playout(np.random.default_rng(0))
    return worlds


@pytest.mark.parametrize(
    ("game", "starts", "message"),
    [
        ("66", lambda: worlds_after("369", 1), "Start 0: it is of 3-6-9"),
        (
            "369",
            lambda: [worlds_after("369", 1), worlds_after("369:players=3", 1)],
            "Start 1: .*players=3",
        ),
        ("66", lambda: worlds_after("66:rules=santase", 1).view(), "rules=santase, not of"),
        ("66", list, "empty"),
        ("66", lambda: worlds_after("66", 1)[:0], "empty"),
        ("66", finished, "the position is finished"),
        ("66", lambda: [3], "is no deal"),
        ("66", lambda: {"hands": ["AH", "TH"]}, "Start 0: .*1 cards"),
    ],
)
def test_a_bad_pool_is_refused_by_name(game, starts, message):
    with pytest.raises(OptionError, match=message):
        cardenvs.make_batch(game, 2, starts=starts())


@pytest.mark.parametrize(("game", "deals"), [("369", 12), ("66:max_deals=3", 3)])
def test_a_match_cannot_begin_after_its_last_deal(game, deals):
    assert started(game, options={"deals_played": deals - 1}).view().deals_played == deals - 1
    with pytest.raises(OptionError, match=f"deals_played .* from 0 to {deals - 1}"):
        started(game, options={"deals_played": deals})
