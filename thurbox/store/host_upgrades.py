"""The hosts whose data is still as the last release left it. A row goes once that is upgraded."""

from peewee import IntegerField, TextField

from thurbox.model import State
from thurbox.store.database import Model, db, now


class HostUpgrade(Model):
    host = TextField(primary_key=True)
    failures = IntegerField(default=0)
    retry_at = IntegerField(default=0)
    # When the host last failed to answer. News of one of its sessions since then ends the wait.
    silent_at = IntegerField(null=True)

    class Meta:
        table_name = "host_upgrade"


DUE = f"""SELECT host FROM host_upgrade WHERE retry_at <= :now OR EXISTS (
    SELECT 1 FROM session WHERE session.host = host_upgrade.host
    AND state != '{State.UNREACHABLE}' AND state_since > silent_at AND state_since <= :now)"""


def hosts_due() -> list[str]:
    """The hosts whose upgrade should be tried now."""
    return [host for (host,) in db.execute_sql(DUE, {"now": now()}).fetchall()]
