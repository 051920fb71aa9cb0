"""Finding what can be opened in a pane: web addresses, and lines of files."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from thurbox.tui.pane.history import History, Span
from thurbox.tui.pane.rows import WEB

_PATH = r"[\w~./@+-]*[^\W\d][\w~./@+-]*"
_LINK = re.compile(
    rf"""(?P<url>https?://[^\s<>"'`│]+)
       | File\ "(?P<quoted>[^"\n]+)",\ line\ (?P<quoted_line>\d{{1,9}})
       | (?<![\w~./@+-])(?=[\w~./@+-]{{1,500}}:\d)(?P<path>{_PATH}):(?P<line>\d{{1,9}})(?::\d+)?""",
    re.VERBOSE,
)
_FILE_URL = re.compile(r"file://[^/]*(/[^#?]*?)(?:(?:#L?|:)(\d{1,9})[^/]*|[#?].*)?")
_OPENING = {")": "(", "]": "[", "}": "{"}


class Link(NamedTuple):
    target: str  # a web address, or a path as it was printed
    line: int | None = None  # None for a web address

    @property
    def label(self) -> str:
        return self.target if self.line is None else f"{self.target}:{self.line}"


def links_in(history: History) -> list[Link]:
    """Every link once, the newest first."""
    found = sorted(_find(history, (0, len(history.text))), key=lambda pair: pair[0], reverse=True)
    return list(dict.fromkeys(link for _, link in found))


def link_at(history: History, offset: int) -> Link | None:
    found = _find(history, history.line_at(offset))
    return next((link for (start, end), link in found if start <= offset < end), None)


def _find(history: History, within: Span) -> Iterator[tuple[Span, Link]]:
    """The links that the program marked with OSC 8, and then those that the text spells out."""
    for span, address in history.hyperlinks:
        if address.startswith(WEB):
            yield span, Link(address)
        elif file := _FILE_URL.fullmatch(address):
            yield span, Link(unquote(file[1]), int(file[2] or 1))
    for match in _LINK.finditer(history.text, *within):
        if match["url"]:
            url = _without_punctuation(match["url"])
            yield (match.start(), match.start() + len(url)), Link(url)
        else:
            line = int(match["line"] or match["quoted_line"])
            yield match.span(), Link(match["path"] or match["quoted"], line)


def _without_punctuation(url: str) -> str:
    """Drop what ends the sentence around an address, or closes a bracket from before it."""
    while url[-1] in ".,;:!?*" or (
        url[-1] in _OPENING and url.count(url[-1]) > url.count(_OPENING[url[-1]])
    ):
        url = url[:-1]
    return url
