"""The entry point of thurbox-cli, and the one place where errors become messages and exit codes."""

import gc
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress

import click

from thurbox import __version__
from thurbox.cli.framework import Group, opened_core
from thurbox.cli.output import show
from thurbox.errors import Requested, ThurboxError, UsageError, expected
from thurbox.ops.plain_text import brief, printable

INTERRUPTED = 130

cli = Group(
    "thurbox-cli",
    help="Drive thurbox from scripts and agents.\n\n"
    "Prints tables on a terminal and JSON down a pipe. REF is a session's id, its name, or the "
    "start of its id. For TEXT, - reads standard input.",
    lazy={
        "session": "session",
        "project": "project",
        "prompt": "prompt",
        "question": "question",
        "message": "message",
        "task": "task",
        "schedule": "schedule",
        "service": "service",
        "review": "review",
        "watch": "waiting",
        **dict.fromkeys(("search", "digest"), "catching_up"),
        "request": "request",
        "usage": "usage",
        "quota": "usage",
        **dict.fromkeys(("role", "mcp-server", "skill"), "presets"),
        "agent": "agent",
        "integrations": "integrations",
        "host": "host",
        **dict.fromkeys(("containerfile", "vm", "vm-image"), "boxes"),
        "lead-skill": "setup",
        "editor": "setup",
        "config": "setup",
        "doctor": "setup",
        "completion": "setup",
        "version": "setup",
    },
)
click.version_option(__version__, message="thurbox %(version)s")(cli)


def main() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # The caller closed it.
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
        getattr(sys, name).reconfigure(errors="replace")
    # As with Ctrl+C: end what it started, and undo what it has half done.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        code = exit_code_of(lambda: cli.main(prog_name="thurbox-cli", standalone_mode=False))
    finally:
        if core := opened_core():
            with suppress(Exception):  # An upgrade may just have taken its code away.
                from thurbox.ops.environment import login_sockets
                from thurbox.ops.keeper_launch import ensure_keeper

                with suppress(OSError, ThurboxError):
                    login_sockets(core).mend()
                ensure_keeper(core)
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # Or Python would try again on the way out, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    gc.freeze()  # Saves a last collection of everything, on the way out.
    sys.exit(code)


def exit_code_of(work: Callable[[], int | None]) -> int:
    try:
        code = work()
        sys.stdout.flush()
        return code or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return UsageError.exit_code
    except click.UsageError as error:
        hint = f" See `{error.ctx.command_path} --help`." if error.ctx else ""
        message = " ".join(error.format_message().split())
        end = "" if message.endswith((".", "?")) else "."
        return _fail(f"{message}{end}{hint}", UsageError.exit_code)
    except click.ClickException as error:
        return _fail(error.format_message(), error.exit_code)
    except Requested as requested:
        show(requested.result, str(requested))
        return 0
    except click.exceptions.Exit as ending:  # After --help, in a call that was relayed.
        return ending.exit_code
    except click.Abort:
        return INTERRUPTED
    except BrokenPipeError:
        return 1
    except Exception as error:
        if (known := expected(error)) is None:
            raise
        return _fail(str(known), known.exit_code)


def _fail(message: str, code: int) -> int:
    with suppress(OSError):
        print(f"error: {printable(brief(message))}", file=sys.stderr)
    return code
