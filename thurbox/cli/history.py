"""The `session` verbs that sync, list checkpoints and revert."""

from dataclasses import asdict

import click

from thurbox.cli.framework import ID, REF, core, find, verb
from thurbox.cli.output import note, show, wants_text


@verb()
@click.argument("ref", type=REF)
def sync(ref: str) -> None:
    """Merge the base's new commits in. Uncommitted work stays; a conflict changes nothing."""
    from thurbox.ops.review.sync import sync as sync_session

    outcome = sync_session(core(), find(ref))
    note(outcome.notes)
    show(asdict(outcome), outcome.summary)


@verb()
@click.argument("ref", type=REF)
def checkpoints(ref: str) -> None:
    """List the recorded states of a session's files, oldest first."""
    from thurbox.ops.checkouts.checkpoints import checkpoint_object, list_checkpoints

    rows = [checkpoint_object(row) for row in list_checkpoints(core(), find(ref))]
    if wants_text():
        rows = [{**row, "files": len(row["files"])} for row in rows]
    show(rows, columns=("id", "created_at", "kind", "files", "label"))


@verb()
@click.argument("ref", type=REF)
@click.option("--to", "checkpoint_id", type=ID, required=True, metavar="ID", help="A checkpoint.")
def revert(ref: str, checkpoint_id: int) -> None:
    """Put the files back as they were at a checkpoint. Commits stay."""
    from thurbox.ops.review import reverting

    outcome = reverting.revert(core(), find(ref), checkpoint_id)
    note(outcome.notes)
    done = f"Reverted {len(outcome.files)} file(s). `review undo` takes that back."
    show({"reverted": True, **asdict(outcome)}, done)
