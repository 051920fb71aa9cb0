"""What may be a name, how to make one from any text, and keeping sessions' names unique."""

import itertools
import unicodedata
from collections.abc import Container
from contextlib import suppress

from thurbox.errors import Ambiguous, NotFound, ThurboxError
from thurbox.model import EventKind
from thurbox.ops.refs import find_session
from thurbox.store.database import db
from thurbox.store.events import emit
from thurbox.store.sessions import FormerName, Phase, Session

MAX_NAME = 64
# Controls, line breaks, and the overrides that make text read as something else.
_FORBIDDEN_CATEGORIES = ("Cc", "Cs", "Zl", "Zp")
_DIRECTION_OVERRIDES = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"


def check_name(name: str, what: str = "session") -> str:
    """Return the name if it is valid, and otherwise say what is wrong with it."""
    if not name.strip():
        problem = "is empty"
    elif len(name) > MAX_NAME:
        problem = f"has {len(name)} characters"
    elif "/" in name:
        problem = "has a slash"
    elif name.startswith("."):
        problem = "starts with a dot"
    elif any(map(_forbidden, name)):
        problem = "has a control character"
    else:
        return name
    raise ThurboxError(
        f"the {what} name {problem}; use 1 to {MAX_NAME} characters, "
        "with no slash, control character or leading dot"
    )


def as_name(text: str, fallback: str = "session") -> str:
    """Make a valid name from any text."""
    line = plain_line(text[: MAX_NAME * 4].replace("/", "-"))
    return line.lstrip(". ")[:MAX_NAME].rstrip() or fallback


def plain_line(text: str) -> str:
    return " ".join("".join(" " if _forbidden(c) else c for c in text).split())


def unused(name: str, taken: Container[str]) -> str:
    """The name, or else the first of name-2, name-3... that is not taken."""
    numbered = (f"{name[: MAX_NAME - len(str(n)) - 1]}-{n}" for n in itertools.count(2))
    return next(choice for choice in itertools.chain([name], numbered) if choice not in taken)


def names_in_use(but: Session | None = None) -> set[str]:
    """The names of the sessions that are live or becoming so, other than `but`."""
    phases = (Phase.CREATING, Phase.LIVE, Phase.RESTORING)
    others = Session.phase.in_(phases) & (Session.id != (but.id if but else ""))
    return set(Session.select(Session.name).where(others).scalars())


def name_taken(name: str) -> ThurboxError:
    return ThurboxError(f"a session named {name!r} already exists; choose another name")


def set_name(session: Session, text: str) -> None:
    """Name a session after any text, made valid and unique. Its old name still finds it."""
    with db.atomic():
        name = unused(as_name(text, session.name), names_in_use(but=session))
        if name == session.name:
            return
        FormerName.delete().where(FormerName.name == name).execute()
        FormerName.insert(name=session.name, session_id=session.id).on_conflict_replace().execute()
        Session.update(name=name).where(Session.id == session.id).execute()
        emit(EventKind.SESSION_RENAMED, session.id, name=name, former_name=session.name)
        session.name = name


def name_after(session: Session, title: str) -> None:
    """Name a session after its conversation's title.

    Never by a name that finds another session, or that one's prompts and mail would come here.
    """
    name = as_name(title, session.name)
    taken = set[str]()
    with suppress(NotFound, Ambiguous):
        while find_session(unused(name, taken)).id != session.id:
            taken.add(unused(name, taken))
    set_name(session, unused(name, taken))


def _forbidden(character: str) -> bool:
    category = unicodedata.category(character)
    return category in _FORBIDDEN_CATEGORIES or character in _DIRECTION_OVERRIDES
