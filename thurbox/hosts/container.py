"""A container under podman or docker. Nothing of this machine is mounted in it."""

import tempfile
import zlib
from pathlib import Path

from thurbox.config.hosts import HostEntry
from thurbox.errors import HostUnreachable, ThurboxError
from thurbox.hosts import seccomp
from thurbox.hosts.base import Host
from thurbox.hosts.box import BoxHost, Tell
from thurbox.hosts.exec import ExecHost
from thurbox.store.boxes import Box

# Both would hold back Ctrl+P. To docker an empty sequence means the default one.
_NO_DETACH = {"podman": "--detach-keys=", "docker": "--detach-keys=ctrl-^,ctrl-^,ctrl-^"}
_IDLE = "while :; do sleep 86400; done"


class ContainerHost(BoxHost, ExecHost):
    def __init__(self, box: Box, outside: Host, store_id: str) -> None:
        self.outside, self._engine, self._container = outside, box.engine, f"thurbox-{box.id}"
        enter = (box.engine, "exec", "-i")
        on_terminal = (*enter, "-t", _NO_DETACH[box.engine], "-e", "TERM", self._container)
        entry = HostEntry("box", exec=(*enter, self._container), exec_tty=on_terminal)
        super().__init__(entry, outside.socket, store_id)
        self.name, self.backend_type = box.host, "container"

    def create(self, template: Path, version: str, *, with_namespaces: bool = False) -> None:
        """Build the image, unless this version of it exists, with progress on the terminal.

        `with_namespaces` lets programs in it make sandboxes of their own, as podman always does.
        """
        if self._inspect("{{.Id}}"):
            return
        family = f"localhost/thurbox-{zlib.crc32(bytes(template)):08x}"
        image = f"{family}:{version}"
        if self._tool([self._engine, "image", "inspect", image], check=False).code:
            build = ["build", "-t", image, "-f", f"{template}/Containerfile", str(template)]
            if self.outside.run_on_terminal([self._engine, *build]):
                raise ThurboxError(f"the image did not build; correct {template}/Containerfile")
            listing = [self._engine, "images", "--format", "{{.Repository}}:{{.Tag}}", family]
            found = self._tool(listing).text.split()
            for old in {name for name in found if name.startswith(family)} - {image}:
                self._tool([self._engine, "rmi", old], check=False)  # Refused while it is in use.
        options = ["--init", "--name", self._container, "--entrypoint", "sh"]
        with tempfile.NamedTemporaryFile() as file:
            if with_namespaces and self._engine == "docker":
                Path(file.name).write_bytes(seccomp.profile())
                options.append(f"--security-opt=seccomp={file.name}")
            self._tool([self._engine, "create", *options, image, "-c", _IDLE])

    def is_running(self) -> bool:
        return self._inspect("{{.State.Running}}") == "true"

    def start(self, tell: Tell) -> None:
        self._tool([self._engine, "start", self._container])

    def stop(self) -> None:
        self.disconnect()
        if self.is_running():
            self._tool([self._engine, "stop", self._container])

    def destroy(self) -> None:
        self.stop()
        if self._inspect("{{.Id}}"):
            self._tool([self._engine, "rm", "-v", self._container])

    def disk_bytes(self) -> int:
        size = self._inspect("{{json .SizeRw}}", "--size")
        return int(size) if size.isdigit() else 0

    def _inspect(self, question: str, *options: str) -> str:
        """Empty if there is no such container."""
        command = [self._engine, "container", "inspect", *options, "-f", question, self._container]
        answer = self._tool(command, check=False)
        if answer.code and "no such container" not in answer.complaint.lower():
            raise HostUnreachable(f"{self._engine} does not answer: {answer.complaint}")
        return "" if answer.code else answer.text.strip()
