"""How much of each account's limits is used, as its sessions last heard."""

from typing import Any, NamedTuple

from thurbox.agents.shapes import Place
from thurbox.agents.usage import Meter, Notes
from thurbox.store.database import db, now
from thurbox.store.sessions import Session
from thurbox.store.usage import Quota, Spender


class QuotaInfo(NamedTuple):
    agent: str
    account: str
    window_minutes: int
    used_percent: float
    resets_at: int


def account_of(meter: Meter, place: Place) -> str | None:
    """The name of the account that a CLI uses in this place, if it reports quota."""
    folder = meter.account(place)
    return folder if folder is None or place.host.is_local else f"{place.host.name}:{folder}"


def record(session: Session, account: str, notes: Notes) -> None:
    """Store the windows that a session has heard of, unless another has heard later."""
    for window in notes.windows:
        key: dict[str, Any] = {"agent": session.agent, "account": account}
        key["window_minutes"] = window.minutes
        heard = {"used_percent": window.used_percent, "resets_at": window.resets_at}
        known = Quota.get_or_none(**key)
        if known is None or (
            notes.heard_at >= known.heard_at
            and (notes.heard_at, *heard.values())
            != (known.heard_at, known.used_percent, known.resets_at)
        ):
            Quota.insert(**key, **heard, heard_at=notes.heard_at).on_conflict_replace().execute()
    unmarked = (Spender.session_id == session.id) & ~Spender.on_subscription
    if notes.windows and Spender.select().where(unmarked).exists():
        Spender.update(on_subscription=True).where(unmarked).execute()


def open_windows() -> list[QuotaInfo]:
    """The windows that have not reset since they were heard of. Of the others, nothing is known."""
    query = f"SELECT {', '.join(QuotaInfo._fields)} FROM quota WHERE resets_at > ? ORDER BY 1, 2, 3"
    return [QuotaInfo(*row) for row in db.execute_sql(query, (now(),))]


def exhausted_windows(agent: str) -> list[QuotaInfo]:
    """An agent's windows that are used up, in any account, the last to reset first."""
    full = [w for w in open_windows() if w.agent == agent and w.used_percent >= 100]
    return sorted(full, key=lambda window: -window.resets_at)
