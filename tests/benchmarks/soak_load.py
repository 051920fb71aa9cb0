"""What the soak does: turns, mail, landing, sleep, search, creating, deleting, and keys."""

import itertools
import json
import os
import subprocess
import sys
from collections import Counter, deque
from contextlib import suppress
from pathlib import Path

from tests.support import doubles, spending
from tests.support.creating import create_session
from tests.support.fleet import HOOK_SCRIPT
from thurbox.agents.hook import journal_path
from thurbox.errors import ThurboxError
from thurbox.ops.actions.search import search_sessions
from thurbox.ops.actions.usage import get_usage
from thurbox.ops.checkouts import checkpoints, thinning
from thurbox.ops.prompts import mail, sending
from thurbox.ops.review import approval
from thurbox.ops.sessions.deletion import delete_session
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.sessions.restore import restore_session
from thurbox.ops.sessions.trash import purge
from thurbox.ops.sessions.trust import trust_project
from thurbox.ops.state.journal import ROTATE_BYTES
from thurbox.store.database import db
from thurbox.store.history import BOUNDS
from thurbox.store.sessions import Session

AGENTS, VETERANS, TALKERS = 50, 2, 8
AGENT = f"""
[[agents]]
name = "busy"
adapter = "claude"
command = "{sys.executable}"
args = ["-IS", "{Path(__file__).with_name("busy_agent.py")}"]
rules = {{ input = "at work", idle = "", draft = "never" }}
"""
KEYS = ("j", "j", "j", "2", "1", "k", "k", "k", "3", "1", "4", "5", "6", "1")


class Load:
    """The veterans live throughout. Each of the others is replaced every few minutes.

    The talkers are doubles of Claude Code, whose conversations are searched, counted and resumed.
    """

    def __init__(self, world):
        # So that the trash and every scrollback reach their bounds within the warm-up.
        world.configure("settings.toml", "trash_days = 0\nscrollback_lines = 100")
        world.configure("agents.toml", AGENT)
        world.configure("settings.toml", "sleep_after_secs = 5")
        doubles.install(world, "claude")
        self.core = world.core
        self.repo = world.local.repo(files={".thurbox.toml": 'check = "git status"'})
        trust_project(self.core, self.repo)
        self.done = Counter()
        self._numbers, self._keys = itertools.count(), itertools.cycle(KEYS)
        self._veterans = deque(self._create(True) for _ in range(VETERANS))
        others = range(AGENTS - VETERANS - TALKERS)
        self._others = deque(self._create(n % 2 == 0) for n in others)
        self._talkers = deque(self._create(True, "claude") for _ in range(TALKERS))
        for session, number in itertools.product(self._veterans, range(thinning.MOST_KEPT)):
            Path(session.cwd, "notes").write_text(f"earlier {number}")
            checkpoints.record(self.core, session, "prompt", "An earlier prompt")

    def chores(self, terminal):
        """Each with the seconds between its runs."""
        return {
            self._prompt_veteran: 1.5,
            self._prompt_other: 2,
            self._mail: 3,
            self._replace_oldest: 3,
            self._call_tools: 1,
            self._talk: 3,
            self._land: 10,
            self._replace_talker: 20,
            self._look_up: 5,
            lambda: terminal.press(next(self._keys)): 1,
        }

    def fill_history(self):
        """Copy the veterans' own rows until each table is at its bound, as after weeks of use."""
        veterans = ", ".join(f"'{session.id}'" for session in self._veterans)
        owners = {"event": "session_id", "prompt": "session_id", "message": "to_session_id"}
        for table, rows, finished, _ in (bound for bound in BOUNDS if bound.table in owners):
            columns = ", ".join(c.name for c in db.get_columns(table) if c.name != "id")
            source = f"FROM {table} WHERE {finished} AND {owners[table]} IN ({veterans})"
            # Below the real ids, so that they are the oldest and nothing reacts to them.
            ids = f"(SELECT min(0, min(id)) FROM {table}) - row_number() OVER ()"
            count = f"SELECT count(*) FROM {table} WHERE {finished}"
            while (missing := rows - db.execute_sql(count).fetchone()[0]) > 0:
                copy = f"INSERT INTO {table} (id, {columns}) SELECT {ids}, {columns} {source}"
                if not db.execute_sql(f"{copy} LIMIT {missing}").rowcount:
                    break

    def _create(self, worktree, agent="busy"):
        options = {"agent": agent, "worktree": worktree}
        self.done["sessions created"] += 1
        return create_session(self.core, SessionRequest(repo_path=self.repo, **options)).session

    def _some_other(self):
        return self._others[next(self._numbers) * 7 % len(self._others)]

    def _prompt(self, session):
        sending.send(self.core, session, f"Look at case {next(self._numbers):06} and fix it.")
        self.done["prompts"] += 1

    def _prompt_veteran(self):
        self._veterans.rotate()
        self._prompt(self._veterans[0])

    def _prompt_other(self):
        self._prompt(self._some_other())

    def _mail(self):
        to, sender = self._veterans[0], self._some_other()
        if self.done["messages"] % 2:
            to, sender = sender, to
        mail.read_inbox(self.core, to, claim=True)
        wake = to not in self._veterans
        mail.send_message(self.core, to, "note", "All is well.", sender=sender.id, wake=wake)
        self.done["messages"] += 1

    def _replace_oldest(self):
        oldest, number = self._others.popleft(), self.done["sessions created"]
        delete_session(self.core, oldest, force=number % 3 == 0)
        if number % 15 == 0:
            restore_session(self.core, oldest)
            delete_session(self.core, oldest)
        elif number % 6 == 0:
            purge(self.core, [oldest])
        self._others.append(self._create(number % 2 == 0))

    def _talk(self):
        session = Session.get_by_id(self._talkers[self.done["talks"] % TALKERS].id)
        self.done["prompts to a sleeper"] += bool(session.sleep)
        for path in Path.home().glob(f".claude/projects/*/{session.agent_session_id}.jsonl"):
            doubles.append(path, spending.answer(1200, 300))  # The double records no cost.
        sending.send(self.core, session, f"Explain case {next(self._numbers):06}.")
        self.done["talks"] += 1

    def _land(self):
        session = Session.get_by_id(self._talkers[self.done["approvals"] % TALKERS].id)
        Path(session.cwd, f"work-{session.id}").write_text(f"{next(self._numbers)}\n")
        with suppress(ThurboxError):  # It may be in a turn.
            approval.approve(self.core, session, "merge", wait=False)
        self.done["approvals"] += 1

    def _replace_talker(self):
        delete_session(self.core, self._talkers.popleft())
        self._talkers.append(self._create(True, "claude"))

    def _look_up(self):
        self.done["search hits"] += len(search_sessions(self.core, "Explain case").result)
        self.done["rows of usage"] = len(get_usage(self.core).result)
        merges = ("rev-list", "--count", "HEAD", "--", "work-*")
        self.done["landings"] = int(subprocess.check_output(["git", "-C", self.repo, *merges]))

    def _call_tools(self):
        """Real agents also fire a hook for each tool. These fill a journal in about a minute."""
        longest = "x" * 100  # The longer a hook's identifiers, the fewer hooks it takes.
        variables = {"THURBOX_SESSION": longest, "THURBOX_LAUNCH": longest}
        variables |= {"THURBOX_JOURNAL": journal_path(self.core.host()), "PATH": os.environ["PATH"]}
        command = ["sh", HOOK_SCRIPT, "claude", "working", "session_id"]
        payload = json.dumps({"session_id": longest}).encode()
        for _ in range(ROTATE_BYTES // 60 // (3 * len(longest))):
            subprocess.run(command, input=payload, env=variables, check=True)
