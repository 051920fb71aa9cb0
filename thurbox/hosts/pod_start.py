"""Creating a pod, and waiting until it runs."""

import time
from functools import partial

from thurbox.errors import ThurboxError, TimedOut
from thurbox.hosts import pod_status
from thurbox.hosts.box import Tell
from thurbox.hosts.kubectl import Denied, Kubectl, Manifest

START_SECONDS = 600  # A cluster may first have to add a node, and that to pull the image.
_LOOK_SECONDS = 3


def start_pod(kubectl: Kubectl, manifest: Manifest, tell: Tell) -> None:
    """Every few seconds, `tell` gets the reason why the pod does not run yet."""
    deadline = time.monotonic() + START_SECONDS
    for step in (partial(_submit, kubectl, manifest), partial(_await, kubectl, manifest)):
        while reason := step():
            if time.monotonic() > deadline:
                raise TimedOut(f"its pod did not start within {START_SECONDS} s: {reason}")
            tell(reason)


def _submit(kubectl: Kubectl, manifest: Manifest) -> str | None:
    try:
        kubectl.create(manifest)
        return None
    except Denied as error:
        if quota := str(error).partition("exceeded quota: ")[2]:
            reason = f"over quota: {quota}"
        elif "object is being deleted" in str(error):
            reason = "its last pod has yet to end"
        else:
            raise
    time.sleep(_LOOK_SECONDS)
    return reason


def _await(kubectl: Kubectl, manifest: Manifest) -> str | None:
    name = manifest["metadata"]["name"]
    ready = ("--for=condition=Ready", f"--timeout={_LOOK_SECONDS}s")
    if not kubectl.attempt("wait", f"pod/{name}", *ready).code:
        return None
    if not (found := kubectl.get(f"pod/{name}")):
        raise ThurboxError("its pod was deleted while it started")
    if pod_status.is_running(found[0]):
        return None
    if cause := pod_status.why_it_cannot_start(found[0]):
        raise ThurboxError(cause)
    return pod_status.why_waiting(found[0], kubectl.events(name))
