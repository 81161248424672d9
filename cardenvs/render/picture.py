"""This module draws a scene as a picture, and a series of scenes as an animated GIF.

Each seat has a row, with its hand and its cards in the current and the last trick.
"""

import functools
import importlib.util
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import GifImagePlugin, Image, ImageChops, ImageColor, ImageDraw, ImageFont

from cardenvs.render.scene import Scene, SeatScene, distinct_names

# Every height is a multiple of 16, as video codecs like.
WIDTH, HEADER, ROW, MARGIN = 768, 80, 112, 16
FELT, LIT_FELT, CHALK, FAINT, AMBER = "#17553a", "#1f6e4b", "#ffffff", "#c5ddd0", "#ffc247"
_FAN_STEP, _BACKS_FAN_STEP, _SMALL_CARD = 28, 12, 48
_COLUMNS = {"caught": 540, "last trick": 640, "trick": 704}
_FONT_SIZE = 14
_BLENDS = 9
_END_OF_A_GIF = b";"

CARD_WIDTH, CARD_HEIGHT = 46, 64
PAPER, BLACK, RED, BACK = "#fffdf7", "#1b1b1f", "#c4161c", "#2c4f8f"
_SMOOTHING = 4  # Cards are drawn this much larger and shrunk, since Pillow does not antialias.

# In a unit square: discs as (x, y, radius), then polygons.
_STEM = [(0.5, 0.55), (0.66, 1.0), (0.34, 1.0)]
_PIPS: dict[str, tuple[list[tuple[float, float, float]], list[list[tuple[float, float]]]]] = {
    "C": ([(0.5, 0.23, 0.23), (0.23, 0.6, 0.23), (0.77, 0.6, 0.23), (0.5, 0.5, 0.12)], [_STEM]),
    "D": ([], [[(0.5, 0.0), (0.92, 0.5), (0.5, 1.0), (0.08, 0.5)]]),
    "H": (
        [(0.27, 0.3, 0.26), (0.73, 0.3, 0.26)],
        [[(0.06, 0.46), (0.5, 0.3), (0.94, 0.46), (0.5, 1.0)]],
    ),
    "S": (
        [(0.27, 0.6, 0.22), (0.73, 0.6, 0.22)],
        [[(0.1, 0.45), (0.5, 0.0), (0.9, 0.45), (0.5, 0.68)], _STEM],
    ),
}


def draw_scene(scene: Scene) -> Image.Image:
    image = Image.new("RGB", (WIDTH, HEADER + ROW * len(scene.seats)), FELT)
    _write(image, MARGIN, 12, scene.heading, CHALK, 21)
    _write(image, MARGIN, 44, ", ".join(scene.facts), FAINT)
    if scene.face_up:
        _fan(image, _COLUMNS["caught"] - 2 * CARD_WIDTH, 8, [None, scene.face_up], CARD_WIDTH // 2)
    for label, left in _COLUMNS.items():
        if label != "caught" or any(seat.captured for seat in scene.seats):
            _write(image, left, HEADER - 22, label, FAINT, 12)
    names = distinct_names([seat.name for seat in scene.seats])
    for number, seat in enumerate(scene.seats):
        top = HEADER + ROW * number
        _draw_seat(image, top, seat, names[number])
        cards_top = top + ROW - CARD_HEIGHT - 12
        for label, trick, height, winner in (
            ("last trick", scene.last_trick, _SMALL_CARD, scene.last_winner),
            ("trick", scene.trick, CARD_HEIGHT, None),
        ):
            left, card_top = _COLUMNS[label], cards_top + CARD_HEIGHT - height
            _fan(image, left, card_top, [card for who, card in trick if who == number], 0, height)
            led = bool(trick) and trick[0][0] == number
            if roles := [role for role, did in (("led", led), ("won", number == winner)) if did]:
                _write(image, left, card_top - 17, ", ".join(roles), FAINT, 12)
    return image


def write_animation(file: BinaryIO, scenes: Iterable[Scene], milliseconds: list[float]) -> None:
    """Write a GIF a frame at a time, since Pillow's `save` would hold them all in memory.

    Each frame stores only the rectangle that changed.
    """
    palette, last = _shared_palette(), None
    for scene, duration in zip(scenes, milliseconds, strict=True):
        frame = draw_scene(scene).quantize(palette=palette, dither=Image.Dither.NONE)
        if last is None:
            file.writelines(GifImagePlugin.getheader(frame, info={"loop": 0, "optimize": False})[0])
        box = (last and ImageChops.subtract_modulo(frame, last).getbbox()) or (0, 0, *frame.size)
        file.writelines(GifImagePlugin.getdata(frame.crop(box), box[:2], duration=duration))
        last = frame
    file.write(_END_OF_A_GIF)


def _shared_palette() -> Image.Image:
    """Return one palette for all frames, edge blends included, so that a GIF does not flicker."""
    pairs = [(FELT, CHALK), (LIT_FELT, CHALK), (PAPER, BLACK), (PAPER, RED), (PAPER, BACK)]
    pairs += [(AMBER, BLACK), (FELT, BLACK)]
    ends = np.array([[ImageColor.getrgb(colour) for colour in pair] for pair in pairs])
    palette = Image.new("P", (1, 1))
    palette.putpalette(np.linspace(ends[:, 0], ends[:, 1], _BLENDS).astype(np.uint8).tobytes())
    return palette


def _draw_seat(image: Image.Image, top: int, seat: SeatScene, name: str) -> None:
    pen = ImageDraw.Draw(image)
    if seat.to_move:
        pen.rectangle((0, top, WIDTH, top + ROW), LIT_FELT)
        pen.polygon([(2, top + 11), (12, top + 18), (2, top + 25)], AMBER)
    pen.line((0, top, WIDTH, top), "#0f3d29")
    left = _write(image, MARGIN, top + 8, name, CHALK, 16)
    left = _write(image, left + MARGIN, top + 10, f"score {seat.score}", CHALK) + MARGIN
    tricks = f"tricks {seat.tricks}{' !' if seat.in_danger else ''}"
    if seat.in_danger:
        pen.rounded_rectangle(
            (left - 5, top + 7, left + _text(tricks, _FONT_SIZE).width + 5, top + 30), 5, AMBER
        )
    left = _write(image, left, top + 10, tricks, BLACK if seat.in_danger else CHALK) + MARGIN
    notes = [*seat.notes, "dealer"] if seat.is_dealer else seat.notes
    _write(image, left, top + 10, ", ".join(notes), FAINT)
    bottom = top + ROW - 12
    _fan(
        image,
        MARGIN,
        bottom - CARD_HEIGHT,
        seat.cards[::-1] if seat.hand is None else seat.cards,
        _FAN_STEP,
    )
    _fan(image, _COLUMNS["caught"], bottom - _SMALL_CARD, seat.captured, 19, _SMALL_CARD)


def _fan(
    image: Image.Image,
    left: int,
    top: int,
    cards: Sequence[str | None],
    step: int,
    height: int = CARD_HEIGHT,
) -> None:
    for card in cards:
        sprite = face(card, height)
        image.paste(sprite, (left, top), sprite)
        left += step if card else _BACKS_FAN_STEP


def _write(
    image: Image.Image, left: int, top: int, text: str, colour: str, size: int = _FONT_SIZE
) -> int:
    """Draw the text, and return the x coordinate at which it ends."""
    stencil = _text(text, size)
    image.paste(colour, (left, top), stencil)
    return left + stencil.width


@functools.lru_cache(1024)
def _text(text: str, size: int) -> Image.Image:
    """Return the text as a stencil. It is cached, since drawing text is a picture's main cost."""
    stencil = Image.new("L", (int(font(size).getlength(text)) + 1, size * 3 // 2))
    ImageDraw.Draw(stencil).text((0, 0), text, 255, font(size))
    return stencil


@functools.cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Return Matplotlib's DejaVu Sans, which has all of Europe's letters, without a slow import."""
    matplotlib = importlib.util.find_spec("matplotlib")
    if matplotlib and matplotlib.origin:
        path = Path(matplotlib.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf"
        if path.is_file():
            return ImageFont.truetype(path, size)
    return ImageFont.load_default(size)  # Some systems package matplotlib without its fonts.


@functools.cache
def face(card: str | None, height: int = CARD_HEIGHT) -> Image.Image:
    """Draw a card, or for None its back. Its left edge names it, so that a hand can be fanned."""
    k = _SMOOTHING
    image = Image.new("RGBA", (CARD_WIDTH * k, CARD_HEIGHT * k))
    pen, (right, bottom) = ImageDraw.Draw(image), image.size
    pen.rounded_rectangle((0, 0, right - 1, bottom - 1), 5 * k, PAPER, "#555", k)
    if card is None:
        pen.rounded_rectangle((4 * k, 4 * k, right - 4 * k, bottom - 4 * k), 3 * k, BACK)
    else:
        rank, suit = card[0], card[1]
        colour = RED if suit in "DH" else BLACK
        label = rank.replace("T", "10")
        lettering = font((17 if rank == "T" else 19) * k)
        pen.text((14 * k, 14 * k), label, colour, lettering, "mm", stroke_width=k // 2)
        _pip(pen, suit, colour, 5 * k, 27 * k, 18 * k)
        _pip(pen, suit, colour, 30 * k, 48 * k, 11 * k)
    return image.resize((CARD_WIDTH * height // CARD_HEIGHT, height), Image.Resampling.LANCZOS)


def _pip(pen: ImageDraw.ImageDraw, suit: str, colour: str, left: int, top: int, size: int) -> None:
    discs, polygons = _PIPS[suit]
    for x, y, radius in discs:
        pen.circle((left + x * size, top + y * size), radius * size, colour)
    for polygon in polygons:
        pen.polygon([(left + x * size, top + y * size) for x, y in polygon], colour)
