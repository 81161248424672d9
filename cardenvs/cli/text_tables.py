"""Tables and sentences in the terminal, which break a line only at a space."""

import sys
import textwrap
from collections.abc import Iterable, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table

from cardenvs.core.text import printable


def plain_console() -> Console:
    """Make a console that prints users' text as it is."""
    return Console(markup=False, emoji=False, highlight=False)


def table_of(
    headings: Sequence[str], rows: Iterable[Sequence[str]], two_line_headings: bool = False
) -> Table:
    """Make a table with names in its first column and figures in the others."""
    texts = [[*map(printable, row)] for row in rows]
    words = (word for row in (headings, *texts) for word in row[0].split())
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    table.add_column(headings[0], min_width=max(map(cell_len, words), default=1))
    for heading in headings[1:]:
        lines = heading.split(maxsplit=1) if two_line_headings else [heading]
        table.add_column("\n".join(lines), justify="right", no_wrap=True)
    for row in texts:
        table.add_row(*row)
    return table


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[str]], two_line_headings: bool = False
) -> None:
    """Print a table after a blank line. If a word does not fit, the table overhangs the screen."""
    console, table = plain_console(), table_of(headings, rows, two_line_headings)
    unbounded = console.options.update_width(sys.maxsize)
    names, whole = table.columns[0], console.measure(table, options=unbounded).maximum
    longest = max(cell_len(str(cell)) for cell in (names.header, *names.cells))
    console.width = max(console.width, whole - longest + (names.min_width or 0))
    console.print("", table)


def print_sentences(*paragraphs: str) -> None:
    width = plain_console().width
    for text in paragraphs:
        print(textwrap.fill(printable(text), width, break_long_words=False, break_on_hyphens=False))
