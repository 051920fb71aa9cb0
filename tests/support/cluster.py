"""The cluster of tests/boxes/kubernetes.sh, in which each world has a namespace of its own."""

import json
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.support.waiting import until

IMAGE = "localhost/box:1"
SMALL = {"cpu": "10m", "memory": "256Mi", "storage": "1Gi"}


class Cluster:
    def __init__(self, world, volumes=3):
        """Give the world kubectl, the administrator's login and a namespace with free volumes."""
        self.world, self.namespace = world, world.root.name.replace("_", "x")
        self._state = Path(world.outside["KUBECONFIG"]).parent
        (world.bin / "kubectl").symlink_to(shutil.which("kubectl", path=world.outside["PATH"]))
        (world.home / ".kube").mkdir()
        login = self.kubectl(
            "config", "view", "--flatten", f"--kubeconfig={self._state}/kubeconfig"
        )
        (world.home / ".kube/config").write_text(login)
        space = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.namespace}}
        self.create(space, *map(self._volume, range(volumes)))
        until(lambda: self.get("serviceaccounts"))
        self.configure()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kubectl("delete", "namespace", self.namespace, "--wait=false")

    def configure(self, name="work", **keys):
        """Add it to hosts.toml, in place of what that held."""
        own = {"context": "one", "namespace": self.namespace, "storage_class": self.namespace}
        table = {"name": name, "image": IMAGE, **own, **SMALL, **keys}
        lines = (f"{key} = {json.dumps(value)}" for key, value in table.items() if value)
        (self.world.config_dir / "hosts.toml").write_text("")
        self.world.configure("hosts.toml", "\n".join(["[[clusters]]", *lines]))

    def prefix(self):
        return [str(self.world.bin / "kubectl"), "--context=one", f"--namespace={self.namespace}"]

    def kubectl(self, *words, stdin="", check=True):
        command = [*self.prefix(), *words]
        done = subprocess.run(
            command, input=stdin, env=self.world.env, capture_output=True, text=True
        )
        assert not (check and done.returncode), done.stderr
        return done.stdout

    def create(self, *objects):
        listed = {"apiVersion": "v1", "kind": "List", "items": objects}
        self.kubectl("create", "-f", "-", stdin=json.dumps(listed))

    def get(self, kinds):
        return json.loads(self.kubectl("get", kinds, "-o", "json"))["items"]

    @contextmanager
    def api_server_killed(self):
        pid_file = self._state / "kube-apiserver.pid"
        server = psutil.Process(int(pid_file.read_text()))
        command = [server.exe(), *server.cmdline()[1:]]
        server.kill()
        try:
            yield
        finally:
            # Not a child of the world, since it serves the next test too.
            script = '"$@" </dev/null >kube-apiserver.log 2>&1 & echo $! >kube-apiserver.pid'
            subprocess.run(["/bin/sh", "-c", script, "sh", *command], cwd=self._state, env={})
            until(lambda: self.kubectl("get", "--raw=/readyz", check=False) == "ok", timeout=120)

    def _volume(self, number):
        """A folder of the node. Unlike a hostPath, such a volume is given to the pod's group."""
        name = f"{self.namespace}-{number}"
        (folder := self._state / "volumes" / name).mkdir(parents=True)
        on_any_node = {"matchExpressions": [{"key": "kubernetes.io/os", "operator": "Exists"}]}
        return {
            "apiVersion": "v1",
            "kind": "PersistentVolume",
            "metadata": {"name": name},
            "spec": {
                "storageClassName": self.namespace,
                "accessModes": ["ReadWriteOnce"],
                "capacity": {"storage": SMALL["storage"]},
                "local": {"path": str(folder)},
                "nodeAffinity": {"required": {"nodeSelectorTerms": [on_any_node]}},
            },
        }
