"""A real box as a test sees it. tests/boxes/run.sh builds what these start from."""

import atexit
import os
import subprocess
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from tests.support.cluster import Cluster
from tests.support.site import Site
from thurbox.ops.sessions.boxes.lifecycle import box_host
from thurbox.ops.sessions.boxes.templates import set_template
from thurbox.store.boxes import Box

CACHE = Path(__file__).parents[2] / ".box-cache"
BASE_IMAGE = "localhost/thurbox-test-base"

# The defaults of podman need limits, cgroups and a network that a nested sandbox does not have.
_CONTAINERS_CONF = """[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
netns = "none"
[engine]
runtime = "runc"
tmp_dir = "{root}/podman/tmp"
"""
_STORAGE_CONF = """[storage]
driver = "overlay"
graphroot = "{root}/podman/graph"
runroot = "{root}/run"
"""
_REMOVE = 'umount -R "$0/podman/graph/overlay" 2>/dev/null; rm -rf "$0"'


class BoxSite(Site):
    """Only thurbox's own transport leads into a box."""

    def __init__(self, world, name):
        super().__init__(world, name, [], world.core.host(name).home)

    def run(self, *argv, stdin="", check=True):
        return self.host.run(list(map(str, argv)), stdin=stdin.encode(), check=check).text


@contextmanager
def boxes(world, kind):
    """Yields the options of `session create` that ask for a box."""
    try:
        yield {"podman": _podman, "qemu": _qemu, "kubernetes": _kubernetes}[kind](world)
    finally:
        for box in list(Box.select()):
            box_host(world.core, box).destroy()


def podman(world, *args):
    done = subprocess.run(["podman", *args], env=world.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@cache
def _podman_folder():
    """One store for the whole run, since importing the base image is slow."""
    root = Path(tempfile.mkdtemp(prefix="podman", dir="/tmp"))
    atexit.register(subprocess.run, ["sh", "-c", _REMOVE, root])
    (root / "containers.conf").write_text(_CONTAINERS_CONF.format(root=root))
    (root / "storage.conf").write_text(_STORAGE_CONF.format(root=root))
    return root


def _podman(world):
    for variable, name in (
        ("CONTAINERS_CONF", "containers"),
        ("CONTAINERS_STORAGE_CONF", "storage"),
    ):
        world.env[variable] = os.environ[variable] = f"{_podman_folder()}/{name}.conf"
    if not podman(world, "images", "-q", BASE_IMAGE):
        podman(world, "import", "-q", CACHE / "base.tar", BASE_IMAGE)
    containerfile = f"FROM {BASE_IMAGE}\nRUN useradd -m agent\nUSER agent\nENV LANG=C.UTF-8\n"
    set_template(world.core, "plain", containerfile)
    return {"container": "plain"}


def _qemu(world):
    world.configure("hosts.toml", "[boxes]\nvm_cpus = 1\nvm_memory_mb = 1024\nvm_disk_gb = 4")
    (world.core.paths.data_dir / "images").mkdir()
    (world.data_dir / "images/cloud.img").symlink_to(CACHE / "cloud.img")
    return {"vm": "cloud.img"}


def _kubernetes(world):
    Cluster(world)
    return {"cluster": "work"}
