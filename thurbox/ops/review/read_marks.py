"""Marking files as read. A mark lasts until the file's change is a different one."""

from collections.abc import Collection, Mapping, Sequence

from thurbox.errors import NotFound
from thurbox.ops.core import Core
from thurbox.ops.review.work import Work
from thurbox.store.database import db
from thurbox.store.review import get_finding, set_finding
from thurbox.store.sessions import Session


def read_files(core: Core, session: Session, works: Sequence[Work]) -> set[str]:
    """The files that the caller has marked as read, and that have not changed since."""
    if not (marks := get_finding(session.id, _kind(core))):
        return set()
    return {path for path, stamp in _stamps(works).items() if marks.get(path) == stamp}


def mark(
    core: Core, session: Session, works: Sequence[Work], paths: Collection[str], *, is_read: bool
) -> None:
    """Mark files as read or unread, as they are in these works."""
    stamps = _stamps(works)
    with db.atomic():
        marks: Mapping[str, str] = get_finding(session.id, _kind(core)) or {}
        kept = {path: marks[path] for path in marks if path in stamps and path not in paths}
        new = {path: stamps[path] for path in paths if is_read and path in stamps}
        set_finding(session.id, _kind(core), kept | new or None)


def files_named(session: Session, works: Sequence[Work], names: Sequence[str]) -> list[str]:
    """The changed files that these names of files or folders stand for."""
    found: dict[str, None] = {}
    for name in names:
        under = [
            work.checkout.shown(path)
            for work in works
            for path in work.paths_under(name, [file.path for file in work.files])
        ]
        if not under:
            raise NotFound(f"{session.name} has no changed file {name!r}; see `review show`")
        found |= dict.fromkeys(under)
    return list(found)


def _stamps(works: Sequence[Work]) -> dict[str, str]:
    """By file, a text that changes when either side of its diff does."""
    return {
        work.checkout.shown(file.path): work.large.get(file.path)
        or " ".join(f"{side.mode}:{side.object}" if side else "-" for side in file.sides)
        for work in works
        for file in work.files
    }


def _kind(core: Core) -> str:
    return f"read-{core.caller_id or 'operator'}"
