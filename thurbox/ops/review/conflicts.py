"""A conflict changes nothing, and is remembered so that it can be handed to the agent."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from thurbox.errors import ThurboxError
from thurbox.git.merging import Conflict
from thurbox.git.moves import named
from thurbox.ops.review.forecast import base_conflicts
from thurbox.ops.review.work import Work
from thurbox.store.review import get_finding, set_finding
from thurbox.store.sessions import Session

_MOST_LISTED = 100


class Conflicted(ThurboxError):
    """Work conflicts with its base."""


@contextmanager
def conflicts_noted(session: Session, work: Work) -> Iterator[None]:
    """Remember a conflict that the block runs into, and word it for the operator."""
    try:
        yield
    except Conflict as conflict:
        raise refusal(session, note_conflict(session, work, conflict, work)) from None


def refusal(session: Session, detail: str) -> Conflicted:
    """The error for a conflict that `note_conflict` has worded."""
    advice = "hand it to the agent with `review fix`"
    return Conflicted(f"{session.name} {detail}, so nothing was changed; {advice}")


def note_conflict(session: Session, work: Work, conflict: Conflict, now: Work) -> str:
    """Remember a conflict for as long as the files are as in `now`. Returns words for it."""
    paths = [work.checkout.shown(path) for path in conflict.paths]
    noted = _described(work, paths)
    set_finding(session.id, "conflict", {**noted, "tree": now.disk_tree, "head": now.head})
    return f"conflicts with {work.base[0]} in {named(paths)}"


def conflict_in(session: Session, works: Sequence[Work]) -> dict[str, Any] | None:
    """The session's last conflict, unless the work has changed since."""
    noted: dict[str, Any] | None = get_finding(session.id, "conflict")
    states = [(work.disk_tree, work.head) for work in works]
    return noted if noted and (noted["tree"], noted.get("head")) in states else None


def conflict_prompt(session: Session, works: Sequence[Work]) -> str | None:
    if not (noted := conflict_in(session, works) or _foreseen(works)):
        return None
    listing = "".join(f"- {path}\n" for path in noted["files"][:_MOST_LISTED])
    commands = " and ".join(f"`git merge {shlex.quote(base)}`" for base in noted["bases"])
    return (
        f"Your work in {noted['folder']} conflicts with {noted['bases'][0]} in:\n\n{listing}\n"
        f"Commit what you have, run {commands}, resolve the conflicts so that both sides' intent "
        "is kept, and commit the merge."
    )


def _foreseen(works: Sequence[Work]) -> dict[str, Any] | None:
    """The first conflict that a landing would meet."""
    for work in works:
        if paths := base_conflicts(work):
            return _described(work, [work.checkout.shown(path) for path in paths])
    return None


def _described(work: Work, paths: list[str]) -> dict[str, Any]:
    refs = [f"refs/heads/{work.base_branch}", *work.base[1]]
    tips = work.git.commits_of([ref for ref in refs if ref != work.ref])
    bases = {tip: ref.split("/", 2)[-1] for ref, tip in reversed(tips.items())}
    return {"folder": work.folder, "bases": sorted(bases.values(), key=len), "files": paths}
