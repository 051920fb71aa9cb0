"""`session create`, and its options, which tasks take too."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from thurbox.agents.equipment import LEVELS
from thurbox.cli.framework import REF, TEXT, core, read_text_file, verb
from thurbox.cli.output import note, show
from thurbox.errors import UsageError

if TYPE_CHECKING:
    from thurbox.ops.sessions.request import SessionRequest

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def session_options(*, for_task: bool = False) -> Decorator:
    def names(flag: str, short: str) -> list[str]:
        return [flag, short, flag[2:].replace("-", "_")] if for_task else [flag]

    folder = click.Path(readable=False)
    options = [
        click.option("--name", help="By default, where it runs and what it runs."),
        click.option(*names("--repo-path", "--repo"), type=folder, help="By default, this folder."),
        click.option("--agent", help="From `agent list`; `shell` is your shell."),
        click.option("--model", metavar="NAME", help="The agent's model, as its CLI names it."),
        click.option("--agent-arg", multiple=True, help="An argument for the agent. Repeatable."),
        click.option(*names("--prompt", "--description"), type=TEXT, help="The first prompt."),
        click.option(
            *names("--worktree-branch", "--worktree"),
            help="Work in a new worktree, on this branch.",
        ),
        click.option(
            *names("--base-branch", "--base"), help="By default, the repository's default branch."
        ),
        click.option(
            "--add-repo",
            multiple=True,
            metavar="PATH[@BASE]",
            help="Another repository, with a worktree on the same branch. Repeatable.",
        ),
        click.option(
            "--add-dir", multiple=True, type=folder, help="Another folder, as it is. Repeatable."
        ),
        click.option(
            "--checkout", type=REF, help="Work in this session's checkout, or in your own: `self`."
        ),
        click.option("--access", type=click.Choice(LEVELS), help="By default, the agent's own."),
        click.option("--role", help="From `role list`."),
        click.option("--mcp-server", multiple=True, help="From `mcp-server list`. Repeatable."),
        click.option("--skill", multiple=True, help="From `skill list`. Repeatable."),
        click.option("--parent", type=REF, help="The lead that this worker belongs to."),
        click.option("--project", help="By default, the repository's."),
        click.option("--host", help="From hosts.toml. Paths are then paths there."),
        click.option("--container", metavar="TEMPLATE", help="Work on a clone, in a container."),
        click.option("--vm", metavar="IMAGE", help="Work on a clone, in a VM."),
        click.option("--cluster", metavar="NAME", help="Work on a clone, in a Kubernetes pod."),
        click.option("--share-login", is_flag=True, help="Copy the agent's login into that box."),
        click.argument("command", nargs=-1, metavar="[-- COMMAND...]"),
    ]

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def request_from(options: dict[str, Any]) -> SessionRequest:
    import msgspec

    from thurbox.ops.sessions.request import SessionRequest

    if (branch := options.get("worktree_branch") or "").startswith("--"):
        raise UsageError(f"{branch} was taken for the worktree's branch; put a branch before it")
    command = options.get("command")
    if command and "--" not in sys.argv and not shutil.which(command[0]):
        raise UsageError(
            f"{command[0]!r} would run as a command; for a name or a prompt, use --name or "
            "--prompt, and else put -- before it"
        )
    given = {key: value for key, value in options.items() if value not in (None, (), False)}
    return msgspec.convert(given, SessionRequest)


@verb()
@session_options()
@click.option("--worktree", is_flag=True, help="Work in a new worktree, on a branch named for you.")
@click.option("--pr", metavar="N|URL", help="Work on this pull request's branch, through gh.")
@click.option(
    "--trust-fork", metavar="COMMIT", help="Let a fork's pull request run as you, at this commit."
)
@click.option(
    "--batch", type=click.File("rb"), help="JSON lines keyed like these options. All or none."
)
def create(batch: BinaryIO | None, **options: Any) -> None:
    """Start an agent, a shell or a command. Returns once its window is live."""
    from thurbox.ops.actions.creating import create_sessions
    from thurbox.ops.sessions.request import MAX_BATCH_BYTES, parse_batch

    requests = [request_from(options)]
    if batch:
        if requests != [request_from({})]:
            raise UsageError("--batch takes no other options; put them in its lines")
        requests = parse_batch(batch.name, read_text_file(batch, MAX_BATCH_BYTES))
    sessions, notes = create_sessions(core(), requests, wait_for_boxes=note)
    note(notes)
    show(sessions if batch else sessions[0], columns=("id", "name", "agent", "cwd"))
