"""A worktree that is checked out ahead of time, with HEAD detached until it gets its branch."""

import json

from thurbox.git.command import without_hooks
from thurbox.git.repository import Repository
from thurbox.git.status import read_status
from thurbox.git.worktree import LinkedWorktree, copy_filter_keys

# Not the lowest, at which a busy fleet would starve the spares that it needs most.
LOW_PRIORITY = ("nice", "-n", "10")


class SpareWorktree(LinkedWorktree):
    """It is never moved, since what is installed in it may hold absolute paths."""

    def __init__(self, repository: Repository, folder: str) -> None:
        super().__init__(repository, folder)
        self._quiet = without_hooks(self.git)
        self.log = f"{self.entry}/thurbox-prepare.log"
        self._noted = f"{self.entry}/thurbox-files.json"

    def is_whole(self) -> bool:
        return (
            self.is_registered()
            and self.has_index()
            and bool(self.host.kind(f"{self.folder}/.git"))
        )

    def register(self, commit: str, source: str | None) -> None:
        """Add the worktree anew, with no files yet."""
        self.remove()
        with self.repository.lock().held():
            options = ("--quiet", "--no-checkout", "--detach")
            self.repository.git.worktree("add", *options, "--", self.folder, commit)
        copy_filter_keys(self.repository, self.folder, source)

    def move_to(self, commit: str, *, in_background: bool) -> None:
        """Make its files those of a commit. Ignored files stay."""
        priority = LOW_PRIORITY if in_background else ()
        reset = ("reset", "--hard", "--quiet", "--no-recurse-submodules", commit)
        for words in (reset, ("clean", "-ffdq")):
            argv = [*priority, *self._quiet.argv(*words)]
            self._quiet.output(self.host.run(argv, timeout=None, check=False), f"git {words[0]}")

    def is_detached_at(self, commit: str) -> bool:
        head = self._quiet.run("rev-parse", "HEAD", "--symbolic-full-name", "HEAD", check=False)
        return head.split() == [commit, "HEAD"]

    def note_files(self) -> None:
        """Note how its files differ from its commit, now that `prepare` has run."""
        self.host.write(self._noted, json.dumps(self._edits()).encode())

    def is_edited(self) -> bool:
        """Whether a file has been added or changed since `note_files`."""
        noted = self.host.read(self._noted)
        return noted is not None and not self._edits().items() <= json.loads(noted).items()

    def _edits(self) -> dict[str, str]:
        """The ids of the files that differ from its commit, by name. Ignored ones are left out."""
        status = read_status(self._quiet, "-uall", "--ignore-submodules=all")
        changed = [change.path for change in status.changes if change.is_on_disk]
        ids = (self._quiet.run("hash-object", "--", path, check=False) for path in changed)
        return dict.fromkeys(status.untracked, "") | dict(zip(changed, ids, strict=True))

    def ignored(self) -> list[str]:
        """The ignored files and folders, without what lies inside those folders."""
        options = ("--ignored=matching", "-unormal", "--ignore-submodules=all")
        return list(read_status(self._quiet, *options).ignored)

    def put_on_branch(
        self, branch: str, commit: str, *, is_new: bool, upstream: str | None
    ) -> None:
        """Give it its branch. Its files are those of `commit` already."""
        with self.repository.lock().held():
            if is_new:
                self._create_branch(branch, commit)
            self.repository.refuse_if_held(branch)
            self._quiet.symbolic_ref("HEAD", f"refs/heads/{branch}")
            self._set_upstream(branch, upstream)

    def remove(self) -> None:
        # Only the entry needs the lock, and deleting the files is slow.
        if self.host.kind(self.entry):
            with self.repository.lock().held():
                self.host.remove(self.entry)
        self.host.remove(self.folder)
