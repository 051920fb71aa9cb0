"""Starting a session's program in its window.

Everything about a launch, its environment above all, travels in a private script that removes
itself. So no secret is in any argv, and no text of a user's ever reaches tmux.
"""

import json
import os
import shlex
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from thurbox.agents.base import Agent
from thurbox.agents.equipment import REPLACED
from thurbox.agents.registry import resolve
from thurbox.agents.shapes import Launch, LaunchRequest, Mode, pinned_folder
from thurbox.config.project import ProjectFile
from thurbox.hosts.base import Host
from thurbox.hosts.local import LocalHost
from thurbox.hosts.processes import mark_command
from thurbox.hosts.scripts import script_beside
from thurbox.model import State
from thurbox.ops import plain_text
from thurbox.ops.checkouts.spares import is_prepared
from thurbox.ops.core import Core
from thurbox.ops.environment import (
    cli_path,
    exports,
    inherited,
    install_cli,
    login_sockets,
    own_variables,
    prelude,
    with_account,
    write_script,
)
from thurbox.ops.prompts import queue
from thurbox.ops.sessions.access.equipping import equip
from thurbox.ops.sessions.boxes.lifecycle import awaited_box
from thurbox.ops.sessions.commands import enter_and_exec, enter_and_exec_agent, login_variables
from thurbox.ops.sessions.gates import deferred_gates
from thurbox.ops.sessions.held.consent import Command, Held, Purpose, hold, withdraw
from thurbox.ops.sessions.held.places import start_stamp
from thurbox.ops.sessions.programs import (
    checkout_tops,
    is_plain,
    pin,
    use_venv,
    venv_folders,
    with_venvs,
)
from thurbox.ops.sessions.resuming import argv_as_left
from thurbox.ops.sessions.workspaces import build_workspace, members
from thurbox.ops.state import binding
from thurbox.store.boxes import Box
from thurbox.store.database import db, now
from thurbox.store.prompts import Prompt
from thurbox.store.services import add_missing, queue_those_that_come_back
from thurbox.store.sessions import Session, Sleep
from thurbox.store.values import get_value
from thurbox.store.worktrees import Worktree
from thurbox.tmux.colours import STYLE_KEY, theme_command
from thurbox.tmux.windows import DEFAULT_SIZE, SIZE_KEY, NewWindow, open_windows, target

COULD_NOT_RUN = "thurbox: could not run"  # as the title of a dead pane
_INSTALLING = ("prepare", "setup")
_WAIT_FOR_TRUST = script_beside(__file__, "await_trust")
_WAIT_FOR_CONSENT = script_beside(__file__, "await_consent")


class Start(NamedTuple):
    """One session to launch, and how."""

    session: Session
    mode: Mode
    worktrees: Sequence[Worktree]
    projects: Sequence[ProjectFile]  # the trusted files of its repositories, the primary first
    wakes: bool = False  # from a sleep, so its state stays as it is


class _Step(NamedTuple):
    """A gate, `prepare` or `setup`, which runs in the pane before the program."""

    label: str
    folder: str
    command: str
    variables: Mapping[str, str]


class _Prepared(NamedTuple):
    session: Session
    window: NewWindow
    prompt: Prompt | None = None
    by_agent: tuple[Agent, LaunchRequest, Launch] | None = None
    lines: Sequence[str] = ()  # of its script, up to the agent's own command


def support_dir(host: Host, session: Session) -> str:
    return f"{host.data_dir}/sessions/{session.id}"


def setup_marker(host: Host, session: Session) -> str:
    return f"{support_dir(host, session)}/set-up"


def launch(
    core: Core, starts: Sequence[Start], when_ready: Callable[[], None] | None = None
) -> None:
    """Start each session's program in a window, which replaces the one that it had.

    The tmux servers must be up. `when_ready` runs once nothing can refuse the launch any more.
    """
    login_sockets(core).take_over()
    by_host = defaultdict(list)
    for start in starts:
        by_host[start.session.host].append(start)
    first_prompts = queue.first_prompts([start.session.id for start in starts])
    boxed = set(Box.select(Box.session_id).scalars())
    for host_name, group in by_host.items():
        host = core.host(host_name)
        install_cli(core, host)
        prepared = [
            _prepare(core, host, s, first_prompts.get(s.session.id), s.session.id in boxed)
            for s in group
        ]
        if when_ready:
            when_ready()
        prepared = [_as_left(host, item, is_restart=bool(when_ready)) for item in prepared]
        with db.atomic():
            for start, item in zip(group, prepared, strict=True):
                _record(item, start)
                if not start.wakes:  # They have not slept.
                    _queue_services(start)
        open_scripts(core, host_name, [item.window for item in prepared])


def open_scripts(core: Core, host_name: str, windows: Sequence[NewWindow]) -> None:
    width, height = get_value(SIZE_KEY, DEFAULT_SIZE)
    # An agent asks for the background as it starts, perhaps on a server that no dashboard has seen.
    theme = [theme_command(style)] if (style := get_value(STYLE_KEY)) else []
    try:
        open_windows(core.tmux(host_name), windows, (width, height), theme)
    except BaseException:
        core.host(host_name).remove(*(window.argv[1] for window in windows))
        raise


def _prepare(
    core: Core,
    host: Host,
    start: Start,
    prompt: Prompt | None,
    may_await_box: bool,
) -> _Prepared:
    session, launch_id = start.session, os.urandom(6).hex()
    if session.awaits_trust:
        where = shlex.join([session.repo_path, *(() if host.is_local else ("--host", host.name))])
        lines = [mark_command(session.id), f"set -- {shlex.quote(where)}", _WAIT_FOR_TRUST]
        argv = write_script(host, session.id, lines)
        return _Prepared(session, NewWindow(session.id, launch_id, argv, "trust"))
    if may_await_box and (box := awaited_box(session)):
        lines = [mark_command(session.id), *_box_setup_lines(core, box, inherited(core, host))]
        argv = write_script(host, session.id, lines)
        return _Prepared(session, NewWindow(session.id, launch_id, argv, "setup"))

    agent = resolve([*core.config.agents.agents, *start.projects[0].agents], session.agent)
    tops = checkout_tops(session, start.worktrees)
    if isinstance(host, LocalHost):
        host.distrust(tops)
    shared = inherited(core, host, session.cwd, session.repo_path)
    variables = {**shared, **own_variables(session, start.worktrees, start.projects[0])}
    steps, held = _without_held(core, start, _setup_steps(host, start), agent)
    if held:
        lines = [mark_command(session.id), f"set -- {shlex.quote(str(held))}", _WAIT_FOR_CONSENT]
        argv = write_script(host, session.id, lines)
        return _Prepared(session, NewWindow(session.id, launch_id, argv, "trust"))
    if unknown := [name for name in agent.account_variables if name not in session.account_env]:
        known = variables if host.is_local else login_variables(core, host, unknown) | variables
        session.account_env = {name: known.get(name) for name in unknown} | session.account_env
    variables = with_account(variables, session)
    if start.wakes:
        variables = {**agent.wake_variables, **variables}
    folders = members(session, start.worktrees) if session.workspace else []
    if session.workspace:
        build_workspace(host, session.workspace, folders)
    request = LaunchRequest(
        session_id=session.id,
        launch_id=launch_id,
        cwd=session.workspace or session.cwd,
        repo_path=session.repo_path,
        mode=start.mode,
        conversation_id=None if start.mode == "new" else session.agent_session_id,
        name=session.name if session.name_given else None,
        prompt=plain_text.as_typed(prompt.text) if prompt else None,
        args=session.agent_args,
        command=session.command,
        extra_dirs=[folder for folder, _ in folders],
        env=variables,
        cli_path=cli_path(core, host),
        support_dir=support_dir(host, session),
    )
    if session.role or session.limits or session.mcp_servers or session.skills:
        request = equip(core, session, agent, request)
    if host.is_local and (added := start.projects[0].variables):
        # So that a worker which it starts in another repository does not get this project's.
        before = json.loads(request.env.get(REPLACED, "{}")) | {n: shared.get(n) for n in added}
        request = request._replace(env={**request.env, REPLACED: json.dumps(before)})
    request = binding.with_history(core, session, agent, request)
    result = agent.launch(host, request)
    for path, content in result.files.items():
        host.write(path, content)

    setup = _setup_lines(host, session, steps, launch_id)
    lines = [
        *(["thurbox_tmux=$(command -v tmux) thurbox_socket=${TMUX%,*,*}"] if setup else []),
        mark_command(session.id),
        *prelude(host, request.env, tops),
        *setup,
        *_stamp_lines(host, session),
        *use_venv(venv_folders(session, tops, session.cwd)),
        *pin(pinned_folder(request.support_dir)),
        *exports(result.env),
    ]
    argv = write_script(
        host, session.id, [*lines, *_exec_or_report(agent, request.cwd, result.argv)]
    )
    window = NewWindow(session.id, launch_id, argv, "setup" if setup else "")
    return _Prepared(session, window, prompt, (agent, request, result), lines)


def _as_left(host: Host, item: _Prepared, *, is_restart: bool) -> _Prepared:
    """Write a launch's script again, if its agent was left with another mode or model."""
    if item.by_agent is None:
        return item
    agent, request, result = item.by_agent
    argv = argv_as_left(host, agent, request, result, is_restart=is_restart)
    if argv == list(result.argv):
        return item
    host.remove(item.window.argv[1])
    script = write_script(
        host, item.session.id, [*item.lines, *_exec_or_report(agent, request.cwd, argv)]
    )
    return item._replace(window=item.window._replace(argv=script))


def _setup_steps(host: Host, start: Start) -> list[_Step]:
    """The project's deferred gates, `prepare` and `setup`, which run until they once succeed."""
    session = start.session
    if not session.gates_deferred and not any(p.install_commands for p in start.projects):
        return []
    steps = list(map(_Step._make, deferred_gates(session, start.worktrees, start.projects)))
    for row, project in zip(start.worktrees, start.projects, strict=False):
        if project.prepare and not is_prepared(host, row, project):
            steps.append(_Step("prepare", row.worktree_path, project.prepare, project.variables))
        if project.setup:
            steps.append(_Step("setup", row.worktree_path, project.setup, project.variables))
    return [] if not steps or host.kind(setup_marker(host, session)) else steps


def _without_held(
    core: Core, start: Start, steps: Sequence[_Step], agent: Agent
) -> tuple[list[_Step], Held | None]:
    """The steps that the operator has not skipped, and the first command that waits for them."""
    session, project = start.session, start.projects[0]
    is_projects = any(entry.name == session.agent for entry in project.agents)
    own = own_variables(session, start.worktrees, project) if steps or is_projects else {}
    kept = []
    for step in steps:
        purpose = Purpose.SETUP if step.label in _INSTALLING else Purpose.GATE
        variables = {**own, **step.variables}
        if purpose == Purpose.SETUP:
            variables = with_venvs(variables, [step.folder])
        command = Command(purpose, step.command, session.host, step.folder, variables, session)
        if not (held := hold(core, command)):
            kept.append(step)
        elif not held.is_skipped:
            return [], held
    if is_projects:
        lists = (agent.args, agent.new_session_args, agent.resume_args, agent.fork_args)
        text = shlex.join([agent.command, *(word for words in lists for word in words or ())])
        folder = session.workspace or session.cwd
        if held := hold(core, Command(Purpose.AGENT, text, session.host, folder, own, session)):
            return [], held
    if session.launched_at:
        withdraw(session.id, Purpose.SETUP, Purpose.AGENT, Purpose.GATE)
    return kept, None


def _stamp_lines(host: Host, session: Session) -> list[str]:
    """Lines of sh that note when the session's program first begins."""
    if session.predates_stamps:
        return []
    stamp, folder = shlex.quote(start_stamp(host, session)), shlex.quote(support_dir(host, session))
    return [f"[ -e {stamp} ] || ({_make_file(folder, stamp)}) || exit"]


def _make_file(folder: str, file: str) -> str:
    """A line for a subshell that makes an empty file. Both paths are quoted already."""
    return f"PATH=$THURBOX_PATH && umask 077 && mkdir -p {folder} && : >{file}"


def _exec_or_report(agent: Agent, folder: str, argv: Sequence[str]) -> list[str]:
    """Lines of sh that become the program, or else say in the pane's title that it never ran."""
    # An exec that succeeds takes the trap away with the shell. In bash, which is macOS's sh, so
    # does one that fails, unless `execfail` lets the script go on and set it again.
    trap = f"trap \"printf '\\033]2;{COULD_NOT_RUN}\\007'\" EXIT"
    start = enter_and_exec if is_plain(agent) else enter_and_exec_agent
    return [
        trap,
        "shopt -s execfail 2>/dev/null",
        *start(folder, argv),
        f"code=$?; {trap}; exit $code",
    ]


def _setup_lines(host: Host, session: Session, steps: Sequence[_Step], launch_id: str) -> list[str]:
    """Lines of sh that run the steps, and note that they have succeeded."""
    if not steps:
        return []
    folder, marker = map(shlex.quote, (support_dir(host, session), setup_marker(host, session)))
    lines = []
    for label, where, command, variables in steps:
        venv = use_venv([where] if label in _INSTALLING else [])
        start = enter_and_exec(where, ["/bin/sh", "-c", command])
        run = "\n".join([*exports(variables), *venv, *start])
        lines += [
            f"printf '\\033[2m%s: %s\\033[0m\\n' {label} {shlex.quote(command)}",
            f"(\n{run}) || {{ code=$?; printf '\\n%s failed\\n' {label}; exit $code; }}",
        ]
    rename = shlex.join(["rename-window", "-t", target(session.id), launch_id])
    return [
        *lines,
        f"({_make_file(folder, marker)})",
        f'"$thurbox_tmux" -S "$thurbox_socket" {rename}',
    ]


def _record(item: _Prepared, start: Start) -> None:
    session, window = item.session, item.window
    reports = bool(item.by_agent and item.by_agent[0].reports)
    # Nothing looks at a running program, and it is a look that ends a session's wait for trust.
    needs_a_look = reports or window.stage or session.gates_deferred
    changes = {
        "launch_id": window.launch_id,
        "launched_at": now(),
        "opening": [start.mode, session.agent_session_id],
        "agent_session_id": session.agent_session_id,
        "never_ran": item.by_agent is None,
        "account_env": session.account_env,
        "awaits_trust": session.awaits_trust,
        "state": State.STARTING if needs_a_look else State.RUNNING,
        "state_since": now(),
        **dict.fromkeys(("error", "question", "exit_code", "sleep", "memory_bytes")),
    }
    if start.wakes and not window.stage:
        changes |= {
            "sleep": Sleep.WAKING,
            "state": session.state,
            "state_since": session.state_since,
        }
    Session.update(changes).where(Session.id == session.id).execute()
    session.__data__.update(changes)
    if item.by_agent:
        binding.record_launch(session, *item.by_agent)
        if item.prompt:
            taken = item.by_agent[2].prompt_taken
            queue.record_first(item.prompt, window.launch_id, taken=taken, reports=reports)


def _queue_services(start: Start) -> None:
    """Have a tick start the services that start by themselves, and those that ran before."""
    if entries := [entry for project in start.projects for entry in project.services]:
        add_missing(start.session.id, entries, is_guest=bool(start.session.guest_of))
        queue_those_that_come_back(start.session.id)


def _box_setup_lines(core: Core, box: Box, variables: Mapping[str, str]) -> list[str]:
    """Lines of sh for the pane of a session that waits for its box."""
    program = [sys.executable, "-Pum", "thurbox.ops.sessions.box_setup", box.session_id]
    return [*prelude(core.host(), variables), f"exec {shlex.join(program)}"]
