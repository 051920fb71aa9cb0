"""What a pod's status and events say, in words for the operator."""

from collections.abc import Sequence

from thurbox.hosts.kubectl import Manifest
from thurbox.hosts.pod_manifests import CONTAINER

_BAD_IMAGE = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName")
_BAD_CONTAINER = ("CreateContainerConfigError", "CreateContainerError", "RunContainerError")
_MOST_CHARACTERS = 400


def is_running(pod: Manifest) -> bool:
    states = (c.get("state", {}) for c in _containers(pod) if c["name"] == CONTAINER)
    return not is_over(pod) and any("running" in state for state in states)


def is_over(pod: Manifest) -> bool:
    """Whether it is being deleted, or has ended for good."""
    phase = pod.get("status", {}).get("phase")
    return "deletionTimestamp" in pod["metadata"] or phase in ("Failed", "Succeeded")


def out_of_memory(limit: str) -> str:
    return f"its pod ran out of memory (the limit is {limit}; `memory` in hosts.toml sets it)"


def why_ended(pod: Manifest, events: Sequence[Manifest] = ()) -> str | None:
    """Why it has been taken away, or why its container last ended."""
    status = pod.get("status", {})
    if status.get("reason") == "Evicted":
        return f"its pod was evicted: {_message(status)}"
    for condition in status.get("conditions", ()):
        if condition["type"] == "DisruptionTarget" and condition["status"] == "True":
            return f"its pod was evicted: {_message(condition)}"
    for event in _events_of(pod, events):  # The status tells of it only seconds later.
        if event.get("reason") == "Evicted":
            return f"its pod was evicted: {_message(event)}"
    if "deletionTimestamp" in pod["metadata"]:
        return "its pod was deleted"
    crashes = (_crash(pod, c) for c in _containers(pod) if c["name"] == CONTAINER)
    return next(crashes, None) or (f"its pod ended: {_message(status)}" if is_over(pod) else None)


def why_it_cannot_start(pod: Manifest) -> str | None:
    """A cause that waiting would not cure."""
    for container in _containers(pod):
        waiting = container.get("state", {}).get("waiting", {})
        reason, said = waiting.get("reason"), _message(waiting)
        if reason in _BAD_IMAGE and "QPS exceeded" not in said:  # The node's own limit on pulls.
            return f"the image {container['image']} cannot be pulled: {said}"
        if reason in _BAD_CONTAINER:
            return f"its container cannot be made: {said}"
        if reason == "CrashLoopBackOff":
            return _crash(pod, container) or said
    return why_ended(pod) if is_over(pod) else None


def why_waiting(pod: Manifest, events: Sequence[Manifest]) -> str:
    """What a pod that may yet start is waiting for."""
    if crash := next(filter(None, (_crash(pod, c) for c in _containers(pod))), None):
        return crash
    ours = _events_of(pod, events)
    latest = max(ours, key=lambda event: event.get("lastTimestamp") or "", default={})
    claims = [e for e in events if e["involvedObject"]["kind"] == "PersistentVolumeClaim"]
    for condition in pod.get("status", {}).get("conditions", ()):
        if condition["type"] == "PodScheduled" and condition["status"] == "False":
            said = _message(condition).partition(" preemption:")[0].rstrip(".")
            if claims and "PersistentVolumeClaim" in said:
                return f"pending: it has no volume yet: {_message(claims[-1])}"
            return f"pending: {said}"
    if latest.get("reason") == "Pulling":
        return _message(latest).replace("Pulling", "pulling", 1)
    if latest.get("type") == "Warning" and latest.get("reason") != "FailedScheduling":
        return f"pending: {_message(latest)}"
    return "starting its container" if pod["spec"].get("nodeName") else "pending"


def _crash(pod: Manifest, container: Manifest) -> str | None:
    states = (container.get(key, {}).get("terminated") for key in ("state", "lastState"))
    if not (end := next(filter(None, states), None)):
        return None
    if end.get("reason") == "OOMKilled":
        same = (c for c in pod["spec"]["containers"] if c["name"] == container["name"])
        spec: Manifest = next(same, {})
        return out_of_memory(
            spec.get("resources", {}).get("limits", {}).get("memory", "its node's")
        )
    if not end["exitCode"] and container["name"] != CONTAINER:
        return None
    said = _message({"message": end.get("message")})
    return f"its pod crashed with exit code {end['exitCode']}{said and f': {said}'}"


def _events_of(pod: Manifest, events: Sequence[Manifest]) -> list[Manifest]:
    return [e for e in events if e["involvedObject"].get("uid") == pod["metadata"]["uid"]]


def _containers(pod: Manifest) -> list[Manifest]:
    status = pod.get("status", {})
    return [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]


def _message(part: Manifest) -> str:
    """On one line, and with nothing for a terminal to act on: it may be a pod's output."""
    text = " ".join((part.get("message") or part.get("reason") or "").split())
    return "".join(filter(str.isprintable, text))[:_MOST_CHARACTERS].rstrip(".")
