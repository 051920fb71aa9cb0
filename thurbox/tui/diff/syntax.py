"""Syntax colours, worked out on a thread for the lines that are about to be seen."""

import posixpath
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import groupby, islice
from queue import LifoQueue
from typing import Any
from weakref import WeakKeyDictionary

from thurbox.git.diff import HUNK
from thurbox.tui.diff.page import Page
from thurbox.tui.look import styled

# Where a stretch of a line ends, and its style.
Spans = Sequence[tuple[int, str]]

_BLOCK = 250
_LONGEST_COLOURED = 500  # Some lexers take minutes over one minified line.
_QUOTES = '"""'
_OPENS = re.compile(r"([:=(,]|\A)\s*[a-z]{0,2}\Z")
_STYLES = {
    "Keyword": styled.ACCENT,
    "Keyword.Constant": styled.WARNING,
    "Keyword.Type": styled.SECONDARY,
    "Operator.Word": styled.ACCENT,
    "Name.Function": styled.PRIMARY,
    "Name.Class": styled.PRIMARY,
    "Name.Tag": styled.PRIMARY,
    "Name.Attribute": styled.SECONDARY,
    "Name.Builtin": styled.SECONDARY,
    "Name.Decorator": styled.SECONDARY,
    "Name.Exception": styled.SECONDARY,
    "Name.Constant": styled.WARNING,
    "Literal.String": styled.SUCCESS,
    "Literal.Number": styled.WARNING,
    "Comment": styled.MUTED,
    "Comment.Preproc": styled.ACCENT,
    "Generic.Heading": styled.KEY,
    "Generic.Subheading": styled.KEY,
    "Generic.Strong": styled.BOLD,
}


class Colours:
    def __init__(self, on_ready: Callable[[], object]) -> None:
        """`on_ready` is called on another thread, when lines that were asked for have colours."""
        self._on_ready = on_ready
        self._blocks: WeakKeyDictionary[Page, dict[int, dict[int, Spans]]] = WeakKeyDictionary()
        self._wanted: LifoQueue[tuple[Page, int] | None] = LifoQueue()
        threading.Thread(target=self._serve, name="syntax", daemon=True).start()

    def of(self, page: Page, index: int) -> Spans:
        blocks = self._blocks.setdefault(page, {})
        for block in ((index + _BLOCK // 2) // _BLOCK, index // _BLOCK):
            if block not in blocks:
                blocks[block] = {}
                self._wanted.put((page, block))
        return blocks[index // _BLOCK].get(index, ())

    def close(self) -> None:
        self._wanted.put(None)

    def _serve(self) -> None:
        while wanted := self._wanted.get():
            page, block = wanted
            indexes = range(block * _BLOCK, min((block + 1) * _BLOCK, len(page.lines)))
            if indexes and (lexer := _lexer(page.file.path)):
                self._blocks[page][block] = dict(_coloured(page, indexes, lexer))
                self._on_ready()


def _coloured(page: Page, indexes: range, lexer: Any) -> Iterator[tuple[int, Spans]]:
    """Each side of each hunk is lexed apart, since only that is a piece of a real file."""
    lines = page.lines
    for _, group in groupby(indexes, lambda index: lines[index].kind == HUNK):
        hunk = [index for index in group if len(lines[index].text) <= _LONGEST_COLOURED]
        old, new = [i for i in hunk if lines[i].old], [i for i in hunk if lines[i].new]
        for side in (old, new) if any(not lines[index].new for index in old) else (new,):
            source = "".join(f"{page.text(index)}\n" for index in side)
            spans = _spans_by_line(lexer, f"{_left_open(source)}\n{source}")
            yield from zip(side, islice(spans, 1, None), strict=False)


def _left_open(source: str) -> str:
    """What began the string or comment that a hunk starts in, going by how it ends."""
    before, quotes, after = source.partition(_QUOTES)
    if quotes and after.startswith(("\n", ")")) and not _OPENS.search(before):
        return quotes
    return "/*" if " */\n" in source.partition("/*")[0] else ""


def _spans_by_line(lexer: Any, source: str) -> Iterator[Spans]:
    spans: list[tuple[int, str]] = []
    for _, token, text in lexer.get_tokens_unprocessed(source):
        style = _style(str(token))
        for number, piece in enumerate(text.split("\n")):
            if number:
                yield spans
                spans = []
            end = len(piece) + (spans[-1][0] if spans else 0)
            if spans and (spans[-1][1] == style or not piece.strip()):
                spans[-1] = end, spans[-1][1]
            elif piece:
                spans.append((end, style))


@cache
def _style(token: str) -> str:
    name = token.removeprefix("Token.")
    return _STYLES.get(name) or (_style(name.rpartition(".")[0]) if "." in name else "")


def _lexer(path: str) -> Any:
    name = posixpath.basename(path)
    # Finding one takes a while, so files share it by their ending.
    is_special = "." not in name[1:] or name == "CMakeLists.txt"
    return _lexer_named(name if is_special else f"file{posixpath.splitext(name)[1]}")


@cache
def _lexer_named(name: str) -> Any:
    from pygments.lexers import find_lexer_class_for_filename

    found = find_lexer_class_for_filename(name)
    return found and found()
