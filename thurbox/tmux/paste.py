"""Pasting a prompt so that, after a crash, tmux itself tells how far it got.

The text and its Enter wait in two buffers. Pasting a buffer spends it: tmux deletes it.
"""

from contextlib import suppress
from typing import Literal, NamedTuple

from thurbox.errors import ThurboxError
from thurbox.tmux.server import NoServer, Tmux
from thurbox.tmux.windows import target, unless

Progress = Literal["nothing", "text", "all", "lost"]

_SERVER = "#{pid}-#{start_time}"


class Paste(NamedTuple):
    """One prompt on its way into the window `key`. Its buffers' names start with `name`."""

    tmux: Tmux
    key: str
    name: str

    def load(self, text: str) -> str:
        """Fill both buffers, and return the identity of the server that holds them."""
        words = ["load-buffer", "-b", self._text, "-", ";", "set-buffer", "-b", self._enter, "\r"]
        return self.tmux.run(*words, ";", "display-message", "-p", _SERVER, stdin=text.encode())

    def spend(self, *, text: bool, enter: bool) -> None:
        """Paste the text, the Enter or both, deleting each buffer. A dead pane gets nothing."""
        where = ["-t", target(self.key)]
        # In copy mode a paste loses its brackets. -r keeps newlines from turning into Enter.
        words = ["copy-mode", "-q", *where]
        if text:
            words += [";", "paste-buffer", "-d", "-p", "-r", "-b", self._text, *where]
        if enter:
            words += [";", "paste-buffer", "-d", "-b", self._enter, *where]
        # Pasting into a dead pane crashes tmux 3.3a.
        try:
            self.tmux.run(*unless(self.key, "pane_dead", words))
        except ThurboxError as error:
            if "pane_dead" not in str(error):
                raise

    def progress(self, server: str) -> Progress:
        """How much has been pasted, going by the buffers that are left on that server."""
        try:
            identity, buffers = self.tmux.ask(
                [["display-message", "-p", _SERVER], ["list-buffers", "-F", "#{buffer_name}"]]
            )
        except NoServer:
            return "lost"
        if identity != server or buffers is None:
            return "lost"
        left = buffers.split("\n")
        return "nothing" if self._text in left else "text" if self._enter in left else "all"

    def discard(self) -> None:
        """Delete whichever buffers are left."""
        self.tmux.ask([["delete-buffer", "-b", name] for name in (self._text, self._enter)])

    @property
    def _text(self) -> str:
        return f"{self.name}-text"

    @property
    def _enter(self) -> str:
        return f"{self.name}-enter"


def delete_buffers(tmux: Tmux, containing: str) -> None:
    """Delete the buffers whose names hold this text, such as those that a killed sender left."""
    from libtmux.exc import LibTmuxException

    with suppress(NoServer), tmux.libtmux() as server:
        for name in server.list_buffers(format_string="#{buffer_name}"):
            if containing in name:
                # A sender that is still running may have pasted it since.
                with suppress(LibTmuxException):
                    server.delete_buffer(buffer_name=name)
