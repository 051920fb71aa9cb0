"""`project`."""

import json

import click

from thurbox.cli.framework import Group, core
from thurbox.cli.output import note, show
from thurbox.errors import UsageError
from thurbox.ops.results import deleted_project_object
from thurbox.ops.sessions import project_deletion, projects

project = Group("project", help="Group repositories and their sessions.")

host_option = click.option("--host", default="local", help="From hosts.toml.")
repo_option = click.option(
    "--repo",
    "--repo-path",
    "repos",
    multiple=True,
    type=click.Path(readable=False),
    help="Repeatable.",
)


@project.command("list")
@click.option("--deleted", is_flag=True, help="Those that can be restored.")
def list_(deleted: bool) -> None:
    """List projects."""
    core()
    rows = [projects.project_object(row) for row in projects.list_projects(deleted=deleted)]
    show(rows, columns=("id", "name", "host", "repos"))


@project.command()
@click.argument("name", required=False)
@click.option("--name", "named", help="The same as NAME. By default, the first repository's.")
@repo_option
@host_option
def create(name: str | None, named: str | None, repos: tuple[str, ...], host: str) -> None:
    """Make a project. A session in an unknown repository makes one by itself."""
    if name is not None and named is not None:
        raise UsageError("give the name once; repositories go after --repo")
    made = projects.create_project(core(), name if named is None else named, repos, host)
    show(projects.project_object(made))


@project.command()
@click.argument("ref", metavar="PROJECT")
@click.option("--name", help="Its new name.")
@repo_option
def update(ref: str, name: str | None, repos: tuple[str, ...]) -> None:
    """Rename a project, or replace its list of repositories."""
    if name is None and not repos:
        raise UsageError("give --name or --repo")
    changed = projects.update_project(core(), projects.find_project(ref), name, repos or None)
    show(projects.project_object(changed))


@project.command()
@click.argument("ref", metavar="PROJECT")
def delete(ref: str) -> None:
    """Delete a project and its sessions. Its repositories are not touched."""
    core()
    row = projects.find_project(ref)
    sessions = project_deletion.delete_project(core(), row)
    result = deleted_project_object(row, sessions)
    show(result, f"Deleted {row.name} and {len(sessions)} session(s). `project restore` undoes it.")


@project.command()
@click.argument("ref", metavar="PROJECT")
def restore(ref: str) -> None:
    """Bring a project back, with the sessions that were deleted with it."""
    core()
    row = projects.find_project(ref, deleted=True)
    note(project_deletion.restore_project(core(), row))
    show({"restored": True, **projects.project_object(row)}, f"Restored {row.name}.")


@project.command()
@click.argument("path", type=click.Path(readable=False), default=".")
@host_option
def trust(path: str, host: str) -> None:
    """Let a repository's .thurbox.toml, as it is now, run its commands."""
    from thurbox.ops.sessions.trust import trust_project

    found, started = trust_project(core(), path, host)
    runs = found.file.would_run()
    result = {"trusted": True, "repo_path": found.repo, "runs": runs}
    lines = [f"Trusted {found.repo}.", *(f"{key}: {json.dumps(runs[key])}" for key in runs)]
    lines += [f"Started {session.name}." for session in started]
    show({**result, "started": [session.id for session in started]}, "\n".join(lines))
