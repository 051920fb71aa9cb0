"""Other people's text, made fit to show."""

import re

_LONGEST_MESSAGE = 10_000  # Room for a failed gate's output.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Without control characters, other than tabs and newlines."""
    return _CONTROL.sub("", text)


def brief(message: str) -> str:
    """An error may quote an argument of megabytes; its cause and way out are at the two ends."""
    return message if len(message) <= _LONGEST_MESSAGE else f"{message[:200]}…{message[-200:]}"
