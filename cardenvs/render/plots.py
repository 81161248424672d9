"""Matplotlib figures as files."""

from __future__ import annotations  # Some annotations name what only type checkers import.

import io
import warnings
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def png_bytes(figure: Figure) -> bytes:
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        # With a layout engine, savefig would draw it twice.
        FigureCanvasAgg(figure).print_png(picture)  # type: ignore[no-untyped-call]
    return picture.getvalue()


def as_text(name: str) -> str:
    """A label that Matplotlib neither reads as a formula nor leaves out of a legend."""
    return name.replace("$", r"\$").replace("_", " _", name.startswith("_"))
