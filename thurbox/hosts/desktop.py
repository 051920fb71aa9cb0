"""The desktop at which the user sits, if it is this machine's: its clipboard and its browser."""

import os
import sys
import threading
import webbrowser

from thurbox.errors import TimedOut
from thurbox.hosts.base import Host

_CLIPBOARD = (sys.executable, "-Pm", "thurbox.hosts.clipboard")
_CLIPBOARD_SECONDS = 10
_one_copy_at_a_time = threading.Lock()


def is_here() -> bool:
    """Whether the user can see this machine's desktop. One who came by ssh cannot see a Mac's."""
    if sys.platform == "darwin" or "WSL_DISTRO_NAME" in os.environ:
        return "SSH_CONNECTION" not in os.environ
    return any(map(os.getenv, ("DISPLAY", "WAYLAND_DISPLAY")))


def copy_text(here: Host, text: str) -> bool:
    """Put text on the system's clipboard. False if it did not get there."""
    if not is_here():
        return False
    # xclip stays behind to serve the text, and must not hold our pipes open.
    quietly, data = 'exec "$@" copy >/dev/null 2>&1', text.encode(errors="replace")
    try:
        with _one_copy_at_a_time:
            done = here.sh(
                quietly, *_CLIPBOARD, stdin=data, timeout=_CLIPBOARD_SECONDS, check=False
            )
    except TimedOut:
        return False
    return done.code == 0


def clipboard_image(here: Host) -> bytes | None:
    """The image on the system's clipboard as a PNG, or None if there is none to be had."""
    if not is_here():
        return None
    done = here.run([*_CLIPBOARD, "image"], timeout=_CLIPBOARD_SECONDS, check=False)
    return None if done.code else done.stdout


def open_url(url: str) -> bool:
    """Show an address in the user's browser. False if there is none."""
    # Without a desktop, Python would start a browser in this very terminal.
    return is_here() and webbrowser.open(url)
