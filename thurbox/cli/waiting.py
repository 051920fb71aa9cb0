"""The verbs that wait: `session wait`, `session exec`, `session loop` and `watch`."""

import json
import select
import sys

import click

from thurbox.cli.framework import ID, REF, SECONDS, TEXT, core, find, verb
from thurbox.cli.output import show, wants_text
from thurbox.cli.several import find_all

timeout_option = click.option("--timeout", type=SECONDS, help="Give up after this many seconds.")


@verb()
@click.argument("refs", type=REF, nargs=-1, required=True, metavar="REF...")
@click.option("--any", "any_one", is_flag=True, help="Return as soon as one of them is there.")
@click.option(
    "--for",
    "states",
    metavar="STATE,...",
    default="done,idle,blocked,failed",
    show_default=True,
    help="`finished` means `done`, and `waiting` means `blocked`.",
)
@timeout_option
def wait(refs: tuple[str, ...], any_one: bool, states: str, timeout: float | None) -> None:
    """Wait until a session, or each of several, is in one of some states."""
    from thurbox.ops.actions import waiting

    found = waiting.wait_for_several(core(), find_all(refs), states.split(","), timeout, any_one)
    text = "\n".join(f"{session['name']} is {session['state']}." for session in found)
    show(found[0] if len(refs) == 1 else found, text)


@verb("exec")
@click.argument("ref", type=REF)
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")
@timeout_option
def exec_(ref: str, command: tuple[str, ...], timeout: float | None) -> int:
    """Run a command in a session's folder and environment, and exit as it did."""
    from thurbox.ops.actions.checking import exec_in_session

    result = exec_in_session(core(), find(ref), command, timeout)
    if wants_text():
        sys.stdout.write(result["stdout"])
        sys.stderr.write(result["stderr"])
    else:
        show(result)
    return int(result["exit_code"])


@verb()
@click.argument("ref", type=REF)
@click.option("--check", help="A command line. By default, the project's check.")
@click.option("--prompt", type=TEXT, help="What to say before the check's output.")
@click.option("--max", "most", type=click.IntRange(0), default=5, show_default=True, help="Rounds.")
def loop(ref: str, check: str | None, prompt: str | None, most: int) -> int:
    """Send a check's failure back to the agent until it passes. Exits 1 if it never does."""
    from thurbox.ops.actions import checking

    result = checking.loop(core(), find(ref), check, prompt, most)
    verdict = "Passed" if result["passed"] else f"{result['output']}\nStill failing"
    show(result, f"{verdict} after {result['rounds']} round(s).")
    return 0 if result["passed"] else 1


@verb()
@click.option(
    "--after", "--since", "after", type=ID, help="Resume after this event; 0 is the start."
)
@click.option("--session", "ref", type=REF, help="Only this session's events.")
@click.option("--timeout", type=SECONDS, help="Stop after this many seconds.")
def watch(after: int | None, ref: str | None, timeout: float | None) -> None:
    """Print events as they happen, one JSON object a line."""
    from thurbox.ops.actions import waiting
    from thurbox.ops.state.watching import interruption

    interruption.set(_stop_if_unread)
    for event in waiting.watch(core(), find(ref, deleted=True) if ref else None, after, timeout):
        print(json.dumps(event), flush=True)


def _stop_if_unread() -> None:
    """Or `watch | head -1` would last until some later event met the closed pipe."""
    output = select.poll()
    output.register(sys.stdout, select.POLLHUP)
    if any(news & (select.POLLERR | select.POLLHUP) for _, news in output.poll(0)):
        raise BrokenPipeError
