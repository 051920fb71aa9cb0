"""hosts.toml."""

from typing import Annotated, Literal

from msgspec import Meta

from thurbox.config.typed_toml import BadKey, Table, refuse_repeats

Word = Annotated[str, Meta(pattern=r"^[\w][\w.-]*$")]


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


class HostsFile(Table, frozen=True):
    hosts: tuple[HostEntry, ...] = ()
    boxes: Boxes = Boxes()

    def __post_init__(self) -> None:
        refuse_repeats("hosts", [entry.name for entry in self.hosts])
