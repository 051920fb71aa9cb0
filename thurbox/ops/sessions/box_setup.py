"""Setting a box up and moving its session into it. Runs in that session's pane, as its progress."""

import sys
import time
from functools import lru_cache

from thurbox.errors import ThurboxError, expected
from thurbox.hosts.container import ContainerHost
from thurbox.hosts.pod import PodHost
from thurbox.hosts.qemu import VmHost, accelerator
from thurbox.model import EventKind
from thurbox.ops.core import Core
from thurbox.ops.keeper_launch import ensure_keeper
from thurbox.ops.refs import reloaded
from thurbox.ops.sessions.boxes.box_requests import waiting_room
from thurbox.ops.sessions.boxes.box_work import make_clones
from thurbox.ops.sessions.boxes.lifecycle import box_host, recording_failure, start_box
from thurbox.ops.sessions.boxes.templates import template_folder, template_lock, version_of
from thurbox.ops.sessions.boxes.vm_images import image_path
from thurbox.ops.sessions.host_checks import git_version
from thurbox.ops.sessions.ready_agent import make_ready, setup_of
from thurbox.ops.sessions.running import exclusively, relaunch
from thurbox.ops.state.attention import NOT_STARTED, set_attention
from thurbox.store.boxes import Box
from thurbox.store.database import db
from thurbox.store.events import emit
from thurbox.store.sessions import Phase, Session
from thurbox.store.trust import Trust
from thurbox.store.worktrees import Worktree
from thurbox.tmux.windows import close_on_exit


def provision(core: Core, session: Session) -> None:
    """Create the box, clone into it and move the session there. A restart safely repeats it."""
    box = Box.get(Box.session_id == session.id)
    with recording_failure(box):
        _create(core, box)
        start_box(core, box, _say_why)
        host = core.host(box.host)
        core.tmux(box.host).checked_version()
        git_version(host)
        _say("Cloning")
        rows = make_clones(core, box)
        for note in make_ready(core, session, box, rows):
            _say(note)
        _move_in(core, session, box, rows)


def _create(core: Core, box: Box) -> None:
    host = box_host(core, box)
    if isinstance(host, VmHost):
        pace = " by emulation, which is slow" if accelerator() == "tcg" else ""
        _say(f"Booting {box.image}{pace}")
        host.create(image_path(core, box.image))
    elif isinstance(host, ContainerHost):
        _say(f"Making a container from the template {box.image}")
        with core.lock(template_lock(box.image)).held():
            folder = template_folder(core, box.image)
            setup = setup_of(core, Session.get_by_id(box.session_id))
            host.create(folder, version_of(folder), with_namespaces=setup.needs_namespaces)
    elif isinstance(host, PodHost):
        _say(f"Starting a pod on {box.image}")
        host.create()


def _move_in(core: Core, session: Session, box: Box, rows: list[Worktree]) -> None:
    if isinstance(host := core.host(box.host), VmHost):
        host.flush()
    workspace = session.workspace and f"{host.data_dir}/workspaces/{session.id}"
    while True:
        with exclusively(core, session):
            if reloaded(session).phase == Phase.LIVE:
                _record_move(core, session, box, rows, workspace)
                # Its pane is the new one from now on, so this one goes when this program ends.
                close_on_exit(core.tmux(), session.id)
                return _launch(core, reloaded(session))
        time.sleep(0.2)  # Still being created; or deleted, and soon either restored or reaped.


def _record_move(
    core: Core, session: Session, box: Box, rows: list[Worktree], workspace: str | None
) -> None:
    with db.atomic():
        for row, origin in zip(rows, box.origins, strict=True):
            row.save(force_insert=True)
            emit(EventKind.WORKTREE_CREATED, session.id, path=row.worktree_path, branch=row.branch)
            trusted = (Trust.host == session.host) & (Trust.repo_path == origin["repo_path"])
            if trust := Trust.get_or_none(trusted):
                copy = {"id": None, "host": box.host, "repo_path": row.repo_path}
                Trust.create(**trust.__data__ | copy)
        cwd = rows[0].worktree_path + session.cwd.removeprefix(waiting_room(core, box))
        place = {"repo_path": rows[0].repo_path, "cwd": cwd}
        moved = Session.update(host=box.host, workspace=workspace, launch_id=None, **place)
        moved.where(Session.id == session.id).execute()


def _launch(core: Core, session: Session) -> None:
    try:
        relaunch(core, session, fresh=True)
    except ThurboxError as error:
        set_attention(session.id, NOT_STARTED, f"it did not start in its box: {error}")
    ensure_keeper(core)


def _say(step: str) -> None:
    print(f"\x1b[1m{step}\x1b[0m")


@lru_cache(maxsize=1)  # A reason is printed when it changes.
def _say_why(reason: str) -> None:
    print(f"  {reason}")


if __name__ == "__main__":
    try:
        provision(Core(), Session.get_by_id(sys.argv[1]))
    except Exception as failure:
        if (known := expected(failure)) is None:
            raise
        sys.exit(f"error: {known}")
