"""Reading a session's work, and landing it, sending it back or discarding it."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated, Literal, NoReturn

from thurbox.errors import UsageError
from thurbox.git.diff import DiffLine
from thurbox.git.patches import USUAL_CONTEXT
from thurbox.ops import policy
from thurbox.ops.actions.framework import Json, Noted, action, ask_for
from thurbox.ops.core import Core
from thurbox.ops.prompts.queue import sent_object
from thurbox.ops.review import (
    approval,
    check,
    comments,
    fixes,
    read_marks,
    reverting,
    survey,
    undo,
    unpushed,
)
from thurbox.ops.review.queue import entries
from thurbox.ops.review.queue.checking import output_of
from thurbox.ops.review.reading import Review
from thurbox.ops.review.report import report
from thurbox.ops.review.work import fingerprint, read_commits, read_work
from thurbox.ops.sessions.unasked import may_check_unasked
from thurbox.ops.tasks import requests
from thurbox.store.review import APPROVALS, Comment
from thurbox.store.sessions import Session

Scope = Literal["branch", "turn", "unseen"]

_MOST_CONTEXT = 1_000_000


@action("review list", tool="list_reviews")
def list_reviews(
    core: Core, everything: Annotated[bool, "Also unfinished and settled work."] = False
) -> list[Json]:
    """List finished work that has not landed: each session's branch, its changed `paths`, its
    `check`, the agent's `reply`, `flags` that deserve a look, and what it `conflicts_with`."""
    return list(map(survey.entry_object, survey.list_reviews(core, everything=everything)))


@action("review show", tool="get_review")
def get_review(
    core: Core,
    session: Session,
    scope: Annotated[Scope, "The whole branch, the last turn, or what is new to you."] = "branch",
    context: Annotated[int, "How many lines to show around each change."] = USUAL_CONTEXT,
) -> Json:
    """Get a session's diff. An approval then holds for these files only."""
    if not 0 <= context <= _MOST_CONTEXT:
        raise UsageError(f"the context is 0 to {_MOST_CONTEXT} lines")
    return report(core, session, scope, context)


@action("review read", tool="mark_files_read", only_adds=True)
def mark_read(
    core: Core,
    session: Session,
    paths: Annotated[Sequence[str], "Files or folders."],
    unread: Annotated[bool, "Take the marks off."] = False,
) -> Json:
    """Mark a session's files as read, until they change. get_review shows the marks."""
    works = read_work(core, session)
    files = read_marks.files_named(session, works, paths)
    read_marks.mark(core, session, works, files, is_read=not unread)
    return {"read": sorted(read_marks.read_files(core, session, works))}


@action("dashboard mark read")
def mark_read_as_shown(core: Core, review: Review, path: str, is_read: bool) -> None:
    read_marks.mark(core, review.session, review.works, [path], is_read=is_read)


def _ask_to_push(core: Core, session: Session, seen: Sequence[str] = ()) -> NoReturn:
    """Ask for the commits that the bases are at now."""
    bases = unpushed.unpushed_bases(core, session, read_commits(core, session))
    ask_for(core, "review push", session, seen=[*seen] or [base.commit for base in bases] or [""])


@action("review push", tool="push_base", ask=_ask_to_push)
def push_base(
    core: Core,
    session: Session,
    seen: Annotated[Sequence[str], "Only if the base is still at the `commit` in `unpushed`."] = (),
) -> list[Json]:
    """Push a session's base branch, with all that has landed on it, to its remote. This cannot be
    undone, so do it only if the operator has agreed."""
    return [base._asdict() for base in unpushed.push_bases(core, session, seen)]


def _ask_to_approve(
    core: Core,
    session: Session,
    how: str = "commit",
    message: str | None = None,
    seen: str | None = None,
    *,
    include: Sequence[str] = (),
    pr_repo: str | None = None,
    check: bool = True,
    wait: bool = True,
) -> NoReturn:
    """Ask for the files as they are now."""
    chosen = {"how": how, "message": message, "pr_repo": pr_repo}
    facts = {"session": session.name, **chosen, "include": ", ".join(include)}
    facts["check"] = None if check else "skipped"
    seen = seen or fingerprint(read_work(core, session))
    arguments = {"session_id": session.id, **chosen, "seen": seen, "include": list(include)}
    summary = f"approve the work of {session.name} ({how})"
    requests.ask(core, "approve", summary, facts, {**arguments, "check": check})


@action("review approve", tool="approve_review", ask=_ask_to_approve)
def approve(
    core: Core,
    session: Session,
    how: Annotated[str, f"One of: {', '.join(APPROVALS)}."] = "commit",
    message: Annotated[str | None, "The commit message. By default, what the work was for."] = None,
    seen: Annotated[str | None, "Only if the files still have this `fingerprint`."] = None,
    *,
    include: Annotated[Sequence[str], "Also commit these files, which would stay apart."] = (),
    pr_repo: Annotated[str | None, "OWNER/NAME of the repository for a pull request."] = None,
    check: Annotated[bool, "Land it only if the project's check passes on the merge."] = True,
    wait: Annotated[bool, "Wait until the merge queue has landed it or turned it back."] = True,
) -> approval.Approval:
    """Commit a session's work, and land, push or propose it as `how` says. Do it only for work
    that the operator has agreed to. undo_review takes it back."""
    return approval.approve(core, session, how, message, seen, include, pr_repo, check, wait=wait)


@action("review approve (several)")
def approve_several(
    core: Core, sessions: Sequence[Session], wish: approval.Wish, *, wait: bool = True
) -> list[approval.Approval]:
    """Approve several sessions' work, which lands as one batch."""
    return approval.approve_all(core, sessions, wish, wait=wait, approve_one=approve)


@action("review queue", tool="list_merge_queue")
def list_queue(
    core: Core, everything: Annotated[bool, "Also what has landed or been dealt with."] = False
) -> list[Json]:
    """List the approved work that waits to land, and what has been turned back."""
    return list(map(entries.entry_object, entries.list_entries(everything=everything)))


@action("review log", tool="get_merge_queue_log")
def get_queue_log(core: Core, session: Session) -> Json:
    """Get the end of what the check prints, or printed, for a session's work in the merge queue."""
    entry = entries.latest_entry(session)
    return {**entries.entry_object(entry), "output": output_of(core, entry)}


@action("review cancel", tool="cancel_approval")
def cancel(core: Core, session: Session) -> Json:
    """Take a session's work out of the merge queue. It is then to be reviewed again."""
    return entries.entry_object(entries.cancel(core, session))


@action("review undo --revert", tool="revert_landing")
def reverse_landing(
    core: Core,
    session: Session,
    check: Annotated[bool, "Only if the project's check passes without the work."] = True,
) -> approval.Approval:
    """Take a session's landed work out of its base with a new commit, where undo_review cannot."""
    return approval.reverse_landing(core, session, check=check)


@action("review comment", tool="add_review_comment", only_adds=True)
def comment(
    core: Core,
    session: Session,
    path: Annotated[str, "The file, as the diff names it."],
    text: Annotated[str, "What is to change."],
    first_line: Annotated[int, "By default, it is on the whole file."] = 0,
    last_line: Annotated[int, "By default, the first line."] = 0,
) -> Json:
    """Write a comment on a session's work. It is kept until send_back_review."""
    last_line = last_line or first_line
    if last_line and not 0 < first_line <= last_line:
        raise UsageError("lines count from 1, and a range gives its first line first")
    made = comments.comment_on_file(core, session, path, first_line, last_line, text)
    return comments.comment_object(made)


@action("dashboard comment")
def comment_on_diff(
    core: Core, session_id: str, path: str, lines: Sequence[DiffLine], text: str
) -> Comment:
    return comments.comment_on_diff(session_id, path, lines, text)


@action("dashboard edit comment")
def edit_comment(core: Core, comment: Comment, text: str) -> None:
    comments.edit_comment(comment.id, text)


@action("review comments", tool="list_review_comments")
def list_comments(core: Core, session: Session) -> list[Json]:
    """List the comments on a session's work that have not been sent."""
    return list(map(comments.comment_object, comments.comments_of(session.id)))


@action("review uncomment", tool="remove_review_comment")
def uncomment(core: Core, comment: Comment) -> Json:
    """Remove a comment that has not been sent."""
    return comments.comment_object(comments.remove_comment(comment.id))


@action("review send-back", tool="send_back_review")
def send_back(
    core: Core, session: Session, text: Annotated[str, "What to say before the comments."] = ""
) -> Noted[Json]:
    """Send the text and the kept comments to the agent, as one prompt."""
    prompt, notes = comments.send_back(core, session, text)
    return Noted(sent_object(prompt, session), notes)


@action("review fix", tool="fix_review")
def fix(core: Core, session: Session) -> Noted[Json]:
    """Send the agent its conflict, its failed checks' logs and the changes asked of it."""
    prompt, notes = fixes.hand_over(core, session)
    return Noted(sent_object(prompt, session), notes)


@action("review check", tool="check_review")
def run_check(core: Core, session: Session) -> Json:
    """Run the project's check on a session's files, and return its `status` and `output`."""
    if core.caller_id and not may_check_unasked(core, session):
        policy.require(core, "review check (without auto_check)")
    return check.run_check(core, session)._asdict()


@action("review discard", tool="discard_review")
def discard(core: Core, session: Session) -> Json:
    """Throw a session's work away. The session goes on, and undo_review brings the work back."""
    return {"discarded": True, **asdict(reverting.discard(core, session))}


@action("review drop", tool="drop_from_review")
def drop(
    core: Core,
    session: Session,
    paths: Annotated[Sequence[str], "Files or folders."],
    line: Annotated[int | None, "Drop only the hunk that holds this line of the one file."] = None,
    seen: Annotated[str | None, "With `line`: only if the files have this `fingerprint`."] = None,
) -> Json:
    """Take files, or one hunk, out of a session's work. undo_review brings them back."""
    if line is None and seen is None:
        return {"dropped": True, **asdict(reverting.drop(core, session, paths))}
    if len(paths) != 1 or line is None:
        raise UsageError("a hunk is named by one file and one of its lines")
    return {"dropped": True, **asdict(reverting.drop_hunk(core, session, paths[0], line, seen))}


def _check_step(core: Core, session: Session) -> None:
    if (step := survey.last_step(session.id)) and step.kind in APPROVALS:
        policy.require(core, "review undo (of an approval)")


def _ask_to_undo(core: Core, session: Session) -> NoReturn:
    _check_step(core, session)
    ask_for(core, "review undo", session)


@action("review undo", tool="undo_review", ask=_ask_to_undo)
def undo_step(core: Core, session: Session) -> undo.Undone:
    """Take back a session's last approval, merge, discard, drop, sync or revert."""
    _check_step(core, session)
    return undo.undo(core, session)
