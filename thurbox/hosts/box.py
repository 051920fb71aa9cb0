"""A host that thurbox itself starts and stops."""

from abc import abstractmethod
from collections.abc import Callable, Sequence

from thurbox.errors import HostUnreachable
from thurbox.hosts.base import Host, Result
from thurbox.hosts.remote import HostOff, RemoteHost, unmarked
from thurbox.hosts.shell import LinkLost

Tell = Callable[[str], None]


class GivenBack(HostOff):
    """The store says that it has no pod, which cost nothing to find out."""


class BoxHost(RemoteHost):
    outside: Host  # this machine

    @abstractmethod
    def is_running(self) -> bool: ...

    @abstractmethod
    def start(self, tell: Tell) -> None:
        """Returns once it answers. `tell` may hear what it is waiting for, and may give up."""

    @abstractmethod
    def stop(self) -> None:
        """Its files stay."""

    @abstractmethod
    def destroy(self) -> None: ...

    @abstractmethod
    def disk_bytes(self) -> int: ...

    def why_killed(self, *, with_its_window: bool) -> str | None:
        """Why a program in it was killed, if the box knows."""
        return None

    def _tool(self, argv: Sequence[str], timeout: float = 120, check: bool = True) -> Result:
        return self.outside.run(unmarked(argv), timeout=timeout, check=check)

    def _explain(self, lost: LinkLost, connected: bool) -> HostUnreachable:
        if self.is_running():
            return HostUnreachable(f"{self.name} does not answer: {lost.complaint}")
        return HostOff(f"{self.name} is not running; restart its session to start it")
