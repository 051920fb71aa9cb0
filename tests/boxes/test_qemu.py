"""What is particular to a VM."""

import subprocess

import psutil
import pytest

from tests.support.boxes import CACHE, BoxSite, boxes
from thurbox.errors import SessionEnded
from thurbox.ops.sessions.boxes.box_requests import wait_until_boxed


@pytest.fixture(autouse=True)
def emulator(world):
    with boxes(world, "qemu"):
        yield


@pytest.mark.timeout(900)
def test_a_vm_has_a_disk_of_its_own_and_listens_on_loopback_alone(fleet, world, core):
    before = (CACHE / "cloud.img").stat().st_mtime_ns
    session = wait_until_boxed(core, fleet.shell(vm="cloud.img"))
    (vm,) = world.cli("vm", "list", "--project", "app")
    assert vm == world.cli("vm", "get", vm["id"]) == world.cli("vm", "get", session.name)
    assert (vm["session_id"], vm["state"], vm["base_image"]) == (session.id, "running", "cloud.img")
    assert BoxSite(world, session.host).host.free_bytes("/") > 2 * 1024**3
    assert (CACHE / "cloud.img").stat().st_mtime_ns == before
    qemu = psutil.Process(int((world.data_dir / "boxes" / vm["id"] / "pid").read_text()))
    listening = [tuple(c.laddr) for c in qemu.net_connections() if c.status == "LISTEN"]
    assert listening == [("127.0.0.1", vm["ssh_port"])]
    assert session.name in world.refusal("vm-image", "delete", "cloud.img")

    qemu.kill()
    fleet.wait(session, "stopped")
    assert world.cli("vm", "get", vm["id"])["state"] == "stopped"
    world.cli("session", "purge", world.cli("session", "delete", session.id)["id"], "--yes")
    world.cli("vm-image", "delete", "cloud.img")


def test_an_image_that_refers_to_another_file_is_refused(fleet, world, core):
    overlay = ["qemu-img", "create", "-qf", "qcow2", "-F", "raw", "-b", CACHE / "cloud.img"]
    subprocess.run([*overlay, world.data_dir / "images/overlay.qcow2"], check=True)
    session = fleet.shell(vm="overlay.qcow2")
    with pytest.raises(SessionEnded, match="not a self-contained"):
        wait_until_boxed(core, session)
    assert world.cli("vm", "get", session.id)["state"] == "error"
