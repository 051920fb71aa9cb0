"""Give this whole terminal to one window, until the user leaves it."""

import os

from thurbox.errors import ThurboxError
from thurbox.tmux.server import Tmux
from thurbox.tmux.windows import target


def attach(tmux: Tmux, key: str, label: str) -> None:
    """Attach, and wait until the user detaches. tmux.conf has the keys and the status line."""
    where = ("-t", target(key))
    # The label is the user's text, so it is no argument. "#" would start a style.
    tmux.source(("set-option", *where, "@label", f" {label.replace('#', '##')} "))
    with tmux.libtmux() as server:
        server.session_at(target(key)).set_option("status", "on")
        # A pane may have fixed the size. It takes it back once it sees this and no terminal.
        server.window_at(target(key)).set_option("window-size", "latest")
    true_colour = os.environ.get("COLORTERM") in ("truecolor", "24bit")
    features = "256,clipboard,extkeys" + (",RGB" if true_colour else "")
    client = tmux.argv("-N", "-T", features, "attach-session", *where)
    if tmux.host.run_on_terminal(client, expendable=True):
        tmux.host.require_terminal()
        raise ThurboxError(tmux.host.located("tmux lost or could not use this terminal"))


def last_key_time(tmux: Tmux, key: str) -> int | None:
    """When a terminal attached to this window last sent a key, in seconds. None if none is."""
    terminals = "#{?client_control_mode,,#{client_activity}}"
    (times,) = tmux.ask([["list-clients", "-t", target(key), "-F", terminals]])
    return max(map(int, (times or "").split()), default=None)


def cursor_column(tmux: Tmux, key: str) -> int | None:
    (column,) = tmux.ask([["display-message", "-p", "-t", target(key), "#{cursor_x}"]])
    return int(column) if column and column.strip() else None
