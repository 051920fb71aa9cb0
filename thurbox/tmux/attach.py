"""Give this whole terminal to one window, until the user leaves it."""

import os

from thurbox.errors import ThurboxError
from thurbox.tmux.server import Tmux
from thurbox.tmux.windows import target


def attach(tmux: Tmux, key: str, label: str) -> None:
    """Blocks. The keys that work meanwhile, and the line that names them, are in tmux.conf."""
    where = ("-t", target(key))
    prepare = (
        # "#" would start a style in the status line.
        *("set-option", *where, "@label", f" {label.replace('#', '##')} ", ";"),
        *("set-option", *where, "status", "on", ";"),
        # A pane may have fixed the size. It takes it back once it sees this and no terminal.
        *("set-option", "-w", *where, "window-size", "latest"),
    )
    tmux.source(prepare)
    true_colour = os.environ.get("COLORTERM") in ("truecolor", "24bit")
    features = "256,clipboard,extkeys" + (",RGB" if true_colour else "")
    if tmux.host.run_on_terminal(tmux.argv("-N", "-T", features, "attach-session", *where)):
        raise ThurboxError(tmux.host.located("tmux lost or could not use this terminal"))
