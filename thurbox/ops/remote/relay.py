"""Answering the calls that sessions on a host make to their thurbox-cli, which is relay.sh.

A call is a file on the host: NAME.new, then NAME.taken, until NAME.answer replaces it. Its caller
removes that once it is printed. One that stays becomes NAME.unheard, and the mail that it claimed
is unread again. ops.remote.relay_calls decides what one may do.
"""

import json
import re
import shlex
import sys
from typing import Any

from peewee import JOIN, fn

from thurbox.agents.hook import journal_path
from thurbox.hosts.base import Host
from thurbox.hosts.scripts import script_beside
from thurbox.hosts.shell import as_printf
from thurbox.ops.core import Core
from thurbox.ops.installation import is_replaced
from thurbox.ops.remote.relay_calls import ASK_AGAIN, MAX_CALL_BYTES, Answer, Receipts, bounce
from thurbox.store.mail import Message
from thurbox.store.sessions import Phase, Session

PATIENCE_SECONDS = COLLECT_SECONDS = 8
_CALLS_A_ROUND = 16  # A host that floods the relay still has its sessions' states read.

_RELAY = script_beside(__file__, "relay")
_TAKE = script_beside(__file__, "take_calls")
_ANSWER = script_beside(__file__, "answer_call")
_IMPORT_FAILED = re.compile(r"^(ImportError|ModuleNotFoundError): ", re.MULTILINE)
_CALL = re.compile(r"^(\d{1,12}-[0-9a-f]{16})\.(\w+)$", re.ASCII | re.MULTILINE)


def prepare(host: Host) -> str:
    """Make the relay's folder, and return the script to install as the host's thurbox-cli."""
    host.write(f"{spool(host)}/roster", roster(host.name))
    values = {
        "data": host.data_dir,
        "journal": journal_path(host),
        "limit": MAX_CALL_BYTES,
        "patience": PATIENCE_SECONDS,
        "again": ASK_AGAIN,
    }
    settings = " ".join(f"{name}={shlex.quote(str(value))}" for name, value in values.items())
    return f"#!/bin/sh\n{settings}\n{_RELAY}"


def serve(core: Core, host: Host) -> None:
    """Answer what is waiting, unless another program is doing so. Safe to repeat after a crash."""
    with core.lock(f"relay-{host.name.encode().hex()}").held(wait=False) as ours:
        if not ours or is_replaced():
            return
        taken = host.sh(_TAKE, spool(host), str(COLLECT_SECONDS))
        known, has_spool, listing = taken.stdout.partition(b"\0")
        calls = _CALL.findall(listing.decode(errors="replace"))
        receipts = Receipts(host.name)
        receipts.keep_only({name for name, _ in calls})
        for name, stage in [call for call in calls if call[1] != "answer"][:_CALLS_A_ROUND]:
            if stage == "taken":
                _answer(core, host, name, receipts)
            else:
                receipts.take_back(name)
                host.remove(f"{spool(host)}/{name}.unheard", f"{spool(host)}/{name}.left")
        if has_spool and known != (current := roster(host.name)):
            host.write(f"{spool(host)}/roster", current)


def _answer(core: Core, host: Host, name: str, receipts: Receipts) -> None:
    path = f"{spool(host)}/{name}"
    call = host.read(f"{path}.taken", limit=MAX_CALL_BYTES + 1) or b""
    answer = receipts.get(name) or _run(core, host, name, call)
    if answer.code and (is_replaced() or _IMPORT_FAILED.search(answer.errors)):
        return  # An upgrade is under way, and the call waits for the new version.
    errors = as_printf(answer.errors.encode(), rb"[^!-~]|[-%\\]")
    content = b"%d %s\n%s" % (answer.code, errors, answer.output.encode())
    if host.sh(_ANSWER, path, str(len(content)), stdin=content).stdout == b"left":
        bounce(core, host.name, name, call, answer)
        receipts.take_back(name)
        host.remove(f"{path}.taken", f"{path}.left")


def _run(core: Core, host: Host, name: str, call: bytes) -> Answer:
    """Run a call through the real thurbox-cli, so that its options and messages are the same."""
    variables = [f"{key}={value}" for key, value in core.paths.as_environment().items()]
    program = [sys.executable, "-X", "utf8", "-Pm", "thurbox.cli.relayed", host.name, name]
    result = core.host().run(["env", *variables, *program], stdin=call, timeout=120, check=False)
    output, errors = (data.decode(errors="replace") for data in (result.stdout, result.stderr))
    return Receipts(host.name).get(name) or Answer(result.code % 256, output, errors)


def spool(host: Host) -> str:
    """The folder on a host that holds its calls."""
    return f"{host.data_dir}/relay"


def roster(host: str) -> bytes:
    """What a host is told of its sessions: for each, its id, newest unread message and name."""
    unread = (Message.to_session_id == Session.id) & Message.read_at.is_null()
    query = (
        Session.select(Session.id, fn.MAX(Message.id), Session.name)
        .join(Message, JOIN.LEFT_OUTER, on=unread)
        .where(Session.host == host, Session.phase != Phase.TRASHED)
        .group_by(Session.id)
        .order_by(Session.id)
    )
    rows: Any = query.tuples()
    return "".join(f"{key} {mail or 0} {json.dumps(name)}\n" for key, mail, name in rows).encode()
