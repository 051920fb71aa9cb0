"""Whether pods can run on a cluster, and what thurbox has left there."""

import json
import os
import shlex
from contextlib import ExitStack
from typing import Any

from thurbox.config.hosts import ClusterEntry
from thurbox.errors import ThurboxError
from thurbox.hosts.exec import ExecHost
from thurbox.hosts.kubectl import Kubectl, Manifest
from thurbox.hosts.pod import POD, VOLUME, way_into
from thurbox.hosts.pod_manifests import (
    BOX_LABEL,
    HOME_VOLUME,
    pod_manifest,
    store_labels,
    volume_manifest,
)
from thurbox.hosts.pod_start import START_SECONDS, start_pod
from thurbox.ops.core import Core
from thurbox.ops.sessions.host_checks import host_steps, run_checks
from thurbox.store.boxes import Box
from thurbox.store.values import get_value
from thurbox.tmux.server import Tmux

# docs/kubernetes.md has these as a Role.
PERMISSIONS = {
    "pods": ("create", "get", "list", "watch", "delete"),
    "pods/exec": ("create",),
    "persistentvolumeclaims": ("create", "get", "list", "watch", "delete"),
    "events": ("list",),
}


def check_cluster(core: Core, name: str, agent: str | None) -> list[dict[str, Any]]:
    """Check the login, then try the image in a pod with no volume. The first failure is raised."""
    entry, store_id = core.config.hosts.cluster(name), get_value("store_id")
    kubectl, trial = Kubectl.of(core.host(), entry), f"thurbox-check-{os.urandom(4).hex()}"
    labels = store_labels(store_id)
    host = ExecHost(way_into(kubectl, trial), core.paths.socket, store_id)
    host.name = name

    def cluster() -> str:
        version = json.loads(kubectl.run("get", "--raw=/version"))["gitVersion"]
        return f"Kubernetes {version}, namespace {kubectl.address.namespace}"

    def volume() -> str:
        kubectl.create(volume_manifest(entry, trial, labels), "--dry-run=server")
        return f"a claim for {entry.storage} is accepted"

    def pod() -> str:
        manifest = _as_trial(pod_manifest(kubectl, entry, trial, labels, core.config.folder))
        kubectl.create(manifest, "--dry-run=server")  # A full quota is an answer, and no wait.
        leaving.callback(kubectl.attempt, "delete", f"{POD}/{trial}", "--ignore-not-found")
        leaving.callback(host.disconnect)
        start_pod(kubectl, manifest, lambda _: None)
        return f"{entry.image} runs"

    steps = {"cluster": cluster, "permissions": lambda: _permissions(kubectl)}
    steps |= {"volume": volume, "pod": pod}
    with ExitStack() as leaving:
        return run_checks(steps | host_steps(core, Tmux(host), agent))


def strays_on(core: Core, entry: ClusterEntry) -> list[str]:
    """For each pod or volume that this store made and no longer knows, how to delete it."""
    kubectl = Kubectl.of(core.host(), entry)
    labels = ",".join(map("=".join, store_labels(get_value("store_id")).items()))
    found, known = kubectl.get(f"{POD},{VOLUME}", "-l", labels), set(Box.select(Box.id).scalars())
    where = shlex.join(["--context", entry.context, "--namespace", kubectl.address.namespace])
    return [
        f"kubectl {where} delete {each['kind'].lower()} {each['metadata']['name']}"
        for each in found
        if each["metadata"]["labels"].get(BOX_LABEL) not in known
        and "deletionTimestamp" not in each["metadata"]
    ]


def _permissions(kubectl: Kubectl) -> str:
    missing = [
        f"{verb} {resource}"
        for resource, verbs in PERMISSIONS.items()
        for verb in verbs
        if not _may(kubectl, verb, *resource.split("/"))
    ]
    if missing:
        raise ThurboxError(
            f"in namespace {kubectl.address.namespace}, context {kubectl.address.context} may not "
            f"{', '.join(missing)}; ask for the Role of docs/kubernetes.md"
        )
    return "all that thurbox needs"


def _may(kubectl: Kubectl, verb: str, resource: str, part: str = "") -> bool:
    answer = kubectl.attempt("auth", "can-i", verb, resource, f"--subresource={part}")
    if not answer.text.startswith(("yes", "no")):
        raise kubectl.failure(answer)
    return not answer.code


def _as_trial(pod: Manifest) -> Manifest:
    """The pod with an empty folder for its volume. It ends by itself if the check is killed."""
    others = [volume for volume in pod["spec"]["volumes"] if volume["name"] != HOME_VOLUME]
    pod["spec"]["volumes"] = [*others, {"name": HOME_VOLUME, "emptyDir": {}}]
    pod["spec"]["activeDeadlineSeconds"] = 2 * START_SECONDS
    return pod
