"""Sessions with real worktrees but no windows, whose turns the test plays itself."""

import uuid
from functools import cached_property

from tests.support import repos
from thurbox.ops.checkouts import checkpoints, worktrees
from thurbox.ops.review.reading import Review
from thurbox.ops.state.turns import turns
from thurbox.store.agent_status import update_status

LINES = "".join(f"{number}\n" for number in range(1, 21))
FILES = {"a.txt": LINES, "b.txt": "b\n", ".gitignore": ".env\nbuild/\n"}


class Desk:
    def __init__(self, site):
        self.site, self.core = site, site.world.core

    @cached_property
    def repo(self):
        return self.site.repo(files=FILES)

    def with_remote(self):
        """Returns a colleague's clone."""
        theirs, self.repo = repos.clone(self.site, files=FILES)
        return theirs

    def session(self, name="work", *more_repos, base=None):
        session_id, rows = str(uuid.uuid4()), []
        for repo in (self.repo, *more_repos):
            row = worktrees.plan(self.core, self.site.name, session_id, repo, name, base).row
            row.position = len(rows)
            rows.append(row)
        session = self._record(name, rows[0].worktree_path, session_id)
        for row in rows:
            row.save()
            worktrees.make(self.core, row)
        checkpoints.at_creation(self.core, [session], {session.id})
        session.folders = [row.worktree_path for row in rows]
        return session

    def plain(self, name="plain", cwd=None, **fields):
        session = self._record(name, cwd or self.repo, None, **fields)
        checkpoints.at_creation(self.core, [session])
        return session

    def guest(self, owner, name="guest"):
        return self.plain(name, owner.cwd, guest_of=owner.id)

    def sh(self, where, script):
        return self.site.sh(script, getattr(where, "cwd", where)).rstrip("\n")

    def turn(self, session, script):
        """Returns the checkpoint from before it."""
        before = checkpoints.record(self.core, session, "prompt", script)
        number = turns(session.id).started + 1
        update_status(session.id, started=number)
        self.sh(session, script)
        update_status(session.id, ended=number)
        checkpoints.catch_up(self.core, session)
        return before.id

    def state(self, *wheres):
        """All that a user could lose or notice, untracked and ignored content included."""
        content = "find . -name .git -prune -o -type f -exec cksum {} + | sort"
        folders = [getattr(where, "cwd", where) for where in wheres]
        return [repos.state_of(self.site, folder) + self.sh(folder, content) for folder in folders]

    def changed(self, session, scope="branch"):
        return {file.path: file for file in Review(self.core, session).files(scope)}

    def _record(self, name, cwd, session_id, **fields):
        session = repos.record_session(self.site, cwd, session_id)
        for field, value in {
            "name": name,
            "repo_path": self.repo,
            "state": "stopped",
            **fields,
        }.items():
            setattr(session, field, value)
        session.save()
        return session
