"""A session's agent in a pane, with what its frame says of it."""

from collections.abc import Sequence

from thurbox.model import State
from thurbox.ops.state.overview import SessionInfo
from thurbox.store.sessions import Sleep
from thurbox.tui.look import styled
from thurbox.tui.look.hints import Hint, hint_parts
from thurbox.tui.look.sessions import (
    agent_and_host,
    attention_reason,
    headline,
    memory_use,
    no_window_text,
    shared_worktree_note,
    work_summary,
)
from thurbox.tui.look.styled import Part
from thurbox.tui.pane.terminal import TerminalPane
from thurbox.tui.ui import Ui
from thurbox.tui.widgets.frames import label


def show_agent(ui: Ui, pane: TerminalPane, session: SessionInfo, note: Sequence[Part] = ()) -> None:
    """Show a session's window in a pane, and label it. `note` ends the title."""
    pane.show(session.host, session.id, no_window_text(session, ui.keymap))
    about = [agent_and_host(session), session.role, session.access, session.branch]
    wake = f"{ui.keymap.face('open')} wakes it"
    about.append(wake if session.sleep == Sleep.ASLEEP else memory_use(session))
    facts = styled.joined([*([Part(fact)] for fact in about if fact), work_summary(session)])
    # A question is in the pane already.
    reason = attention_reason(session) if session.state != State.BLOCKED else []
    title = styled.joined([headline(session), shared_worktree_note(session), note])
    label(pane, title, leave_hint(ui, pane) or reason or facts)


def leave_hint(ui: Ui, pane: TerminalPane) -> list[Part]:
    """How to get back to the list, if this pane is being typed into."""
    return hint_parts(ui.keymap, Hint("leave")) if ui.app.main.typing is pane else []
