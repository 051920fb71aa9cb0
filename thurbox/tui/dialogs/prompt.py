"""Writing a prompt to one session or several."""

from collections.abc import Callable, Sequence

from thurbox.errors import ThurboxError
from thurbox.ops.actions import prompts
from thurbox.ops.actions.framework import Json
from thurbox.ops.prompts.queue import check_text
from thurbox.ops.refs import find_session
from thurbox.ops.state.overview import SessionInfo
from thurbox.tui.dialogs.form import Form
from thurbox.tui.dialogs.paragraphs import Paragraphs
from thurbox.tui.look.sessions import list_names, name_or_count
from thurbox.tui.ui import Ui


class PromptForm(Form[list[Json]]):
    def __init__(self, ui: Ui, sessions: Sequence[SessionInfo]) -> None:
        self._ids = frozenset(session.id for session in sessions)
        placeholder = f"To {list_names(sessions)}. It waits until it can be taken."
        self._text = Paragraphs("", ui.drafts.pop(self._ids, ""), placeholder)
        self._sessions = sessions
        self._sent: dict[str, Json] = {}
        super().__init__(
            ui, f"Prompt {name_or_count(sessions)}", "send", [self._text], self._prepare_send
        )

    def begin(self) -> None:
        super().begin()
        self._text.control.select_all()  # Typing replaces a draft that was kept.

    def do_back(self) -> None:
        self.ui.drafts[self._ids] = self._text.value
        super().do_back()

    def _prepare_send(self) -> Callable[[], list[Json]]:
        text = self._text.value
        check_text(text)
        return lambda: self._send(text)

    def _send(self, text: str) -> list[Json]:
        """Send the prompt to each session that an earlier try did not reach."""
        if len(self._sessions) == 1:
            return [prompts.send(self.ui.core, find_session(self._sessions[0].id), text).result]
        ids = [session.id for session in self._sessions if session.id not in self._sent]
        rows = [find_session(session_id, deleted=True) for session_id in ids]
        results = prompts.send_to_several(self.ui.core, rows, text)
        self._sent |= {result["session_id"]: result for result in results if not result["error"]}
        problems = [result["error"] for result in results if result["error"]]
        if problems:
            reached = f"It went to {len(self._sent)}, but: " if self._sent else ""
            raise ThurboxError(reached + "; ".join(problems))
        return list(self._sent.values())
