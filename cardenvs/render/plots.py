"""Matplotlib figures as files."""

from __future__ import annotations  # Some annotations name what only type checkers import.

import io
import warnings
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def png_bytes(figure: Figure) -> bytes:
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(picture, format="png")
    return picture.getvalue()


def as_text(name: str) -> str:
    """A label that Matplotlib neither reads as a formula nor leaves out of a legend."""
    return name.replace("$", r"\$").replace("_", " _", name.startswith("_"))
