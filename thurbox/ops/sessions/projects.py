"""Projects: named groups of repositories on one host."""

import posixpath
import uuid
from collections.abc import Sequence

from peewee import fn

from thurbox.errors import Ambiguous, NotFound, ThurboxError
from thurbox.hosts.local import LOCAL
from thurbox.ops import admin
from thurbox.ops.checkouts.repositories import locate
from thurbox.ops.core import Core
from thurbox.ops.names import as_name, check_name, unused
from thurbox.ops.sessions.ordering import swap_places
from thurbox.store.admin import is_admin
from thurbox.store.database import db
from thurbox.store.sessions import Project


def list_projects(*, deleted: bool = False) -> list[Project]:
    query = Project.select().where(Project.deleted_at.is_null(not deleted))
    return list(query.order_by(Project.display_order))


def find_project(ref: str, *, deleted: bool = False) -> Project:
    projects = list_projects(deleted=deleted)
    found = [project for project in projects if ref in (project.id, project.name)]
    found = found or [project for project in projects if ref and project.id.startswith(ref)]
    if not found:
        kind, option = ("deleted project", " --deleted") if deleted else ("project", "")
        raise NotFound(f"no {kind} matches {ref!r}; see `project list{option}`")
    if len(found) > 1:
        choices = ", ".join(project.id[:8] for project in found)
        raise Ambiguous(f"{ref!r} matches {len(found)} projects; use an id: {choices}")
    return found[0]


def project_object(project: Project) -> dict[str, object]:
    return {"id": project.id, "name": project.name, "repos": project.repos, "host": project.host}


def create_project(
    core: Core, name: str | None, paths: Sequence[str], host: str = LOCAL
) -> Project:
    repos = _repositories(core, host, paths)
    if name is None and not repos:
        raise ThurboxError("a project needs a name or a repository")
    with db.atomic():
        if name is not None:
            _require_free_name(name)
        return _add(name, repos, host)


def open_project(core: Core, path: str, host: str = LOCAL) -> Project:
    """The project that a folder belongs to, made if there is none."""
    (repo,) = _repositories(core, host, [path])
    with db.atomic():
        return project_for(host, repo)


def project_for(host: str, repo: str, *, provisional: bool = False) -> Project:
    """The project that has this repository, made if there is none. Call inside a transaction."""
    known = (p for p in list_projects() if p.host == host and repo in p.repos)
    return next(known, None) or _add(None, [repo], host, provisional)


def update_project(
    core: Core, project: Project, name: str | None = None, paths: Sequence[str] | None = None
) -> Project:
    admin.protect(project.id, "edited")
    if paths is not None:
        # One that it already has may be away for now, on a disk that is not mounted.
        project.repos = _repositories(core, project.host, paths, known=project.repos)
    with db.atomic():
        if name is not None and name != project.name:
            project.name = _require_free_name(name)
        project.save()
    return project


def move_project(project: Project, step: int) -> None:
    admin.protect(project.id, "moved")
    with db.atomic():
        swap_places([row for row in list_projects() if not is_admin(row.id)], project.id, step)


def revive(project: Project) -> None:
    """Undelete a project, under another name if its own is taken. Call inside a transaction."""
    if project.deleted_at is not None:
        project.name = unused(project.name, {other.name for other in list_projects()})
        project.deleted_at = None
        project.save()


def _add(name: str | None, repos: list[str], host: str, provisional: bool = False) -> Project:
    if name is None:
        folder = posixpath.basename(repos[0]).removesuffix(".git")
        name = as_name(folder, "project")
        name = unused(name, {project.name for project in list_projects()})
    order = (Project.select(fn.MAX(Project.display_order)).scalar() or 0) + 1
    return Project.create(
        id=str(uuid.uuid4()),
        name=name,
        host=host,
        repos=repos,
        display_order=order,
        provisional=provisional,
    )


def _require_free_name(name: str) -> str:
    if check_name(name, "project") in {project.name for project in list_projects()}:
        raise ThurboxError(f"a project named {name!r} already exists; choose another name")
    return name


def _repositories(
    core: Core, host: str, paths: Sequence[str], known: Sequence[str] = ()
) -> list[str]:
    core.host(host)
    return list(dict.fromkeys(p if p in known else locate(core, host, p).repo for p in paths))
