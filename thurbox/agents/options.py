"""Finding options in a CLI's arguments, and reading how much access they give."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from thurbox.agents.equipment import LEVELS, Access


class Option(NamedTuple):
    """One of a CLI's options."""

    names: str  # a regular expression
    values: float = 0  # how many words it takes, at most


class FoundOption(NamedTuple):
    name: str
    value: str  # several are joined by spaces
    span: range  # the indexes of the option and its values


class Flag(NamedTuple):
    """An option that gives access."""

    names: str
    values: float = 0
    gives: Access = "full"
    by_value: Mapping[str, Access | None] = {}  # by a regular expression for its value
    # The whole level; a part of one, which says nothing alone; or more on top of any.
    sets: Literal["level", "part", "extra"] = "level"


class FoundFlag(NamedTuple):
    name: str
    level: Access
    sets: str
    span: range


def find_option(option: Option | Flag, args: Sequence[str]) -> Iterator[FoundOption]:
    """Each use of the option, whether its value is joined to it or follows it."""
    for index, word in enumerate(args):
        name, joined, value = word.partition("=")
        if re.match("-[a-zA-Z][^=]", word):  # One letter, with its value or others behind it.
            name, joined, value = word[:2], "=", word[2:]
        if re.fullmatch(option.names, name) or re.fullmatch(option.names, word):
            end = index + 1
            while not joined and end - index <= option.values and _is_value(args[end : end + 1]):
                end += 1
            yield FoundOption(name, value or " ".join(args[index + 1 : end]), range(index, end))


def last_value(option: Option, args: Sequence[str]) -> str | None:
    """The value of the option's last use."""
    values = [found.value for found in find_option(option, args)]
    return values[-1] if values else None


def find_flags(flags: Sequence[Flag], args: Sequence[str]) -> Iterator[FoundFlag]:
    """Each use of one of `flags` that gives access."""
    for flag in flags:
        for name, value, span in find_option(flag, args):
            known = (v for k, v in flag.by_value.items() if re.fullmatch(k, value, re.DOTALL))
            if level := next(known, flag.gives):
                yield FoundFlag(name, level, flag.sets, span)


def level_set_by(flags: Sequence[Flag], args: Sequence[str]) -> Access | None:
    """The highest access level that the arguments set."""
    levels = (flag.level for flag in find_flags(flags, args) if flag.sets == "level")
    return max(levels, key=LEVELS.index, default=None)


def without_level(flags: Sequence[Flag], args: Sequence[str]) -> list[str]:
    """The arguments, less those that set an access level."""
    return without((flag for flag in find_flags(flags, args) if flag.sets != "extra"), args)


def without(found: Iterable[FoundOption | FoundFlag], args: Sequence[str]) -> list[str]:
    """The arguments, less the options that were found in them."""
    dropped = {index for option in found for index in option.span}
    return [word for index, word in enumerate(args) if index not in dropped]


def without_option(option: Option, args: Sequence[str]) -> list[str]:
    return without(find_option(option, args), args)


def _is_value(words: Sequence[str]) -> bool:
    return bool(words) and not words[0].startswith("-")
