"""Random operations, each perhaps killed between any two of its steps. Nothing may be lost.

`make test` runs a few fixed sequences, and `make test-faults` many new ones.
"""

import itertools
import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from tests.support.fleet import Fleet, ticking
from tests.support.waiting import until
from tests.support.world import World
from thurbox.ops.lifecycle.restore import restore_session
from thurbox.ops.refs import deleted_sessions, live_sessions
from thurbox.store.mail import Message
from thurbox.store.pending import pending_work
from thurbox.store.prompts import Prompt
from thurbox.store.sessions import Session
from thurbox.tmux.windows import list_windows

EXAMPLES = int(os.environ.get("FAULT_EXAMPLES", "0"))

# thurbox-cli, which dies just before its Nth command or write to the store.
DOOMED = """
import itertools, os, subprocess, sys
from thurbox.store.database import db
steps, last = itertools.count(1), int(sys.argv.pop(1))
def counting(function, counts=lambda *args: True):
    def step(*args, **options):
        if counts(*args) and next(steps) == last:
            os.kill(os.getpid(), 9)
        return function(*args, **options)
    return step
subprocess.Popen.__init__ = counting(subprocess.Popen.__init__)
writes = lambda sql, *_: not db.in_transaction() and sql.startswith(("INSERT", "UPDATE", "DELETE"))
db.execute_sql, db.commit = counting(db.execute_sql, writes), counting(db.commit)
from thurbox.cli.main import main
main()
"""

which = st.integers(0, 5)
early = st.integers(0, 14)  # 0 is never
late = st.integers(0, 45)


class Faults(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        self.world = self.stack.enter_context(World())
        self.world.configure("settings.toml", "reap_after_secs = 0")
        self.fleet = Fleet(self.world.local)
        self.pulse = self.stack.enter_context(ticking(self.fleet.core))
        self.numbers = itertools.count()
        self.files = {}  # by session id: the names written, each holding its own name
        self.reverted = set()
        self.acknowledged = set()

    def teardown(self):
        with self.stack:
            for session in deleted_sessions():
                restore_session(self.fleet.core, session)
            self.nothing_is_lost_doubled_or_orphaned()

    def run(self, death, *args):
        command = [sys.executable, "-c", DOOMED, str(death), *map(str, args)]
        done = subprocess.run(command, capture_output=True, text=True, cwd=self.fleet.repo)
        assert "Traceback" not in done.stderr, done.stderr
        return json.loads(done.stdout) if done.returncode == 0 else None

    def live(self, index):
        sessions = live_sessions()
        return sessions[index % len(sessions)]

    def word(self):
        return f"word-{next(self.numbers)}"

    @initialize()
    def begin(self):
        self.fleet.ready(worktree=True)

    @rule(death=late)
    def create(self, death):
        self.run(death, "session", "create", "--agent", "standin", "--worktree")

    @precondition(lambda _: live_sessions())
    @rule(index=which, death=early)
    def write_and_send(self, index, death):
        session, text = self.live(index), self.word()
        Path(session.cwd, text).write_text(text)
        self.files.setdefault(session.id, set()).add(text)
        if self.run(death, "session", "send", session.id, text):
            self.acknowledged.add(text)

    @precondition(lambda _: live_sessions())
    @rule(index=which, death=st.integers(0, 3))
    def mail(self, index, death):
        to, body = self.live(index).id, self.word()
        if self.run(death, "message", "send", "--to", to, "--kind", "note", "--body", body):
            self.acknowledged.add(body)

    @precondition(lambda _: live_sessions())
    @rule(index=which, death=late, force=st.booleans())
    def delete(self, index, death, force):
        self.run(death, "session", "delete", self.live(index).id, *["--force"] * force)

    @precondition(lambda _: deleted_sessions())
    @rule(death=late)
    def restore(self, death):
        self.run(death, "session", "restore", deleted_sessions()[0].id)

    @precondition(lambda _: live_sessions())
    @rule(index=which, death=early)
    def restart(self, index, death):
        self.run(death, "session", "restart", self.live(index).id)

    @precondition(lambda _: live_sessions())
    @rule(index=which, death=late, merge=st.booleans())
    def approve(self, index, death, merge):
        session = self.live(index)
        self.run(0, "review", "show", session.id)
        self.run(death, "review", "approve", session.id, *["--merge"] * merge)

    @precondition(lambda _: live_sessions())
    @rule(index=which, death=late)
    def revert(self, index, death):
        session = self.live(index)
        first = self.run(0, "session", "checkpoints", session.id)[0]["id"]
        self.reverted |= self.files.get(session.id, set())
        self.run(death, "session", "revert", session.id, "--to", first)

    @invariant()
    def nothing_is_lost_doubled_or_orphaned(self):
        until(self.is_settled, explain=lambda: (pending_work(), self.log()))
        site, repo, live = self.fleet.site, self.fleet.repo, live_sessions()
        in_git = site.git(repo, "rev-list", "--all", "--objects").split()
        for session in live:
            for name in self.files.get(session.id, ()):
                path = Path(session.cwd, name)
                kept = name in self.reverted and name in in_git
                assert kept or path.read_text() == name

        bodies = list(Message.select(Message.body).scalars())
        texts = list(Prompt.select(Prompt.text).where(Prompt.origin == "send").scalars())
        assert len({*bodies, *texts}) == len(bodies) + len(texts)
        assert self.acknowledged <= {*bodies, *texts}
        for prompt in list(Prompt.select().where(Prompt.origin == "send")):
            arrivals = site.turns(prompt.session_id).count(prompt.text)
            allowed = {"confirmed": [1], "unconfirmed": [0, 1]}.get(prompt.status, [0])
            assert arrivals in allowed, prompt.__data__

        assert list_windows(site.tmux).keys() <= {session.id for session in live}
        folders = {str(path) for path in self.world.data_dir.glob("worktrees/*")}
        assert folders == {session.cwd for session in live}
        ports = [port for session in Session.select() for port in session.ports]
        assert len(ports) == len(set(ports)) == len(live)
        assert site.git(repo, "status", "--porcelain") == ""

    def is_settled(self):
        pending = pending_work()
        return not (pending.unfinished or pending.deleted or pending.prompts or pending.events)

    def log(self):
        return self.fleet.site.run("cat", self.fleet.core.paths.log, check=False)


TestFaults = Faults.TestCase
TestFaults.settings = settings(
    max_examples=EXAMPLES or 3,
    stateful_step_count=20 if EXAMPLES else 8,
    derandomize=not EXAMPLES,
    database=None,
    deadline=None,
    phases=[Phase.generate],
    report_multiple_bugs=False,
    suppress_health_check=list(HealthCheck),
)
