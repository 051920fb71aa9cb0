"""Attaching to a window, with what tmux cannot do itself: the system's clipboard, and images."""

import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial

from thurbox.config.keys import Keymap
from thurbox.errors import ThurboxError
from thurbox.hosts import desktop
from thurbox.hosts.terminal_relay import replacing_pastes
from thurbox.ops.core import Core
from thurbox.ops.sessions.pasted_images import bring_over, may_be_images
from thurbox.store.sessions import Session
from thurbox.tmux import colours
from thurbox.tmux.attach import attach, show_message
from thurbox.tmux.copies import taking_copies


def attach_window(core: Core, session: Session, key: str, label: str) -> None:
    """Give this terminal to one of a session's windows, until the user leaves it."""
    tmux, answers = core.tmux(session.host), colours.ask_terminal()
    leave = Keymap(core.config.settings.keys).keys["leave"]
    relay: AbstractContextManager[None] = nullcontext()
    if key == session.id and not tmux.host.is_local and os.isatty(0):
        relay = replacing_pastes(partial(_paths_there, core, session))
    with taking_copies(tmux, key, partial(desktop.copy_text, core.host())), relay:
        attach(tmux, key, label, leave, answers)


def _paths_there(core: Core, session: Session, pasted: str) -> Iterator[str]:
    """Copy a paste's images to the session's host, and yield their paths there."""
    if not may_be_images(pasted):
        return
    try:
        texts, pause = bring_over(core, session, pasted)
    except ThurboxError as error:
        with suppress(ThurboxError):
            show_message(core.tmux(session.host), session.id, str(error))
    else:
        yield from texts
        time.sleep(pause)
