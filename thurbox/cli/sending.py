"""The `session` verbs that put something into a session."""

import sys
from typing import Any, Literal

import click

from thurbox.cli.framework import REF, SECONDS, TEXT, core, find, verb
from thurbox.cli.output import note, show
from thurbox.errors import ThurboxError, UsageError
from thurbox.model import SIGNALLED


@verb()
@click.argument("ref", type=REF)
@click.argument("prompt", type=TEXT, metavar="TEXT")
@click.option("--wait", is_flag=True, help="Return when its turn ends, blocks or fails.")
@click.option("--timeout", type=SECONDS, help="Stop waiting after this many seconds.")
@click.option("--now", is_flag=True, help="Pass the queue, and steer an agent that is working.")
@click.option("--raw", is_flag=True, help="Let a leading / or ! be a command of the agent's.")
@click.option("--key", help="Sending again with the same key sends nothing new.")
@click.option("--checkout", type=REF, help="First move it into this session's checkout, or `self`.")
def send(ref: str, prompt: str, **how: Any) -> None:
    """Send a prompt. It is delivered once, when the agent can take it."""
    from thurbox.ops.actions import prompts

    result, _ = prompts.send(core(), find(ref), prompt, tell=note, **how)
    if not how["wait"]:
        status = "queued" if result["queued"] else "sent"
        return show(result, f"Prompt {result['prompt_id']} is {status}.")
    detail = result.get("error") or result.get("question") or result["reply"]
    return show(result, "\n".join(filter(None, (f"[{result['state']}]", detail))))


@verb("continue")
@click.argument("ref", type=REF, required=False)
@click.option("--all", "everything", is_flag=True, help="Every failed or interrupted session.")
def continue_(ref: str | None, everything: bool) -> int:
    """Tell a session to go on after a failed turn, or one that a reboot interrupted."""
    from thurbox.ops.actions import prompts

    if (ref is None) != everything:
        raise UsageError("give either REF or --all")
    if ref is not None:
        result = prompts.continue_session(core(), find(ref))
        show(result, f"Told {result['session_name']} to go on.")
        return 0
    results = prompts.continue_all(core())
    show(results, columns=("session_name", "sent", "queued", "error"))
    return 1 if any(result["error"] for result in results) else 0


@verb(context_settings={"ignore_unknown_options": True})
@click.argument("ref", type=REF)
@click.argument("names", nargs=-1, required=True, metavar="KEY...")
def keys(ref: str, names: tuple[str, ...]) -> None:
    """Press keys, for example to answer a dialog: Enter, Escape, Down, C-c, or text."""
    from thurbox.ops.actions.terminal import press_keys

    show(press_keys(core(), find(ref), names), "Pressed.")


@verb()
@click.option("--state", required=True, type=click.Choice([state.value for state in SIGNALLED]))
@click.option("--session", "ref", type=REF, help="By default, the session that this runs in.")
def signal(state: Literal["working", "blocked", "done", "idle"], ref: str | None) -> None:
    """Report an agent's state."""
    from thurbox.ops.actions import states
    from thurbox.ops.refs import given_or_caller

    result = states.signal(core(), given_or_caller(core(), ref, "--session"), state)
    show(result, f"{result['session_name']} is {result['state']}.")


@verb()
@click.argument("ref", type=REF)
@click.option("--shell", is_flag=True, help="Attach to a shell beside the agent.")
def attach(ref: str, shell: bool) -> None:
    """Give this terminal to a session. Ctrl+\\ or F12 returns."""
    from thurbox.ops.actions import terminal

    session = find(ref)
    if not sys.stdin.isatty():
        raise ThurboxError("attach needs a terminal; from a script, use `send` and `capture`")
    terminal.attach(core(), session, shell)
