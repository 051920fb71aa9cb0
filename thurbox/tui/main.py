"""`thurbox [PATH]` and `thurbox --demo`."""

import argparse
import atexit
import ctypes
import gc
import os
import sys
from contextlib import suppress

from thurbox import __version__
from thurbox.errors import ThurboxError, expected

_M_ARENA_MAX = -8


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="thurbox",
        description="A dashboard for running many coding agents. Scripts use thurbox-cli.",
    )
    what = parser.add_mutually_exclusive_group()
    what.add_argument("path", nargs="?", metavar="PATH", help="open this folder's project")
    what.add_argument(
        "--demo", action="store_true", help="try it on scripted agents, in a scratch home"
    )
    parser.add_argument("--version", action="version", version=f"thurbox {__version__}")
    given = parser.parse_args()
    codes: list[int] = []  # the dashboard's, once it has closed
    atexit.register(_exit_without_teardown, codes)  # First, so that it runs after all others.
    try:
        codes.append(_run_demo() if given.demo else _run(given.path))
        sys.exit(codes[0])
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        if (known := expected(error)) is None:
            raise
        print("error:", " ".join(str(known).splitlines()), file=sys.stderr)
        sys.exit(known.exit_code)


def _run_demo() -> int:
    from thurbox.demo.main import run_demo

    return run_demo()


def _run(path: str | None) -> int:
    # Importing makes many objects and no garbage, so collecting meanwhile is wasted time.
    gc.disable()
    _keep_heap_small()
    from thurbox.ops import installation
    from thurbox.ops.core import Core
    from thurbox.ops.environment import login_sockets
    from thurbox.ops.sessions.screens import Screens

    core = Core(operator=True)
    if mistakes := core.config.reload():
        raise mistakes[0]
    core.tmux().ensure_server(core.config.settings.scrollback_lines)
    project_id = None
    if path is not None:
        from thurbox.ops.actions.projects import open_project

        project_id = open_project(core, path).id
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise ThurboxError("the dashboard needs a terminal; in a script, use thurbox-cli")
    login_sockets(core).take_over()
    screens = Screens(core)
    screens.connect("local")  # It connects while Textual is imported.
    from thurbox.tui.app import Dashboard
    from thurbox.tui.upgrade import load_code_soon

    app = Dashboard(core, screens, project_id)
    gc.freeze()
    # One full repaint makes thousands of short-lived objects. Collections are therefore rare, so
    # older objects must get their turn soon, or closed dialogs pile up.
    gc.set_threshold(20_000, 1, 1)
    gc.enable()
    load_code_soon(core)
    app.run()
    # It made way for an upgrade, or broke on it.
    if app.return_code and installation.is_replaced():
        installation.become_successor("thurbox")
    return app.return_code or 0


def _exit_without_teardown(codes: list[int]) -> None:
    """End the process before Python takes its modules apart.

    That would freeze the daemon threads, perhaps one in the middle of an import, and any import
    after that, as for a warning, would wait for ever.
    """
    with suppress(OSError):  # The terminal may be gone.
        sys.stdout.flush()
        sys.stderr.flush()
    if codes:
        os._exit(codes[0])


def _keep_heap_small() -> None:
    """glibc gives each thread a heap of its own, and keeps every page that a peak ever used."""
    if not hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        return

    def trim(phase: str, collection: dict[str, int]) -> None:
        if phase == "stop" and collection["generation"] == 2:
            libc.malloc_trim(0)

    libc.mallopt(_M_ARENA_MAX, 1)
    gc.callbacks.append(trim)
