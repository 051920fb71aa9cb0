"""How a card looks: as a row of the list, and in full with the keys that answer it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.cells import chop_cells
from rich.console import Console
from rich.text import Text

from thurbox.agents.dialogs import Dialog, Form, Kind, Meaning
from thurbox.config.keys import ACTIONS, Keymap
from thurbox.model import State
from thurbox.ops.plain_text import escaped
from thurbox.ops.prompts.queue import HELD, UNCONFIRMED
from thurbox.ops.state.attention import INTERRUPTED
from thurbox.ops.state.inbox import UNTRUSTED, Asked, Requested, Stuck, Trouble
from thurbox.store.access import HELD_COMMAND
from thurbox.tui.look import styled
from thurbox.tui.look.advice import in_keys
from thurbox.tui.look.sessions import Look
from thurbox.tui.look.styled import Line, Part
from thurbox.tui.look.words import clock, count, sentence, short_path
from thurbox.tui.views.inbox.cards import Card

# Digits would be the keys of the views, and the letters after these move the cursor.
LETTERS = "abcdef"
_MARGIN = 4
_ROOM_FOR_KIND = 36
_CONSOLE = Console()

_FORMS = {Form.COMMAND: "command", Form.DIFF: "edit", Form.PLAN: "plan"}
_KINDS = {Kind.OTHER: "dialog"}
# A trouble's look, and the action that sees to it.
_TROUBLES: dict[str, tuple[Look, str]] = {
    State.FAILED: (Look("✗", "failed", styled.ERROR), "go_on"),
    State.EXITED: (Look("■", "exited", styled.ERROR), "restart"),
    State.UNKNOWN: (Look("?", "unknown", styled.WARNING), "explain"),
    UNTRUSTED: (Look("◆", "trust", styled.WARNING), "trust"),
    INTERRUPTED: (Look("!", "interrupted", styled.WARNING), "go_on"),
    HELD: (Look("≡", "held prompt", styled.WARNING), "queue"),
    UNCONFIRMED: (Look("≡", "lost prompt", styled.WARNING), "queue"),
    "queue": (Look("!", "turned back", styled.WARNING), "fix"),
    "pull-request": (Look("!", "pull request", styled.WARNING), "fix"),
}
_ANY_TROUBLE = (Look("!", "waiting", styled.WARNING), "")


class Choice(NamedTuple):
    """A key that answers a card."""

    key: str
    action: str
    label: str
    detail: str = ""
    number: int = 0  # of the dialog's option


class Page(NamedTuple):
    """A card in full, for one width."""

    lines: Sequence[Line] = ()
    text_ends: int = 0  # The choices begin here.


def look_of(card: Card) -> Look:
    match card.subject:
        case _ if card.is_gone:
            return Look("·", "gone", styled.MUTED)
        case Asked(dialog=dialog):
            word = _FORMS.get(dialog.form) or _KINDS.get(dialog.kind, dialog.kind)
            return Look("◆", word, styled.WARNING)
        case Requested():
            return Look("!", "request", styled.WARNING)
        case Stuck():
            return Look("!", "task", styled.WARNING)
        case Trouble(source=source):
            return _TROUBLES.get(source, _ANY_TROUBLE)[0]


def name_of(card: Card) -> str:
    others = len(card.items) - 1
    return card.first.name + f" +{others}" * bool(others)


def paint_row(card: Card, width: int) -> Sequence[Line]:
    look = look_of(card)
    name = Part(name_of(card), styled.MUTED if card.is_gone else styled.BOLD)
    is_wide = width >= _ROOM_FOR_KIND
    kind, when = Part(look.word, look.style), Part(clock(card.first.since), styled.MUTED)
    return (
        Line([Part(f" {look.glyph} ", look.style), name], [kind] * is_wide),
        Line([Part(f"   {card.subject.summary}", styled.MUTED)], [when] * is_wide),
    )


def choices_of(card: Card, keymap: Keymap) -> list[Choice]:
    match card.subject:
        case _ if card.is_gone:
            return []
        case Asked(dialog=dialog):
            return _dialog_choices(dialog)
        case Requested(kind=kind):
            yes, no = ("Run it", "Do not run it") if kind == HELD_COMMAND else ("Approve", "Deny")
            why = [Choice("N", "say_why", "Deny, and say why")] * (kind != HELD_COMMAND)
            return [Choice("y", "allow", yes), Choice("n", "deny", no), *why]
        case Stuck(task=task):
            waits = task.step == "after"
            return [
                Choice("y", "start_task", "Start it without waiting" if waits else "Try again"),
                Choice("e", "edit_task", "Edit it, or what it waits for" if waits else "Edit it"),
                Choice("d", "remove_task", "Remove it"),
            ]
        case Trouble(source=source):
            if not (action := _TROUBLES.get(source, _ANY_TROUBLE)[1]):
                return []
            words = "Tell it to go on" if action == "go_on" else ACTIONS[action].description
            return [Choice(keymap.face(action), action, words)]


def _dialog_choices(dialog: Dialog) -> list[Choice]:
    """Allow and deny first, as they are always the same keys. The rest get a letter each."""
    choices = []
    may_agree = dialog.is_whole or dialog.kind == Kind.QUESTION
    if may_agree and (allow := dialog.option(Meaning.ALLOW)):
        choices.append(Choice("y", "allow", allow.label))
    others = [
        (number, option)
        for number, option in enumerate(dialog.options, 1)
        if may_agree and option.meaning == Meaning.OTHER
    ]
    for letter, (number, option) in zip(LETTERS, others, strict=False):
        choices.append(Choice(letter, f"option_{letter}", option.label, option.detail, number))
    if dialog.kind == Kind.QUESTION and (dialog.deny_key or dialog.takes_prompt):
        choices += [Choice("n", "deny", "Dismiss"), Choice("N", "say_why", "Answer in your words")]
    elif dialog.kind == Kind.TRUST and (deny := dialog.option(Meaning.DENY)):
        choices.append(Choice("n", "deny", deny.label))
    elif dialog.deny_key or dialog.option(Meaning.DENY):
        choices += [Choice("n", "deny", "No"), Choice("N", "say_why", "No, and say why")]
    if len(others) > len(LETTERS) or not choices or not may_agree:
        choices.append(Choice("Enter", "open", "See all of it in its pane"))
    return choices


def page_of(card: Card, keymap: Keymap, width: int) -> Page:
    text = [*_text(card, keymap, width), Line()]
    if card.is_gone:
        words = "This has gone or changed. Any key for an answer only moves on."
        return Page([*_prose(words, width, styled.WARNING), Line(), *text])
    choices = choices_of(card, keymap)
    margin = max((len(choice.key) for choice in choices), default=0) + _MARGIN - 1
    keys = [line for choice in choices for line in _choice(choice, margin, width)]
    return Page([*text, *keys] if keys else text[:-1], len(text) - 1)


def _text(card: Card, keymap: Keymap, width: int) -> Iterator[Line]:
    match card.subject:
        case Asked(dialog=dialog):
            yield from _dialog(card, dialog, width)
        case Requested(summary=summary, facts=facts):
            yield from _prose(escaped(f"It asks to {summary}."), width, styled.BOLD)
            for key, value in facts:
                yield from (Line(), Line([Part(sentence(key.replace("_", " ")), styled.MUTED)]))
                text = escaped(short_path(value) if key == "folder" else value)
                yield from _diff(text, width) if key == "change" else _verbatim(text, width)
        case Trouble(summary=summary, output=output):
            yield from _prose(sentence(in_keys(keymap, summary)), width)
            if output:
                yield from (Line(), *_verbatim(styled.printable(output), width, styled.MUTED))
        case Stuck(task=task, summary=summary):
            yield from _prose(f"Task {task.id} cannot start: {summary}.", width)
            if task.summary not in ("", task.title):
                yield from (Line(), *_prose(task.summary, width, styled.MUTED))


def _dialog(card: Card, dialog: Dialog, width: int) -> Iterator[Line]:
    if len(card.items) > 1:
        names = ", ".join(item.name for item in card.items)
        words = f"{count(len(card.items), 'agent')} ask this, each for its own folder: {names}"
        yield from (*_prose(words, width, styled.ACCENT), Line())
    elif dialog.reason:
        yield from (*_prose(dialog.reason, width, styled.MUTED), Line())
    match dialog.form:
        case Form.COMMAND:
            yield from _verbatim(dialog.text, width, styled.BOLD, "$ ")
        case Form.DIFF:
            yield from _diff(dialog.text, width)
        case Form.TEXT if dialog.tool:
            yield Line([Part(dialog.tool, styled.BOLD)])
            yield from _verbatim(dialog.text, width)
        case _:
            yield from _prose(dialog.text, width)
    notes = [*dialog.notes]
    if dialog.kind != Kind.QUESTION and not dialog.is_whole:
        notes.append("This may not be all of it, so it can be allowed only in its pane.")
    yield from [Line()] * bool(notes)
    for note in notes:
        yield from _prose(sentence(note), width, styled.WARNING)


def _choice(choice: Choice, margin: int, width: int) -> Iterator[Line]:
    lines = [*_prose(choice.label, width - margin)]
    lines += _prose(choice.detail, width - margin, styled.MUTED) if choice.detail else ()
    for index, line in enumerate(lines):
        key = Part(f" {'' if index else choice.key}".ljust(margin), styled.KEY, choice.action)
        yield Line([key, *(part._replace(action=choice.action) for part in line.left)])


def _prose(text: str, width: int, style: str = "") -> Iterator[Line]:
    for paragraph in styled.printable(text).split("\n"):
        for line in Text(paragraph).wrap(_CONSOLE, max(width, 2), overflow="fold"):
            yield Line([Part(line.plain.rstrip(), style)])


def _verbatim(text: str, width: int, style: str = "", prompt: str = "  ") -> Iterator[Line]:
    """Every character. A mark tells a line that is broken here from one that was given."""
    for number, line in enumerate(text.expandtabs(4).split("\n")):
        for index, piece in enumerate(chop_cells(line, max(width - 2, 2)) or [""]):
            mark = "↪ " if index else "  " if number else prompt
            yield Line([Part(mark, styled.MUTED), Part(piece, style)])


def _diff(text: str, width: int) -> Iterator[Line]:
    for number, line in enumerate(text.split("\n")):
        if not number and line.startswith("+++ "):
            yield from _verbatim(short_path(line[4:]), width, styled.BOLD)
        elif tone := {"+": "success", "-": "error"}.get(line[:1]):
            for piece in _verbatim(line, width, f"$text-{tone}"):
                yield piece._replace(background=f"on ${tone}-line")
        else:
            yield from _verbatim(line, width, styled.MUTED * line.startswith(("@@", "***")))
