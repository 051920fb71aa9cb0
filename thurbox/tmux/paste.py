"""Pasting a prompt so that, after a crash, tmux itself tells how far it got.

The text and its Enter wait in two buffers. Pasting a buffer spends it: tmux deletes it.
Any pieces that go before the text are pasted by the same command as it is.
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
    pieces: int = 1  # A CLI may want an image's path as a paste of its own.

    def load(self, *pieces: str) -> str:
        """Fill the buffers, and return the identity of the server that holds them."""
        *leading, text = pieces
        for buffer, piece in zip(self._leading, leading, strict=True):
            self.tmux.run("load-buffer", "-b", buffer, "-", stdin=piece.encode())
        words = ["load-buffer", "-b", self._text, "-", ";", "set-buffer", "-b", self._enter, "\r"]
        return self.tmux.run(*words, ";", "display-message", "-p", _SERVER, stdin=text.encode())

    def spend(self, *, text: bool, enter: bool) -> None:
        """Paste the text, the Enter or both, deleting each buffer. A dead pane gets nothing."""
        where = ["-t", target(self.key)]
        # In copy mode a paste loses its brackets. -r keeps newlines from turning into Enter.
        words = ["copy-mode", "-q", *where]
        for buffer in [*self._leading, self._text] if text else ():
            words += [";", "paste-buffer", "-d", "-p", "-r", "-b", buffer, *where]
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
        """Delete what is left of its buffers, however many pieces it had."""
        (buffers,) = self.tmux.ask([["list-buffers", "-F", "#{buffer_name}"]])
        own = [name for name in (buffers or "").split("\n") if name.startswith(f"{self.name}-")]
        if own:
            self.tmux.ask([["delete-buffer", "-b", name] for name in own])

    @property
    def _leading(self) -> list[str]:
        return [f"{self.name}-piece{number}" for number in range(1, self.pieces)]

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
