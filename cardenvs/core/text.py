"""Users' text, kept as text."""


def printable(text: str) -> str:
    """With control characters spelt out, so that they cannot steer a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
