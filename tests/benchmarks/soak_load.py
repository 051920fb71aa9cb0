"""What the soak does to thurbox: turns, mail, creation and deletion, and keys in the dashboard."""

import itertools
import json
import os
import subprocess
import sys
from collections import Counter, deque
from pathlib import Path

from tests.support.fleet import HOOK_SCRIPT
from thurbox.agents.hook import journal_path
from thurbox.ops.checkouts import checkpoints
from thurbox.ops.prompts import mail, sending
from thurbox.ops.sessions.creation import SessionRequest, create_session
from thurbox.ops.sessions.deletion import delete_session
from thurbox.ops.sessions.restore import restore_session
from thurbox.ops.sessions.trash import purge
from thurbox.ops.state.journal import ROTATE_BYTES
from thurbox.store.database import db
from thurbox.store.history import BOUNDS

AGENTS, VETERANS = 50, 2
AGENT = f"""
[[agents]]
name = "busy"
adapter = "claude"
command = "{sys.executable}"
args = ["-IS", "{Path(__file__).with_name("busy_agent.py")}"]
rules = {{ input = "at work", idle = "", draft = "never" }}
"""
KEYS = ("j", "j", "j", "2", "1", "k", "k", "k", "3", "1", "4", "1")


class Load:
    """The veterans live throughout. Each of the others is replaced every few minutes."""

    def __init__(self, world):
        # So that the trash and every scrollback reach their bounds within the warm-up.
        world.configure("settings.toml", "trash_days = 0\nscrollback_lines = 100")
        world.configure("agents.toml", AGENT)
        self.core, self.repo = world.core, world.local.repo()
        self.done = Counter()
        self._numbers, self._keys = itertools.count(), itertools.cycle(KEYS)
        self._veterans = deque(self._create(True) for _ in range(VETERANS))
        self._others = deque(self._create(n % 2 == 0) for n in range(AGENTS - VETERANS))
        for session, number in itertools.product(self._veterans, range(checkpoints.MOST_KEPT)):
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

    def _create(self, worktree):
        options = {"agent": "busy", "worktree": worktree}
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

    def _call_tools(self):
        """Real agents also fire a hook for each tool. These fill a journal in about a minute."""
        longest = "x" * 100  # The longer a hook's identifiers, the fewer hooks it takes.
        variables = {"THURBOX_SESSION": longest, "THURBOX_LAUNCH": longest}
        variables |= {"THURBOX_JOURNAL": journal_path(self.core.host()), "PATH": os.environ["PATH"]}
        command = ["sh", HOOK_SCRIPT, "claude", "working", "session_id"]
        payload = json.dumps({"session_id": longest}).encode()
        for _ in range(ROTATE_BYTES // 60 // (3 * len(longest))):
            subprocess.run(command, input=payload, env=variables, check=True)
