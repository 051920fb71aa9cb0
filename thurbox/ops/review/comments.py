"""Comments on a session's lines, which are kept until they go to its agent as one prompt."""

import os
from collections.abc import Sequence
from typing import Any

from thurbox.agents.registry import SHELL
from thurbox.errors import NotFound, ThurboxError, UsageError
from thurbox.git.diff import ADDED, CONTEXT, REMOVED, DiffLine
from thurbox.git.repository import digest
from thurbox.hosts.scripts import script_beside
from thurbox.model import EventKind
from thurbox.ops.checkouts.checkouts import checkouts_of
from thurbox.ops.core import Core
from thurbox.ops.prompts import images, sending
from thurbox.ops.prompts.queue import check_text
from thurbox.ops.review.work import Work, read_work
from thurbox.store.database import db
from thurbox.store.events import emit
from thurbox.store.review import Comment
from thurbox.store.sessions import Session

_MOST_QUOTED_LINES, _LONGEST_QUOTED_LINE = 12, 200
_EXCERPT = script_beside(__file__, "excerpt")


def comments_of(session_id: str) -> list[Comment]:
    rows = Comment.select().where(Comment.session_id == session_id)
    return sorted(rows, key=lambda comment: (comment.path, comment.first_line, comment.id))


def comment_object(comment: Comment) -> dict[str, Any]:
    fields = ("id", "session_id", "path", "side", "first_line", "last_line", "text")
    return {field: getattr(comment, field) for field in fields}


def comment_on_diff(session_id: str, path: str, lines: Sequence[DiffLine], text: str) -> Comment:
    """Keep a comment on lines of a diff; with none, on the file as a whole."""
    check_text(text, "comment")
    lines = [line for line in lines if line.kind in (ADDED, REMOVED, CONTEXT)]
    new = [line.new for line in lines if line.new]
    numbers = new or [line.old for line in lines] or [0]
    quoted = [f"{line.kind}{line.text[:_LONGEST_QUOTED_LINE]}" for line in lines]
    quoted[_MOST_QUOTED_LINES:] = ["…"] * (len(quoted) > _MOST_QUOTED_LINES)
    comment: Comment = Comment.create(
        session_id=session_id,
        path=path,
        side="old" if lines and not new else "new",
        first_line=min(numbers),
        last_line=max(numbers),
        quote=_readable("\n".join(quoted)),
        text=text,
    )
    return comment


def comment_on_file(
    core: Core, session: Session, path: str, first: int, last: int, text: str
) -> Comment:
    """Keep a comment on lines of the file as it is now; with 0 for both, on the whole of it."""
    path = os.path.normpath(path)  # As the diff names it.
    works = (work for work in read_work(core, session) if path.startswith(work.checkout.prefix))
    for work in works:
        name = path.removeprefix(work.checkout.prefix)
        for tree in (work.disk_tree, *[work.fork_tree] * (not first)):
            if work.objects.cat_file("-t", f"{tree}:{name}", with_exceptions=False) == "blob":
                lines = _lines_of(work, f"{tree}:{name}", path, first, last) if first else []
                return comment_on_diff(session.id, path, lines, text)
    raise NotFound(f"{session.name} has no file {path!r}; see `review show`")


def edit_comment(comment_id: int, text: str) -> None:
    check_text(text, "comment")
    Comment.update(text=text).where(Comment.id == find_comment(comment_id).id).execute()


def remove_comment(comment_id: int) -> Comment:
    (comment := find_comment(comment_id)).delete_instance()
    return comment


def refuse_a_shell(session: Session) -> None:
    if session.agent == SHELL:
        raise ThurboxError(f"{session.name} is a shell, which would run the words as commands")


def send_back(core: Core, session: Session, text: str = "") -> sending.Sent:
    refuse_a_shell(session)
    comments = comments_of(session.id)
    if not (comments or text.strip()):
        raise ThurboxError(f"there are no comments on {session.name}; add some, or give a text")
    # Where paths from the top of the checkout would mislead the agent, it gets them in full.
    homes = {c.prefix: f"{c.folder}/" for c in checkouts_of(core, session)}
    homes = {} if homes == {"": f"{session.cwd}/"} else homes
    heading = "Review comments on your changes; please address each one."
    sections = [text.strip() or heading, *(_section(comment, homes) for comment in comments)]
    prompt = _readable("\n\n".join(sections))
    ids = [comment.id for comment in comments]
    # After a crash, the same comments are not sent twice.
    key = f"review-{digest(prompt, *map(str, ids))[:16]}" if comments else None
    images.put_aside_for_sessions(core, [session.id], prompt, text)
    sent = sending.send(core, session, prompt, key=key)
    with db.atomic():
        Comment.delete().where(Comment.id.in_(ids)).execute()
        emit(EventKind.REVIEW_SENT_BACK, session.id, name=session.name, prompt_id=sent.prompt.id)
    return sent


def place_of(comment: Comment) -> str:
    first, last = comment.first_line, comment.last_line
    return f"{comment.path}{f':{first}' * bool(first)}{f'-{last}' * (last != first)}"


def _lines_of(work: Work, blob: str, path: str, first: int, last: int) -> list[DiffLine]:
    """As many lines of a range as a quote takes, and its last."""
    bounds = (first, min(first + _MOST_QUOTED_LINES, last - 1), last)
    show = work.objects.configured("core.bigFileThreshold=1m").argv("cat-file", "blob", blob)
    result = work.git.host.sh(_EXCERPT, *map(str, (_LONGEST_QUOTED_LINE * 4, *bounds)), *show)
    *found, total = result.text.removesuffix("\n").split("\n")
    if last > int(total or 0):
        raise UsageError(f"{path} has only {total} lines")
    numbered = (line.partition(" ") for line in found)
    return [DiffLine(CONTEXT, 0, int(number), text) for number, _, text in numbered]


def _section(comment: Comment, homes: dict[str, str]) -> str:
    place = place_of(comment)
    if prefixes := [prefix for prefix in homes if place.startswith(prefix)]:
        place = homes[prefixes[0]] + place.removeprefix(prefixes[0])
    removed = " (removed lines, numbered as they were)" * (comment.side == "old")
    quote = [f"> {line}" for line in comment.quote.split("\n") if comment.quote]
    return "\n".join([place + removed, *quote, comment.text])


def _readable(text: str) -> str:
    return os.fsencode(text).decode(errors="replace").replace("\r\n", "\n")


def find_comment(comment_id: int) -> Comment:
    comment: Comment | None = Comment.get_or_none(Comment.id == comment_id)
    if comment is None:
        raise NotFound(f"no comment {comment_id}; it may have been sent")
    return comment
