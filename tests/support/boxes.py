"""A real box as a test sees it. tests/boxes/run.sh builds what these start from."""

import atexit
import os
import shutil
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
AGENTS_IMAGE = "localhost/thurbox-test-agents:1"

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
        yield {"qemu": _qemu, "kubernetes": _kubernetes}.get(kind, _container)(world, kind)
    finally:
        for box in list(Box.select()):
            box_host(world.core, box).destroy()


@contextmanager
def boxes_with_agents(world, kind):
    """The same, for boxes that have the real agents."""
    with boxes(world, kind) as options:
        if kind == "kubernetes":
            _load_agents_into_cluster(shutil.which("ctr", path=world.outside["PATH"]))
            world.cluster.configure(image=AGENTS_IMAGE, memory="2Gi")
        else:
            if not engine(world, "images", "-q", AGENTS_IMAGE):
                engine(world, "load", "-q", "-i", CACHE / "agents.tar")
            set_template(world.core, options["container"], f"FROM {AGENTS_IMAGE}\n")
        yield options


def engine(world, *args):
    """Run podman or docker, whichever the world uses."""
    command = [world.core.config.hosts.boxes.engine, *args]
    done = subprocess.run(command, env=world.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@cache
def _load_agents_into_cluster(ctr):
    load = [ctr, "-n", "k8s.io", "images", "import", CACHE / "agents.tar"]
    subprocess.run(load, check=True, capture_output=True)


@cache
def _podman_folder():
    """One store for the whole run, since importing the base image is slow."""
    root = Path(tempfile.mkdtemp(prefix="podman", dir="/tmp"))
    atexit.register(subprocess.run, ["sh", "-c", _REMOVE, root])
    (root / "containers.conf").write_text(_CONTAINERS_CONF.format(root=root))
    (root / "storage.conf").write_text(_STORAGE_CONF.format(root=root))
    return root


def _container(world, kind):
    if kind == "docker":  # The daemon of docker.sh.
        (world.bin / "docker").symlink_to(shutil.which("docker", path=world.outside["PATH"]))
        variables = {"DOCKER_HOST": world.outside["DOCKER_HOST"]}
    else:
        variables = {
            "CONTAINERS_CONF": f"{_podman_folder()}/containers.conf",
            "CONTAINERS_STORAGE_CONF": f"{_podman_folder()}/storage.conf",
        }
    world.env.update(variables)
    os.environ.update(variables)
    world.configure("hosts.toml", f'[boxes]\nengine = "{kind}"')
    world.core.environment = {**world.core.environment, **variables}
    if not engine(world, "images", "-q", BASE_IMAGE):
        engine(world, "import", CACHE / "base.tar", BASE_IMAGE)
    containerfile = f"FROM {BASE_IMAGE}\nRUN useradd -m agent\nUSER agent\nENV LANG=C.UTF-8\n"
    set_template(world.core, "plain", containerfile)
    return {"container": "plain"}


def _qemu(world, _):
    world.configure("hosts.toml", "[boxes]\nvm_cpus = 1\nvm_memory_mb = 1024\nvm_disk_gb = 4")
    (world.core.paths.data_dir / "images").mkdir()
    (world.data_dir / "images/cloud.img").symlink_to(CACHE / "cloud.img")
    return {"vm": "cloud.img"}


def _kubernetes(world, _):
    world.cluster = Cluster(world)
    return {"cluster": "work"}
