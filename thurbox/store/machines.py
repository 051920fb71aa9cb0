"""Which machine each host of hosts.toml is. Its name may come to lead to another."""

from thurbox.store.database import db
from thurbox.store.sessions import Session
from thurbox.store.values import get_value, set_value


class KnownMachine:
    """The record of one host's machine. Any thread may ask, even one with no connection."""

    def __init__(self, host_name: str) -> None:
        self._host_name, self._key = host_name, f"machine:{host_name}"

    def identity(self) -> str | None:
        if db.is_closed():
            with db.connection_context():
                return self.identity()
        known: str | None = get_value(self._key)
        return known

    def admits(self, found: str) -> bool:
        """Whether the host may be this machine. It may change while no session has files on it."""
        if self.identity() == found:
            return True
        with db.atomic():
            in_use = Session.select().where(Session.host == self._host_name).exists()
            if in_use and self.identity() not in (None, found):
                return False
            self.record(found)
        return True

    def record(self, identity: str) -> None:
        set_value(self._key, identity)
