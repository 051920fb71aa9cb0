"""All that the dashboard shows of one session's work, read in one go off its thread."""

from collections.abc import Sequence
from typing import NamedTuple

from thurbox.git.diff import FileDiff
from thurbox.ops.checkouts import checkpoints
from thurbox.ops.core import Core
from thurbox.ops.refs import find_session
from thurbox.ops.review.check import Check, check_of
from thurbox.ops.review.comments import comments_of
from thurbox.ops.review.conflicts import conflict_in
from thurbox.ops.review.reading import Review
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


def read_sheet(core: Core, session_id: str, scope: Scope, earlier: Sheet | None) -> Sheet:
    """Reads the files anew."""
    return sheet_of(
        core, Review(core, find_session(session_id), earlier.review if earlier else None), scope
    )


def sheet_of(core: Core, review: Review, scope: Scope, files: Sequence[FileDiff] = ()) -> Sheet:
    """Of the files as the review read them. `files` is the scope's diff, if that is at hand."""
    session = review.session
    rows = map(checkpoints.checkpoint_object, reversed(checkpoints.history(session.id)))
    return Sheet(
        review,
        scope,
        files or (review.files(scope) if isinstance(scope, str) else review.files_of(scope)),
        comments_of(session.id),
        [Moment(r["id"], r["created_at"], r["kind"], r["label"], len(r["files"])) for r in rows],
        check_of(core, session, review.fingerprint),
        (conflict_in(session, review.works) or {"files": []})["files"],
    )
