import os
import subprocess
import sys

import pytest

from tests.support.waiting import until
from tests.support.world import BIN
from thurbox.errors import ThurboxError
from thurbox.ops import mailbox
from thurbox.ops.prompts import mail
from thurbox.ops.sessions.deletion import delete_session
from thurbox.store.mail import Message
from thurbox.store.prompts import Prompt

PREAMBLE = """
import sys, time
from thurbox.errors import ThurboxError
from thurbox.ops.prompts import mail
from thurbox.ops.core import Core
from thurbox.ops.refs import find_session
core = Core()
lead = find_session("lead")
"""
SENDER = """
for number in range(250):
    while True:
        try:
            mail.send_message(core, lead, "n", f"{sys.argv[1]}-{number}")
            break
        except ThurboxError as error:
            assert "unread" in str(error), error
            time.sleep(0.01)
"""
CLAIMER = """
from thurbox.store.mail import Message
while Message.select().where(Message.read_at.is_null(False)).count() < 2000:
    for message in mail.read_inbox(core, lead, claim=True, limit=7):
        print(message.body)
    time.sleep(0.02)
"""


@pytest.mark.thorough
def test_eight_senders_and_eight_claimers_move_each_message_once(world, fleet):
    fleet.command("cat", name="lead")
    senders = [world.start([sys.executable, "-c", PREAMBLE + SENDER, n]) for n in range(8)]
    command = [sys.executable, "-c", PREAMBLE + CLAIMER]
    claimers = [world.start(command, stdout=subprocess.PIPE, text=True) for _ in range(8)]
    assert [sender.wait() for sender in senders] == [0] * 8
    claimed = [body for claimer in claimers for body in claimer.communicate()[0].split()]
    assert sorted(claimed) == sorted(f"{s}-{n}" for s in range(8) for n in range(250))


def test_the_sender_comes_from_the_environment_and_can_be_answered(world, fleet):
    lead, worker = fleet.command("cat", name="The lead"), fleet.command("cat")
    as_lead, as_worker = ({"THURBOX_SESSION": session.id} for session in (lead, worker))
    send = ("message", "send", "--to", "The lead", "--kind", "question", "--body", "-")
    sent = world.cli(*send, stdin="why?\n", env=as_worker)
    assert (sent["enqueued"], sent["to_session_id"]) == (True, lead.id)
    (peeked,) = world.cli("message", "inbox", env=as_lead)
    assert (peeked["from_session_id"], peeked["body"]) == (worker.id, "why?\n")
    assert world.cli("message", "inbox", "--claim", "--wait", env=as_lead)[0]["read_at"]
    assert "no mail" in world.refusal("message", "inbox", "--wait", 0, env=as_lead, code=4)
    world.cli("message", "reply", peeked["id"], "--body", "because", env=as_lead)
    assert world.cli("message", "prune") == {"pruned": 1}
    assert [m["body"] for m in world.cli("message", "inbox", "--all", env=as_worker)] == ["because"]


def test_a_claim_that_cannot_be_printed_is_taken_back(world, fleet):
    lead = fleet.command("cat")
    for body in ("old", "new"):
        mail.read_inbox(fleet.core, lead, claim=True)
        mail.send_message(fleet.core, lead, "note", body)
    reader, writer = os.pipe()
    os.close(reader)
    command = [BIN / "thurbox-cli", "message", "inbox", "--for", lead.id, "--claim", "--all"]
    assert world.start(command, stdout=writer).wait() == 1
    os.close(writer)
    assert [message.body for message in mail.read_inbox(fleet.core, lead)] == ["new"]


def test_wake_ups_carry_no_body_and_coalesce(fleet, tick_loop):
    held, release = fleet.gate()
    lead = fleet.wait(fleet.start(prompt=f"hold {held}"), "working")
    for number in range(5):
        assert mail.send_message(fleet.core, lead, "result", f"secret {number}")["woke"]
    last = fleet.send(lead, "last")
    release()
    fleet.prompt(last, outcome="done")
    assert fleet.site.turns(lead.id)[1:] == [mailbox.WAKE_UP, "last"]


def test_mail_that_was_read_in_time_wakes_nobody(fleet, tick_loop):
    held, _ = fleet.gate()
    lead = fleet.wait(fleet.start(prompt=f"hold {held}"), "working")
    mail.send_message(fleet.core, lead, "result", "hello")
    mail.read_inbox(fleet.core, lead, claim=True)
    fleet.prompt(Prompt.get(Prompt.origin == "mail"), status="cancelled")


def test_a_worker_that_exits_mails_its_lead_once_with_no_dashboard(world, fleet):
    lead = fleet.command("cat")
    deleted = fleet.command("cat", parent=lead.id)
    delete_session(fleet.core, deleted, force=True)
    options = ("--name", "worker", "--parent", lead.id, "--agent", "standin", "--prompt", "exit 3")
    worker = world.cli("session", "create", *options)
    message = until(lambda: Message.get_or_none())
    assert (message.kind, message.from_session_id) == ("exited", worker["id"])
    assert message.body.startswith("worker exited")
    assert len(world.cli("message", "inbox", "--for", lead.id)) == 1


def test_each_limit_is_refused_with_its_cause(fleet, monkeypatch):
    lead = fleet.command("cat")
    mail.send_message(fleet.core, lead, "k" * 32, "é" * 32 * 1024)
    monkeypatch.setattr(mailbox, "MAX_UNREAD", 1)
    for kind, body, cause in [
        ("k" * 33, "", "32"),
        ("k", "é" * 32769, "64 KiB"),
        ("k", "", "unread"),
    ]:
        with pytest.raises(ThurboxError, match=cause):
            mail.send_message(fleet.core, lead, kind, body)
