"""Asking for a session in a box: what is checked, what is recorded, and waiting for it."""

import uuid
from typing import Any

from thurbox.errors import NotFound, SessionEnded, ThurboxError, UsageError
from thurbox.hosts.box import Tell
from thurbox.hosts.local import LOCAL
from thurbox.hosts.qemu import EMULATOR
from thurbox.model import ENDED
from thurbox.ops.core import Core
from thurbox.ops.refs import find_session, reloaded
from thurbox.ops.sessions.boxes.lifecycle import awaited_box, box_host, folder_of
from thurbox.ops.sessions.boxes.templates import list_templates, template_folder
from thurbox.ops.sessions.boxes.vm_images import image_path, list_images
from thurbox.ops.sessions.projects import find_project
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.sessions.subfolders import subfolder_of
from thurbox.ops.state.watching import changes
from thurbox.store.boxes import KUBERNETES, QEMU, Box
from thurbox.store.sessions import Phase, Session
from thurbox.store.worktrees import Worktree


def check_request(core: Core, request: SessionRequest) -> None:
    """Refuse a request for a box that cannot be met on this machine."""
    if not request.wants_box:
        raise UsageError("--share-login is for a box; add --container, --vm or --cluster")
    if len(request.boxes) > 1:
        raise UsageError("give a container, a VM or a cluster, but only one")
    if request.host != LOCAL:
        raise UsageError("a box is made from this machine, so it takes no --host")
    if request.add_dir or request.conversation_id or request.fork_of:
        raise UsageError("a box gets clones of repositories, but no other folder or conversation")
    _engine(core, request)


def record(core: Core, request: SessionRequest, session: Session, planned: list[Worktree]) -> None:
    """Record a new session's box, in the same transaction. Its worktrees are made in the box."""
    box_id, sizes = str(uuid.uuid4()), core.config.hosts.boxes
    kind = request.cluster or ("container" if request.vm is None else "vm")
    box = Box.create(
        id=box_id,
        host=f"{kind}@{box_id[:8]}",
        session_id=session.id,
        engine=_engine(core, request),
        image=request.boxes[0],
        cpus=sizes.vm_cpus,
        memory_mb=sizes.vm_memory_mb,
        disk_gb=sizes.vm_disk_gb,
        shares_login=request.share_login,
        origins=[row.__data__ for row in planned],
    )
    session.cwd = waiting_room(core, box) + subfolder_of(session, planned)
    planned.clear()
    core.host().make_dirs(session.cwd)


def waiting_room(core: Core, box: Box) -> str:
    """The empty folder that stands for a session's worktree until its box is ready."""
    return f"{folder_of(core, box)}/empty"


def wait_until_boxed(core: Core, session: Session, tell: Tell = lambda _: None) -> Session:
    """Wait until a session runs in its box, and return it. `tell` hears what holds it up."""
    told = None
    for _ in changes(core, [session], None):
        if not (box := awaited_box(current := reloaded(session))):
            break
        if current.phase != Phase.LIVE or current.state in ENDED:
            failure = box.error_msg if box.state != "starting" else None
            cause = failure or "it was ended before its box was ready"
            raise SessionEnded(f"{cause}; session {current.name} shows more, and a restart retries")
        if current.awaits_trust:
            return current
        if box.state == "starting" and box.error_msg not in (None, told):
            tell(told := box.error_msg)
    with core.lock(f"session-{session.id}").held(shared=True):  # Held until its window is open.
        return reloaded(session)


def box_choices(core: Core) -> dict[str, list[str]]:
    """The values of `container`, `vm` and `cluster` that would work on this machine."""
    installed = core.host().which([*_container_engines(core), EMULATOR])
    images = list_images(core) if installed.pop(EMULATOR, None) else []
    return {
        "container": [template["name"] for template in list_templates(core) if installed],
        "vm": [image["filename"] for image in images],
        "cluster": core.config.hosts.cluster_names,
    }


def list_vms(core: Core, project: str | None = None) -> list[dict[str, Any]]:
    """The VMs of the sessions that are not deleted."""
    sessions = Session.select().where(Session.phase == Phase.LIVE)
    if project is not None:
        sessions = sessions.where(Session.project_id == find_project(project).id)
    in_use = Box.session_id.in_(sessions.select(Session.id))
    in_use |= Box.host.in_(sessions.select(Session.host))
    return [_vm_object(core, box) for box in Box.select().where(Box.engine == QEMU, in_use)]


def get_vm(core: Core, ref: str) -> dict[str, Any]:
    """The VM with this id or start of an id, or that of this session."""
    vms = list(Box.select().where(Box.engine == QEMU))
    if len(found := [box for box in vms if ref and box.id.startswith(ref.lower())]) != 1:
        try:
            session = find_session(ref, deleted=True)
        except NotFound:
            raise NotFound(f"no VM matches {ref!r}; see `vm list`") from None
        found = [box for box in vms if box.session_id == session.id or box.host == session.host]
    if not found:
        raise NotFound(f"session {ref!r} is not in a VM; see `vm list`")
    return _vm_object(core, found[0])


def _vm_object(core: Core, box: Box) -> dict[str, Any]:
    is_running = box_host(core, box).is_running()
    return {
        "id": box.id,
        "session_id": box.session_id,
        "state": "stopped" if box.state == "running" and not is_running else box.state,
        "ssh_port": box.ssh_port if is_running else None,
        "base_image": box.image,
        **{key: getattr(box, key) for key in ("cpus", "memory_mb", "disk_gb", "error_msg")},
    }


def _engine(core: Core, request: SessionRequest) -> str:
    """The program that will run the box, after checking that its template or image is there."""
    if request.cluster is not None:
        core.config.hosts.cluster(request.cluster)
        if not core.host().which(["kubectl"]):
            raise ThurboxError("a cluster needs kubectl; install it")
        return KUBERNETES
    if request.vm is None:
        template_folder(core, request.container or "")
        wanted = _container_engines(core)
        if not (found := core.host().which(wanted)):
            raise ThurboxError(f"a container needs {' or '.join(wanted)}; install it")
        return next(iter(found))
    image_path(core, request.vm)
    needed = [EMULATOR, "qemu-img", "ssh", "ssh-keygen"]
    if missing := [name for name in needed if name not in core.host().which(needed)]:
        raise ThurboxError(f"a VM needs {', '.join(missing)}; install QEMU and OpenSSH's client")
    return QEMU


def _container_engines(core: Core) -> list[str]:
    chosen = core.config.hosts.boxes.engine
    return [chosen] if chosen else ["podman", "docker"]
