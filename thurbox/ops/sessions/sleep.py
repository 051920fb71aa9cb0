"""Putting an agent to sleep, and waking it.

One tmux command swaps the agent for a tiny program that shows its last screen and holds its
environment, and names the window's stage `asleep`. The store only follows the window, so a kill at
any step leaves the agent either asleep or awake.
"""

import json
import shlex
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from thurbox.agents.shapes import Rest, View
from thurbox.errors import ThurboxError
from thurbox.hosts.base import Host
from thurbox.hosts.jobs import has_jobs
from thurbox.hosts.process_table import process_table
from thurbox.hosts.processes import end_processes, mark_command, with_descendants
from thurbox.hosts.scripts import script_beside
from thurbox.model import READY, PromptStatus
from thurbox.ops.agents import agent_of, place_of
from thurbox.ops.checkouts import checkpoints
from thurbox.ops.core import Core
from thurbox.ops.environment import exports, write_script
from thurbox.ops.prompts.delivery import advance, open_prompts, update_open_prompts
from thurbox.ops.prompts.queue import find_prompt
from thurbox.ops.prompts.sending import Sent
from thurbox.ops.refs import require_live
from thurbox.ops.sessions.boxes.lifecycle import lend_pod
from thurbox.ops.sessions.launch import support_dir
from thurbox.ops.sessions.resuming import choices_file, keep_shown_choices
from thurbox.ops.sessions.running import exclusively, relaunch
from thurbox.ops.state.journal import JournalWatcher
from thurbox.ops.state.observe import capture_screens
from thurbox.ops.state.readiness import ASLEEP_HOLD, ready_for_prompt
from thurbox.ops.state.refresh import refresh_host, refresh_one
from thurbox.ops.state.turns import status_of
from thurbox.store.admin import is_admin
from thurbox.store.boxes import is_pod
from thurbox.store.database import now
from thurbox.store.prompts import Prompt
from thurbox.store.sessions import Phase, Session, Sleep
from thurbox.tmux.server import Tmux
from thurbox.tmux.windows import (
    ASLEEP,
    NewWindow,
    Window,
    capture_command,
    find_window,
    is_watched,
    replace_program,
)

WAKE_SECONDS = 30.0
_LOOK_SECONDS, _LISTEN_SECONDS = 0.06, 0.003
_SLEEPER = script_beside(__file__, "sleeper")
_ON_SCREEN, _NO_CONVERSATION = "it is on screen", "it has no conversation to resume"


def try_to_sleep(core: Core, session: Session, *, even_on_screen: bool = False) -> str | None:
    """End a resting agent so that it can be woken as it was. Returns why not, if it stays awake."""
    with core.lock(f"awake-{session.id}").held(wait=False) as unused, exclusively(core, session):
        if not unused:
            return "it is in use"
        if not (live := Session.get_or_none(id=session.id, phase=Phase.LIVE)):
            return "it is deleted"
        session = live
        if reason := _plain_reason(core, session):
            return reason
        tmux, hold = core.tmux(session.host), ready_for_prompt(core, session)
        if session.sleep == Sleep.ASLEEP:
            return None
        if hold or not (window := find_window(tmux, session.id)):
            return hold or "it is stopped"
        if not even_on_screen and is_watched(tmux, session.id):
            return _ON_SCREEN
        if reason := _what_would_be_lost(core, session, window):
            return reason
        table = process_table(tmux.host)
        # Another host's agents get theirs from its login shell, at every launch.
        environment = table.environment(window.pid) if tmux.host.is_local else {}
        if tmux.host.is_local and environment.get("THURBOX_SESSION") != session.id:
            return "its environment cannot be read"
        family = with_descendants([window.pid], table.living())
        # All that took a while, in which a key may have been pressed or a turn begun.
        if hold := ready_for_prompt(core, session):
            return hold
        if not _swap_for_sleeper(tmux, window, environment, even_on_screen=even_on_screen):
            return _ON_SCREEN
        # Two copies of an agent must never write to one conversation.
        end_processes(tmux.host, None, family)
    refresh_host(core, session.host, force=[session.id])
    return None


def wake(core: Core, session: Session) -> None:
    """Start a sleeping agent again, in the environment that it had. One that is awake is left."""
    if not session.sleep:
        return
    with exclusively(core, session):
        session, tmux = require_live(session), core.tmux(session.host)
        if had_no_pod := session.sleep == Sleep.ASLEEP and is_pod(session.host):
            lend_pod(core, session)
        window = find_window(tmux, session.id)
        if window and window.stage == ASLEEP and not window.dead:
            kept = process_table(tmux.host).environment(window.pid) if tmux.host.is_local else {}
            relaunch(core.acting_for(kept or core.environment, None), session, wakes=True)
        elif had_no_pod and not window:
            relaunch(core, session, wakes=True)


def wake_in_new_pod(core: Core, session: Session) -> None:
    """Wake an agent that sleeps in a pod, and so may have no window until then."""
    if is_pod(session.host):
        wake_and_wait(core, session)


def wake_and_wait(core: Core, session: Session) -> None:
    """Wake a sleeping agent, and return when it shows its prompt or a dialog, or has exited."""
    wake(core, session)
    _await_waking(core, session)


def wake_for_prompts(core: Core, session_id: str) -> None:
    """Wake an agent and deliver, if only its sleep holds a prompt back."""
    sleepers = Session.select().where(Session.id == session_id, Session.sleep.is_null(False))
    for session in list(sleepers):
        if _first_held_by_sleep(session):
            wake(core, session)
            with core.lock(f"deliver-{session.id}").held():
                # Its checkpoint costs no time while the agent starts.
                if prompt_id := _first_held_by_sleep(session):
                    checkpoints.before_prompt(core, session, prompt_id)
            _await_waking(core, session)
            advance(core, session.id, recorded=prompt_id)


def wake_for_sender(core: Core, prompt: Prompt, notes: Sequence[str]) -> Sent:
    """Wake the agent that a prompt was just sent to, so that its sender sees no difference."""
    try:
        wake_for_prompts(core, prompt.session_id)
    except ThurboxError as error:  # The prompt is stored, and a tick tries again.
        return Sent(prompt, [*notes, f"it could not be woken: {error}"])
    prompt = find_prompt(prompt.id)
    reason = prompt.held_reason if prompt.status == PromptStatus.QUEUED else None
    kept = (note for note in notes if reason or not note.endswith(ASLEEP_HOLD))
    return Sent(prompt, [note.replace(ASLEEP_HOLD, reason or "") for note in kept])


@contextmanager
def kept_awake(core: Core, session: Session) -> Iterator[None]:
    """Wake an agent that is about to get keys, and let it not fall asleep meanwhile."""
    with core.lock(f"awake-{session.id}").held(shared=True):
        refresh_one(core, session)
        wake_and_wait(core, session)
        yield


def _await_waking(core: Core, session: Session) -> None:
    """Look when a hook has fired, and otherwise seldom, since each look slows the agent's start."""
    deadline, journal, next_look = time.monotonic() + WAKE_SECONDS, JournalWatcher(core), 0.0
    while session.sleep and time.monotonic() < deadline:
        if journal.has_grown() or time.monotonic() >= next_look:
            refresh_one(core, session)
            next_look = time.monotonic() + _LOOK_SECONDS
        else:
            time.sleep(_LISTEN_SECONDS)


def _first_held_by_sleep(session: Session) -> int:
    """The id of the prompt that goes once the agent is awake, or 0."""
    queued = (p for p in open_prompts(session) if p.status == PromptStatus.QUEUED)
    return next((prompt.id for prompt in queued if prompt.held_reason == ASLEEP_HOLD), 0)


def _plain_reason(core: Core, session: Session) -> str | None:
    """Why an agent stays awake, where the store alone says so. A look at its host costs more."""
    if is_admin(session.project_id):
        return "Admin stays awake"
    if not (agent := agent_of(core, session)).sleeps:
        return f"thurbox cannot tell what {agent.name} would lose"
    status = status_of(session.id)
    return _NO_CONVERSATION if status.blank and not (status.forked_from or session.sleep) else None


def _what_would_be_lost(core: Core, session: Session, window: Window) -> str | None:
    """Why an agent that could take a prompt now would not come back from a sleep as it is."""
    tmux, agent, place = core.tmux(session.host), agent_of(core, session), place_of(core, session)
    if session.state not in READY:
        return f"it is {session.state}"
    update_open_prompts(core, session)
    if open_prompts(session):
        return "it has prompts waiting"
    known = session.agent_session_id
    if not (agent.resume_args and known) or agent.is_unsaved(place, known):
        return _NO_CONVERSATION
    if tmux.host.kind(session.cwd) != "dir":
        return "its folder is gone"
    if has_jobs(tmux.host, window.pid, detaches=True):
        return "it has background work running"
    if (given := tmux.host.read(choices_file(support_dir(tmux.host, session)))) is None:
        return "an older thurbox started it; restart it once"
    screen = capture_screens(tmux, [session.id])[session.id]
    view = View(place, known, window.pid, window.title, lambda: screen, False, True)
    rest = Rest(json.loads(given), session.access, (now() - session.state_since) / 1000)
    if reason := agent.lost_by_sleep(view, rest):
        return reason
    keep_shown_choices(agent, view, support_dir(tmux.host, session))
    return None


def _swap_for_sleeper(
    tmux: Tmux, window: Window, environment: Mapping[str, str], *, even_on_screen: bool
) -> bool:
    """Put the sleeper in the agent's place. False if someone has begun to look at the window."""
    host, key = tmux.host, window.key
    (screen,) = tmux.ask([capture_command(key, "-e", "-J")])
    shown = "\n".join(line.rstrip() for line in (screen or "").rstrip().split("\n"))
    lines = [
        mark_command(key),
        "unset TMUX TMUX_PANE",
        *exports(environment),
        shlex.join(["set", "--", shown, *_waiting_program(host)]),
        _SLEEPER,
    ]
    sleeper = NewWindow(key, window.launch_id, write_script(host, key, lines), ASLEEP)
    swapped = False
    try:
        swapped = replace_program(tmux, sleeper, even_if_shown=even_on_screen)
    finally:
        if not swapped:
            host.remove(sleeper.argv[1])
    return swapped


def _waiting_program(host: Host) -> list[str]:
    """The smallest program that waits for ever, and whose environment can be read."""
    # macOS hides the environment of its own programs.
    if host.is_local and host.system == "Darwin":
        return [sys.executable, "-ISc", "import signal; signal.pause()"]
    return ["cat"]
