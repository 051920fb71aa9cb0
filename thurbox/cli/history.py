"""The `session` verbs that sync, change the base, list checkpoints and revert."""

from dataclasses import asdict

import click

from thurbox.cli.framework import ID, REF, TEXT, core, find, verb
from thurbox.cli.output import note, show, wants_text
from thurbox.ops.actions import history


@verb()
@click.argument("ref", type=REF)
def sync(ref: str) -> None:
    """Merge the base's new commits in. Uncommitted work stays; a conflict changes nothing."""
    outcome = history.sync_session(core(), find(ref))
    note(outcome.notes)
    show(asdict(outcome), outcome.summary)


@verb()
@click.argument("ref", type=REF)
@click.argument("branch", type=TEXT)
def base(ref: str, branch: str) -> None:
    """Change the branch that a session's work lands on."""
    outcome = history.change_base(core(), find(ref), branch)
    note(outcome.notes)
    show(asdict(outcome), f"The base of {outcome.session_name} is now {outcome.base_branch}.")


@verb()
@click.argument("ref", type=REF)
def checkpoints(ref: str) -> None:
    """List the recorded states of a session's files, oldest first."""
    rows = history.list_checkpoints(core(), find(ref))
    if wants_text():
        rows = [{**row, "files": len(row["files"])} for row in rows]
    show(rows, columns=("id", "created_at", "kind", "files", "label"))


@verb()
@click.argument("ref", type=REF)
@click.option("--to", "checkpoint_id", type=ID, required=True, metavar="ID", help="A checkpoint.")
def revert(ref: str, checkpoint_id: int) -> None:
    """Put the files back as they were at a checkpoint. Commits stay."""
    result = history.revert(core(), find(ref), checkpoint_id)
    note(result["notes"])
    show(result, f"Reverted {len(result['files'])} file(s). `review undo` takes that back.")
