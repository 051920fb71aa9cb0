"""One namespace of a Kubernetes cluster, through the user's own kubectl."""

import json
import os
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from thurbox.config.hosts import ClusterEntry
from thurbox.errors import HostUnreachable, ThurboxError, TimedOut
from thurbox.hosts.base import NOT_FOUND, Host, Result
from thurbox.hosts.remote import unmarked

Manifest = dict[str, Any]

_ANSWER_SECONDS = 40
_REFUSAL = re.compile(r"Error from server|The .* is invalid")


class Address(NamedTuple):
    """Where a pod is. It is recorded, so that no change to kubectl's defaults can move it."""

    context: str
    namespace: str
    server: str
    kubeconfig: str


class Denied(ThurboxError):
    """The cluster answered, and said no."""


class Kubectl:
    """Runs kubectl, always naming the context and the namespace."""

    def __init__(self, here: Host, cluster: str, address: Address) -> None:
        self._here, self.cluster, self.address = here, cluster, address

    @classmethod
    def of(cls, here: Host, entry: ClusterEntry) -> "Kubectl":
        """For a cluster of hosts.toml, as kubectl's configuration has it now."""
        address = Address(entry.context, entry.namespace or "", "", _kubeconfig())
        server, namespace = cls(here, entry.name, address)._configured()
        address = address._replace(server=server, namespace=entry.namespace or namespace)
        return cls(here, entry.name, address)

    def argv(self, *words: str) -> list[str]:
        # The earlier file wins, and one that is missing is skipped.
        files = os.pathsep.join(dict.fromkeys([self.address.kubeconfig, _kubeconfig()]))
        where = (f"--context={self.address.context}", f"--namespace={self.address.namespace}")
        return ["env", f"KUBECONFIG={files}", "kubectl", *where, *words]

    def attempt(self, *words: str, stdin: bytes = b"") -> Result:
        """Run kubectl, whatever its exit code."""
        command = unmarked(self.argv(*words))
        try:
            result = self._here.run(command, stdin=stdin, timeout=_ANSWER_SECONDS, check=False)
        except TimedOut:
            raise self._silent(f"kubectl said nothing for {_ANSWER_SECONDS} s") from None
        if result.code == NOT_FOUND:
            raise HostUnreachable(f"cluster {self.cluster} needs kubectl; install it")
        return result

    def run(self, *words: str, stdin: bytes = b"") -> str:
        if (result := self.attempt(*words, stdin=stdin)).code:
            raise self.failure(result)
        return result.text

    def failure(self, result: Result) -> ThurboxError:
        """The error for a call that failed. kubectl logs its retries before it gives the cause."""
        lines = result.stderr.decode(errors="replace").strip().splitlines() or [result.complaint]
        start = next((n for n, line in enumerate(lines) if _REFUSAL.match(line)), None)
        if start is None:
            return self._silent(lines[-1].removeprefix("error: "))
        said = " ".join(lines[start:]).replace('error when creating "STDIN": ', "")
        return Denied(f"cluster {self.cluster} refuses: {said.partition('): ')[2] or said}")

    def get(self, *words: str) -> list[Manifest]:
        """The objects that exist, of those that `kubectl get` is asked for."""
        found = json.loads(self.run("get", *words, "--ignore-not-found", "-o", "json") or "{}")
        return list(found.get("items", [found] if found else []))

    def events(self, name: str) -> list[Manifest]:
        """The events of the objects with this name. A user who may not list them gets none."""
        try:
            return self.get("events", f"--field-selector=involvedObject.name={name}")
        except Denied:
            return []

    def create(self, manifest: Mapping[str, Any], *options: str) -> None:
        self.run("create", *options, "-f", "-", stdin=json.dumps(manifest).encode())

    def require_same_server(self) -> None:
        """Refuse to believe what a context says once it leads to another cluster."""
        if (server := self._configured()[0]) != self.address.server:
            raise HostUnreachable(
                f"context {self.address.context} now leads to {server}, but this pod was made on "
                f"{self.address.server}; correct kubectl's configuration"
            )

    def _configured(self) -> tuple[str, str]:
        """The context's server and namespace."""
        fields = "{.clusters[0].cluster.server} {.contexts[0].context.namespace}"
        result = self.attempt("config", "view", "--minify", "-o", f"jsonpath={fields}")
        if result.code:
            cause = result.complaint.removeprefix("error: ")
            raise HostUnreachable(
                f"cluster {self.cluster}: {cause}; `kubectl config get-contexts` lists the "
                "contexts that hosts.toml can name"
            )
        server, _, namespace = result.text.partition(" ")
        return server, namespace or "default"

    def _silent(self, cause: str) -> HostUnreachable:
        return HostUnreachable(f"cluster {self.cluster} does not answer: {cause}")


def _kubeconfig() -> str:
    files = os.environ.get("KUBECONFIG") or os.path.expanduser("~/.kube/config")
    return os.pathsep.join(os.path.abspath(file) for file in files.split(os.pathsep) if file)
