from typing import Annotated

from thurbox.errors import UsageError
from thurbox.mcp.framework import Json, ProjectRef, Toolset, about, core
from thurbox.ops import results
from thurbox.ops.sessions import project_deletion, projects

tools = Toolset("Projects")

Repos = Annotated[list[str] | None, about("The absolute paths of all its repositories.")]


@tools.tool("reads")
def list_projects() -> list[Json]:
    """List projects: named groups of repositories, under which the dashboard lists sessions."""
    return [projects.project_object(row) for row in projects.list_projects()]


@tools.tool("reads")
def get_project(project: ProjectRef) -> Json:
    """Get one project, with the paths of its repositories."""
    return projects.project_object(projects.find_project(project))


@tools.tool("adds")
def create_project(
    name: Annotated[str | None, about("By default, the first repository's.")] = None,
    repos: Repos = None,
    host: Annotated[str, about("A host from hosts.toml, where its repositories are.")] = "local",
) -> Json:
    """Make a project. A session in an unknown repository makes one by itself."""
    return projects.project_object(projects.create_project(core(), name, repos or (), host))


@tools.tool("destroys")
def update_project(
    project: ProjectRef,
    name: Annotated[str | None, about("Its new name.")] = None,
    repos: Repos = None,
) -> Json:
    """Rename a project, or replace its list of repositories."""
    if name is None and repos is None:
        raise UsageError("give name or repos")
    row = projects.find_project(project)
    return projects.project_object(projects.update_project(core(), row, name, repos))


@tools.tool("destroys")
def delete_project(project: ProjectRef) -> Json:
    """Delete a project and all its sessions. Its repositories are not touched, and restore_session
    brings a session back together with the project."""
    row = projects.find_project(project)
    return results.deleted_project_object(row, project_deletion.delete_project(core(), row))
