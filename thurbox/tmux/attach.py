"""Give this whole terminal to one window, until the user leaves it."""

import os
import shlex
from collections.abc import Sequence
from contextlib import suppress

from thurbox.errors import ThurboxError
from thurbox.tmux import colours, frames, leave_keys
from thurbox.tmux.server import Command, Tmux
from thurbox.tmux.windows import target


def attach(
    tmux: Tmux, key: str, label: str, leave: Sequence[str], answers: colours.Answers
) -> None:
    """Attach, and wait until the user presses a key in `leave`. tmux.conf has the status line."""
    where = ("-t", target(key))
    tmux.source(
        _status_text(key, "@label", label),
        colours.attached_command(key, answers.style),
        *leave_keys.binding_commands(tmux, leave),
        *frames.key_commands(key, answers.typed),
    )
    with tmux.libtmux() as server:
        server.session_at(target(key)).set_option("status", "on")
        # A pane may have fixed the size. It takes it back once it sees this and no terminal.
        server.window_at(target(key)).set_option("window-size", "latest")
    true_colour = os.environ.get("COLORTERM") in ("truecolor", "24bit")
    # tmux stops at a name that it does not know, as the last is before 3.4.
    features = "256,clipboard,extkeys,focus" + ",RGB" * true_colour + ",hyperlinks"
    client = tmux.argv("-N", "-T", features, "attach-session", *where)
    code = tmux.host.run_on_terminal(client, expendable=True)
    with suppress(ThurboxError):
        tmux.ask([colours.back_to_theme_command(key)])
    if code:
        tmux.host.require_terminal()
        raise ThurboxError(tmux.host.located("tmux lost or could not use this terminal"))


def show_message(tmux: Tmux, key: str, text: str) -> None:
    """Say something for a while in the status line of a terminal that is attached to a window."""
    # Not with display-message, which tmux 3.3 cannot aim at one terminal.
    clear = f"tmux set-option -u -t {shlex.quote(target(key))} @notice 2>/dev/null || true"
    tmux.source(_status_text(key, "@notice", text), ("run-shell", "-b", "-d", "10", clear))


def _status_text(key: str, option: str, text: str) -> Command:
    """The command that sets a part of the status line. It holds the user's text, so is no argv."""
    return ("set-option", "-t", target(key), option, f" {text.replace('#', '##')} ")  # No styles.


def last_key_time(tmux: Tmux, key: str) -> int | None:
    """When a terminal attached to this window last sent a key, in seconds. None if none is."""
    terminals = "#{?client_control_mode,,#{client_activity}}"
    (times,) = tmux.ask([["list-clients", "-t", target(key), "-F", terminals]])
    return max(map(int, (times or "").split()), default=None)


def cursor_column(tmux: Tmux, key: str) -> int | None:
    (column,) = tmux.ask([["display-message", "-p", "-t", target(key), "#{cursor_x}"]])
    return int(column) if column and column.strip() else None
