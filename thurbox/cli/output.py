"""Printing a result: JSON for a program, and text for a person."""

import json
import re
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import click

from thurbox.ops.plain_text import printable

_CELL_WIDTH = 60
_TIMES = re.compile(r".*_(at|since)")
_format: str | None = None


def choose_format(ctx: click.Context, option: click.Parameter, chosen: bool) -> None:
    global _format
    if chosen and not (_format == "pretty" and option.name == "json"):
        _format = option.name


def wants_text() -> bool:
    return _format == "text" or (_format is None and sys.stdout.isatty())


def show(data: Any, text: str | None = None, *, columns: Sequence[str] = ()) -> None:
    """For a person: `text` if given, else a table of `columns` for a list, else one key a line."""
    if not wants_text():
        print(json.dumps(data, indent=2 if _format == "pretty" else None, ensure_ascii=_is_ascii()))
    elif text is not None:
        print(printable(text))
    elif isinstance(data, Mapping):
        shown = {key: value for key, value in data.items() if value not in (None, [], {})}
        _print_rows([[key, _cell(key, value)] for key, value in shown.items()])
    elif data:
        columns = columns or list(data[0])
        head = [column.upper().replace("_", " ") for column in columns]
        _print_rows([head, *([_brief(c, row.get(c)) for c in columns] for row in data)])
    else:
        print("None.")


def note(lines: Iterable[str]) -> None:
    for line in dict.fromkeys(lines):
        print(f"note: {printable(line)}", file=sys.stderr)


def size(count: float) -> str:
    for unit in ("B", "KiB", "MiB"):
        if count < 1024:
            return f"{count:.0f} {unit}"
        count /= 1024
    return f"{count:.1f} GiB"


def _is_ascii() -> bool:
    return sys.stdout.encoding != "utf-8" or not sys.stdout.isatty()


def _cell(key: str, value: Any) -> str:
    if isinstance(value, int) and _TIMES.fullmatch(key):
        return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(value / 1000))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Mapping):
        return " ".join(f"{k}={_cell(k, v)}" for k, v in value.items() if v not in (None, [], {}))
    if isinstance(value, list | tuple):
        return ", ".join(_cell(key, item) for item in value)
    return "-" if value is None else printable(str(value))


def _brief(key: str, value: Any) -> str:
    text = " ".join(_cell(key, value).split())
    if key.endswith("id") and len(text) == 36:
        return text[:8]
    is_prose = key in ("text", "body", "command_text", "title")
    return f"{text[: _CELL_WIDTH - 1]}…" if is_prose and len(text) > _CELL_WIDTH else text


def _print_rows(rows: Sequence[Sequence[str]]) -> None:
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for *cells, last in rows:
        padded = (c + " " * (width - cell_len(c)) for c, width in zip(cells, widths, strict=False))
        print("  ".join([*padded, last]))
