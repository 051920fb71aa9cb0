"""The dev servers of each session, as its project names them."""

from collections.abc import Iterable
from enum import StrEnum

from peewee import AutoField, BooleanField, IntegerField, TextField

from thurbox.config.project import ServiceEntry
from thurbox.store.database import EnumField, Model, db


class ServiceStatus(StrEnum):
    QUEUED = "queued"  # It starts once the session's setup has ended.
    RUNNING = "running"
    STOPPED = "stopped"
    EXITED = "exited"  # by itself
    HELD = "held"  # It was to start by itself, but an agent has changed what it runs.


ACTIVE = (ServiceStatus.QUEUED, ServiceStatus.RUNNING)


class Service(Model):
    id = AutoField()
    session_id = TextField()
    name = TextField()
    status = EnumField(ServiceStatus, default=ServiceStatus.STOPPED)
    comes_back = BooleanField(default=False)  # when its session is next launched
    launch_id = TextField(null=True)
    port = IntegerField(null=True)
    forwarded_port = IntegerField(null=True)  # on this machine, for one on another host
    url = TextField(null=True)
    exit_code = IntegerField(null=True)
    problem = TextField(null=True)  # for the operator


def services_of(session_id: str) -> list[Service]:
    return list(Service.select().where(Service.session_id == session_id).order_by(Service.id))


def add_missing(session_id: str, entries: Iterable[ServiceEntry], *, is_guest: bool) -> None:
    """Give a session a row for each service of its project."""
    known = {service.name for service in services_of(session_id)}
    for entry in (entry for entry in entries if entry.name not in known):
        # A guest's folder has its owner's servers already.
        starts = entry.auto_start and not is_guest
        row = Service.insert(session_id=session_id, name=entry.name, comes_back=starts)
        row.on_conflict_ignore().execute()


def queue_those_that_come_back(session_id: str) -> None:
    Service.update(status=ServiceStatus.QUEUED).where(
        Service.session_id == session_id, Service.comes_back, Service.status.not_in(ACTIVE)
    ).execute()


def running_on(host: str) -> list[Service]:
    # Plain SQL first, because every look at the sessions asks, and mostly there are none.
    sql = f"""SELECT service.id FROM service JOIN session ON session.id = session_id
        WHERE status = '{ServiceStatus.RUNNING}' AND host = ?"""
    ids = [id for (id,) in db.execute_sql(sql, [host])]
    return list(Service.select().where(Service.id.in_(ids))) if ids else []
