"""These functions prepare names and counts for printing."""

from collections.abc import Sequence


def printable(text: str) -> str:
    """Return the text with control characters escaped, so that they cannot steer a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def shortened(text: str, length: int) -> str:
    """Shorten the text by cutting out its middle, since agents' names differ at either end."""
    if len(text) <= length:
        return text
    head = (length - len("...")) // 2
    return f"{text[:head]}...{text[head + len('...') - length :]}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if int(number) == 1 else 's'}"


def in_words(names: Sequence[str]) -> str:
    """Join the names as a sentence does: "a, b and c"."""
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)
