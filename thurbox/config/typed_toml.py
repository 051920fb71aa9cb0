"""Read a TOML file into a typed structure. A mistake names the file, line and key."""

import io
import itertools
import re
import tomllib
import unicodedata
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from typing import Any, TypeVar

import msgspec

from thurbox.errors import ConfigError

T = TypeVar("T")
KeyPath = Sequence[str | int]

MAX_FILE_BYTES = 256 * 1024
_CLOSER = re.compile(r"\]|\"{3}|'{3}")
_MOST_TRIES = 20
_LONGEST_KEY = 100


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """Base of every table. A misspelt key is an error, not a silent default."""


class BadKey(ValueError):
    """Raised by a table's `__post_init__` to blame a key below it."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{problem} - in `{key}`")


def refuse_repeats(array: str, names: Sequence[str]) -> None:
    for index, name in enumerate(names):
        if name in names[:index]:
            raise BadKey(f"{array}[{index}].name", f"{name!r} is defined twice")


def as_text(content: bytes) -> str:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()


def parse(source: str, content: bytes, shape: type[T]) -> T:
    """Read TOML into `shape`, or raise a ConfigError that names the line and the key."""
    if len(content) > MAX_FILE_BYTES:
        raise ConfigError(f"{source}: larger than the limit of {MAX_FILE_BYTES // 1024} KiB")
    try:
        text = as_text(content)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{source}:{line}: not UTF-8; save the file as UTF-8") from None
    try:
        return msgspec.convert(tomllib.loads(text), shape)
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(_syntax_mistake(source, text, str(error))) from None
    except msgspec.ValidationError as error:
        path, problem = locate_problem(error, shape)
        raise ConfigError(f"{source}:{_line_of(text, path)}: {_dotted(path)}: {problem}") from None
    except (RecursionError, ValueError):
        raise ConfigError(f"{source}: a value is too long or nested too deeply") from None


def locate_problem(error: msgspec.ValidationError, shape: type) -> tuple[KeyPath, str]:
    """The path of the key at fault in a `shape`, and what is wrong with it and would be right."""
    problem, _, where = str(error).partition(" - at `")
    problem, _, below = problem.partition(" - in `")
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        problem, below = "unknown key", unknown[1]
    steps = re.findall(r"\.([^.\[`]+)|\[(\d+)\]", f"{where.replace('[...]', '')}.{below}")
    problem = problem.replace("`", "").replace(" | null", "")
    if problem.startswith("Expected str matching regex"):
        problem = "use only letters, digits, dots, dashes and underscores"
    path = [key or int(index) for key, index in steps]
    problem = problem[:1].lower() + problem[1:]
    if unknown:
        table = path[: len(re.findall(r"[.\[]", where))]
        problem = f"{problem}; {_instead_of(unknown[1], shape, table)}"
    elif problem.startswith("invalid enum value"):
        problem = f"{problem}; use one of: {', '.join(_kind_at(shape, path).values)}"
    elif re.fullmatch("expected (int|float|bool), got str", problem):
        problem = f"{problem}; write it without quotes"
    return path, problem


def suggestion(word: str, known: Collection[str]) -> str:
    """Advice on a word that is not known: the one that was probably meant, or else all of them."""
    plain = re.sub(r"[^a-z0-9]+", "_", word[:_LONGEST_KEY].lower()).strip("_")
    # "branch" is part of "worktree_branch", though it is spelt more like "base_branch".
    longer = [name for name in known if f"_{plain}_" in f"_{name}_"]
    likely = get_close_matches(plain, known, 1, 0.8) or longer or get_close_matches(plain, known, 1)
    if likely:
        return f"did you mean {' or '.join(likely[:3])}?"
    return f"there are: {', '.join(known)}"


def _instead_of(key: str, shape: type, table: KeyPath) -> str:
    """Advice on a key that the table at this path does not have."""
    top, here = _keys(_kind_at(shape, [])), _keys(_kind_at(shape, table))
    if table and key in top:  # In TOML, a key belongs to the last heading above it.
        return "move it to the top of the file, above the first [table]"
    for name in () if table else top:
        kind = _kind_at(shape, [name])
        is_array = hasattr(kind, "item_type")
        if key in _keys(kind.item_type if is_array else kind):
            return f"it belongs under {f'[[{name}]]' if is_array else f'[{name}]'}"
    return suggestion(key, here)


def _keys(kind: Any) -> list[str]:
    return [field.name for field in getattr(kind, "fields", ())]


def _syntax_mistake(source: str, text: str, message: str) -> str:
    lines = text.rstrip().split("\n")
    problem, _, position = message.partition(" (at ")
    number = re.search(r"line (\d+)", position)
    line = min(int(number[1]), len(lines)) if number else len(lines)
    # Only the key is quoted back: the value may be a secret.
    key = re.match(r"\s*([\w.-]+)\s*[=:]", lines[line - 1])
    problem = _pasted_in(lines[line - 1], position) or problem[:1].lower() + problem[1:]
    return f"{source}:{line}: {f'{key[1]}: ' if key else ''}{problem}"


def why_not_json(line: str) -> str | None:
    """What is wrong with a line that JSON does not allow, if it is a usual mistake."""
    if line.lstrip().startswith(("#", "//", "/*")):
        return "remove this comment, since JSON has none"
    return _pasted_in(line.lstrip(), "column 1")


def _pasted_in(line: str, position: str) -> str | None:
    """What a web page or a chat leaves behind is hard to see."""
    column = re.search(r"column (\d+)", position)
    found = line[int(column[1]) - 1 :][:1] if column else ""
    if line.startswith("```"):
        return "remove this Markdown fence"
    if not (found.isascii() or found.isalnum()):
        return f"a {unicodedata.name(found, 'special character').lower()} here; type a plain one"
    return None


def _kind_at(shape: type, path: KeyPath) -> Any:
    """msgspec's description of the type at this path, without the None of an optional one."""
    kind: Any = msgspec.inspect.type_info(shape)
    for step in path:
        is_key = isinstance(step, str)
        kind = next(f.type for f in kind.fields if f.name == step) if is_key else kind.item_type
        if isinstance(kind, msgspec.inspect.UnionType):
            kind = next(t for t in kind.types if not isinstance(t, msgspec.inspect.NoneType))
    return kind


def _dotted(path: KeyPath) -> str:
    return "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in path).lstrip(".")


def _line_of(text: str, path: KeyPath) -> int:
    """The parser keeps no positions, so find the shortest run of lines that holds the key."""
    lines = text.split("\n")
    low, high = 1, len(lines)
    while low < high:
        middle = (low + high) // 2
        if _holds(lines, middle, path):
            high = middle
        else:
            low = middle + 1
    return low


def _holds(lines: list[str], count: int, path: KeyPath) -> bool:
    # A cut inside a multi-line value does not parse: extend it to the value's end.
    ends = (n for n in range(count, len(lines) + 1) if n == count or _CLOSER.search(lines[n - 1]))
    for end in itertools.islice(ends, _MOST_TRIES):
        try:
            value: Any = tomllib.loads("\n".join(lines[:end]) + "\n")
            for step in path:
                value = value[step]
        except tomllib.TOMLDecodeError:
            continue
        except (LookupError, TypeError):
            return False
        return True
    return False
