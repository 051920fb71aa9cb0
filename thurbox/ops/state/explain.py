"""Why a session is in the state that it is in."""

from typing import Any

from thurbox.model import State
from thurbox.ops.agents import agent_of
from thurbox.ops.core import Core
from thurbox.ops.state.observe import capture_screens
from thurbox.ops.state.readiness import ready_for_prompt
from thurbox.ops.state.turns import status_of
from thurbox.store.sessions import Session

_DECIDERS = {
    State.RUNNING: "the process; this program reports no state",
    State.EXITED: "the process",
    State.STOPPED: "the process",
    State.UNREACHABLE: "its host",
}


def explain(core: Core, session: Session) -> dict[str, Any]:
    """Look at a session afresh, and say what decided its state and which rules match now."""
    holding = ready_for_prompt(core, session)
    agent, status, tmux = agent_of(core, session), status_of(session.id), core.tmux(session.host)
    window = None if session.state == State.UNREACHABLE else tmux.windows.get(session.id)
    rules = []
    if window:
        screen = capture_screens(tmux, [session.id])[session.id]
        for name, pattern in agent.rules.items():
            text = screen.solid if name == "draft" else screen.text
            matches = agent.match(name, window.title if name.startswith("title_") else text)
            rules.append({"name": name, "matches": bool(matches), "pattern": pattern})
    # Until a program sets a title, tmux gives the machine's name.
    reads_title = agent.adapter or any(name.startswith("title_") for name in agent.rules)
    staged = window and window.stage and not session.sleep and "the project's .thurbox.toml"
    return {
        "session_id": session.id,
        "session_name": session.name,
        "state": session.state,
        "decided_by": staged or _DECIDERS.get(session.state) or status.decided_by,
        "error": session.error,
        "question": session.question,
        "prompts_held_because": holding,
        "last_hook": status.edge,
        "terminal_title": window.title if window and reads_title else None,
        "turns_started": status.started,
        "turns_ended": status.ended,
        "last_turn": status.last_end,
        "rules": rules,
    }
