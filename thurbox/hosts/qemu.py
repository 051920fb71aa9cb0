"""A VM under QEMU: a copy-on-write disk over a cloud image, reached by ssh on loopback."""

import json
import os
import platform
import re
import shutil
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from thurbox.config.atomic import replace_file
from thurbox.config.hosts import HostEntry
from thurbox.errors import HostUnreachable, ThurboxError, TimedOut
from thurbox.hosts.base import Host
from thurbox.hosts.box import BoxHost, Tell
from thurbox.hosts.cloud_init import USER, write_seed
from thurbox.hosts.ssh import SshHost
from thurbox.store.boxes import Box

BOOT_SECONDS, SHUTDOWN_SECONDS = 900, 90

_IS_ARM = platform.machine() in ("arm64", "aarch64")
EMULATOR = f"qemu-system-{'aarch64' if _IS_ARM else 'x86_64'}"
_ARM_FIRMWARE = (
    "qemu/edk2-aarch64-code.fd",
    "qemu-efi-aarch64/QEMU_EFI.fd",
    "edk2/aarch64/QEMU_EFI.fd",
)
_KVM_FAILED = re.compile("KVM internal error|KVM: entry failed")
# Not -daemonize, whose fork macOS's frameworks do not survive.
_DETACHED = 'cd "$1" && shift && : >qemu.log && { "$@" </dev/null >qemu.log 2>&1 & }'


def accelerator() -> str:
    if sys.platform == "darwin":
        return "hvf"
    return "kvm" if os.access("/dev/kvm", os.R_OK | os.W_OK) else "tcg"


def image_format(here: Host, image: Path) -> str:
    """Refuses an image that refers to other files, which the VM could then read."""
    facts = json.loads(here.run(["qemu-img", "info", "--output=json", str(image)]).stdout)
    details = facts.get("format-specific", {}).get("data", {})
    if (
        facts["format"] not in ("qcow2", "raw")
        or "backing-filename" in facts
        or "data-file" in details
    ):
        advice = "convert it with `qemu-img convert -O qcow2`, if you trust it"
        raise ThurboxError(f"{image.name} is not a self-contained qcow2 or raw image; {advice}")
    return str(facts["format"])


class VmHost(BoxHost, SshHost):
    def __init__(self, box: Box, outside: Host, store_id: str) -> None:
        self.outside, self._box = outside, box
        self._folder = Path(outside.data_dir, "boxes", box.id)
        entry = HostEntry("box", "vm", ssh_opts=("-F", str(self._folder / "ssh_config")))
        super().__init__(entry, outside.socket, store_id)
        self.name, self.backend_type = box.host, "qemu-vm"

    def create(self, image: Path) -> None:
        disk, draft = self._folder / "disk.qcow2", str(self._folder / "draft.qcow2")
        if disk.exists():
            return
        write_seed(self.outside, self._folder, self._box.id)
        backing = ["-F", image_format(self.outside, image), "-b", str(image)]
        self._tool(["qemu-img", "create", "-f", "qcow2", *backing, draft])
        # Refused, and not needed, if the image is larger already.
        self._tool(["qemu-img", "resize", draft, f"{self._box.disk_gb}G"], check=False)
        os.rename(draft, disk)

    def is_running(self) -> bool:
        """QEMU keeps its pid file locked, so a number that was used again cannot mislead."""
        try:
            with open(self._folder / "pid", "r+b") as file:
                os.lockf(file.fileno(), os.F_TEST, 0)
        except (BlockingIOError, PermissionError):
            return True
        except FileNotFoundError:
            pass
        return False

    def start(self, tell: Tell) -> None:
        if not self.is_running():
            self._launch(accelerator())
        if not _within(BOOT_SECONDS, self._answers):
            raise TimedOut(
                f"the VM did not answer within {BOOT_SECONDS} s; it needs a cloud image, with "
                f"cloud-init and sshd, and its console is in {self._folder}/console.log"
            )
        self.run(["cloud-init", "status", "--wait"], timeout=BOOT_SECONDS, check=False)
        self.flush()

    def flush(self) -> None:
        """What is only in the guest's cache, such as its new keys, would not survive a kill."""
        self.run(["sync"], timeout=BOOT_SECONDS)

    def stop(self) -> None:
        if self.is_running():
            with suppress(ThurboxError):  # The link may go before the answer comes.
                self.sh("sync; sudo -n poweroff", check=False)
            _within(SHUTDOWN_SECONDS, lambda: not self.is_running())
        self._pull_the_plug()

    def destroy(self) -> None:
        self._pull_the_plug()
        self.outside.remove(str(self._folder))

    def disk_bytes(self) -> int:
        return self.outside.size(str(self._folder))

    def _launch(self, accelerator: str) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        Box.update(ssh_port=port).where(Box.id == self._box.id).execute()
        folder = str(self._folder).replace("%", "%%").replace("\\", "\\\\").replace('"', '\\"')
        settings = (
            *("HostName 127.0.0.1", f"Port {port}", f"User {USER}", "HostKeyAlias vm"),
            *(f'IdentityFile "{folder}/user-key"', "IdentitiesOnly yes", "IdentityAgent none"),
            *(f'UserKnownHostsFile "{folder}/known_hosts"', "StrictHostKeyChecking yes"),
        )
        replace_file(self._folder / "ssh_config", os.fsencode("\n".join(settings) + "\n"))
        command = self._command(port, accelerator)
        self._tool(["sh", "-c", _DETACHED, "sh", str(self._folder), *command])
        if not _within(10, self.is_running):
            raise self._crashed()

    def _command(self, port: int, accelerator: str) -> list[str]:
        accelerators = dict.fromkeys([accelerator, "tcg"])
        return [
            *(EMULATOR, "-nodefaults", "-display", "none", "-pidfile", "pid", *_machine()),
            *(word for name in accelerators for word in ("-accel", name)),
            *("-cpu", "max", "-smp", str(self._box.cpus), "-m", str(self._box.memory_mb)),
            *("-serial", "file:console.log", "-device", "virtio-rng-pci"),
            *("-drive", "file=disk.qcow2,format=qcow2,if=virtio,discard=unmap"),
            *("-drive", "driver=vvfat,dir=seed,label=cidata,if=virtio,read-only=on"),
            *("-netdev", f"user,id=net,hostfwd=tcp:127.0.0.1:{port}-:22"),
            *("-device", "virtio-net-pci,netdev=net,romfile="),
        ]

    def _answers(self) -> bool:
        if not self.is_running():
            raise self._crashed()
        # Inside another VM, KVM can be there and yet fail, which only pauses QEMU.
        if _KVM_FAILED.search(self._log()):
            self._pull_the_plug()
            self._launch("tcg")
        with suppress(HostUnreachable, TimedOut):
            return not self.run(["true"]).code
        return False

    def _log(self) -> str:
        return (self._folder / "qemu.log").read_text(errors="replace")

    def _crashed(self) -> ThurboxError:
        said = " ".join(self._log().split()[-60:])
        return ThurboxError(f"QEMU ended: {said or f'see {self._folder}/console.log'}")

    def _pull_the_plug(self) -> None:
        if self.is_running():
            with suppress(ProcessLookupError, FileNotFoundError):
                os.kill(int((self._folder / "pid").read_text()), signal.SIGTERM)
            if not _within(30, lambda: not self.is_running()):
                raise ThurboxError(f"QEMU does not end; its process id is in {self._folder}/pid")
        self.disconnect()


def _machine() -> list[str]:
    if not _IS_ARM:
        return ["-machine", "q35"]
    shared = Path(shutil.which(EMULATOR) or EMULATOR).resolve().parent.parent / "share"
    for name in _ARM_FIRMWARE:
        if (shared / name).exists():
            return ["-machine", "virt", "-bios", str(shared / name)]
    raise ThurboxError("QEMU has no UEFI firmware for ARM; install qemu-efi-aarch64")


def _within(seconds: float, condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.25)
    return True
