"""`review`."""

import re
from dataclasses import asdict

import click

from thurbox.cli.framework import ID, REF, TEXT, Group, core, find
from thurbox.cli.output import note, show
from thurbox.errors import UsageError
from thurbox.ops.actions import review as actions
from thurbox.ops.review.approval import Wish
from thurbox.ops.review.comments import find_comment
from thurbox.ops.review.report import report_text

review = Group("review", help="Read agents' work, and land it, send it back or discard it.")

ref_argument = click.argument("ref", type=REF)


@review.command("list")
@click.option(
    "--all", "everything", is_flag=True, help="Also unfinished work, and what is settled."
)
def list_(everything: bool) -> None:
    """List finished work that has not landed."""
    entries = actions.list_reviews(core(), everything)
    note(f"{entry['name']}: {entry['error']}" for entry in entries if entry["error"])
    note(
        f"{entry['name']} has left work in its own worktree; "
        "`session send --checkout` with its own name moves it back"
        for entry in entries
        if entry["left_behind"]
    )
    sizes = ("files", "added", "removed")
    show(entries, columns=("name", "status", "branch", *sizes, "check", "conflicts_with", "flags"))


@review.command("show")
@ref_argument
@click.option(
    "--scope",
    type=click.Choice(["branch", "turn", "unseen"]),
    default="branch",
    help="The whole branch, the last turn, or what changed since you last looked.",
)
@click.option("--context", type=ID, default=3, metavar="LINES", help="Around each change.")
def show_(ref: str, scope: actions.Scope, context: int) -> None:
    """Print a session's diff. An approval then holds for these files only."""
    found = actions.get_review(core(), find(ref), scope, context)
    show(found, report_text(found))


@review.command()
@click.argument("refs", type=REF, metavar="REF...", nargs=-1, required=True)
@click.option("--message", "-m", type=TEXT, help="The commit message; by default, what it was for.")
@click.option("--merge", is_flag=True, help="Then merge it into its base.")
@click.option("--squash", is_flag=True, help="Then add it to its base as one commit.")
@click.option("--rebase", is_flag=True, help="Then add its commits to its base, in a line.")
@click.option("--push", is_flag=True, help="Then push its branch.")
@click.option("--pr", is_flag=True, help="Then push, and open a pull request with gh.")
@click.option("--seen", metavar="FINGERPRINT", help="Only if the files are still these.")
@click.option(
    "--include", multiple=True, metavar="PATH", help="Also commit a file that would stay apart."
)
@click.option("--pr-repo", metavar="OWNER/NAME", help="The repository for the pull request.")
@click.option("--no-check", is_flag=True, help="Land it without the project's check.")
@click.option("--no-wait", is_flag=True, help="Return once it is in the merge queue.")
def approve(
    refs: tuple[str, ...],
    message: str | None,
    seen: str | None,
    include: tuple[str, ...],
    pr_repo: str | None,
    no_check: bool,
    no_wait: bool,
    **ways: bool,
) -> int:
    """Commit the work as you last saw it. Exits with 1 if any of it is turned back."""
    ways["merge"] &= not (ways["squash"] or ways["rebase"])
    if len(chosen := [way for way, is_chosen in ways.items() if is_chosen]) > 1:
        raise UsageError("give only one of --merge, --squash, --rebase, --push and --pr")
    how = next(iter(chosen), "commit")
    wish = Wish(how, message, seen, include, pr_repo, check=not no_check)
    if len(refs) == 1:
        outcome = actions.approve(core(), find(refs[0]), **wish._asdict(), wait=not no_wait)
        note(outcome.notes)
        show(asdict(outcome), f"{outcome.summary} `review undo` takes it back.")
        return 0
    sessions = {session.id: session for session in map(find, refs)}
    outcomes = actions.approve_several(core(), [*sessions.values()], wish, wait=not no_wait)
    note(f"{each.session_name}: {text}" for each in outcomes for text in each.notes)
    show([asdict(each) for each in outcomes], "\n".join(each.summary for each in outcomes))
    return int(not all(each.approved for each in outcomes))


@review.command()
@click.option("--all", "everything", is_flag=True, help="Also what has landed or been dealt with.")
def queue(everything: bool) -> None:
    """List the work that waits to land, and what was turned back."""
    entries = actions.list_queue(core(), everything)
    show(entries, columns=("session_name", "how", "status", "detail"))


@review.command()
@ref_argument
def log(ref: str) -> None:
    """Print the end of the check's output for work in the merge queue."""
    entry = actions.get_queue_log(core(), find(ref))
    show(entry, entry["output"] or f"It is {entry['status']}, and there is no output.")


@review.command()
@ref_argument
def cancel(ref: str) -> None:
    """Take work out of the merge queue."""
    entry = actions.cancel(core(), find(ref))
    show(entry, f"Took {entry['session_name']} out of the merge queue.")


@review.command()
@ref_argument
@click.argument("place", metavar="FILE[:LINE[-LINE]]")
@click.argument("words", metavar="TEXT", type=TEXT)
def comment(ref: str, place: str, words: str) -> None:
    """Write a comment, which is kept until `send-back`."""
    path, first, last = place, 0, 0
    if lines := re.fullmatch(r"(.+):(\d{1,9})(?:-(\d{1,9}))?", place, re.DOTALL):
        path, first, last = lines[1], int(lines[2]), int(lines[3] or lines[2])
        if not 0 < first <= last:
            raise UsageError("lines count from 1, and a range gives its first line first")
    made = actions.comment(core(), find(ref), path, words, first, last)
    show(made, f"Comment {made['id']} is kept until `review send-back`.")


@review.command("comments")
@ref_argument
def list_comments(ref: str) -> None:
    """List the comments that have not been sent."""
    rows = actions.list_comments(core(), find(ref))
    show(rows, columns=("id", "path", "first_line", "last_line", "text"))


@review.command()
@click.argument("comment_id", type=ID, metavar="ID")
def uncomment(comment_id: int) -> None:
    """Remove a comment."""
    show(actions.uncomment(core(), find_comment(comment_id)), f"Removed comment {comment_id}.")


@review.command("send-back")
@ref_argument
@click.argument("words", metavar="[TEXT]", type=TEXT, default="")
def send_back(ref: str, words: str) -> None:
    """Send the text and the comments to the agent, as one prompt."""
    sent, notes = actions.send_back(core(), find(ref), words)
    note(notes)
    show(sent, f"Sent back to {sent['session_name']}.")


@review.command()
@ref_argument
def fix(ref: str) -> None:
    """Send the agent its conflict, its failed checks' logs and the changes asked of it."""
    sent, notes = actions.fix(core(), find(ref))
    note(notes)
    show(sent, f"Handed to {sent['session_name']}.")


@review.command()
@ref_argument
def check(ref: str) -> int:
    """Run the project's check. Exits with 1 if it fails."""
    result = actions.run_check(core(), find(ref))
    show(result, f"{result['output']}\n`{result['command']}` {result['status']}.".lstrip())
    return int(result["status"] != "passed")


@review.command()
@ref_argument
def discard(ref: str) -> None:
    """Throw a session's work away. The session goes on."""
    result = actions.discard(core(), find(ref))
    note(result["notes"])
    show(result, f"Discarded the work of {result['session_name']}. `review undo` brings it back.")


@review.command()
@ref_argument
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--line", type=ID, help="Only the hunk that holds this line of the file.")
@click.option("--seen", metavar="FINGERPRINT", help="With --line: only if the files are these.")
def drop(ref: str, paths: tuple[str, ...], line: int | None, seen: str | None) -> None:
    """Take files, folders or one hunk out of the work."""
    result = actions.drop(core(), find(ref), paths, line, seen)
    note(result["notes"])
    what = f"{len(result['files'])} file(s)" if line is None else f"a hunk of {paths[0]}"
    show(result, f"Dropped {what}. `review undo` takes that back.")


@review.command()
@ref_argument
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--unread", is_flag=True, help="Take the marks off.")
def read(ref: str, paths: tuple[str, ...], unread: bool) -> None:
    """Mark files or folders as read, until they change."""
    result = actions.mark_read(core(), find(ref), paths, unread)
    show(result, f"{len(result['read'])} file(s) are marked as read.")


@review.command()
@ref_argument
def push(ref: str) -> None:
    """Push the session's base, with all that has landed on it."""
    pushed = actions.push_base(core(), find(ref))
    lines = (f"Pushed {p['commits']} commit(s) of {p['branch']} to {p['remote']}." for p in pushed)
    show(pushed, "\n".join(lines))


@review.command()
@ref_argument
@click.option("--revert", is_flag=True, help="Take a landing out of its base with a new commit.")
@click.option("--no-check", is_flag=True, help="With --revert: without the project's check.")
def undo(ref: str, revert: bool, no_check: bool) -> None:
    """Take back the last approval, merge, discard, drop, sync or revert."""
    if revert:
        reversal = actions.reverse_landing(core(), find(ref), check=not no_check)
        note(reversal.notes)
        return show(asdict(reversal), reversal.summary)
    if no_check:
        raise UsageError("--no-check goes with --revert")
    outcome = actions.undo_step(core(), find(ref))
    note(outcome.notes)
    return show(asdict(outcome), f"Undid the {outcome.step} of {outcome.session_name}.")
