"""`doctor --deep`: one session's whole life, in a scratch repository."""

import os
from collections.abc import Callable

from thurbox.config.agents import AgentEntry
from thurbox.errors import ThurboxError
from thurbox.git.command import HostGit
from thurbox.hosts.scripts import script_beside
from thurbox.ops.setup.scratch import Scratch

WAIT_SECONDS = 30

_NAME = "trial"  # of the session, its agent and its branch
_FILE = "written-by-the-agent"
_PROMPT = 'it\'s "only" $text `here` \\n'
_AGENT = AgentEntry(
    _NAME,
    command="sh",
    args=("-c", script_beside(__file__, "trial_agent"), "sh", _FILE),
    signals=True,
)
# The user's own settings would run their hooks, ask for a passphrase, or leave a daemon behind.
_GIT_SETTINGS = {
    "user.name": "thurbox doctor",
    "user.email": "doctor@example.com",
    "core.hooksPath": ".git/no-hooks",
    "core.autocrlf": "false",
    "core.fsmonitor": "false",
    "commit.gpgSign": "false",
    "merge.verifySignatures": "false",
    "maintenance.auto": "false",
}


class Trial:
    """The steps of a trial. Each builds on those before it, and says what it found."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._worktree = self._start = ""

    @property
    def steps(self) -> tuple[Callable[[], str], ...]:
        return (
            *(self.create, self.prompt, self.checkpoint, self.review),
            *(self.merge, self.undo, self.delete, self.restore),
        )

    def create(self) -> str:
        self._scratch.install(_AGENT)
        self._make_repository()
        session = self._scratch.cli(
            *("session", "create", "--name", _NAME, "--agent", _NAME),
            *("--host", self._scratch.host.name),
            *("--repo-path", self._git.folder, "--worktree-branch", _NAME),
        )
        self._worktree = session["cwd"]
        self._await_agent()
        return "an agent started in a new worktree"

    def prompt(self) -> str:
        self._scratch.cli("session", "send", _NAME, _PROMPT, "--wait", f"--timeout={WAIT_SECONDS}")
        self._expect(self._has_work(self._worktree), "the agent did not get the prompt as sent")
        return "it arrived once, and whole"

    def checkpoint(self) -> str:
        checkpoints = self._scratch.cli("session", "checkpoints", _NAME)
        recorded = [checkpoint["files"] for checkpoint in checkpoints]
        self._expect([_FILE] in recorded, "no checkpoint holds the agent's work")
        return "the turn's work was recorded"

    def review(self) -> str:
        diff = self._scratch.cli("review", "show", _NAME)["diff"]
        self._expect(f"+{_PROMPT}\n" in diff, "the diff lacks the agent's work")
        return "the diff shows the work"

    def merge(self) -> str:
        self._scratch.cli("review", "approve", _NAME, "--merge", "--message", "Add a file")
        committed = self._git.run("ls-tree", "--name-only", "main")
        has_landed = committed == _FILE and self._has_work(self._git.folder)
        self._expect(has_landed, "the work did not reach the base branch and its checkout")
        return "the work reached the base branch"

    def undo(self) -> str:
        self._scratch.cli("review", "undo", _NAME)
        is_back = self._git.commit_of("main") == self._start
        is_clean = not self._git.run("status", "--porcelain")
        self._expect(is_back and is_clean, "the base branch and its checkout are not as they were")
        self._expect(self._has_work(self._worktree), "the work is gone from the worktree")
        return "the merge was taken back"

    def delete(self) -> str:
        deleted = self._scratch.cli("session", "delete", _NAME, "--force")
        reasons = "; ".join(["the worktree is still there", *map(str, deleted["worktree_errors"])])
        self._expect(not self._scratch.host.kind(self._worktree), reasons)
        return "the worktree went to the trash"

    def restore(self) -> str:
        self._scratch.cli("session", "restore", _NAME)
        self._expect(self._has_work(self._worktree), "the uncommitted work did not come back")
        self._await_agent()
        return "the agent came back, with its work"

    @property
    def _git(self) -> HostGit:
        host = self._scratch.host
        return HostGit(host, f"{host.data_dir}/repository")

    def _make_repository(self) -> None:
        git = self._git
        git.host.make_dirs(git.folder)
        git.run("init", "--template=", "--initial-branch=main")
        for name, value in _GIT_SETTINGS.items():
            git.run("config", name, value)
        git.run("commit", "--allow-empty", "--message=Start")
        self._start = git.run("rev-parse", "main")

    def _await_agent(self) -> None:
        self._scratch.cli("session", "wait", _NAME, "--for=idle", f"--timeout={WAIT_SECONDS}")

    def _has_work(self, folder: str) -> bool:
        return self._scratch.host.read(f"{folder}/{_FILE}") == os.fsencode(f"{_PROMPT}\n")

    def _expect(self, holds: bool, problem: str) -> None:
        if not holds:
            logged = self._scratch.last_logged()
            raise ThurboxError(f"{problem}; the log ends: {logged}" if logged else problem)
