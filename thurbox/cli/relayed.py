"""thurbox-cli as the relay runs it: HOST and the call's name as arguments, the call on stdin."""

import io
import math
import sys
from contextlib import redirect_stdout
from typing import Any

import click

from thurbox.cli.framework import core
from thurbox.cli.main import cli, exit_code_of
from thurbox.errors import TimedOut
from thurbox.ops.remote import relay_calls
from thurbox.ops.remote.relay_calls import ASK_AGAIN, Answer, Call

_LONGEST_PAUSE = 60


def run(host: str, name: str) -> int:
    core()
    call = relay_calls.parse_call(host, sys.stdin.buffer.read())
    core().caller_id = call.session_id
    sys.stdin = io.TextIOWrapper(io.BytesIO(call.stdin))
    context = _parse(call)
    verb = context.command_path.removeprefix(f"{cli.name} ")
    relay_calls.check_arguments(host, verb, context.params)
    if not verb.startswith("message "):
        context.command.invoke(context)
        return 0
    if (patience := _stop_waiting(context.params)) is not None:
        context.params["wait"] = 0
    try:
        relay_calls.Receipts(host).once(name, lambda: _captured(context))
    except TimedOut:
        if patience is None or call.waited >= patience:
            raise TimedOut(f"timed out after {patience:g} s; there is no mail") from None
        print(math.ceil(min(patience - call.waited, _LONGEST_PAUSE)))
        return ASK_AGAIN
    return 0


def _parse(call: Call) -> click.Context:
    flags = [word for word in call.argv[:3] if word in ("--json", "--pretty", "--text")]
    words = [word for word in call.argv[:3] if word not in flags] + call.argv[3:]
    if call.on_terminal and not {"--json", "--pretty"} & {*call.argv}:
        flags.append("--text")
    *groups, last = relay_calls.allowed_verb(words).split()
    context = click.Context(cli, info_name=cli.name)
    for group in groups:
        context = click.Context(_member(context, group), context, group)
    return _member(context, last).make_context(last, flags + words[len(groups) + 1 :], context)


def _member(context: click.Context, name: str) -> click.Command:
    assert isinstance(context.command, click.Group)
    command = context.command.get_command(context, name)
    assert command
    return command


def _stop_waiting(arguments: dict[str, Any]) -> float | None:
    """Take out how long `message inbox` was to wait, which the host does instead."""
    if "wait" not in arguments:
        return None
    wait, timeout = arguments["wait"], arguments["timeout"]
    arguments["timeout"] = None
    patience: float | None = wait if timeout is None else timeout
    return patience


def _captured(context: click.Context) -> Answer:
    with redirect_stdout(io.StringIO()) as output:
        context.command.invoke(context)
    return Answer(0, output.getvalue(), "")


if __name__ == "__main__":
    sys.exit(exit_code_of(lambda: run(*sys.argv[1:])))
