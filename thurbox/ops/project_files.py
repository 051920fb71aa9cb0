"""A repository's .thurbox.toml, and the trust that lets what it says run.

The file is read from the repository's main checkout, never from an agent's worktree.
"""

from typing import NamedTuple

from thurbox.config.project import FILE_NAME, ProjectFile
from thurbox.config.typed_toml import MAX_FILE_BYTES, parse
from thurbox.errors import ThurboxError, UsageError
from thurbox.ops.core import Core
from thurbox.store.sessions import Session
from thurbox.store.trust import Trust
from thurbox.store.worktrees import worktrees_of


class CurrentProjectFile(NamedTuple):
    """A repository's .thurbox.toml as it is now, and whether it is trusted."""

    repo: str
    file: ProjectFile
    trusted: bool
    content: bytes

    @property
    def allowed(self) -> ProjectFile:
        """As much of the file as may be used now."""
        return self.file if self.trusted else self.file.harmless_part()


def read_project_file(core: Core, host_name: str, repo: str) -> CurrentProjectFile:
    host, path = core.host(host_name), f"{repo}/{FILE_NAME}"
    content = host.read(path, limit=MAX_FILE_BYTES + 1)
    if not content:
        return CurrentProjectFile(repo, ProjectFile(), True, b"")
    file = parse(host.located(path), content, ProjectFile)
    trust = _trust(host_name, repo)
    trusted = not file.would_run() or (trust is not None and trust.digest == file.digest())
    return CurrentProjectFile(repo, file, trusted, content)


def last_trusted(host_name: str, repo: str) -> ProjectFile:
    """The file as it was last trusted. It governs running sessions, so no edit lifts a gate."""
    trust = _trust(host_name, repo)
    return parse(FILE_NAME, trust.content.encode(), ProjectFile) if trust else ProjectFile()


def repositories_of(session: Session) -> list[str]:
    """The repositories that a session works in, the primary first."""
    return [row.repo_path for row in worktrees_of(session)] or [session.repo_path]


def untrusted_repositories(core: Core, session: Session) -> list[CurrentProjectFile]:
    files = (read_project_file(core, session.host, repo) for repo in repositories_of(session))
    return [found for found in files if not found.trusted]


def project_check(core: Core, session: Session) -> str:
    """The trusted `check` command of a session's project."""
    if check := last_trusted(session.host, session.repo_path).check:
        return check
    if read_project_file(core, session.host, session.repo_path).file.check:
        raise ThurboxError("the project's check is not trusted yet; run `project trust`")
    raise UsageError("there is no check; set `check` in .thurbox.toml")


def has_event_hooks(core: Core) -> bool:
    """Whether the user or any trusted project has hooks."""
    return bool(core.config.settings.hooks) or Trust.select().where(Trust.has_hooks).exists()


def _trust(host_name: str, repo: str) -> Trust | None:
    row: Trust | None = Trust.get_or_none(Trust.host == host_name, Trust.repo_path == repo)
    return row
