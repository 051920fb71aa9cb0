"""The screen of an agent that sleeps without a pod, and so has no window to show it."""

from thurbox.ops.core import Core
from thurbox.store.review import get_finding, set_finding
from thurbox.store.sessions import Session
from thurbox.tmux.frames import Frame, frame_command, parse_frame
from thurbox.tmux.windows import capture, find_window

_SCREEN = "screen"
_LINES = 200


def keep_screen(core: Core, session: Session) -> None:
    """Store the screen of a sleeping agent whose pod is about to be given back."""
    tmux = core.tmux(session.host)
    if session.sleep and find_window(tmux, session.id):
        texts = [capture(tmux, session.id, _LINES, ansi=ansi) for ansi in (False, True)]
        (frame,) = tmux.ask([frame_command(session.id)])
        set_finding(session.id, _SCREEN, {"texts": texts, "frame": frame})


def kept_text(session: Session, lines: int, *, ansi: bool) -> str | None:
    kept = session.sleep and get_finding(session.id, _SCREEN)
    return "\n".join(kept["texts"][ansi].split("\n")[-lines:]) if kept else None


def kept_frame(key: str) -> Frame | None:
    sleeps = Session.select().where(Session.id == key, Session.sleep.is_null(False)).exists()
    kept = sleeps and get_finding(key, _SCREEN)
    return parse_frame(kept["frame"]) if kept and kept["frame"] else None
