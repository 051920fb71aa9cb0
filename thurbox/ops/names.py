"""What may be a name, and how to make one from any text."""

import itertools
import unicodedata
from collections.abc import Container

from thurbox.errors import ThurboxError

MAX_NAME = 64
# Controls, line breaks, and the overrides that make text read as something else.
_FORBIDDEN_CATEGORIES = ("Cc", "Cs", "Zl", "Zp")
_DIRECTION_OVERRIDES = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"


def check_name(name: str, what: str = "session") -> str:
    if not name.strip():
        problem = "is empty"
    elif len(name) > MAX_NAME:
        problem = f"has {len(name)} characters"
    elif "/" in name:
        problem = "has a slash"
    elif name.startswith("."):
        problem = "starts with a dot"
    elif any(map(_forbidden, name)):
        problem = "has a control character"
    else:
        return name
    raise ThurboxError(
        f"the {what} name {problem}; use 1 to {MAX_NAME} characters, "
        "with no slash, control character or leading dot"
    )


def as_name(text: str, fallback: str = "session") -> str:
    line = plain_line(text[: MAX_NAME * 4].replace("/", "-"))
    return line.lstrip(". ")[:MAX_NAME].rstrip() or fallback


def plain_line(text: str) -> str:
    return " ".join("".join(" " if _forbidden(c) else c for c in text).split())


def unused(name: str, taken: Container[str]) -> str:
    """The name, or else the first of name-2, name-3... that is not taken."""
    numbered = (f"{name[: MAX_NAME - len(str(n)) - 1]}-{n}" for n in itertools.count(2))
    return next(choice for choice in itertools.chain([name], numbered) if choice not in taken)


def _forbidden(character: str) -> bool:
    category = unicodedata.category(character)
    return category in _FORBIDDEN_CATEGORIES or character in _DIRECTION_OVERRIDES
