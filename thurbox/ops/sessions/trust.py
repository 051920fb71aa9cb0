"""Trusting a project's .thurbox.toml, which starts the sessions that waited for that."""

from thurbox.config.project import FILE_NAME
from thurbox.errors import ThurboxError
from thurbox.hosts.local import LOCAL
from thurbox.ops.checkouts.repositories import locate
from thurbox.ops.core import Core
from thurbox.ops.project_files import (
    CurrentProjectFile,
    read_project_file,
    repositories_of,
    untrusted_repositories,
)
from thurbox.ops.refs import live_sessions
from thurbox.ops.sessions.running import restart_session
from thurbox.ops.sessions.services import current_services
from thurbox.store.sessions import Phase, Session
from thurbox.store.spares import ask_for_spares
from thurbox.store.trust import Trust


def trust_project(
    core: Core, path: str, host_name: str = LOCAL, *, digest: str | None = None
) -> tuple[CurrentProjectFile, list[Session]]:
    """Trust the file as it is, and start the sessions that waited for that.

    `digest` is that of the file as the user was shown it.
    """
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
    if found.file.spares_wanted:
        ask_for_spares(host_name, found.repo)
    for session in live_sessions():
        if session.host == host_name and found.repo in repositories_of(session):
            current_services(session)
    waiting = Session.select().where(
        Session.awaits_trust, Session.phase == Phase.LIVE, Session.host == host_name
    )
    started = [s for s in list(waiting) if not untrusted_repositories(core, s)]
    for session in started:
        restart_session(core, session)
    return found, started
