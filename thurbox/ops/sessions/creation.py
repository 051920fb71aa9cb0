"""Creating sessions: all of those asked for, or none."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import NamedTuple

from peewee import fn

from thurbox.agents.shapes import Mode
from thurbox.errors import ThurboxError
from thurbox.hosts.ports import listening_ports
from thurbox.model import EventKind, PromptOrigin
from thurbox.ops.checkouts import checkpoints, spares, thinning
from thurbox.ops.checkouts.worktrees import carry_work, make, unmake
from thurbox.ops.core import Core
from thurbox.ops.log import logged
from thurbox.ops.names import name_taken, names_in_use, unused
from thurbox.ops.sessions import sharing
from thurbox.ops.sessions.boxes import box_requests
from thurbox.ops.sessions.drafting import Draft, Drafter
from thurbox.ops.sessions.gates import run_hooks, session_details
from thurbox.ops.sessions.launch import Start, launch
from thurbox.ops.sessions.ports import free_block, ports_of_sessions
from thurbox.ops.sessions.projects import project_for
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.sessions.running import end_windows, remove_support_files, unrun_scripts
from thurbox.ops.sessions.subfolders import return_to_top
from thurbox.ops.state.usage.budget import is_spent
from thurbox.store.admin import is_admin
from thurbox.store.database import db
from thurbox.store.events import emit
from thurbox.store.prompts import enqueue
from thurbox.store.sessions import FormerName, Phase, Project, Session
from thurbox.store.spares import Spare, ask_for_spares
from thurbox.store.tasks import mark_started_by
from thurbox.store.worktrees import Worktree, worktrees_of

# Shared by everyone who is creating. A half-made session is abandoned when nobody holds it.
CREATING_LOCK = "creating"
_PARALLEL_WORKTREES = 4


class Created(NamedTuple):
    session: Session
    notes: list[str]


def draft_all(drafter: Drafter, requests: Sequence[SessionRequest]) -> list[Draft]:
    """Draft each session. For a batch, an error says which."""
    drafts = []
    for number, request in enumerate(requests, 1):
        try:
            drafts.append(drafter.draft(request))
        except ThurboxError as error:
            if len(requests) > 1:
                error.args = (f"session {number} of the batch: {error}",)
            raise
    return drafts


def create_drafted(core: Core, drafts: Sequence[Draft]) -> list[Created]:
    """Create the sessions that were drafted: all of them, or none."""
    for host in {draft.session.host for draft in drafts}:
        core.tmux(host).ensure_server(core.config.settings.scrollback_lines)
    with ExitStack() as held:
        taken = _reserve_spares(core, drafts, held)  # First, since the gates are told the folder.
        for draft in drafts:
            if draft.worktrees:
                pass_gate(core, draft, "before:worktree.create")
            pass_gate(core, draft, "before:session.create")
        held.enter_context(core.lock(CREATING_LOCK).held(shared=True))
        _record(core, drafts, taken)
        try:
            for draft in drafts:  # Only now does its row keep the folder from the trash.
                sharing.confirm(core, draft.shares)
            _make_worktrees(core, drafts, taken)
            for draft in drafts:
                if note := return_to_top(core, draft.session, draft.worktrees):
                    draft.notes.append(note)
            untouched = {draft.session.id for draft in drafts if not draft.source_checkouts}
            checkpoints.at_creation(core, [draft.session for draft in drafts], untouched)
            launch(core, [_start(draft) for draft in drafts])
            with db.atomic():
                rows = [row for draft in drafts for row in draft.worktrees]
                _complete([draft.session for draft in drafts], rows)
                _ask_for_more_spares(drafts)
        except BaseException:
            _abandon(core, drafts)
            raise
    return [Created(draft.session, draft.notes) for draft in drafts]


def pass_gate(core: Core, draft: Draft, gate: str, **details: object) -> None:
    """Run one gate's hooks. A project that is not trusted yet has its gates run at the launch."""
    deferred = draft.session.gates_deferred
    files = {f.repo: f.file.harmless_part() if deferred else f.file for f in draft.files}
    if core.config.settings.hooks or any(file.hooks for file in files.values()):
        details = session_details(draft.session, draft.worktrees) | details
        run_hooks(core, gate, draft.session.host, files, details)


def recover_creation(core: Core, session: Session) -> None:
    """Complete or undo a creation that was killed. A program that did start may have work: it
    stays.
    """
    host = core.host(session.host)
    if not session.launch_id or unrun_scripts(host, session) or not host.kind(session.cwd):
        return undo_creation(core, session)
    with db.atomic():
        _complete([session], worktrees_of(session))
    return None


def undo_creation(core: Core, session: Session) -> None:
    """Remove every trace of a session whose creation failed or was killed."""
    if session.launch_id:
        end_windows(core, session)
    if rows := worktrees_of(session):
        for row in rows:
            unmake(core, row)
    thinning.free_session(core, session)
    remove_support_files(core, session)
    with db.atomic():
        session.delete_instance()
        others = Session.select().where(Session.project_id == session.project_id)
        Project.delete().where(
            Project.id == session.project_id, Project.provisional, ~fn.EXISTS(others)
        ).execute()


def _reserve_spares(core: Core, drafts: Sequence[Draft], held: ExitStack) -> dict[str, Spare]:
    """Point the planned worktrees at spare ones, where there are any. Gives those by folder."""
    taken = {}
    for draft in filter(_uses_spares, drafts):
        for row in draft.worktrees:
            if spare := held.enter_context(spares.reserved(core, row)):
                draft.session.cwd = draft.session.cwd.replace(row.worktree_path, spare.path, 1)
                row.worktree_path = spare.path
                taken[spare.path] = spare
    return taken


def _uses_spares(draft: Draft) -> bool:
    """A fork brings files of its own, and a box has its own clone."""
    return not (draft.source_checkouts or draft.request.wants_box or draft.session.awaits_trust)


def _ask_for_more_spares(drafts: Sequence[Draft]) -> None:
    for draft in filter(_uses_spares, drafts):
        for row, found in zip(draft.worktrees, draft.files, strict=False):
            if found.file.spares_wanted:
                ask_for_spares(row.host, row.repo_path)


def _record(core: Core, drafts: Sequence[Draft], taken: Mapping[str, Spare]) -> None:
    """Write the intent down, and claim names, ports and spares, before git or tmux is touched."""
    ports: set[int] = set()
    if hosts := {draft.session.host for draft in drafts if draft.worktrees}:
        ports.update(*(listening_ports(core.host(host)) for host in hosts))
    with db.atomic():
        names, projects = names_in_use(), {}
        ports |= ports_of_sessions() if hosts else set()
        order = Session.select(fn.MAX(Session.display_order)).scalar() or 0
        for spare in taken.values():
            spare.delete_instance()
        for draft in drafts:
            session = draft.session
            if session.name_given and session.name in names:
                raise name_taken(session.name)
            session.name = unused(session.name, names)
            names.add(session.name)
            if draft.worktrees:
                session.ports = free_block(
                    max(found.file.port_count for found in draft.files), ports
                )
                ports.update(session.ports)
            if not session.project_id:
                place = (session.host, session.repo_path)
                if place not in projects:
                    projects[place] = project_for(*place, provisional=True).id
                session.project_id = projects[place]
            order += 1
            session.display_order = 0 if is_admin(session.project_id) else order
            if draft.request.wants_box:
                box_requests.record(core, draft.request, session, draft.worktrees)
            session.save(force_insert=True)
            for row in draft.worktrees:
                row.save(force_insert=True)
            if draft.request.prompt is not None:
                # What an agent asks for must wait in the queue, rather than go with the launch.
                waits = core.caller_id and is_spent(core)
                origin = PromptOrigin.SEND if waits else PromptOrigin.FIRST
                enqueue(session.id, draft.request.prompt, origin=origin, by_operator=not waits)


def _make_worktrees(core: Core, drafts: Sequence[Draft], taken: Mapping[str, Spare]) -> None:
    if not (drafts := [draft for draft in drafts if draft.worktrees]):
        return None

    def make_for(draft: Draft) -> None:
        for row in draft.worktrees:
            if spare := taken.get(row.worktree_path):
                draft.notes += spares.adopt(core, row, spare)
            draft.notes += make(core, row)
            if source := draft.source_checkouts.get(row.repo_path):
                carry_work(core, row.host, source, row)

    if len(drafts) == 1:
        return make_for(drafts[0])
    with ThreadPoolExecutor(_PARALLEL_WORKTREES) as pool:
        list(pool.map(make_for, drafts))
    return None


def _start(draft: Draft) -> Start:
    session = draft.session
    taking_up: Mode = "fork" if draft.request.fork_of else "resume"
    mode: Mode = taking_up if session.agent_session_id else "new"
    project = [found.allowed for found in draft.files]
    return Start(session, mode, draft.worktrees, project)


def _complete(sessions: Sequence[Session], worktrees: Sequence[Worktree]) -> None:
    Session.update(phase=Phase.LIVE).where(Session.id.in_([s.id for s in sessions])).execute()
    FormerName.delete().where(FormerName.name.in_([s.name for s in sessions])).execute()
    projects = Project.id.in_({session.project_id for session in sessions})
    Project.update(provisional=False).where(projects, Project.provisional).execute()
    untrusted = {session.id for session in sessions if session.awaits_trust}
    for row in worktrees:
        place = {"path": row.worktree_path, "branch": row.branch}
        waits = row.session_id in untrusted
        emit(EventKind.WORKTREE_CREATED, row.session_id, **place, awaits_trust=waits)
    for session in sessions:
        session.phase = Phase.LIVE
        waits = session.awaits_trust
        emit(EventKind.SESSION_CREATED, session.id, name=session.name, awaits_trust=waits)
        mark_started_by(session)


def _abandon(core: Core, drafts: Sequence[Draft]) -> None:
    for draft in drafts:
        # The first error is the one to show. What cannot be undone now, a tick undoes later.
        with logged(core, f"undoing the creation of {draft.session.name}"):
            undo_creation(core, draft.session)
