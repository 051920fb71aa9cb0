"""The `session` verbs that rename, stop, restart, delete, restore and purge."""

import sys
from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from thurbox.cli.framework import DURATION, REF, core, find, outlive_the_pane, verb
from thurbox.cli.output import note, show, size
from thurbox.cli.several import find_all, show_each
from thurbox.errors import ThurboxError, UsageError

if TYPE_CHECKING:
    from thurbox.store.sessions import Session


@verb()
@click.argument("ref", type=REF)
@click.argument("name")
def rename(ref: str, name: str) -> None:
    """Rename a session. Its former name goes on working until another takes it."""
    from thurbox.ops.actions.lifecycle import rename_session

    session, notes = rename_session(core(), find(ref), name)
    note(notes)
    show(session, f"Renamed to {name}.")


@verb()
@click.argument("refs", type=REF, nargs=-1, required=True, metavar="REF...")
def stop(refs: tuple[str, ...]) -> int:
    """End all that a session runs. Its files stay, and `restart` resumes it."""
    from thurbox.ops.actions.lifecycle import stop_session

    outlive_the_pane()
    if len(refs) > 1:
        return show_each(find_all(refs), "stopped", partial(stop_session, core()))
    result = stop_session(core(), find(refs[0]))
    show(result, f"Stopped {result['session_name']}.")
    return 0


@verb()
@click.argument("refs", type=REF, nargs=-1, metavar="[REF]...")
@click.option("--all", "everything", is_flag=True, help="Every stopped session, as after a reboot.")
@click.option("--fresh", is_flag=True, help="Start a new conversation.")
def restart(refs: tuple[str, ...], everything: bool, fresh: bool) -> int:
    """Start a session's program again, in the same conversation."""
    from thurbox.ops.actions.lifecycle import restart_all, restart_session

    if bool(refs) == everything or (everything and fresh):
        raise UsageError("give either REF, with --fresh if you like, or --all")
    outlive_the_pane()
    if len(refs) > 1:
        return show_each(find_all(refs), "restarted", partial(restart_session, core(), fresh=fresh))
    if refs:
        result = restart_session(core(), find(refs[0]), fresh)
        show(result, f"Restarted {result['session_name']}.")
        return 0
    results = restart_all(core())
    show(results, columns=("session_name", "restarted", "error"))
    return 0 if all(result["restarted"] for result in results) else 1


@verb()
@click.argument("refs", type=REF, nargs=-1, metavar="[REF]...")
@click.option("--merged", is_flag=True, help="Every session whose work is all in its base.")
@click.option("--force", is_flag=True, help="Reap it now. It can still be restored.")
def delete(refs: tuple[str, ...], merged: bool, force: bool) -> int:
    """Delete a session. Its work goes to the trash, and its branch stays."""
    from thurbox.ops.actions.trash import delete_merged, delete_session
    from thurbox.ops.sessions.trash import make_room

    def delete_one(session: "Session") -> dict[str, Any]:
        outcome = delete_session(core(), session, force)
        note(outcome.worktree_errors)
        return asdict(outcome)

    if bool(refs) == merged:
        raise UsageError("give either REF or --merged")
    make_room()
    outlive_the_pane()
    if len(refs) > 1:
        from thurbox.ops.review.unlanded import unlanded_words, unlanded_work

        sessions = find_all(refs, deleted=force)
        note(unlanded_words(sessions, unlanded_work(core(), sessions)))
        return show_each(sessions, "deleted", delete_one, ("id", "name"))
    if refs:
        result = delete_one(find(refs[0], deleted=force))
        show(result, f"Deleted {result['name']}. `session restore` brings it back.")
    else:
        outcomes, notes = delete_merged(core(), force)
        note(notes)
        show([asdict(outcome) for outcome in outcomes], columns=("id", "name"))
    return 0


@verb()
@click.argument("ref")
def restore(ref: str) -> None:
    """Bring a deleted session back, with its files and its conversation."""
    from thurbox.ops.actions.trash import restore_session
    from thurbox.ops.refs import find_deleted

    result, notes = restore_session(core(), find_deleted(ref))
    note(notes)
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
    from thurbox.ops.actions import trash
    from thurbox.ops.refs import find_deleted
    from thurbox.ops.sessions.trash import deleted_before, make_room

    if [ref is not None, everything, older_than is not None].count(True) != 1:
        raise UsageError("give exactly one of REF, --all and --older-than")
    make_room()
    core()
    sessions = [find_deleted(ref)] if ref is not None else deleted_before(older_than)
    if not (yes or dry_run):
        doomed = trash.purge(core(), sessions, dry_run=True).result
        if doomed["purged"] and not sys.stdin.isatty():
            raise ThurboxError(f"this would destroy {_amount(doomed)} for good; add --yes to go on")
        if doomed["purged"]:
            click.confirm(f"Destroy {_amount(doomed)} for good?", abort=True, err=True)
    result, notes = trash.purge(core(), sessions, dry_run=dry_run)
    note([*notes, *result["errors"]])
    show(result, f"{'Would purge' if dry_run else 'Purged'} {_amount(result)}.")
    return 1 if result["errors"] else 0


def _amount(purge: Mapping[str, Any]) -> str:
    return f"{len(purge['purged'])} session(s), {size(purge['freed_bytes'])}"
