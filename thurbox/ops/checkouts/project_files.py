"""A repository's .thurbox.toml, and the trust that lets what it says run.

The file is read from the repository's main checkout, never from an agent's worktree.
"""

from typing import NamedTuple

from thurbox.config.project import FILE_NAME, ProjectFile
from thurbox.config.typed_toml import MAX_FILE_BYTES, parse
from thurbox.errors import ThurboxError
from thurbox.hosts.local import LOCAL
from thurbox.ops.core import Core
from thurbox.ops.refs import refuse_inside_session
from thurbox.store.sessions import Phase, Session
from thurbox.store.trust import Trust


class Found(NamedTuple):
    repo: str
    file: ProjectFile
    trusted: bool
    content: bytes

    @property
    def allowed(self) -> ProjectFile:
        """As much of the file as may be used now."""
        return self.file if self.trusted else self.file.harmless_part()


def read_project_file(core: Core, host_name: str, repo: str) -> Found:
    host, path = core.host(host_name), f"{repo}/{FILE_NAME}"
    content = host.read(path, limit=MAX_FILE_BYTES + 1)
    if not content:
        return Found(repo, ProjectFile(), True, b"")
    file = parse(host.located(path), content, ProjectFile)
    trust = _trust(host_name, repo)
    trusted = not file.would_run() or (trust is not None and trust.digest == file.digest())
    return Found(repo, file, trusted, content)


def last_trusted(host_name: str, repo: str) -> ProjectFile:
    """What governs sessions that already run, so that an edit cannot lift a gate from them."""
    trust = _trust(host_name, repo)
    return parse(FILE_NAME, trust.content.encode(), ProjectFile) if trust else ProjectFile()


def trust_project(
    core: Core, path: str, host_name: str = LOCAL, *, digest: str | None = None
) -> tuple[Found, list[Session]]:
    """Trust the file as it is, and start the sessions that waited for that.

    `digest` is that of the file as the user was shown it.
    """
    from thurbox.ops.checkouts.repositories import locate
    from thurbox.ops.sessions.running import restart_session

    refuse_inside_session(core, "project trust")
    found = read_project_file(core, host_name, locate(core, host_name, path).repo)
    if digest not in (None, found.file.digest()):
        raise ThurboxError(f"{FILE_NAME} changed while you were reading it; look at it again")
    Trust.insert(
        host=host_name,
        repo_path=found.repo,
        digest=found.file.digest(),
        has_hooks=bool(found.file.hooks),
        content=found.content.decode("utf-8-sig"),
    ).on_conflict_replace().execute()
    waiting = Session.select().where(
        Session.awaits_trust, Session.phase == Phase.LIVE, Session.host == host_name
    )
    started = [s for s in list(waiting) if not untrusted_repositories(core, s)]
    for session in started:
        restart_session(core, session)
    return found, started


def repositories_of(session: Session) -> list[str]:
    from thurbox.ops.describe import worktrees_of

    return [row.repo_path for row in worktrees_of(session)] or [session.repo_path]


def untrusted_repositories(core: Core, session: Session) -> list[Found]:
    files = (read_project_file(core, session.host, repo) for repo in repositories_of(session))
    return [found for found in files if not found.trusted]


def _trust(host_name: str, repo: str) -> Trust | None:
    row: Trust | None = Trust.get_or_none(Trust.host == host_name, Trust.repo_path == repo)
    return row
