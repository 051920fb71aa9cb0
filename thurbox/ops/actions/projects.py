"""Making, changing, deleting and trusting projects."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple, NoReturn, TypedDict

from thurbox.errors import UsageError
from thurbox.hosts.local import LOCAL
from thurbox.ops import admin
from thurbox.ops.actions.framework import Json, Noted, action, ask_for
from thurbox.ops.core import Core
from thurbox.ops.sessions import project_deletion, projects, trust
from thurbox.store.sessions import Project, Session

Repos = Annotated[Sequence[str] | None, "The absolute paths of all its repositories."]


class DeletedProject(TypedDict):
    deleted: bool
    id: str
    name: str
    deleted_sessions: list[str]


class Trusted(NamedTuple):
    repo_path: str
    runs: Json  # what the file may now run, by its key
    started: list[Session]  # those that waited for this


@action("project list", tool="list_projects")
def list_projects(
    core: Core, deleted: Annotated[bool, "Those that can be restored, instead."] = False
) -> list[Json]:
    """List projects: named groups of repositories, under which the dashboard lists sessions."""
    return [projects.project_object(row) for row in projects.list_projects(deleted=deleted)]


@action("project get", tool="get_project")
def get_project(core: Core, project: Project) -> Json:
    """Get one project, with the paths of its repositories."""
    return projects.project_object(project)


@action("project create", tool="create_project", only_adds=True)
def create_project(
    core: Core,
    name: Annotated[str | None, "By default, the first repository's."] = None,
    repos: Repos = None,
    host: Annotated[str, "A host from hosts.toml, where its repositories are."] = LOCAL,
) -> Json:
    """Make a project. A session in an unknown repository makes one by itself."""
    return projects.project_object(projects.create_project(core, name, repos or (), host))


@action("project update", tool="update_project")
def update_project(
    core: Core,
    project: Project,
    name: Annotated[str | None, "Its new name."] = None,
    repos: Repos = None,
) -> Json:
    """Rename a project, or replace its list of repositories."""
    if name is None and repos is None:
        raise UsageError("give a new name, or its repositories")
    return projects.project_object(projects.update_project(core, project, name, repos))


def _ask_to_delete(core: Core, project: Project) -> NoReturn:
    admin.protect(project.id, "deleted")
    ask_for(core, "project delete", project)


@action("project delete", tool="delete_project", ask=_ask_to_delete)
def delete_project(core: Core, project: Project) -> DeletedProject:
    """Delete a project and all its sessions. Its repositories are not touched, and restore_project
    undoes this."""
    ids = [session.id for session in project_deletion.delete_project(core, project)]
    return DeletedProject(deleted=True, id=project.id, name=project.name, deleted_sessions=ids)


@action("project restore", tool="restore_project", only_adds=True)
def restore_project(
    core: Core, project: Annotated[str, "A deleted project's id or name."]
) -> Noted[Json]:
    """Bring a project back, with the sessions that were deleted with it."""
    row = projects.find_project(project, deleted=True)
    notes = project_deletion.restore_project(core, row)
    return Noted({"restored": True, **projects.project_object(row)}, notes)


@action("project trust")
def trust_project(
    core: Core, path: str, host: str = LOCAL, *, digest: str | None = None
) -> Trusted:
    """Let a repository's .thurbox.toml run its commands; with `digest`, only if it is that one."""
    found, started = trust.trust_project(core, path, host, digest=digest)
    return Trusted(found.repo, found.file.would_run(), started)


@action("dashboard open project")
def open_project(core: Core, path: str) -> Project:
    """Find the project that a folder belongs to, or make it."""
    return projects.open_project(core, path)
