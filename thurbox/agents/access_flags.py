"""Reading, from a CLI's arguments, how much access they give."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from thurbox.agents.equipment import Access


class Flag(NamedTuple):
    """One of a CLI's options that gives access."""

    names: str  # a regular expression
    values: float = 0  # how many words it takes, at most
    gives: Access = "full"
    by_value: Mapping[str, Access | None] = {}  # by a regular expression for its value
    # The whole level; a part of one, which says nothing alone; or more on top of any.
    sets: Literal["level", "part", "extra"] = "level"


class FoundFlag(NamedTuple):
    """A `Flag` in a list of arguments."""

    name: str
    level: Access
    sets: str
    span: range  # the indexes of the option and its values


def find_flags(flags: Sequence[Flag], args: Sequence[str]) -> Iterator[FoundFlag]:
    """Each use of one of `flags` in `args` that gives access."""
    for index, word in enumerate(args):
        name, joined, value = word.partition("=")
        if re.match("-[a-zA-Z][^=]", word):  # One letter, with its value or others behind it.
            name, joined, value = word[:2], "=", word[2:]
        for flag in flags:
            if not (re.fullmatch(flag.names, name) or re.fullmatch(flag.names, word)):
                continue
            end = index + 1
            while not joined and end - index <= flag.values and _is_value(args[end : end + 1]):
                end += 1
            value = value or " ".join(args[index + 1 : end])
            known = (v for k, v in flag.by_value.items() if re.fullmatch(k, value, re.DOTALL))
            if level := next(known, flag.gives):
                yield FoundFlag(name, level, flag.sets, range(index, end))
            break


def _is_value(words: Sequence[str]) -> bool:
    return bool(words) and not words[0].startswith("-")
