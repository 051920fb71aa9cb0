"""Other people's text, made fit to show."""

import re

_LONGEST_MESSAGE = 10_000  # Room for a failed gate's output.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Remove control characters, other than tabs and newlines."""
    return _CONTROL.sub("", text)


def escaped(text: str) -> str:
    """Spell out what cannot be seen, for text that someone must judge by reading it."""
    return "".join(c if c.isprintable() or c in "\t\n" else ascii(c)[1:-1] for c in text)


def brief(message: str) -> str:
    """Cut the middle out of a long error, which may quote megabytes. Its ends say the most."""
    return message if len(message) <= _LONGEST_MESSAGE else f"{message[:200]}…{message[-200:]}"


def as_typed(text: str) -> str:
    """Remove a log's colours, and the control characters that could end a paste or act as keys."""
    return printable(re.sub(r"\r\n?", "\n", re.sub(r"\x1b\[[0-9;:]*m", "", text)))
