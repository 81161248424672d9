"""Users' text, kept as text."""


def printable(text: str) -> str:
    """With control characters spelt out, so that they cannot steer a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def shortened(text: str, length: int) -> str:
    """Cut in the middle, since names of agents differ at either end."""
    if len(text) <= length:
        return text
    head = (length - len("...")) // 2
    return f"{text[:head]}...{text[head + len('...') - length :]}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (int(number) != 1)}"
