"""A session's terminal: reading it, pressing keys in it, attaching to it, and a shell beside it."""

from collections.abc import Sequence

from thurbox.agents.plain import USER_SHELL
from thurbox.errors import ThurboxError, UsageError
from thurbox.hosts.jobs import has_jobs
from thurbox.hosts.processes import mark_command
from thurbox.model import State
from thurbox.ops.core import Core
from thurbox.ops.environment import login_sockets, write_script
from thurbox.ops.keeper_launch import ensure_keeper
from thurbox.ops.refs import reloaded, require_live
from thurbox.ops.sessions.attach_typing import noting_drafts
from thurbox.ops.sessions.attaching import attach_window
from thurbox.ops.sessions.boxes.last_screen import kept_text
from thurbox.ops.sessions.commands import enter_and_exec, session_prelude, session_variables
from thurbox.ops.sessions.launch import open_scripts
from thurbox.ops.sessions.ordering import mark_used
from thurbox.ops.sessions.sleep import kept_awake
from thurbox.ops.state.attention import Viewing
from thurbox.ops.state.off_screen import off_screen
from thurbox.ops.state.refresh import refresh
from thurbox.ops.state.turns import note_typing
from thurbox.ops.state.watching import changes
from thurbox.store.sessions import Session
from thurbox.tmux import windows
from thurbox.tmux.keypresses import send_keys
from thurbox.tmux.windows import NewWindow, Window, list_windows, shell_key

DEFAULT_CAPTURE_LINES = 200
MAX_CAPTURE_LINES = 10_000
MAX_KEY_CHARACTERS = 4096
_ANSWER_SECONDS = 2.0
_MOVES = ("Up", "Down", "Left", "Right", "Tab")


def capture(
    core: Core, session: Session, lines: int = DEFAULT_CAPTURE_LINES, *, ansi: bool = False
) -> dict[str, object]:
    if not 1 <= lines <= MAX_CAPTURE_LINES:
        raise UsageError(f"the number of lines must be from 1 to the limit of {MAX_CAPTURE_LINES}")
    try:
        output = windows.capture(core.tmux(session.host), session.id, lines, ansi=ansi)
    except ThurboxError:
        if (kept := kept_text(session, lines, ansi=ansi)) is None:
            _window(core, session)
            raise
        output = kept
    else:
        output = "\n".join([*off_screen(core, session, lines - output.count("\n") - 1), output])
    return {
        "session_id": session.id,
        "session_name": session.name,
        "lines": lines,
        "output": output,
    }


def check_keys(core: Core, session: Session, keys: Sequence[str]) -> None:
    """Refuse keys that could not be pressed, and bring the session's state up to date."""
    if sum(map(len, keys)) > MAX_KEY_CHARACTERS:
        raise UsageError(
            f"more than the limit of {MAX_KEY_CHARACTERS} characters of keys; "
            "for text, use `session send`"
        )
    if _window(core, session).dead:
        raise ThurboxError(f"session {session.name!r} has exited; restart it first")
    refresh(core, [session])


def press_keys(core: Core, session: Session, keys: Sequence[str]) -> None:
    """Press keys. Each is one as tmux names it, such as Enter or C-c, or else text to type."""
    check_keys(core, session, keys)
    asked_at = session.state_since
    # Not between a prompt's paste and its Enter.
    with kept_awake(core, session), core.lock(f"deliver-{session.id}").held():
        if any(key not in ("Enter", "Escape", "C-c", "C-u") for key in keys):
            note_typing(core, session.id)
        send_keys(core.tmux(session.host), session.id, keys)
    if session.state == State.BLOCKED and not all(key in _MOVES for key in keys):
        # Or a script's next look would still see this dialog, and answer it a second time.
        for _ in changes(core, [session], _ANSWER_SECONDS):
            if reloaded(session).state_since != asked_at:
                break


def attach(core: Core, session: Session, shell: bool = False) -> None:
    """Give this terminal to the session, until the user presses an exit key."""
    login_sockets(core).take_over()
    key = open_shell(core, session) if shell else _window(core, session).key
    if shell:
        return attach_window(core, session, key, f"{session.name} (shell)")
    with Viewing(core, session.id), core.lock(f"attached-{session.id}").held(shared=True):
        try:
            with kept_awake(core, session), noting_drafts(core, session):
                ensure_keeper(core)
                attach_window(core, session, key, session.name)
        finally:
            refresh(core, [session])
            mark_used(session.id)
    return None


def open_shell(core: Core, session: Session) -> str:
    """Make sure of a shell in the session's folder and environment, and return its window's key."""
    tmux, key = core.tmux(session.host), shell_key(session.id)
    with core.lock(f"session-{session.id}").held():
        session = require_live(session)
        if (window := list_windows(tmux).get(key)) and not window.dead:
            return key
        tmux.ensure_server(core.config.settings.scrollback_lines)
        lines = [
            mark_command(session.id),
            *session_prelude(tmux.host, session, session_variables(core, session), session.cwd),
            *enter_and_exec(session.workspace or session.cwd, USER_SHELL),
        ]
        argv = write_script(tmux.host, session.id, lines)
        open_scripts(core, session.host, [NewWindow(key, "shell", argv)])
    return key


def with_busy_shells(core: Core, sessions: Sequence[Session]) -> set[str]:
    """The ids of those in whose shell something is running."""
    # Of another host the last listing will do, since its link may have gone silent just now.
    servers = {s.host: core.tmux(s.host) for s in sessions}
    listed = {
        name: list_windows(t) if t.host.is_local else t.windows for name, t in servers.items()
    }
    shells = ((s, listed[s.host].get(shell_key(s.id))) for s in sessions)
    return {
        s.id
        for s, w in shells
        if w and not w.dead and has_jobs(core.host(s.host), w.pid, detaches=False)
    }


def _window(core: Core, session: Session) -> Window:
    window = list_windows(core.tmux(session.host)).get(session.id)
    if window is None:
        raise ThurboxError(f"session {session.name!r} is stopped; restart it first")
    return window
