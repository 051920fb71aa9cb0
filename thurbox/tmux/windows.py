"""Listing, opening, closing and capturing the windows in which sessions run.

Each window sits alone in a tmux session whose name is its key: a thurbox session's id, or that with
a suffix. tmux refuses a second session of one name, so nothing is ever launched twice, and a key,
unlike a pane id, cannot come to mean another window after the server restarts.
"""

import signal
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from thurbox.errors import HostUnreachable, ThurboxError, TimedOut
from thurbox.tmux.server import Command, NoServer, Tmux

Size = tuple[int, int]

DEFAULT_SIZE: Size = (120, 40)
SMALLEST_SIDE = 10
SIZE_KEY = "pane_size"  # of the stored value that overrides the default
CAPTURE = ("capture-pane", "-p")
ASLEEP = "asleep"  # the stage of a window whose agent sleeps

# Each field adds to tmux's work on every pane, so how a pane died is asked only of a dead one.
_DEATH = "?pane_dead,#{pane_dead_status}/#{pane_dead_signal},"
_TITLE = "=512:pane_title"  # A program can set one of a megabyte.
_FIELDS = ("session_name", "pane_pid", _DEATH, "window_activity", "window_name", _TITLE)
_FORMAT = ["-F", "\t".join(f"#{{{field}}}" for field in _FIELDS)]


class Window(NamedTuple):
    """A window as tmux listed it."""

    key: str
    pid: int
    dead: bool
    exit_code: int | None
    last_output: int  # Unix seconds
    launch_id: str
    stage: str  # "trust" or "setup" until the program itself starts, then "" or ASLEEP
    title: str


class NewWindow(NamedTuple):
    """A program to start in a key's window."""

    key: str
    launch_id: str
    argv: Sequence[str]
    stage: str = ""


def target(key: str) -> str:
    """The target of exactly this window. A bare name would also match by prefix."""
    return f"={key}:"


def unless(key: str, flag: str, command: Command) -> Command:
    """Guard a command, so that it fails, naming the flag, if that flag of the window is set.

    tmux itself checks, so nothing can come between. if-shell would never free its commands, so the
    guard sets an option to itself or to a bad value.
    """
    value = f"#{{?{flag},{flag},off}}"
    return ("set-option", "-wF", "-t", target(key), "allow-rename", value, ";", *command)


def shell_key(session_id: str) -> str:
    """The key of the shell window that goes with a session."""
    return f"{session_id}-shell"


def service_key(session_id: str, name: str) -> str:
    """The key of the window in which one of a session's services runs."""
    return f"{session_id}-service-{name}"


def list_windows(tmux: Tmux) -> dict[str, Window]:
    """Every session's window, by key. There are none if the server is not running."""
    try:
        (listing,) = tmux.ask([["list-panes", "-a", *_FORMAT]])
    except NoServer:
        listing = None
    # Names that start with "_" are thurbox's own helpers, such as a dashboard's view.
    lines = (line for line in (listing or "").split("\n")[:-1] if not line.startswith("_"))
    windows = {window.key: window for window in map(_window, lines)}
    tmux.windows = windows
    if any(window.dead and window.exit_code is None for window in windows.values()):
        # tmux can miss a child's end until its next child ends, so give it one.
        tmux.ask([["run-shell", "-b", "true"]])
    return windows


def find_window(tmux: Tmux, key: str) -> Window | None:
    """One window, without the cost of listing them all."""
    try:
        (listing,) = tmux.ask([["list-panes", "-t", target(key), *_FORMAT]])
    except NoServer:
        return None
    return _window(listing.partition("\n")[0]) if listing else None


@lru_cache(maxsize=2048)  # Most lines are the same as in the last listing.
def _window(line: str) -> Window:
    """Parse one line of a listing."""
    key, pid, death, activity, name, title = line.split("\t", 5)
    status, _, killer = death.partition("/")
    exit_code = int(status) if status else _signal_code(killer) if killer else None
    launch_id, _, stage = name.partition("+")
    return Window(key, int(pid), bool(death), exit_code, int(activity), launch_id, stage, title)


def _signal_code(name: str) -> int:
    """The exit code that a shell gives for a signal, which BSD names and Linux numbers."""
    return 128 + (int(name) if name.isdigit() else getattr(signal, f"SIG{name.upper()}", 0))


def open_windows(
    tmux: Tmux, windows: Sequence[NewWindow], size: Size, first: Sequence[Command] = ()
) -> None:
    """Run `first`, then start each program in place of whatever its key's window held before."""
    existing = list_windows(tmux)
    width, height = map(str, size)
    commands: list[list[str]] = []
    for key, launch_id, argv, stage in windows:
        name = f"{launch_id}+{stage}" if stage else launch_id
        if key in existing:
            where = ["-t", target(key)]
            respawn = ["respawn-pane", "-k", *where, "-c", "/", *argv]
            # The title would outlive the program that set it, and pass for the new one's state.
            relabel = ["rename-window", *where, name, ";", "select-pane", *where, "-T", ""]
            commands.append(["copy-mode", "-q", *where, ";", *respawn, ";", *relabel])
        else:
            shape = ["-x", width, "-y", height, "-c", "/"]
            commands.append(["new-session", "-d", "-s", key, "-n", name, *shape, *argv])
    tmux.source(*first, *commands)


def is_watched(tmux: Tmux, key: str) -> bool:
    """Whether a dashboard shows this window, or a terminal is attached to it."""
    flags = "#{||:#{window_linked},#{session_attached}}"
    (answer,) = tmux.ask([["display-message", "-p", "-t", target(key), flags]])
    return answer == "1\n"


def replace_program(tmux: Tmux, window: NewWindow, *, even_if_shown: bool) -> bool:
    """Hang up on a window's program and start another, unless someone is at that window."""
    key, where = window.key, ["-t", target(window.key)]
    command: Command = [
        *("respawn-pane", "-k", *where, "-c", "/", *window.argv, ";"),
        *("rename-window", *where, f"{window.launch_id}+{window.stage}"),
    ]
    guards = ["pane_dead", "session_attached", *([] if even_if_shown else ["window_linked"])]
    for flag in guards:
        command = unless(key, flag, command)
    try:
        tmux.source(command)
    except ThurboxError as error:
        if any(flag in str(error) for flag in guards):
            return False
        raise
    return True


def close_windows(tmux: Tmux, keys: Sequence[str]) -> None:
    """Kill these windows. One that has gone already is no error."""
    for key in keys:
        try:
            with tmux.libtmux() as server:
                server.window_at(target(key)).kill()
        except (HostUnreachable, TimedOut):
            raise
        except ThurboxError:
            if key in list_windows(tmux):
                raise


def close_on_exit(tmux: Tmux, key: str) -> None:
    """Have a window go when its program ends, rather than keep its last screen."""
    with tmux.libtmux() as server:
        server.window_at(target(key)).set_option("remain-on-exit", "off")


def capture_command(key: str, *flags: str) -> Command:
    return (*CAPTURE, "-t", target(key), *flags)


def capture(tmux: Tmux, key: str, lines: int, *, ansi: bool = False) -> str:
    """The last `lines` lines of history and screen, with wrapped lines joined."""
    styles = ["-e"] if ansi else []
    text = tmux.run(*capture_command(key, "-J", *styles, "-S", f"-{lines}"))
    return "\n".join(line.rstrip() for line in text.rstrip().split("\n")[-lines:])
