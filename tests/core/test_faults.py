"""Operations, each perhaps killed between any two of its steps. Nothing may be lost.

`make test` runs a few fixed sequences. `make test-faults` kills every operation at every one of
its steps, and then tries many new sequences.
"""

import itertools
import json
import os
import subprocess
import sys
from collections import Counter, defaultdict
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from tests.support.fleet import Fleet, processes, running_tick_loop
from tests.support.waiting import until
from tests.support.world import STANDIN, World
from thurbox.ops.checkouts.checkpoints import history
from thurbox.ops.checkouts.storage import store_of
from thurbox.ops.refs import deleted_sessions, live_sessions
from thurbox.ops.sessions.deletion import delete_session
from thurbox.ops.sessions.restore import restore_session
from thurbox.ops.sessions.spare_upkeep import tend
from thurbox.ops.sessions.trust import trust_project
from thurbox.store.database import db
from thurbox.store.locks import KEEPER_LOCK
from thurbox.store.mail import Message
from thurbox.store.merge_queue import QueueEntry
from thurbox.store.pending import pending_work
from thurbox.store.prompts import Prompt, enqueue
from thurbox.store.sessions import Session
from thurbox.store.spares import Spare, SparePool
from thurbox.tmux.windows import list_windows

pytestmark = pytest.mark.thorough

EXAMPLES = int(os.environ.get("FAULT_EXAMPLES", "0"))
DOOMED = STANDIN.with_name("doomed.py")

which = st.integers(0, 5)
has_live = precondition(lambda _: live_sessions())


def deaths(last):
    return st.sampled_from(range(last + 1))


class Faults(RuleBasedStateMachine):
    """No tick runs during a rule, so its kill falls on the step that it names."""

    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        self.world = self.stack.enter_context(World())
        self.world.configure("settings.toml", "reap_after_secs = 0")
        self.fleet = Fleet(self.world.local)
        self.fleet.site.commit(self.fleet.repo, {".gitignore": "*.local\n"})
        self.fleet.site.write(f"{self.fleet.repo}/.git/info/exclude", ".thurbox.toml\n")
        self.configure_project()
        self.fleet.site.sh("git rev-parse HEAD^{tree} >~/checked", self.fleet.repo)
        self.start = self.git("rev-parse", "HEAD")
        self.stack.enter_context(self.fleet.core.lock(KEEPER_LOCK).held())
        self.numbers = itertools.count()
        self.files = defaultdict(set)  # by session id: the names written, each holding itself
        self.reverted, self.deleted, self.acknowledged = set(), set(), set()
        self.claimed = []
        self.was_killed = False

    def teardown(self):
        with self.stack:
            if not sys.exception():
                for session in deleted_sessions():
                    restore_session(self.fleet.core, session)
                self.nothing_is_lost_doubled_or_orphaned()

    def run(self, death, *args):
        """What it printed, if it got that far."""
        command = [sys.executable, "-P", DOOMED, str(death), *map(str, args)]
        done = subprocess.run(command, capture_output=True, text=True, cwd=self.fleet.repo)
        assert "Traceback" not in done.stderr, done.stderr
        self.was_killed, self.error = done.returncode == -9, done.stderr
        return json.loads(done.stdout or "null")

    def configure_project(self, more=""):
        check = "check = 'git rev-parse HEAD^{tree} >>~/checked'"
        self.fleet.site.write(f"{self.fleet.repo}/.thurbox.toml", f"{check}\n{more}")
        trust_project(self.fleet.core, self.fleet.repo)

    def word(self):
        return f"word-{next(self.numbers)}"

    def worked_in(self, index):
        """One of the live sessions, with a new file and a new ignored one."""
        sessions, word = live_sessions(), self.word()
        session = sessions[index % len(sessions)]
        for name in (word, f"{word}.local"):
            Path(session.cwd, name).write_text(name)
            self.files[session.id].add(name)
        return session

    @initialize()
    def begin(self):
        self.fleet.ready(worktree=True)

    @rule(death=deaths(40))
    def create(self, death):
        text = self.word()
        if self.run(death, "session", "create", "--agent=standin", "--worktree", "--prompt", text):
            self.acknowledged.add(text)

    @rule(death=deaths(40))
    def take_spare(self, death):
        """The project has a `prepare` only meanwhile, so that other creations go without."""
        core = self.fleet.core
        self.configure_project("prepare = 'pwd >made.local'\nspare_worktrees = 1")
        with mock.patch("thurbox.ops.sessions.spare_upkeep.LOW_DISK_BYTES", 1):
            tend(core, pool := SparePool.get().id)
        spare, before = Spare.get(Spare.is_ready).path, {s.id for s in Session.select()}
        self.create(death)
        assert {session.cwd for session in Session.select() if session.id not in before} <= {spare}
        self.configure_project()
        tend(core, pool)

    @has_live
    @rule(index=which, death=deaths(20))
    def send(self, death, index=0):
        if self.run(death, "session", "send", self.worked_in(index).id, text := self.word()):
            self.acknowledged.add(text)

    @has_live
    @rule(index=which, death=deaths(20))
    def deliver(self, death, index=0):
        session, text = self.worked_in(index), self.word()
        with db.atomic():
            enqueue(session.id, text)
        self.acknowledged.add(text)
        self.run(death, "tick")

    @has_live
    @rule(index=which, death=deaths(3))
    def mail(self, death, index=0):
        to, body = self.worked_in(index).id, self.word()
        if self.run(death, "message", "send", "--to", to, "--kind", "note", "--body", body):
            self.acknowledged.add(body)

    @has_live
    @rule(index=which, death=deaths(3))
    def claim(self, death, index=0):
        self.mail(0, index)
        inbox = self.run(death, "message", "inbox", "--claim", "--for", self.worked_in(index).id)
        self.claimed += [message["body"] for message in inbox or ()]

    @has_live
    @rule(index=which, death=deaths(40), force=st.booleans())
    def delete(self, death, index=0, force=True):
        self.deleted.add((session := self.worked_in(index)).id)
        self.run(death, "session", "delete", session.id, *["--force"] * force)

    @has_live
    @rule(index=which, death=deaths(40))
    def reap(self, death, index=0):
        self.deleted.add((session := self.worked_in(index)).id)
        delete_session(self.fleet.core, session)
        self.run(death, "tick")

    @precondition(lambda _: deleted_sessions())
    @rule(death=deaths(40))
    def restore(self, death):
        self.run(death, "session", "restore", deleted_sessions()[0].id)

    @has_live
    @rule(index=which, death=deaths(20))
    def restart(self, death, index=0):
        self.run(death, "session", "restart", self.worked_in(index).id)

    @has_live
    @rule(index=which, death=deaths(120), merge=st.booleans())
    def approve(self, death, index=0, merge=True):
        session = self.worked_in(index)
        self.run(0, "review", "show", session.id)
        self.run(death, "review", "approve", session.id, *["--merge"] * merge)

    @has_live
    @rule(index=which, death=deaths(40))
    def revert(self, death, index=0):
        session = self.worked_in(index)
        self.reverted |= {name for name in self.files[session.id] if ".local" not in name}
        self.run(death, "session", "revert", session.id, "--to", history(session.id)[0].id)

    @invariant()
    def nothing_is_lost_doubled_or_orphaned(self):
        with running_tick_loop(self.fleet.core):
            until(self.is_settled, explain=lambda: (pending_work(), self.log()))
        assert "Traceback" not in self.log(), self.log()
        live = live_sessions()
        self.no_file_is_lost(live)
        self.no_message_is_lost_or_doubled()
        self.no_prompt_is_doubled_or_silently_lost(live)
        self.no_window_is_orphaned(live)
        self.no_worktree_is_orphaned(live)
        self.no_port_is_orphaned(live)
        self.all_that_is_queued_lands_once_and_checked()

    def git(self, *args):
        return self.fleet.site.git(self.fleet.repo, *args)

    def no_file_is_lost(self, live):
        for session in live:
            kept = store_of(self.fleet.site.host, session.cwd).combined
            trees = {row.folders[session.cwd]["tree"] for row in history(session.id)}
            in_git = kept.rev_list("--objects", *trees, "HEAD").split() if self.reverted else ()
            for name in self.files[session.id]:
                is_kept = name in self.reverted and name in in_git
                assert is_kept or Path(session.cwd, name).read_text() == name
        assert self.git("status", "--porcelain") == ""

    def all_that_is_queued_lands_once_and_checked(self):
        entries = list(QueueEntry.select())
        assert [each.detail for each in entries if each.status != "landed"] == []
        landed = self.git("rev-list", "--first-parent", f"{self.start}..main").split()
        merged = [each.parts[0]["merged"] for each in entries]
        assert set(merged) <= set(landed) and len(set(merged)) == len(merged)
        assert set(self.git("rev-list", "--merges", f"{self.start}..main").split()) <= set(merged)
        checked = self.fleet.site.read(f"{self.fleet.site.home}/checked").split()
        moves = self.git("log", "--walk-reflogs", "--format=%H %T", "main").splitlines()
        assert {tree for commit, tree in map(str.split, moves) if commit in landed} <= set(checked)

    def no_message_is_lost_or_doubled(self):
        notes = Message.select(Message.body).where(Message.kind == "note")
        texts = Prompt.select(Prompt.text).where(Prompt.origin != "mail")
        stored = Counter([*notes.scalars(), *texts.scalars()])
        assert self.acknowledged <= stored.keys() and set(stored.values()) <= {1}
        read = notes.where(Message.read_at.is_null(False)).scalars()
        assert sorted(read) == sorted(self.claimed)

    def no_prompt_is_doubled_or_silently_lost(self, live):
        at_rest = {session.id for session in live if session.state in ("stopped", "exited")}
        for prompt in list(Prompt.select().where(Prompt.origin != "mail")):
            allowed = {
                "confirmed": [1],
                "unconfirmed": [0, 1],
                "queued": [0] * (prompt.session_id in at_rest),
                "cancelled": [0] * (prompt.session_id in self.deleted),
            }
            arrivals = self.fleet.site.turns(prompt.session_id).count(prompt.text)
            assert arrivals in allowed[prompt.status], prompt.__data__

    def no_window_is_orphaned(self, live):
        windows = list_windows(self.fleet.site.tmux)
        assert windows.keys() == {session.id for session in live if session.state != "stopped"}
        agents = {agent.pid for agent in processes(self.world, str(STANDIN))}
        assert agents <= {window.pid for window in windows.values()}
        buffers = self.fleet.site.tmux.run("list-buffers", "-F", "#{buffer_name}")
        assert not [session for session in deleted_sessions() if session.id in buffers]

    def no_worktree_is_orphaned(self, live):
        folders = {str(path) for path in self.world.data_dir.glob("worktrees/*")}
        assert folders == {session.cwd for session in live}
        everyone = [*live, *deleted_sessions()]
        listed = self.git("worktree", "list").splitlines()
        landing = [line for line in listed if line.startswith(f"{self.world.data_dir}/landing/")]
        assert len(listed) - len(landing) == 1 + len(live) and len(landing) <= 1
        assert len(self.git("branch").splitlines()) == 1 + len(everyone)
        assert {path.name for path in self.world.data_dir.glob("trash/*")} == {
            session.cwd.rpartition("/")[2] + suffix
            for session in deleted_sessions()
            for suffix in ("", ".git")
        }

    def no_port_is_orphaned(self, live):
        ports = [port for session in Session.select() for port in session.ports]
        assert len(ports) == len(set(ports)) == len(live) and all(s.ports for s in live)

    def is_settled(self):
        return not any(pending_work())

    def log(self):
        return self.fleet.site.run("cat", self.fleet.core.paths.log, check=False)


TestFaults = Faults.TestCase
TestFaults.settings = settings(
    max_examples=EXAMPLES or 1,
    stateful_step_count=20 if EXAMPLES else 8,
    derandomize=not EXAMPLES,
    database=None,
    deadline=None,
    phases=[Phase.generate],
    report_multiple_bugs=False,
    suppress_health_check=list(HealthCheck),
)


@contextmanager
def begun():
    machine = Faults()
    try:
        machine.begin()
        yield machine
    finally:
        machine.teardown()


def suffer(machine, operation, death):
    """Returns whether it was killed."""
    for session in deleted_sessions():
        restore_session(machine.fleet.core, session)
    for session in live_sessions():
        if session.state in ("stopped", "exited"):
            machine.fleet.restart(session)
    machine.fleet.wait_ready(live_sessions()[0])
    if operation == "restore":
        delete_session(machine.fleet.core, machine.worked_in(0), force=True)
    getattr(machine, operation)(death)
    assert machine.was_killed or "error" not in machine.error, machine.error
    machine.nothing_is_lost_doubled_or_orphaned()
    return machine.was_killed


# With a step that each is sure to reach.
OPERATIONS = {
    "send": 6,
    "deliver": 6,
    "mail": 1,
    "claim": 1,
    "revert": 12,
    "approve": 45,
    "restart": 6,
    "delete": 12,
    "reap": 12,
    "restore": 12,
    "create": 15,
    "take_spare": 20,
}

if EXAMPLES:

    @pytest.mark.parametrize("operation", OPERATIONS)
    def test_an_operation_is_killed_at_each_of_its_steps(operation):
        with begun() as machine:
            death = 1
            while suffer(machine, operation, death):
                death += 1
        print(f"{operation}: {death - 1} steps")
        assert death > OPERATIONS[operation]

else:

    def test_each_operation_is_killed_halfway():
        with begun() as machine:
            for operation, death in OPERATIONS.items():
                assert suffer(machine, operation, death), operation
