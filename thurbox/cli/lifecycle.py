"""The `session` verbs that rename, stop, restart, delete, restore and purge."""

import sys
from dataclasses import asdict

import click

from thurbox.cli.framework import DURATION, REF, core, find, outlive_the_pane, verb
from thurbox.cli.output import note, show, size
from thurbox.errors import ThurboxError, UsageError


@verb()
@click.argument("ref", type=REF)
@click.argument("name")
def rename(ref: str, name: str) -> None:
    """Rename a session. Its former name goes on working until another takes it."""
    from thurbox.ops.refs import reloaded
    from thurbox.ops.sessions.listing import session_objects
    from thurbox.ops.sessions.naming import rename_session

    session = find(ref)
    note(rename_session(core(), session, name))
    show(session_objects(core(), [reloaded(session)])[0], f"Renamed to {name}.")


@verb()
@click.argument("ref", type=REF)
def stop(ref: str) -> None:
    """End all that a session runs. Its files stay, and `restart` resumes it."""
    from thurbox.ops.sessions.running import stop_session

    outlive_the_pane()
    session = stop_session(core(), find(ref))
    result = {"stopped": True, "session_id": session.id, "session_name": session.name}
    show(result, f"Stopped {session.name}.")


@verb()
@click.argument("ref", type=REF, required=False)
@click.option("--all", "everything", is_flag=True, help="Every stopped session, as after a reboot.")
@click.option("--fresh", is_flag=True, help="Start a new conversation.")
def restart(ref: str | None, everything: bool, fresh: bool) -> int:
    """Start a session's program again, in the same conversation."""
    from thurbox.ops.results import restarted_object
    from thurbox.ops.sessions.running import restart_all, restart_session

    if (ref is None) != everything or (everything and fresh):
        raise UsageError("give either REF, with --fresh if you like, or --all")
    outlive_the_pane()
    if ref is not None:
        session = restart_session(core(), find(ref), fresh)
        show(restarted_object(session), f"Restarted {session.name}.")
        return 0
    results = [
        restarted_object(s) | {"restarted": not e, "error": e and str(e)}
        for s, e in restart_all(core())
    ]
    show(results, columns=("session_name", "restarted", "error"))
    return 0 if all(result["restarted"] for result in results) else 1


@verb()
@click.argument("ref", type=REF, required=False)
@click.option("--merged", is_flag=True, help="Every session whose work is all in its base.")
@click.option("--force", is_flag=True, help="Reap it now. It can still be restored.")
def delete(ref: str | None, merged: bool, force: bool) -> None:
    """Delete a session. Its work goes to the trash, and its branch stays."""
    from thurbox.ops.sessions.deletion import delete_landed, delete_session
    from thurbox.ops.sessions.trash import make_room

    if (ref is None) != merged:
        raise UsageError("give either REF or --merged")
    make_room()
    outlive_the_pane()
    if ref is None:
        outcomes, notes = delete_landed(core(), force)
        note(notes)
        return show([asdict(outcome) for outcome in outcomes], columns=("id", "name"))
    outcome = delete_session(core(), find(ref, deleted=force), force)
    note(outcome.worktree_errors)
    return show(asdict(outcome), f"Deleted {outcome.name}. `session restore` brings it back.")


@verb()
@click.argument("ref")
def restore(ref: str) -> None:
    """Bring a deleted session back, with its files and its conversation."""
    from thurbox.ops.refs import find_deleted
    from thurbox.ops.results import restored_object
    from thurbox.ops.sessions.restore import restore_session

    core()
    session = find_deleted(ref)
    note(restore_session(core(), session))
    result = restored_object(session)
    show(result, f"Restored {result['name']}.")


@verb()
@click.argument("ref", required=False)
@click.option("--all", "everything", is_flag=True, help="The whole trash.")
@click.option("--older-than", type=DURATION, help="What was deleted this long ago, such as 3d.")
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
@click.option("--yes", is_flag=True, help="Do not ask.")
def purge(
    ref: str | None, everything: bool, older_than: int | None, dry_run: bool, yes: bool
) -> int:
    """Destroy deleted sessions and their uncommitted work for good."""
    from thurbox.ops.refs import find_deleted
    from thurbox.ops.sessions import trash

    if [ref is not None, everything, older_than is not None].count(True) != 1:
        raise UsageError("give exactly one of REF, --all and --older-than")
    trash.make_room()
    core()
    sessions = [find_deleted(ref)] if ref is not None else trash.deleted_before(older_than)
    if not (yes or dry_run) and (doomed := trash.purge(core(), sessions, dry_run=True)).sessions:
        what = f"{len(doomed.sessions)} session(s), {size(doomed.freed_bytes)}"
        if not sys.stdin.isatty():
            raise ThurboxError(f"this would destroy {what} for good; add --yes to go on")
        click.confirm(f"Destroy {what} for good?", abort=True, err=True)
    outcome = trash.purge(core(), sessions, dry_run=dry_run)
    note([*outcome.notes, *outcome.errors])
    result = {
        "freed_bytes": outcome.freed_bytes,
        "purged": [{"id": session.id, "name": session.name} for session in outcome.sessions],
        "dry_run": dry_run,
        "errors": outcome.errors,
    }
    done = "Would purge" if dry_run else "Purged"
    show(result, f"{done} {len(outcome.sessions)} session(s), {size(outcome.freed_bytes)}.")
    return 1 if outcome.errors else 0
