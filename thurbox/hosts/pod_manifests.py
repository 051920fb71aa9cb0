"""What Kubernetes is asked for: a session's pod, and the volume that is its home."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from thurbox.config.hosts import ClusterEntry
from thurbox.errors import ConfigError
from thurbox.hosts.kubectl import Kubectl, Manifest

CONTAINER, HOME_VOLUME, _HOME = "agent", "home", "/home/agent"
BOX_LABEL = "thurbox/box"
_USER = 1000
# As process 1 it reaps orphans, and would ignore SIGTERM without the trap.
_IDLE = "trap 'exit 0' TERM; while :; do sleep 86400 & wait $!; done"


def store_labels(store_id: str) -> dict[str, str]:
    return {"app.kubernetes.io/managed-by": "thurbox", "thurbox/store": store_id}


def volume_manifest(entry: ClusterEntry, name: str, labels: Mapping[str, str]) -> Manifest:
    chosen = {} if entry.storage_class is None else {"storageClassName": entry.storage_class}
    return {
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {"name": name, "labels": dict(labels)},
        "spec": {
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": entry.storage}},
            **chosen,
        },
    }


def pod_manifest(
    kubectl: Kubectl, entry: ClusterEntry, name: str, labels: Mapping[str, str], folder: Path
) -> Manifest:
    """The pod, with the cluster's `pod_template` merged in. `folder` is that of hosts.toml."""
    pod = _plain_pod(entry, name, labels)
    if entry.pod_template is None:
        return pod
    with _as_file(entry.pod_template, folder) as template:
        merge = ("patch", "--local", "-f", "-", f"--patch-file={template}", "-o", "json")
        result = kubectl.attempt(*merge, stdin=json.dumps(pod).encode())
    if result.code:
        cause = result.complaint.removeprefix("error: ")
        raise ConfigError(f"the pod_template of cluster {entry.name} does not apply: {cause}")
    merged: Manifest = json.loads(result.stdout)
    # By these thurbox finds it again, so no template changes them.
    metadata = merged.setdefault("metadata", {})
    metadata |= {"name": name, "namespace": kubectl.address.namespace}
    metadata["labels"] = {**metadata.get("labels", {}), **labels}
    return merged


@contextmanager
def _as_file(template: str | Manifest, folder: Path) -> Iterator[Path]:
    """A template's path. A table gets a private file, since any user can read a command line."""
    if isinstance(template, str):
        yield folder / Path(template).expanduser()
        return
    with tempfile.NamedTemporaryFile("w") as file:
        print(json.dumps(template, default=str), file=file, flush=True)
        yield Path(file.name)


def _plain_pod(entry: ClusterEntry, name: str, labels: Mapping[str, str]) -> Manifest:
    container = {
        "name": CONTAINER,
        "image": entry.image,
        "command": ["sh", "-c", _IDLE],
        "env": [{"name": "HOME", "value": _HOME}],
        "resources": {
            "requests": {"cpu": str(entry.cpu), "memory": entry.memory},
            "limits": {"memory": entry.memory},
        },
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "volumeMounts": [
            {"name": HOME_VOLUME, "mountPath": _HOME},
            {"name": "tmp", "mountPath": "/tmp"},
        ],
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "labels": dict(labels)},
        "spec": {
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "terminationGracePeriodSeconds": 5,
            "securityContext": {
                "runAsNonRoot": True,
                **dict.fromkeys(("runAsUser", "runAsGroup", "fsGroup"), _USER),
                # Or every start would walk all the files, and open private ones to the group.
                "fsGroupChangePolicy": "OnRootMismatch",
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "containers": [container],
            "volumes": [
                {"name": HOME_VOLUME, "persistentVolumeClaim": {"claimName": name}},
                {"name": "tmp", "emptyDir": {}},
            ],
        },
    }
