"""Reading a session's terminal, pressing keys in it, and attaching to it."""

import shlex
from collections.abc import Sequence
from typing import Annotated, NoReturn, TypedDict

from thurbox.ops.actions.framework import Json, action
from thurbox.ops.core import Core
from thurbox.ops.sessions import terminal
from thurbox.ops.tasks import requests
from thurbox.ops.tasks.answering import moment_of
from thurbox.store.sessions import Session


class Pressed(TypedDict):
    sent: bool
    session_id: str
    session_name: str


@action("session capture")
def capture(core: Core, session: Session, lines: int, *, ansi: bool = False) -> Json:
    return terminal.capture(core, session, lines, ansi=ansi)


def _ask_to_press(core: Core, session: Session, keys: Sequence[str]) -> NoReturn:
    terminal.check_keys(core, session, keys)
    facts = {"session": session.name, "keys": shlex.join(keys), "question": session.question}
    arguments = {"session_id": session.id, "keys": list(keys), "moment": moment_of(session)}
    requests.ask(core, "keys", f"press {facts['keys']} in {session.name}"[:200], facts, arguments)


@action("session keys", tool="press_keys", ask=_ask_to_press)
def press_keys(
    core: Core,
    session: Session,
    keys: Annotated[Sequence[str], "Each is a key, such as Enter, Escape, Down or C-c, or text."],
) -> Pressed:
    """Press keys in a session. They can approve whatever its dialog asks, so do it only for what
    the operator has agreed to. For a prompt, use send_prompt."""
    terminal.press_keys(core, session, keys)
    return Pressed(sent=True, session_id=session.id, session_name=session.name)


@action("session attach")
def attach(core: Core, session: Session, shell: bool = False) -> None:
    """Give this terminal to the session, until the user presses an exit key."""
    terminal.attach(core, session, shell)


@action("dashboard shell")
def open_shell(core: Core, session: Session) -> str:
    """Make sure of a shell beside the agent, and return its window's key."""
    return terminal.open_shell(core, session)
