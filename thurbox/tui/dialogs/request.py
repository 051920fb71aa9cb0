"""The card on which the operator approves or denies what an agent has asked for."""

import time
from collections.abc import Callable
from typing import Any, ClassVar

from thurbox.ops.actions import requests
from thurbox.ops.tasks.answering import Expired
from thurbox.store.access import HELD_COMMAND
from thurbox.tui.dialogs.fields import Text
from thurbox.tui.dialogs.form import Form
from thurbox.tui.dialogs.reader import Reader
from thurbox.tui.look import styled
from thurbox.tui.look.hints import Hint
from thurbox.tui.look.styled import Part
from thurbox.tui.look.words import short_path
from thurbox.tui.ui import Ui
from thurbox.tui.widgets.facts import GAP, Fact, fact_table

_HEADINGS = {
    "create": "start a session in a shared worktree",
    "task": "start a task in a shared worktree",
    "move": "move a session into a shared worktree",
    "keys": "press keys",
    "approve": "approve work",
}
_LABELS = {"checkout_of": "Worktree of", "mcp_servers": "MCP servers", "question": "It asks"}
_DECISIVE = ("checkout_of", "access", "keys", "how", "command")
_LONGEST_VALUE = 8000
_SEEN_AFTER_SECONDS = 0.6  # A `y` typed twice must not approve a card that nobody has seen.


class RequestCard(Reader):
    """Shows one request. It answers True once that is decided either way."""

    DEFAULT_CSS = """
    RequestCard #frame { border: round $warning; border-title-color: $text-warning; }
    """
    KEYS: ClassVar = {"y": "yes", "n": "no"}

    def __init__(self, ui: Ui, request: dict[str, Any], others: int, *, follows: bool) -> None:
        """`follows` says that it takes the place of a card that was just answered."""
        wish = _HEADINGS.get(request["kind"], request["summary"])
        heading = f"{request['from_session_name']} asks to {wish}"
        self._is_command = request["kind"] == HELD_COMMAND
        if self._is_command:
            heading = f"Run this as you, with the changes of {request['from_session_name']}?"
        super().__init__(ui, heading, styled.content([]))
        self._request = request
        self._is_busy = False
        self._readable_at = time.monotonic() + _SEEN_AFTER_SECONDS * follows
        self.frame.border_subtitle = f"{others} more waiting" if others else None

    def hints(self) -> list[Hint]:
        yes, no = ("run", "do not run") if self._is_command else ("approve", "deny")
        scroll = [hint for hint in super().hints() if hint == Hint("page_down", "scroll", "↑↓")]
        return [Hint("yes", yes, "y"), Hint("no", no, "n"), *scroll, Hint("back", "later")]

    def begin(self) -> None:
        super().begin()
        facts: list[Fact] = []
        for key, value in self._request["details"].items():
            if key == "change":
                facts += [GAP, ("Change", list(map(_diff_line, value.split("\n"))))]
                continue
            text = short_path(value) if key == "folder" else value
            if (rest := len(text) - _LONGEST_VALUE) > 0:
                text = f"{text[:_LONGEST_VALUE]}… and {rest} more characters"
            style = f"bold {styled.WARNING}" if key in _DECISIVE else ""
            facts.append(
                (_LABELS.get(key, key.capitalize().replace("_", " ")), [Part(text, style)])
            )
        self.text.update(fact_table(self.app, facts))

    async def do_yes(self) -> None:  # type: ignore[override]
        if self._is_busy or time.monotonic() < self._readable_at:
            return
        self._is_busy = True
        self.say("Working…")
        try:
            answer = await self.ui.change(
                lambda: requests.approve_request(self.ui.core, self._request["id"])
            )
        except Expired as error:
            self.ui.flash(f"It has expired: {error}.")
            self.close(True)
        except Exception as error:
            self._is_busy = False
            self.complain(error)
        else:
            self.ui.flash(f"Approved: {self._request['summary']}.")
            if self._is_command:
                self.ui.show_notes(answer["result"]["notes"])
            self.close(True)

    async def do_no(self) -> None:
        reason = Text("Reason", "", "Optional; it goes to the agent")

        def prepare() -> Callable[[], object]:
            text = reason.value
            return lambda: requests.deny_request(self.ui.core, self._request["id"], text)

        if self._is_busy or (time.monotonic() < self._readable_at and self._is_command):
            return
        if self._is_command:  # No agent waits for a reason.
            self._is_busy = True
            try:
                await self.ui.change(prepare())
            finally:
                self.close(True)
        elif await self.ui.ask(Form(self.ui, "Deny", "deny", [reason], prepare)):
            self.close(True)


def _diff_line(line: str) -> Part:
    return Part(
        f"{line}\n", {"+": styled.SUCCESS, "-": styled.ERROR, "@": styled.MUTED}.get(line[:1], "")
    )
