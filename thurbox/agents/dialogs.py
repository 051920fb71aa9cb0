"""Reading an agent's dialog: what it asks, which answers it offers, and the key for each.

The screen says which dialog is open and what its options are. The CLI's hook says exactly what it
is about, but only a call that fits the screen is believed.
"""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

from thurbox.agents.hook import tool_calls_path
from thurbox.agents.host_files import newest_first
from thurbox.agents.menus import Item, Menu, numbered_menu
from thurbox.agents.screen import Screen
from thurbox.agents.shapes import Place

LONGEST_TEXT = 200_000
_FRAME = "│┃╭╮╰╯─╌\ufffd"
_CHANGED_LINE = re.compile(r"^[│ ]*\d+ ([-+]) +(\S.*?)(?: {3}|…|│|$)", re.MULTILINE)
_RULE = re.compile(r" *[╭╰]?[─╌]{3,}[╮╯]? *")


class Kind(StrEnum):
    PERMISSION = "permission"
    QUESTION = "question"
    TRUST = "trust"
    OTHER = "other"


class Form(StrEnum):
    """What a dialog's text is."""

    COMMAND = "command"
    DIFF = "diff"
    PLAN = "plan"
    TEXT = "text"


class Meaning(StrEnum):
    ALLOW = "allow"  # this once
    DENY = "deny"
    OWN_WORDS = "own words"  # It is a field to type into.
    OTHER = "other"


class Option(NamedTuple):
    label: str  # in the CLI's words
    meaning: Meaning = Meaning.OTHER
    key: str | None = None  # Without one, it is selected with the arrows and taken with Enter.
    detail: str = ""


class Dialog(NamedTuple):
    kind: Kind
    text: str
    options: tuple[Option, ...] = ()
    tool: str | None = None
    form: Form = Form.TEXT
    reason: str = ""  # the model's
    notes: tuple[str, ...] = ()  # what else decides what it would do, and the CLI's warnings
    is_whole: bool = True  # `text` is all that it is about
    is_exact: bool = False  # `text` is the CLI's record, and not read off the screen
    may_lag: bool = False  # The record may be of an earlier dialog, with this one's yet to come.
    serial: str = ""  # tells it from an earlier request of this turn for the very same
    selected: int | None = None
    arrows: tuple[str, str] = ("Up", "Down")
    deny_key: str | None = None
    takes_prompt: bool = False  # No dialog is open, and the answer is the agent's next prompt.

    def option(self, meaning: Meaning) -> Option | None:
        return next((option for option in self.options if option.meaning == meaning), None)

    @property
    def summary(self) -> str:
        """What it asks, with the most telling words first."""
        lines = [line for line in self.text.split("\n") if line.strip()]
        match self.form:
            case Form.COMMAND:
                return "$ " + " ⏎ ".join(lines)
            case Form.DIFF:
                return f"Edit {', '.join(self.files)}"
            case Form.PLAN:
                return f"Plan: {lines[0].lstrip('# ') if lines else ''}"
        if self.is_exact:
            return " · ".join(
                filter(None, [self.tool if self.kind == "permission" else "", *lines])
            )
        asking = [line for line in lines if "?" in line]
        return "".join(asking[-1].partition("?")[:2]) if asking else " · ".join(lines[-3:])

    @property
    def files(self) -> list[str]:
        """The names of the files that a diff changes."""
        paths = re.findall(r"^(?:\+\+\+ |\*\*\* \w+ File: )([^\t\n]+)", self.text, re.MULTILINE)
        return [path.rpartition("/")[2] for path in paths]


class ToolCall(NamedTuple):
    """What an agent has asked permission for, as its CLI reports it."""

    tool: str
    form: Form
    text: str
    signs: tuple[str, ...] = ()  # words that its dialog shows; a command needs none
    reason: str = ""
    notes: tuple[str, ...] = ()


class Shown(NamedTuple):
    """A dialog as it is on screen, without its outer frame."""

    lines: Sequence[str]
    is_cropped: bool = False


class DialogReader:
    """Reads any CLI's numbered menu. A CLI's package subclasses it to say what differs."""

    # Regular expressions. An option's whole label must match.
    allow = r"(?i:yes|yes, proceed|allow|allow once)(?: \(y\))?"
    deny = r"(?i:no|deny|reject)\b.*"
    own_words = "(?!)"
    # These are searched for in the text above the options.
    asks_trust = r"(?i)\btrust\b.*\?\s*\Z"
    asks_permission = r"\?"
    asks_to_edit = "(?!)"

    deny_key: str | None = None
    arrows = ("Up", "Down")
    diffs_whole_lines = True
    screen_shows_all = True  # or marks what it leaves out

    def read(self, screen: Screen, place: Place, session_id: str, conversation: str) -> Dialog:
        """The dialog on a blocked agent's screen."""
        shown = self.find(screen)
        menu = self.menu(shown.lines, screen)
        if menu is None:
            return Dialog(Kind.OTHER, _tidied(shown.lines), is_whole=not shown.is_cropped)
        above = shown._replace(lines=shown.lines[: menu.first_line])
        kind = self.kind("\n".join(above.lines), menu.items)
        dialog = Dialog(
            kind,
            _tidied(above.lines),
            self.options(kind, menu.items),
            is_whole=not shown.is_cropped,
            selected=menu.selected,
            arrows=self.arrows,
            deny_key=self.deny_key if kind in (Kind.PERMISSION, Kind.QUESTION) else None,
        )
        if kind != Kind.PERMISSION:
            return dialog
        records = list(self.records(place, session_id, conversation))
        return self._with_call(dialog, above, records, place)

    def left_open(self, place: Place, conversation: str) -> Dialog | None:
        """A question that the turn which has just ended asked without a dialog."""
        return None

    def find(self, screen: Screen) -> Shown:
        """The dialog. Nothing says where an unknown CLI's begins, so it is all of the screen."""
        return Shown(screen.text.split("\n"))

    def menu(self, lines: Sequence[str], screen: Screen) -> Menu | None:
        return numbered_menu(lines)

    def kind(self, text: str, items: Sequence[Item]) -> Kind:
        if re.search(self.asks_trust, text):
            return Kind.TRUST
        if any(re.fullmatch(self.own_words, item.label) for item in items):
            return Kind.QUESTION
        allows = any(re.fullmatch(self.allow, _whole_label(item)) for item in items)
        return Kind.PERMISSION if allows and re.search(self.asks_permission, text) else Kind.OTHER

    def options(self, kind: Kind, items: Sequence[Item]) -> tuple[Option, ...]:
        if kind == Kind.QUESTION:
            options = [Option(item.label, key=item.digit, detail=item.more) for item in items]
        else:
            options = [Option(_whole_label(item), key=item.digit) for item in items]
        meanings = {Meaning.OWN_WORDS: self.own_words}
        if kind in (Kind.PERMISSION, Kind.TRUST):
            meanings |= {Meaning.ALLOW: self.allow, Meaning.DENY: self.deny}

        def meaning_of(label: str) -> Meaning:
            matching = (m for m, pattern in meanings.items() if re.fullmatch(pattern, label))
            return next(matching, Meaning.OTHER)

        return tuple(option._replace(meaning=meaning_of(option.label)) for option in options)

    def records(self, place: Place, session_id: str, conversation: str) -> Iterable[dict[str, Any]]:
        """This turn's requests for permission, newest first. An empty one marks a tool's end."""
        return newest_first(place.host, tool_calls_path(place.host, session_id))

    def call(self, record: dict[str, Any], place: Place) -> ToolCall | None:
        """What one of those records asks for, if that is known."""
        return None

    def command_shown(self, lines: Sequence[str]) -> str:
        """As much of a command as the dialog shows."""
        return ""

    def warnings(self, lines: Sequence[str]) -> tuple[str, ...]:
        """What the dialog says beyond the call itself."""
        return ()

    def _with_call(
        self, dialog: Dialog, shown: Shown, records: Sequence[dict[str, Any]], place: Place
    ) -> Dialog:
        """The dialog, with the text of the one call that it can be about."""
        calls = {call for each in _not_superseded(records) if (call := self.call(each, place))}
        fitting = [call for call in calls if self._fits(call, shown)]
        if len({(call.tool, call.text, call.notes) for call in fitting}) != 1:
            # If the hook tells of something else, or of two such things, the screen is in doubt.
            is_whole = dialog.is_whole and self.screen_shows_all and not calls
            return dialog._replace(is_whole=is_whole)
        call = min(fitting)
        askings = [record for record in records if self.call(record, place) == call]
        return dialog._replace(
            tool=call.tool,
            form=call.form,
            text=call.text[:LONGEST_TEXT],
            reason=call.reason[:LONGEST_TEXT],
            notes=(*call.notes, *self.warnings(shown.lines)),
            is_whole=len(call.text) <= LONGEST_TEXT,
            is_exact=True,
            may_lag={} in records[: records.index(askings[0])],
            serial=f"{len(askings)} {askings[0].get('id')}",
        )

    def _fits(self, call: ToolCall, shown: Shown) -> bool:
        if call.form == Form.COMMAND:
            seen, whole = squeezed(self.command_shown(shown.lines)), squeezed(call.text)
            return bool(seen) and (seen in whole if shown.is_cropped else seen == whole)
        text = "\n".join(shown.lines)
        if (call.form == Form.DIFF) != bool(re.search(self.asks_to_edit, text)):
            return False
        if call.form == Form.DIFF and self.diffs_whole_lines:
            diff = squeezed(call.text)
            if any(squeezed("".join(line)) not in diff for line in _CHANGED_LINE.findall(text)):
                return False
        return all(squeezed(sign) in squeezed(text) for sign in call.signs)


def reader_for(adapter: str) -> DialogReader:
    """The `READER` in the `dialogs` module of a CLI's package, or else the one for any CLI."""
    module = f"{__package__}.{adapter}.dialogs"
    reader: DialogReader = (
        import_module(module).READER() if adapter and find_spec(module) else DialogReader()
    )
    return reader


def squeezed(text: str) -> str:
    """The text without what a CLI adds or drops to show it: spaces, frames, hidden characters."""
    return "".join(c for c in text if c.isprintable() and c != " " and c not in _FRAME)


def in_last_box(screen: Screen) -> Shown:
    """The inside of the rounded box that ends a screen. All of the screen if none does."""
    lines = screen.text.split("\n")
    if not lines[-1].lstrip().startswith("╰"):
        return Shown(lines)
    inside: list[str] = []
    for line in map(str.strip, reversed(lines[:-1])):
        if not line.startswith("│"):
            return Shown(inside, is_cropped=not line.startswith("╭"))
        inside.insert(0, line[2:].removesuffix("│").rstrip())
    return Shown(inside, is_cropped=True)


def in_inner_box(lines: Sequence[str]) -> list[str]:
    return [line.strip("│ ") for line in lines if line.startswith("│")]


def file_name(path: str) -> str:
    return path.rpartition("/")[2]


def hunks_of(path: str, diff: str) -> str:
    """A CLI's unified diff of one file, under a plain heading."""
    start = re.search(r"^@@ ", diff, re.MULTILINE)
    return f"+++ {path}\n{diff[start.start() if start else 0 :]}".removesuffix("\n")


def _not_superseded(records: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Leave out a request if a tool has ended since, and the same agent has then asked again."""
    have_asked: set[str] = set()
    have_moved_on: set[str] = set()
    for record in records:
        if not record:
            have_moved_on |= have_asked
        elif (asker := str(record.get("agent_id"))) not in have_moved_on:
            have_asked.add(asker)
            yield record


def _whole_label(item: Item) -> str:
    return f"{item.label} {item.more}".strip()


def _tidied(lines: Sequence[str]) -> str:
    """The lines without rules, inner frames, shared indentation or runs of blank lines."""
    kept = (re.sub(r"^( ?)│ (.*?) *│?$", r"\1  \2", x) for x in lines if not _RULE.fullmatch(x))
    return re.sub(r"\n{3,}", "\n\n", textwrap.dedent("\n".join(kept))).strip("\n")
