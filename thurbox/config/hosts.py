"""hosts.toml."""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta

from thurbox.config.typed_toml import BadKey, Table, refuse_repeats
from thurbox.errors import NotFound

Word = Annotated[str, Meta(pattern=r"^[\w][\w.-]*$")]
Text = Annotated[str, Meta(min_length=1)]

_SIZE = re.compile(r"(\d+(?:\.\d+)?)([MGT])(i?)")


class HostEntry(Table, frozen=True):
    name: Word
    destination: str | None = None
    ssh_opts: tuple[str, ...] = ()
    exec: tuple[str, ...] = ()
    exec_tty: tuple[str, ...] = ()
    socket: Word | None = None
    worktrees_dir: str | None = None

    def __post_init__(self) -> None:
        if bool(self.destination) == bool(self.exec):
            raise BadKey("name", "a host needs either destination or exec, and not both")
        if self.ssh_opts and not self.destination:
            raise BadKey("ssh_opts", "only a host with a destination uses ssh")
        if self.exec_tty and not self.exec:
            raise BadKey("exec_tty", "it goes with exec; ssh needs none")
        if (self.destination or "").startswith("-") or len((self.destination or "").split()) > 1:
            raise BadKey("destination", "write only [user@]host here, and options in ssh_opts")
        if self.name == "local":
            raise BadKey("name", "local is the name of this machine; choose another")


class Boxes(Table, frozen=True):
    engine: Literal["podman", "docker"] | None = None  # by default, the first that is installed
    vm_cpus: Annotated[int, Meta(ge=1, le=255)] = 2
    vm_memory_mb: Annotated[int, Meta(ge=256)] = 4096
    vm_disk_gb: Annotated[int, Meta(ge=1)] = 20


class ClusterEntry(Table, frozen=True):
    name: Word
    context: Text
    image: Text
    namespace: Text | None = None  # by default, the context's
    cpu: str | float = "500m"
    memory: str = "2Gi"
    storage: str = "10Gi"
    storage_class: str | None = None
    pod_template: Text | dict[str, Any] | None = None  # part of a Pod, or a file that holds one

    def __post_init__(self) -> None:
        if self.name == "local":
            raise BadKey("name", "local is the name of this machine; choose another")
        if not re.fullmatch(r"\d+m|\d+(\.\d+)?", str(self.cpu)):
            raise BadKey("cpu", 'write a number of cores, such as 2 or "500m"')
        for key in ("memory", "storage"):
            if not _SIZE.fullmatch(getattr(self, key)):
                raise BadKey(key, 'write a size with its unit, such as "512Mi" or "4Gi"')

    @property
    def storage_bytes(self) -> int:
        ((number, unit, is_binary),) = _SIZE.findall(self.storage)
        return int(float(number) * (1024 if is_binary else 1000) ** ("MGT".index(unit) + 2))


class HostsFile(Table, frozen=True):
    hosts: tuple[HostEntry, ...] = ()
    clusters: tuple[ClusterEntry, ...] = ()
    boxes: Boxes = Boxes()

    def __post_init__(self) -> None:
        refuse_repeats("hosts", [entry.name for entry in self.hosts])
        refuse_repeats("clusters", self.cluster_names)
        for index, name in enumerate(self.cluster_names):
            if any(name == entry.name for entry in self.hosts):
                raise BadKey(f"clusters[{index}].name", f"{name!r} is a host's name too")

    @property
    def cluster_names(self) -> list[str]:
        return [entry.name for entry in self.clusters]

    def cluster(self, name: str) -> ClusterEntry:
        for entry in self.clusters:
            if entry.name == name:
                return entry
        known = f"there are: {', '.join(self.cluster_names)}"
        advice = known if self.clusters else "add a [[clusters]] with its name, context and image"
        raise NotFound(f"no cluster named {name!r} in hosts.toml; {advice}")
