"""JSON as people keep it, with comments and their own layout. An edit leaves the rest as it is."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

_STRING = r'"(?:[^"\\]|\\.)*"'
_COMMENT = r"//[^\n]*|/\*[\s\S]*?\*/"
_TOKEN = re.compile(rf"{_COMMENT}|(?P<token>{_STRING}|[\[\]{{}},:]|[\w.+-]+)")

Steps = Sequence[str | int]


class _Node(NamedTuple):
    key: str | int
    member: int  # where its key starts, if it has one
    start: int
    end: int
    children: list["_Node"]
    comma: int | None = None  # the one after it


def loads(text: str) -> Any:
    """Raises ValueError. A byte order mark, comments and trailing commas are allowed."""
    text = text.removeprefix("\ufeff")
    for noise in (_COMMENT, r",(?=\s*[\]}])"):
        text = re.sub(f"({_STRING})|{noise}", lambda m: m[1] or re.sub(".", " ", m[0]), text)
    return json.loads(text)


def insert(text: str, steps: Steps, value: Any, key: str | None = None) -> str:
    """Put a value first in the list at `steps`, or under `key` in the object there."""
    container = _find(text, steps)
    member = ("" if key is None else f"{json.dumps(key)}: ") + json.dumps(value)
    at = container.start + 1
    if container.children:
        ahead = text[at : container.children[0].member]
        member = f"{ahead[len(ahead.rstrip()) :]}{member},"
    return text[:at] + member + text[at:]


def remove(text: str, steps: Steps) -> str:
    """Take out a member. This exactly undoes `insert`."""
    siblings, node = _find(text, steps[:-1]).children, _find(text, steps)
    before = text[: node.member]
    # The line break after a comment is the comment's.
    follows_comment = not list(_TOKEN.finditer(before))[-1]["token"]
    before = before if follows_comment else before.rstrip()
    if node.comma is not None:
        return before + text[node.end : node.comma] + text[node.comma + 1 :]
    if len(siblings) > 1 and (comma := siblings[-2].comma) is not None:
        before = before[:comma] + before[comma + 1 :]
    return before + text[node.end :]


def _find(text: str, steps: Steps) -> _Node:
    tokens = (found for found in _TOKEN.finditer(text) if found["token"])
    node = _parse(0, next(tokens), tokens)
    for step in steps:
        node = [child for child in node.children if child.key == step][-1]
    return node


def _parse(key: str | int, first: re.Match[str], tokens: Iterator[re.Match[str]]) -> _Node:
    children: list[_Node] = []
    last = first
    while first[0] in ("{", "[") and (last := next(tokens))[0] not in ("}", "]"):
        if last[0] == ",":
            children[-1] = children[-1]._replace(comma=last.start())
        elif first[0] == "[":
            children.append(_parse(len(children), last, tokens))
        else:
            next(tokens)  # the colon
            child = _parse(json.loads(last[0]), next(tokens), tokens)
            children.append(child._replace(member=last.start()))
    return _Node(key, first.start(), first.start(), last.end(), children)
