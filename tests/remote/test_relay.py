"""thurbox-cli on another host: what it can do, and what it cannot."""

import json
import subprocess
from signal import SIGKILL, SIGTERM

import pytest

from tests.support.creating import create_session
from tests.support.fleet import Fleet
from tests.support.site import hidden_site
from tests.support.waiting import until
from thurbox.errors import HostUnreachable
from thurbox.ops.environment import cli_path
from thurbox.ops.prompts.mail import read_inbox, send_message
from thurbox.ops.remote import relay
from thurbox.ops.sessions.naming import rename_session
from thurbox.ops.sessions.request import SessionRequest
from thurbox.store.mail import Message
from thurbox.store.sessions import Session
from thurbox.store.tasks import Task
from thurbox.store.values import Value

pytestmark = pytest.mark.thorough


class Worker:
    def __init__(self, world):
        self.world, self.core = world, world.core
        self.fleet = Fleet(hidden_site(world))
        self.site = self.fleet.site
        self.lead = create_session(self.core, SessionRequest(name="lead", agent="shell")).session
        self.session = self.fleet.shell(name="worker", parent="lead")

    def start(self, *args, stdin=b"", **variables):
        variables = {"THURBOX_SESSION": self.session.id, **variables}
        command = ["env", *(f"{key}={value}" for key, value in variables.items())]
        command += [cli_path(self.core, self.site.host), *map(str, args)]
        (self.world.root / "stdin").write_bytes(stdin)
        with (self.world.root / "stdin").open() as file:
            pipes = {"stdin": file, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            return self.world.start(self.site.host.wrap(command), text=True, **pipes)

    def serve(self):
        relay.serve(self.core, self.site.host)

    def finish(self, process):
        until(lambda: self.serve() or process.poll() is not None)
        return process.returncode, process.stdout.read(), process.stderr.read()

    def call(self, *args, **options):
        code, output, errors = self.finish(self.start(*args, **options))
        assert (code, errors) == (0, "")
        return json.loads(output)

    def refusal(self, *args, code=1, **options):
        result = self.finish(self.start(*args, **options))
        assert result[:2] == (code, "")
        assert result[2].startswith("error: ")
        assert result[2].count("\n") == 1
        return result[2]

    def spooled(self):
        names = self.site.host.list_dir(f"{self.site.host.data_dir}/relay")
        return [name.partition(".")[2] for name in names if name != "roster"]


@pytest.fixture
def worker(world, monkeypatch):
    monkeypatch.setattr(relay, "PATIENCE_SECONDS", 60)
    return Worker(world)


def test_mail_keeps_its_text_and_leaves_nothing_behind(worker, core):
    body = "-n 'a' \"$b\" `c` \\n %s é\n\n"
    send = ("message", "send", "--to", "lead", "--kind", "note", "--body")
    assert worker.call(*send, body)["to_session_name"] == "lead"
    worker.call("--json", *send, "-", stdin=body.encode())
    assert [message.body for message in read_inbox(core, worker.lead)] == [body, body]
    assert "64 KiB" in worker.refusal(*send, "-", stdin=b"x" * 70_000)
    assert "256 KiB" in worker.refusal(*send, "-", stdin=b"x" * 700_000)
    assert "--to" in worker.refusal("message", "send", code=2)
    worker.serve()
    assert worker.spooled() == []
    assert not Value.select().where(Value.key.startswith("relay:")).exists()


def test_a_signal_needs_no_link_and_answers_as_it_does_here(worker, core):
    rename_session(core, worker.session, 'a "b" é')
    worker.serve()
    launch = {"THURBOX_LAUNCH": worker.session.launch_id}
    output, _ = worker.start("session", "signal", "--state=blocked", **launch).communicate()
    expected = {"signaled": True, "session_id": worker.session.id, "session_name": 'a "b" é'}
    assert json.loads(output) == {**expected, "state": "blocked"}
    worker.fleet.wait(worker.session, "blocked")
    signal = ("session", "signal", "--state", "working", "--session", worker.session.id)
    assert worker.call(*signal) == {**expected, "state": "working"}
    assert worker.call("session", "get", worker.session.id)["state"] == "working"


def test_a_host_acts_only_as_its_own_sessions(worker, core):
    task = Task.create(title="The lead's", session_id=worker.lead.id)
    private = send_message(core, worker.lead, "note", "private", sender="worker")["message_id"]
    send = ("message", "send", "--to", "lead", "--kind", "result", "--body", "x")
    for call in (
        (*send, "--from", "lead"),
        (*send, "--task", task.id),
        ("message", "inbox", "--for", "lead", "--claim"),
        ("message", "reply", private, "--body", "x"),
        ("session", "get", "lead"),
        ("session", "capture", "lead"),
        ("session", "signal", "--state", "done", "--session", "lead"),
    ):
        assert "does not belong to a session of host box" in worker.refusal(*call)
    for call in (("session", "create", "--", "true"), ("session", "send", "lead", "ls"), ()):
        assert "has only: message send" in worker.refusal(*call)
    assert "no session of host box" in worker.refusal(*send, THURBOX_SESSION=worker.lead.id)
    assert [(message.id, message.read_at) for message in Message.select()] == [(private, None)]
    assert Session.select().count() == 2


def test_a_damaged_call_is_answered_and_blocks_no_other(worker):
    spool = f"{worker.site.host.data_dir}/relay"
    worker.site.write(f"{spool}/1-{'0' * 16}.new", "nonsense")
    worker.site.write(f"{spool}/not a name.new", "nonsense")
    assert worker.call("session", "get", "worker")["parent_session_id"] == worker.lead.id
    assert "damaged" in worker.site.read(f"{spool}/1-{'0' * 16}.answer")


@pytest.mark.parametrize("verb", ["send", "inbox"])
def test_a_call_whose_answer_was_lost_is_answered_without_running_again(
    worker, core, monkeypatch, verb
):
    def link_lost(*_):
        raise HostUnreachable("after the call ran, and before its answer was sent")

    send_message(core, worker.session, "note", "for the worker")
    options = {"send": ("--to", "lead", "--kind", "k", "--body", "once"), "inbox": ("--claim",)}
    process = worker.start("message", verb, *options[verb])
    until(lambda: worker.spooled() == ["new"])
    with monkeypatch.context() as patch, pytest.raises(HostUnreachable):
        patch.setattr(relay, "as_printf", link_lost)
        worker.serve()
    _, output, _ = worker.finish(process)
    assert ("for the worker" if verb == "inbox" else '"enqueued": true') in output
    assert Message.select().count() == (1 if verb == "inbox" else 2)


def test_waiting_for_mail_claims_none_for_a_caller_who_has_gone(worker, core):
    assert "timed out after 1 s" in worker.refusal("message", "inbox", "--wait", 1, code=4)

    def waiting():
        process = worker.start("message", "inbox", "--claim", "--wait")
        until(lambda: worker.spooled() == ["new"])
        until(lambda: worker.serve() or not worker.spooled())
        return process

    waiting().kill()
    patient = waiting()
    send_message(core, worker.session, "note", "at last")
    assert [message["body"] for message in json.loads(worker.finish(patient)[1])] == ["at last"]


@pytest.mark.parametrize("signal", [SIGTERM, SIGKILL])
def test_mail_claimed_for_a_caller_who_was_killed_is_unread_again(
    worker, core, monkeypatch, signal
):
    send_message(core, worker.session, "note", "not lost")
    process = worker.start("message", "inbox", "--claim")
    until(lambda: worker.spooled() == ["new"])
    run = relay._run

    def killed_first(*call):
        process.send_signal(signal)
        process.wait()
        return run(*call)

    monkeypatch.setattr(relay, "_run", killed_first)
    monkeypatch.setattr(relay, "COLLECT_SECONDS", 0)
    until(lambda: worker.serve() or not worker.spooled())
    assert [message.body for message in read_inbox(core, worker.session)] == ["not lost"]


def test_a_question_that_nobody_takes_is_withdrawn(worker, core, monkeypatch):
    monkeypatch.setattr(relay, "PATIENCE_SECONDS", 0)
    worker.fleet.shell()  # A launch installs the script anew.
    send_message(core, worker.session, "note", "unread")
    process = worker.start("message", "inbox", "--claim")
    assert "not connected" in process.communicate()[1]
    worker.serve()
    assert len(read_inbox(core, worker.session)) == 1


def test_help_is_given_there_too(worker):
    code, output, errors = worker.finish(worker.start("message", "send", "--help"))
    assert (code, errors) == (0, "") and "--body" in output
