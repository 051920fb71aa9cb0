"""The `session` verbs that put something into a session."""

import sys
from typing import Any

import click

from thurbox.cli.framework import REF, SECONDS, TEXT, core, find, verb
from thurbox.cli.output import note, show
from thurbox.errors import ThurboxError, UsageError
from thurbox.model import ENDED, SIGNALLED


@verb()
@click.argument("ref", type=REF)
@click.argument("prompt", type=TEXT, metavar="TEXT")
@click.option("--wait", is_flag=True, help="Return when its turn ends, blocks or fails.")
@click.option("--timeout", type=SECONDS, help="Stop waiting after this many seconds.")
@click.option("--now", is_flag=True, help="Pass the queue, and steer an agent that is working.")
@click.option("--raw", is_flag=True, help="Let a leading / or ! be a command of the agent's.")
@click.option("--key", help="Sending again with the same key sends nothing new.")
@click.option("--checkout", type=REF, help="First move it into this session's checkout, or `self`.")
def send(
    ref: str,
    prompt: str,
    wait: bool,
    timeout: float | None,
    now: bool,
    raw: bool,
    key: str | None,
    checkout: str | None,
) -> None:
    """Send a prompt. It is delivered once, when the agent can take it."""
    from thurbox.ops.prompts import sending
    from thurbox.ops.prompts.queue import sent_object

    if timeout is not None and not wait:
        raise UsageError("--timeout goes with --wait")
    session = find(ref)
    how: dict[str, Any] = {"raw": raw, "steer": now, "key": key, "wants_reply": wait}
    if checkout is None:
        sent = sending.send(core(), session, prompt, **how)
    else:
        from thurbox.ops.sessions.moving import send_in_checkout

        sent = send_in_checkout(core(), session, prompt, checkout, **how)
    note(sent.notes)
    if not wait:
        result = sent_object(sent.prompt, session)
        return show(result, f"Prompt {sent.prompt.id} is {sent.prompt.status}.")
    from thurbox.ops.prompts.waiting import wait_for_reply

    result = wait_for_reply(core(), sent.prompt, session, timeout)
    detail = result.get("error") or result.get("question") or result["reply"]
    return show(result, "\n".join(filter(None, (f"[{result['state']}]", detail))))


@verb(context_settings={"ignore_unknown_options": True})
@click.argument("ref", type=REF)
@click.argument("names", nargs=-1, required=True, metavar="KEY...")
def keys(ref: str, names: tuple[str, ...]) -> None:
    """Press keys, for example to answer a dialog: Enter, Escape, Down, C-c, or text."""
    from thurbox.ops.sessions.terminal import press_keys

    session = find(ref)
    press_keys(core(), session, names)
    show({"sent": True, "session_id": session.id, "session_name": session.name}, "Pressed.")


@verb()
@click.option("--state", required=True, type=click.Choice([state.value for state in SIGNALLED]))
@click.option("--session", "ref", type=REF, help="By default, the session that this runs in.")
def signal(state: str, ref: str | None) -> None:
    """Report an agent's state."""
    from thurbox.ops.refs import given_or_caller
    from thurbox.ops.state import refresh

    session = given_or_caller(core(), ref, "--session")
    refresh.signal(core(), session, state)
    state = session.state if session.state in ENDED else state
    result = {"signaled": True, "session_id": session.id, "session_name": session.name}
    show({**result, "state": state}, f"{session.name} is {state}.")


@verb()
@click.argument("ref", type=REF)
@click.option("--shell", is_flag=True, help="Attach to a shell beside the agent.")
def attach(ref: str, shell: bool) -> None:
    """Give this terminal to a session. Ctrl+\\ or F12 returns."""
    from thurbox.ops.sessions import terminal

    session = find(ref)
    if not sys.stdin.isatty():
        raise ThurboxError("attach needs a terminal; from a script, use `send` and `capture`")
    terminal.attach(core(), session, shell)
