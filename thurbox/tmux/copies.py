"""Taking what a program has copied by OSC 52, or the user in tmux's copy mode.

The `pane-set-clipboard` hook in tmux.conf keeps the text only if its window has the focus
somewhere. It then renames the window, because a control client hears of that on every tmux.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from thurbox.errors import ThurboxError
from thurbox.tmux.control import CONNECTED, ControlClient
from thurbox.tmux.server import Tmux
from thurbox.tmux.windows import unless

_BUFFER = ("-b", "copied")
_IS_ANOTHERS = "#{?#{==:#{@copied_by},#{window_id}},,another}"


def take_copy(tmux: Tmux, key: str) -> str | None:
    """The text that this window copied last, which tmux then forgets. None if there is none."""
    take = ("save-buffer", *_BUFFER, "-", ";", "delete-buffer", *_BUFFER)
    with suppress(ThurboxError):
        return tmux.run(*unless(key, _IS_ANOTHERS, take))
    return None


@contextmanager
def taking_copies(tmux: Tmux, key: str, on_copy: Callable[[str], object]) -> Iterator[None]:
    """Give `on_copy` each text that the window copies meanwhile, on another thread."""
    control = ControlClient(tmux, f"_view-{os.urandom(6).hex()}")

    def on_notice(words: list[str]) -> None:
        # It may have copied while this client was connecting.
        if words[0] in (CONNECTED, "%unlinked-window-renamed") and (text := take_copy(tmux, key)):
            on_copy(text)

    threading.Thread(target=control.listen, args=[on_notice], daemon=True).start()
    try:
        yield
    finally:
        control.close()
