"""Containers, VMs and pods. Each is made for one session, and is a host once it is set up."""

from peewee import BooleanField, IntegerField, TextField

from thurbox.store.database import JSONField, Model

QEMU, KUBERNETES = "qemu", "kubernetes"
STARTING_POD = "starting its pod"  # how a session's `error` begins meanwhile

_AT_REST = """phase = 'trashed' OR phase = 'live' AND (state = 'stopped' OR sleep IS 'asleep'
    OR state = 'exited' AND host = 'local')"""  # The last is a set-up that failed.
_PODS = f"FROM box WHERE engine = '{KUBERNETES}'"
# The ids of the boxes that may have a pod, though no session runs in it.
IDLE_PODS = f"""SELECT id {_PODS} AND state != 'stopped'
    AND host NOT IN (SELECT host FROM session WHERE NOT ({_AT_REST}))
    AND session_id NOT IN (SELECT id FROM session WHERE host = 'local' AND NOT ({_AT_REST}))"""
# True of a session of which there can be no news until it is given a pod again.
WITHOUT_POD = f"""((state = 'stopped' OR sleep IS 'asleep' AND state != 'unreachable')
    AND host IN (SELECT host {_PODS} AND state != 'running'))"""


class Box(Model):
    id = TextField(primary_key=True)
    host = TextField()
    session_id = TextField()
    engine = TextField()  # podman, docker, qemu or kubernetes
    image = TextField()  # the name of a template, a VM image or a cluster
    state = TextField(default="starting")  # or running, stopped, error
    error_msg = TextField(null=True)  # or, while it starts, what it waits for
    ssh_port = IntegerField(null=True)
    cpus = IntegerField()
    memory_mb = IntegerField()
    disk_gb = IntegerField()
    shares_login = BooleanField(default=False)
    # For each repository, the worktree that the session would have had on this machine.
    origins = JSONField(default=list)
    cluster = JSONField(default=list)  # a pod's Address, once anything may have been made there
    volume_bytes = IntegerField(default=0)
    used_at = IntegerField(default=0)  # when it was last asked to run


def is_box(host_name: str) -> bool:
    """Whether this host's name is that of a box. No name in hosts.toml has an @."""
    return "@" in host_name


def box_of(session_id: str, host_name: str) -> Box | None:
    """The box that a session is in, or is waiting for."""
    box: Box | None = Box.get_or_none((Box.host == host_name) | (Box.session_id == session_id))
    return box


def pod_of(session_id: str, host_name: str) -> Box | None:
    box = box_of(session_id, host_name)
    return box if box and box.engine == KUBERNETES else None


def is_pod(host_name: str) -> bool:
    return is_box(host_name) and pod_of("", host_name) is not None


def hosts_without_pod() -> set[str]:
    query = Box.select(Box.host).where(Box.engine == KUBERNETES, Box.state != "running")
    return set(query.scalars())
