"""All that the dashboard shows of one session's work, read in one go off its thread."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from thurbox.errors import ThurboxError
from thurbox.git.command import HostGit
from thurbox.git.diff import FileDiff
from thurbox.ops.checkouts import checkpoints
from thurbox.ops.core import Core
from thurbox.ops.refs import find_session
from thurbox.ops.review.check import Check, check_of
from thurbox.ops.review.comments import comments_of
from thurbox.ops.review.conflicts import conflict_in
from thurbox.ops.review.messages import closing_message
from thurbox.ops.review.publishing import Destination, destination_of
from thurbox.ops.review.read_marks import read_files
from thurbox.ops.review.reading import Review
from thurbox.ops.review.unpushed import Unpushed, unpushed_bases
from thurbox.store.boxes import box_of
from thurbox.store.review import Comment

# One of ops.review.reading.SCOPES, or the id of a checkpoint.
Scope = str | int


class Moment(NamedTuple):
    id: int
    created_at: int
    kind: str
    label: str
    files: int


class Sheet(NamedTuple):
    review: Review
    scope: Scope
    files: Sequence[FileDiff]
    comments: Sequence[Comment]
    timeline: Sequence[Moment]  # the latest first
    check: Check | None
    conflict: Sequence[str]
    missed: str | None  # why a recent checkpoint could not be taken
    reply: str | None
    read: Collection[str]  # the files that are marked as read
    unpushed: Sequence[Unpushed]


def read_sheet(core: Core, session_id: str, scope: Scope, earlier: Sheet | None) -> Sheet:
    """Read a session's files anew, and give its sheet."""
    return sheet_of(
        core, Review(core, find_session(session_id), earlier.review if earlier else None), scope
    )


def sheet_of(core: Core, review: Review, scope: Scope, files: Sequence[FileDiff] = ()) -> Sheet:
    """The sheet of the files as the review read them. `files` is the scope's diff, if at hand."""
    session = review.session
    rows = map(checkpoints.checkpoint_object, reversed(checkpoints.timeline(session.id)))
    missed = checkpoints.recently_missed(session.id)
    return Sheet(
        review,
        scope,
        files or _files(review, scope),
        comments_of(session.id),
        [Moment(r["id"], r["created_at"], r["kind"], r["label"], len(r["files"])) for r in rows],
        check_of(core, session, review.fingerprint),
        (conflict_in(session, review.works) or {"files": []})["files"],
        missed.label if missed else None,
        closing_message(core, session),
        read_files(core, session, review.works),
        unpushed_bases(core, session, review.works),
    )


def destinations_of(core: Core, sheet: Sheet) -> list[Destination]:
    """Where a push of each changed checkout would go. One that has no remote is left out."""
    session, found = sheet.review.session, []
    box = box_of(session.id, session.host)
    for number, work in enumerate(sheet.review.works):
        # A box's work is pushed from the user's repository.
        git = HostGit(core.host(), box.origins[number]["repo_path"]) if box else None
        if work.has_changes or work.is_on_base or work.apart:
            with suppress(ThurboxError):
                found.append(destination_of(work, git))
    return found


def _files(review: Review, scope: Scope) -> list[FileDiff]:
    if isinstance(scope, int):
        return review.files_of(scope)
    return review.files(scope) + (review.apart() if scope == "branch" else [])
