"""Checking a request for a session and working out its rows, before anything is changed."""

import posixpath
import re
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from thurbox.agents import registry
from thurbox.agents.base import Agent
from thurbox.agents.integration import Integrated
from thurbox.agents.shapes import Place
from thurbox.errors import ThurboxError, UsageError
from thurbox.git.command import HostGit
from thurbox.hosts.local import LocalHost
from thurbox.hosts.search_path import is_within
from thurbox.ops import admin
from thurbox.ops.checkouts import worktrees
from thurbox.ops.checkouts.repositories import Location, free_branch_name, locate
from thurbox.ops.core import Core
from thurbox.ops.names import as_name, check_name
from thurbox.ops.project_files import CurrentProjectFile, read_project_file
from thurbox.ops.prompts.queue import check_text
from thurbox.ops.refs import find_session
from thurbox.ops.sessions import sharing
from thurbox.ops.sessions.access.limits import assign_access
from thurbox.ops.sessions.boxes.box_requests import check_request
from thurbox.ops.sessions.deletion import reap
from thurbox.ops.sessions.host_checks import require_agent
from thurbox.ops.sessions.programs import require_local_agent
from thurbox.ops.sessions.projects import find_project
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.sessions.sharing import SharedCheckout
from thurbox.store.sessions import Phase, Session
from thurbox.store.worktrees import Worktree, worktrees_of


class Decisions(msgspec.Struct, omit_defaults=True):
    """What was decided when a session was asked for, and holds whenever it is made."""

    shares: list[SharedCheckout] = msgspec.field(default_factory=list, name="pins")  # as stored
    limits: dict[str, Any] = {}


@dataclass
class Draft:
    """A checked request, with the rows that it will become. Nothing of it is stored yet."""

    request: SessionRequest
    session: Session
    files: list[CurrentProjectFile]  # of each repository, the primary first
    shares: list[SharedCheckout]  # the checkouts of other sessions that it works in
    source_checkouts: dict[str, str] = field(default_factory=dict)  # of a fork, by repository
    worktrees: list[Worktree] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def decisions(self) -> Decisions:
        return Decisions(self.shares, self.session.limits)


class Drafter:
    """Turns requests into drafts. It looks each folder and file up once for the whole batch."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._locate = cache(lambda host, path: locate(core, host, path))
        self._file = cache(lambda host, repo: read_project_file(core, host, repo))
        self._checkout_around = cache(partial(sharing.checkout_around, core))
        self._default_agent = cache(
            lambda host: registry.default_name(core.host(host), core.config.agents)
        )
        self._installed: set[tuple[str, str]] = set()
        self._drafted: dict[str, str] = {}  # ids by name, for a later line of the batch
        self._planner = WorktreePlanner(core, self._locate)

    def draft(self, request: SessionRequest, decisions: Decisions | None = None) -> Draft:
        """Check a request, and plan its name and its worktrees."""
        draft = self.check(request, decisions)
        request, session, host = draft.request, draft.session, self._core.host(request.host)
        admin.refuse_second_session(self._core, session)
        where = self._where(request)
        if request.wants_worktree:
            self._planner.plan(draft, where)
        elif request.base_branch:
            draft.notes.append("the base branch has no effect without a worktree")
        if request.add_repo or request.add_dir:
            session.workspace = f"{host.data_dir}/workspaces/{session.id}"
        session.name = request.name or session.name or _default_name(draft)
        if request.name:
            self._drafted[request.name] = session.id
        for found in (found for found in draft.files if not found.trusted):
            option = "" if host.is_local else f" --host {host.name}"
            draft.notes.append(
                f"the session waits until {found.repo}/.thurbox.toml is trusted; "
                f"read it, then run `thurbox-cli project trust{option}` with that folder"
            )
        return draft

    def check(self, request: SessionRequest, decisions: Decisions | None = None) -> Draft:
        """Make as much of a draft as needs neither git nor the network."""
        _check(request)
        if request.wants_box or request.share_login:
            check_request(self._core, request)
        host = self._core.host(request.host)
        request, shares = self._shared(request, decisions)
        where = self._where(request)
        found = self._file(host.name, where.repo)
        agent = self._agent(request, host.name)
        resolved = registry.resolve([*self._core.config.agents.agents, *found.file.agents], agent)
        # A project's own setup or PATH may yet supply it.
        if not (host.is_local or found.content or (host.name, agent) in self._installed):
            require_agent(host, resolved)
            self._installed.add((host.name, agent))
        agent_args = _agent_args(request, resolved)
        session = Session(
            id=str(uuid.uuid4()),
            name_given=request.name is not None,
            project_id=find_project(request.project).id if request.project else "",
            parent_id=self._parent(request.parent) if request.parent else None,
            creator_id=self._core.caller_id,
            host=host.name,
            repo_path=where.repo,
            cwd=where.folder,
            extra_dirs=[self._locate(host.name, path).folder for path in request.add_dir],
            agent=agent,
            command=request.command,
            agent_args=agent_args,
            model=resolved.model_in([*resolved.args, *agent_args]),
            agent_session_id=request.conversation_id,
            guest_of=next((share.owner_id for share in shares if not share.is_extra), None),
            limits=decisions.limits if decisions else {},
        )
        # The operator's own choice of a folder is only noted; nothing about it is refused.
        is_checked = self._core.caller_id or request.checkout or decisions
        draft = Draft(request, session, [found], shares if is_checked else [])
        source = find_session(request.fork_of) if request.fork_of else None
        if source:
            session.name = as_name(f"{source.name[:54]}-fork")
            if source.agent == session.agent:  # Another CLI takes only the work.
                session.account_env = source.account_env
                session.agent_session_id = source.agent_session_id
            draft.source_checkouts = _checkouts(source)
        draft.notes += self._equip(request, session, resolved, source)
        if isinstance(host, LocalHost) and not request.wants_box:
            require_local_agent(self._core, host, session, resolved, found.file)
        for added in request.add_repo:
            repo = self._planner.repository(host.name, self._planner.added(host.name, added)[0])
            if any(found.repo == repo for found in draft.files):
                raise ThurboxError(f"{repo} is in the session twice; name it once")
            draft.files.append(self._file(host.name, repo))
        session.awaits_trust = not all(found.trusted for found in draft.files)
        session.gates_deferred = session.awaits_trust
        return draft

    def with_worktree_if_possible(self, request: SessionRequest) -> SessionRequest:
        """Drop the request's worktree if its folder has no git, where it is only a default."""
        return replace(request, worktree=request.worktree and self._where(request).is_git)

    def resolved_request(self, draft: Draft) -> SessionRequest:
        """The request with its paths and names resolved, to mean the same whoever starts it."""
        request, session = draft.request, draft.session
        added = [self._planner.added(request.host, text) for text in request.add_repo]
        return replace(
            request,
            repo_path=self._where(request).folder,
            parent=request.parent if request.parent in self._drafted else session.parent_id,
            project=session.project_id or None,
            agent=None if request.command else session.agent,
            add_dir=session.extra_dirs,
            add_repo=[where.folder + (f"@{base}" if base else "") for where, base in added],
        )

    def _shared(
        self, request: SessionRequest, decisions: Decisions | None
    ) -> tuple[SessionRequest, list[SharedCheckout]]:
        """The request with a named checkout turned into its folders, and all that it shares."""
        core, host = self._core, request.host
        if decisions:
            sharing.confirm(core, decisions.shares, may_wait=True)
            for share in decisions.shares:
                sharing.refuse_while_working(core, share)
            return request, decisions.shares
        folders = [self._locate(host, path).folder for path in request.add_dir]
        shares = [self._checkout_around(host, folder, is_extra=True) for folder in folders]
        if request.checkout is not None:
            _check_for_checkout(request)
            named = sharing.checkout_named(core, request.checkout, host)
            if (
                request.repo_path
                and self._where(request).repo != self._locate(host, named.folder).repo
            ):
                raise UsageError("--checkout says where it works; leave --repo-path out")
            others = list(dict.fromkeys([*named.others, *folders]))
            request = replace(request, repo_path=named.folder, add_dir=others)
            shares.insert(0, named)
        elif not request.wants_worktree:
            shares.insert(0, self._checkout_around(host, self._where(request).folder))
        return request, list(filter(None, shares))

    def _equip(
        self, request: SessionRequest, session: Session, agent: Agent, source: Session | None
    ) -> list[str]:
        """Fill in the session's access, role, servers and skills. Returns notes for the user."""
        notes = []
        if request.is_equipped or source or session.limits or self._core.caller_id:
            notes = assign_access(self._core, request, session, agent, source)
        host = self._core.host(session.host)
        place = Place(host, self._core.environment if host.is_local else {}, session.cwd)
        if (
            isinstance(agent, Integrated)
            and not request.wants_box
            and agent.needs_integration(place)
        ):
            notes.append(
                f"{agent.name} has no hooks, so thurbox cannot follow a change of conversation; "
                f"run `thurbox-cli integrations install {agent.name}`"
            )
        return notes

    def _agent(self, request: SessionRequest, host: str) -> str:
        if chosen := registry.COMMAND if request.command else request.agent:
            return chosen
        agent = self._default_agent(host)
        is_fallback = agent == registry.SHELL and not self._core.config.agents.default
        if is_fallback and request.prompt is not None:
            problem = "no agent is installed, and a shell would run the prompt as a command"
            advice = "install one (see `thurbox-cli agent list`), or ask for the agent `shell`"
            raise ThurboxError(self._core.host(host).located(f"{problem}; {advice}"))
        return agent

    def _parent(self, ref: str) -> str:
        return self._drafted.get(ref) or find_session(ref).id

    def _where(self, request: SessionRequest) -> Location:
        default = "." if self._core.host(request.host).is_local else "~"
        return self._locate(request.host, request.repo_path or default)


class WorktreePlanner:
    """Chooses the branches and bases for one batch, in which no two sessions share a branch."""

    def __init__(self, core: Core, locate: Callable[[str, str], Location]) -> None:
        self._core = core
        self._locate = locate
        self._asked_at = time.time()  # Any fetch from now on is fresh enough for all of them.
        self._branches: set[tuple[str, str, str]] = set()

    def plan(self, draft: Draft, primary: Location) -> None:
        request, session, host = draft.request, draft.session, draft.request.host
        self.repository(host, primary)
        members = [(primary, None), *(self.added(host, text) for text in request.add_repo)]
        branch = request.worktree_branch
        if branch is None:
            title = request.name or request.prompt or session.name or session.agent
            repos, taken = [found.repo for found in draft.files], {b for *_, b in self._branches}
            branch = free_branch_name(self._core, host, repos, title, taken)
        for found, (where, base) in zip(draft.files, members, strict=True):
            if (host, where.repo, branch) in self._branches:
                raise ThurboxError(f"branch {branch!r} is asked for twice; each needs its own")
            self._branches.add((host, where.repo, branch))
            _free_branch(self._core, host, where.repo, branch)
            row, notes = worktrees.plan(
                self._core,
                host,
                session.id,
                where.checkout,
                branch,
                base or request.base_branch or found.file.base,
                start_at=draft.source_checkouts.get(where.repo),
                asked_at=self._asked_at,
            )
            row.position = len(draft.worktrees)
            draft.worktrees.append(row)
            draft.notes += notes
        # With several folders it starts in a workspace, which links to their tops.
        is_below = is_within(primary.folder, primary.checkout)
        has_one = not (request.add_repo or request.add_dir)
        subfolder = primary.folder.removeprefix(primary.checkout) if is_below and has_one else ""
        session.cwd = draft.worktrees[0].worktree_path + subfolder
        session.base_branch = draft.worktrees[0].base_branch

    def added(self, host: str, text: str) -> tuple[Location, str | None]:
        """Split the PATH[@BASE] of --add-repo, where either part may have an @ of its own."""
        at_signs = (index for index, character in enumerate(text) if character == "@")
        splits = [(text, None), *((text[:index], text[index + 1 :]) for index in at_signs)]
        exists = (split for split in splits if split[0] and self._core.host(host).resolve(split[0]))
        path, base = next(exists, splits[-1])
        return self._locate(host, path), base

    def repository(self, host: str, where: Location) -> str:
        if not where.is_git:
            problem = f"{where.folder} is not a git repository, so it can have no worktree"
            raise ThurboxError(self._core.host(host).located(problem))
        return where.repo


def _checkouts(source: Session) -> dict[str, str]:
    own = {row.repo_path: row.worktree_path for row in worktrees_of(source)}
    return own if own and not source.guest_of else {source.repo_path: source.cwd}


def _check(request: SessionRequest) -> None:
    if request.name is not None:
        check_name(request.name)
    if request.prompt is not None:
        check_text(request.prompt)
    if request.command and request.agent:
        raise UsageError("give either an agent or a command, not both")
    if request.pr is not None or request.trust_fork is not None:
        raise UsageError("only `session create` takes --pr, and --trust-fork goes with that")
    if request.model and not (
        re.fullmatch(r"[^\s-]\S*", request.model) and request.model.isprintable()
    ):
        raise UsageError(f"{request.model!r} is not a model's name, which is one word")
    if request.agent == registry.COMMAND:
        raise UsageError("give the command itself, after --")
    texts = (request.repo_path, request.worktree_branch, request.base_branch, request.checkout)
    lists = (*request.command, *request.agent_arg, *request.add_repo, *request.add_dir)
    if any("\0" in text for text in (*texts, *lists) if text):
        raise UsageError("a path, branch or argument has a NUL character, which none can hold")
    # An unset variable must not drop a role, or add this folder.
    for name, value in asdict(request).items():
        values = value if isinstance(value, list) else [value]
        if "" in values and name not in ("agent_arg", "command"):
            raise UsageError(f"{name} is empty; give it a value, or leave it out")


def _agent_args(request: SessionRequest, agent: Agent) -> list[str]:
    """The session's own arguments. Its model is among them, so that a fork or a restart has it."""
    if request.model is None:
        return request.agent_arg
    if request.command:
        raise UsageError("--model is for an agent; give a command its own options, after --")
    if agent.model_in(request.agent_arg):
        raise UsageError("an --agent-arg chooses a model too; leave one of them out")
    return [*agent.model_args(request.model), *request.agent_arg]


def _check_for_checkout(request: SessionRequest) -> None:
    if request.wants_worktree or request.base_branch:
        raise UsageError(
            "--checkout makes no worktree, branch or box; leave out the options that ask for one"
        )


def _default_name(draft: Draft) -> str:
    """A name for a session that was given none, from where it runs and what it runs."""
    session = draft.session
    what = posixpath.basename(session.command[0]) if session.command else session.agent
    where = [posixpath.basename(session.repo_path if draft.worktrees else session.cwd)]
    if draft.worktrees and not draft.worktrees[0].branch.startswith(what):
        where.append(posixpath.basename(draft.worktrees[0].branch))
    return as_name(f"{'-'.join(where)[:44]}-{what}")


def _free_branch(core: Core, host: str, repo: str, branch: str) -> None:
    """Reap now a deleted session that has this branch, or refuse if a live one has it."""
    on_it = (Worktree.host == host) & (Worktree.repo_path == repo) & (Worktree.branch == branch)
    for row in list(Worktree.select().where(on_it)):
        holder, folder = Session.get_or_none(Session.id == row.session_id), row.worktree_path
        if holder and holder.phase in (Phase.DELETED, Phase.REAPING):
            reap(core, holder)
        elif holder and holder.phase == Phase.LIVE:
            # Its agent may have switched to another branch since.
            head = HostGit(core.host(host), folder).symbolic_ref(
                "-q", "HEAD", with_exceptions=False
            )
            if head == f"refs/heads/{branch}":
                raise ThurboxError(
                    f"branch {branch} is already checked out in {folder}, by session "
                    f"{holder.name}; choose another branch, or share it with `--checkout`"
                )
