"""A commit that cannot be signed is never made unsigned. It waits for the operator instead."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from thurbox.errors import ThurboxError
from thurbox.git.hooks import NotSigned
from thurbox.ops.state.attention import set_attention
from thurbox.store.review import get_finding, set_finding
from thurbox.store.sessions import Session

SIGNING = "signing"  # a source of attention, and the finding that holds what was being approved


def note_unsigned(session: Session, verb: str, error: NotSigned, wish: object = None) -> str:
    """Put the session under Needs you. Returns the words for an error."""
    advice = f"{verb} it in the dashboard or at a terminal, to type the key's passphrase"
    set_finding(session.id, SIGNING, wish)
    set_attention(session.id, SIGNING, f"Its commit could not be signed; {advice}")
    return f"{error}. Nothing has landed; {advice}"


def unsigned_wish(session_id: str) -> dict[str, Any] | None:
    """The `how` and `message` of an approval that is waiting for a passphrase."""
    wish: dict[str, Any] | None = get_finding(session_id, SIGNING)
    return wish


@contextmanager
def waiting_if_unsigned(session: Session, verb: str, wish: object = None) -> Iterator[None]:
    """Note it if the block cannot sign a commit, and forget an earlier failure if it can."""
    try:
        yield
    except NotSigned as error:
        raise ThurboxError(note_unsigned(session, verb, error, wish)) from None
    set_finding(session.id, SIGNING, None)
    set_attention(session.id, SIGNING, None)
