"""Containers and VMs. Each is made for one session, and is a host once it has been set up."""

from peewee import BooleanField, IntegerField, TextField

from thurbox.store.database import JSONField, Model

QEMU = "qemu"


class Box(Model):
    id = TextField(primary_key=True)
    host = TextField()
    session_id = TextField()
    engine = TextField()  # podman, docker or qemu
    image = TextField()  # the name of a template, or of a VM image
    state = TextField(default="starting")  # or running, stopped, error
    error_msg = TextField(null=True)
    ssh_port = IntegerField(null=True)
    cpus = IntegerField()
    memory_mb = IntegerField()
    disk_gb = IntegerField()
    shares_login = BooleanField(default=False)
    # For each repository, the worktree that the session would have had on this machine.
    origins = JSONField(default=list)


def is_box(host_name: str) -> bool:
    """Whether this host's name is that of a box. No name in hosts.toml has an @."""
    return "@" in host_name


def box_of(session_id: str, host_name: str) -> Box | None:
    """The box that a session is in, or is waiting for."""
    box: Box | None = Box.get_or_none((Box.host == host_name) | (Box.session_id == session_id))
    return box
