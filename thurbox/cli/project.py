"""`project`."""

import json

import click

from thurbox.cli.framework import Group, core
from thurbox.cli.output import note, show
from thurbox.config.project import WARNINGS
from thurbox.errors import UsageError
from thurbox.ops.actions import projects
from thurbox.ops.sessions.projects import find_project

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
    show(projects.list_projects(core(), deleted), columns=("id", "name", "host", "repos"))


@project.command()
@click.argument("ref", metavar="PROJECT")
def get(ref: str) -> None:
    """Show one project."""
    show(projects.get_project(core(), find_project(ref)))


@project.command()
@click.argument("name", required=False)
@click.option("--name", "named", help="The same as NAME. By default, the first repository's.")
@repo_option
@host_option
def create(name: str | None, named: str | None, repos: tuple[str, ...], host: str) -> None:
    """Make a project. A session in an unknown repository makes one by itself."""
    if name is not None and named is not None:
        raise UsageError("give the name once; repositories go after --repo")
    show(projects.create_project(core(), name if named is None else named, repos, host))


@project.command()
@click.argument("ref", metavar="PROJECT")
@click.option("--name", help="Its new name.")
@repo_option
def update(ref: str, name: str | None, repos: tuple[str, ...]) -> None:
    """Rename a project, or replace its list of repositories."""
    show(projects.update_project(core(), find_project(ref), name, repos or None))


@project.command()
@click.argument("ref", metavar="PROJECT")
def delete(ref: str) -> None:
    """Delete a project and its sessions. Its repositories are not touched."""
    result = projects.delete_project(core(), find_project(ref))
    what = f"{result['name']} and {len(result['deleted_sessions'])} session(s)"
    show(result, f"Deleted {what}. `project restore` undoes it.")


@project.command()
@click.argument("ref", metavar="PROJECT")
def restore(ref: str) -> None:
    """Bring a project back, with the sessions that were deleted with it."""
    result, notes = projects.restore_project(core(), ref)
    note(notes)
    show(result, f"Restored {result['name']}.")


@project.command()
@click.argument("path", type=click.Path(readable=False), default=".")
@host_option
def trust(path: str, host: str) -> None:
    """Let a repository's .thurbox.toml, as it is now, run its commands."""
    repo, runs, started = projects.trust_project(core(), path, host)
    note(WARNINGS[key] for key in runs if key in WARNINGS)
    lines = [f"Trusted {repo}.", *(f"{key}: {json.dumps(runs[key])}" for key in runs)]
    lines += [f"Started {session.name}." for session in started]
    ids = [session.id for session in started]
    show({"trusted": True, "repo_path": repo, "runs": runs, "started": ids}, "\n".join(lines))
