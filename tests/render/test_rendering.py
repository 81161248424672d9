"""Text and pictures of a table."""

import gymnasium
import numpy as np
import pytest
from pettingzoo.test import render_test
from support import dealt, every_configuration, every_game, play, positions, records, started

import cardenvs
from cardenvs.render.picture import draw_scene, face
from cardenvs.render.scene import distinct_names, scene_of, scene_text


@every_configuration
def test_pettingzoos_render_test(game):
    render_test(lambda render_mode=None: cardenvs.make(game, render_mode=render_mode))


@every_configuration
def test_every_move_shows_and_the_size_holds(game):
    pictures, texts = [], []
    for env in positions(game, 0, render_mode="rgb_array", render_seat=0):
        if records(env)[0].deal > 0:
            break
        pictures.append(env.render())
        names = ["a very long name for a bot, with \x1b[31m in it" * 9] * env.game.players
        texts.append(scene_text(scene_of(env.game, records(env)[0], None, names)))
    assert len({(picture.shape, picture.dtype.name) for picture in pictures}) == 1
    assert len({picture.tobytes() for picture in pictures}) == len(set(texts)) == len(texts)
    assert all(len(line) <= 80 and line.isprintable() for t in texts for line in t.splitlines())


def test_a_fanned_card_is_told_by_its_left_edge():
    edges = {
        np.array(face(name))[:, :19].tobytes() for name in cardenvs.make_game("369").deck.names
    }
    assert len(edges) == 52


def test_66_shows_the_stock_marriages_and_the_last_trick():
    env = dealt("9H AH KC QC AS AD", "9C 9D 9S JC JD JS", face_up="TH")
    play(env, "AS JS exchange close marry-KC")
    assert scene_text(scene_of(env.game, records(env)[0], 1)).splitlines()[:2] == [
        "66: deal 1, trumps hearts, stock 10 (closed), match to 7, face up 9H",
        "  player_0: score 0, tricks 1, points 33, 20 in clubs, closed, holds QC TH",
    ]
    scene = scene_of(env.game, records(env)[0])
    assert (scene.last_trick, scene.trick) == ([(0, "AS"), (1, "JS")], [(0, "KC")])


def test_the_winner_of_the_last_trick():
    env = dealt("9S AH KC QC AS AD", "9C 9D JS JC JD TS", face_up="TH")
    for move, winner in ("9S", None), ("TS", 1), ("close", 1), ("9C", 1), ("KC", 0):
        play(env, move)
        assert scene_of(env.game, records(env)[0]).last_winner == winner


def test_pictures_draw_european_letters():
    env, letters = (
        started("66"),
        "ŻżőßçøșЖщїђΩλՖქ字",
    )  # A missing letter is drawn as a box, like the last.
    scenes = [scene_of(env.game, records(env)[0], None, [letter, "b"]) for letter in letters]
    assert len({draw_scene(scene).tobytes() for scene in scenes}) == len(letters)


def test_long_names_keep_their_start_and_stay_apart():
    names = [f"champion:worlds={worlds},objective=match" for worlds in (100, 200)]
    assert distinct_names([*names, "net", "net", "runs/a-long-experiment/final.safetensors"]) == [
        "champion:w...orlds=100",
        "champion:w...orlds=200",
        "net (2)",
        "net (3)",
        "runs/a-lon...safetensors",
    ]


def test_369_marks_dangerous_counts_and_caught_threes():
    deck = cardenvs.make_game("369").deck.names
    hands = [list(deck[13 * suit :][:13]) for suit in range(4)]
    env = started("369", 0, {"dealer": 3, "deals": [{"hands": hands}]}, render_mode="ansi")
    play(env, "2C 2D 3H 2S  3C 4D 4H 4S  5C 5D 5H 5S")
    assert "> player_0: score 0, tricks 3 (!), caught 3C 3H" in env.render().splitlines()


def test_gymnasium_shows_the_learners_hand_or_all():
    for open_cards, hands in (False, 1), (True, 4):
        env = gymnasium.make("cardenvs/ThreeSixNine-v0", render_mode="ansi", open_cards=open_cards)
        env.reset(seed=0)
        assert sum(line.startswith("    ") for line in env.render().splitlines()) == hands


@every_game
@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning")
def test_gymnasium_records_a_video(game, tmp_path):
    env = gymnasium.make(cardenvs.GAMES[game].gymnasium_id, render_mode="rgb_array", max_deals=1)
    env, done = gymnasium.wrappers.RecordVideo(env, str(tmp_path / "videos")), False
    _, info = env.reset(seed=0)
    while not done:
        _, _, done, _, info = env.step(info["action_mask"].argmax())
    env.close()
    (video,) = (tmp_path / "videos").glob("*.mp4")
    assert video.stat().st_size > 5000
