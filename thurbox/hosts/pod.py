"""A pod on a Kubernetes cluster. Its home is a volume, which stays when the pod is given back."""

import os
from collections.abc import Sequence

from thurbox.config.files import Config
from thurbox.config.hosts import ClusterEntry, HostEntry
from thurbox.errors import HostUnreachable, ThurboxError
from thurbox.hosts import pod_status
from thurbox.hosts.base import Host
from thurbox.hosts.box import BoxHost, GivenBack, Tell
from thurbox.hosts.exec import ExecHost
from thurbox.hosts.kubectl import Address, Kubectl, Manifest
from thurbox.hosts.one_link import OneLinkHost
from thurbox.hosts.pod_manifests import (
    BOX_LABEL,
    CONTAINER,
    pod_manifest,
    store_labels,
    volume_manifest,
)
from thurbox.hosts.pod_start import start_pod
from thurbox.hosts.remote import HostOff
from thurbox.hosts.scripts import script_beside
from thurbox.hosts.shell import LinkLost
from thurbox.store.boxes import Box

POD, VOLUME = "Pod", "PersistentVolumeClaim"
_END_SECONDS = 20
_OOM_KILLS = script_beside(__file__, "sh/oom_kills")


class PodHost(BoxHost, OneLinkHost, ExecHost):
    def __init__(self, box: Box, outside: Host, store_id: str, config: Config) -> None:
        self.outside, self._box, self._config = outside, box, config
        self._pod = f"thurbox-{box.id}"
        self._labels = {**store_labels(store_id), BOX_LABEL: box.id}
        super().__init__(HostEntry("box", exec=("kubectl",)), outside.socket, store_id)
        self.name, self.backend_type = box.host, f"kubernetes:{box.image}"

    def create(self) -> None:
        """Claim the volume, unless that has been done."""
        if not self._reloaded().cluster:
            kubectl = Kubectl.of(self.outside, self._cluster)
            kubectl.get(VOLUME, self._pod)  # Who may not even look has made nothing to clear up.
            self._record(cluster=list(kubectl.address))
        if volume := self._find().get(VOLUME):
            if volume["status"].get("phase") == "Bound":
                return
            self.destroy()  # Its class or size may have been corrected since.
        manifest = volume_manifest(self._cluster, self._pod, self._labels)
        self._record(volume_bytes=self._cluster.storage_bytes)
        self._kubectl.create(manifest)

    def is_running(self) -> bool:
        pod = self._find().get(POD)
        return pod is not None and pod_status.is_running(pod)

    def start(self, tell: Tell) -> None:
        found = self._find()
        if VOLUME not in found:
            raise ThurboxError(f"its volume {self._pod} is gone, and its files with it")
        if (pod := found.get(POD)) and not pod_status.is_running(pod):
            self._delete([POD])  # It may also have been made from an older hosts.toml.
        if not (pod and pod_status.is_running(pod)):
            start_pod(self._kubectl, self._manifest(), tell)
        self.disconnect()

    def stop(self) -> None:
        self.disconnect()
        self._delete([POD] * (POD in self._find()))

    def destroy(self) -> None:
        self.disconnect()
        self._delete(list(self._find()))

    def disk_bytes(self) -> int:
        return int(self._reloaded().volume_bytes)

    def why_killed(self, *, with_its_window: bool) -> str | None:
        if with_its_window:
            pod = self._find().get(POD)
            return _with_advice(self._why_ended(pod) if pod else None)
        limit = self.sh(_OOM_KILLS, check=False).text.strip()
        size = f"{int(limit) >> 20}Mi" if limit.isdigit() else "its node's"
        return _with_advice(limit and pod_status.out_of_memory(size))

    @property
    def fresh_failure(self) -> HostUnreachable | None:
        failure = super().fresh_failure
        # Another program may have made a new pod since.
        return None if failure and self._box.used_at != self._used_at() else failure

    def wrap(self, argv: Sequence[str], *, terminal: bool = False) -> list[str]:
        self._find_way_in()
        return super().wrap(argv, terminal=terminal)

    def _shell_command(self) -> list[str]:
        self._find_way_in()
        return super()._shell_command()

    def _find_way_in(self) -> None:
        """Set the commands that enter the pod. One that was given back costs no kubectl."""
        if self._reloaded().state != "running":
            raise GivenBack("it has no pod just now; run `session wake` or `session restart`")
        self.entry = way_into(self._kubectl, self._pod)

    def _explain(self, lost: LinkLost, connected: bool) -> HostUnreachable:
        try:
            self._find_way_in()
            pod = self._find().get(POD)
        except ThurboxError as error:
            return error if isinstance(error, HostUnreachable) else HostUnreachable(str(error))
        if pod and pod_status.is_running(pod):
            advice = f"see `thurbox-cli host check {self._box.image}`"
            return HostUnreachable(f"its pod does not answer: {lost.complaint}; {advice}")
        cause = self._why_ended(pod) if pod else "its pod was deleted or evicted"
        return HostOff(_with_advice(cause or "its pod is not running"))

    def _why_ended(self, pod: Manifest) -> str | None:
        return pod_status.why_ended(pod, self._kubectl.events(self._pod))

    @property
    def _cluster(self) -> ClusterEntry:
        return self._config.hosts.cluster(self._box.image)

    @property
    def _kubectl(self) -> Kubectl:
        return Kubectl(self.outside, self._box.image, Address(*self._box.cluster))

    def _reloaded(self) -> Box:
        if not (box := Box.get_or_none(Box.id == self._box.id)):
            raise GivenBack("its pod and its volume have been purged")
        self._box = box
        return self._box

    def _record(self, **fields: object) -> None:
        Box.update(**fields).where(Box.id == self._box.id).execute()

    def _used_at(self) -> int | None:
        moment: int | None = Box.select(Box.used_at).where(Box.id == self._box.id).scalar()
        return moment

    def _manifest(self) -> Manifest:
        where = (self._kubectl, self._cluster, self._pod, self._labels)
        return pod_manifest(*where, self._config.folder)

    def _find(self) -> dict[str, Manifest]:
        """Its pod and its volume, by kind. What only has their name is not thurbox's."""
        if not self._reloaded().cluster:
            return {}
        if not (found := self._kubectl.get(f"{POD}/{self._pod}", f"{VOLUME}/{self._pod}")):
            self._kubectl.require_same_server()
        wanted = self._labels.items()
        return {o["kind"]: o for o in found if wanted <= o["metadata"].get("labels", {}).items()}

    def _delete(self, kinds: Sequence[str]) -> None:
        """Ask for their deletion, and wait a while. On a node that is lost it takes far longer."""
        if names := [f"{kind}/{self._pod}" for kind in kinds]:
            wait = f"--timeout={_END_SECONDS}s"
            result = self._kubectl.attempt("delete", *names, "--ignore-not-found", wait)
            if result.code and "timed out waiting" not in result.complaint:
                raise self._kubectl.failure(result)


def way_into(kubectl: Kubectl, pod: str) -> HostEntry:
    """A pod as an exec host."""
    enter = kubectl.argv("exec", "-c", CONTAINER, pod)
    terminal = f"TERM={os.environ.get('TERM', '')}"
    return HostEntry(
        "pod", exec=(*enter, "-i", "--"), exec_tty=(*enter, "-it", "--", "env", terminal)
    )


def _with_advice(cause: str | None) -> str | None:
    return f"{cause}; its files are kept, so run `session restart`" if cause else None
