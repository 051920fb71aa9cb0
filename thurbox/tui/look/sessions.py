"""How a session looks, wherever it is shown."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from thurbox.config.keys import Keymap
from thurbox.model import AWAY, QueueStatus, State
from thurbox.ops.state.attention import Group
from thurbox.ops.state.overview import ServiceInfo, SessionInfo
from thurbox.store.boxes import STARTING_POD
from thurbox.store.services import ServiceStatus
from thurbox.store.sessions import Sleep
from thurbox.tui.look import styled
from thurbox.tui.look.styled import Part
from thurbox.tui.look.words import count, sentence, short_number, size

_MOST_NAMES = 8
_TEXT_WIDTH = 56


class Look(NamedTuple):
    """The sign, word and colour that stand for a state."""

    glyph: str
    word: str
    style: str


# Each state has a shape of its own, so that none is told apart by colour alone.
LEGEND = (
    (Look("◆", "blocked", styled.WARNING), "It asks a question, or for permission"),
    (Look("✗", "failed", styled.ERROR), "Its turn died of an API, login or usage error"),
    (Look("?", "unknown", styled.WARNING), "Its signals are missing or disagree"),
    (Look("!", "waiting", styled.WARNING), "Something else needs you; its frame says what"),
    (Look("◌", "starting", styled.SECONDARY), "It is not at its prompt yet"),
    (Look("◐", "working", styled.SECONDARY), "It is in a turn"),
    (Look("▸", "running", styled.SECONDARY), "A shell or command, which reports no state"),
    (Look("●", "done", styled.SUCCESS), "A turn ended, and you have not looked yet"),
    (Look("○", "ready", styled.MUTED), "It is at its prompt"),
    (Look("☾", "asleep", styled.MUTED), "It uses no memory; a prompt or Enter wakes it"),
    (Look("z", "snoozed", styled.MUTED), "You have put it off for a while"),
    (Look("■", "exited", styled.MUTED), "The program ended; its screen is kept"),
    (Look("□", "stopped", styled.MUTED), "It has no window, and can be resumed"),
    (Look("⊘", "unreachable", styled.ERROR), "Its host does not answer"),
)
BADGE_LEGEND = (
    (Look("✉", "2", styled.ACCENT), "Messages that it has not read"),
    (Look("≡", "2", styled.ACCENT), "Prompts that are queued for it"),
    (Look("⇢", ":21000", styled.SUCCESS), "Its services run, the first on this port"),
    (Look("↑2", "↓2", styled.MUTED), "Commits ahead of its base, and behind it"),
    (Look("≈", "", styled.WARNING), "Its work conflicts with another session's"),
    (Look("≠", "", styled.ERROR), "Its work conflicts with its base"),
)
_LOOKS = {look.word: look for look, _ in LEGEND}

QUEUE_LOOKS = {
    QueueStatus.QUEUED: Look("⇥", "waits for its turn", styled.SECONDARY),
    QueueStatus.CHECKING: Look("◐", "being checked", styled.SECONDARY),
    QueueStatus.LANDED: Look("✓", "landed", styled.SUCCESS),
    QueueStatus.CONFLICT: Look("≠", "turned back", styled.ERROR),
    QueueStatus.FAILED: Look("✗", "turned back", styled.ERROR),
    QueueStatus.CANCELLED: Look("○", "taken out", styled.MUTED),
}
GROUP_LOOKS = {
    Group.NEEDS_YOU: _LOOKS["blocked"]._replace(word="Needs you"),
    Group.WORKING: _LOOKS["working"]._replace(word="Working"),
    Group.DONE: _LOOKS["done"]._replace(word="Done"),
    Group.READY: _LOOKS["ready"]._replace(word="Ready"),
    Group.SNOOZED: _LOOKS["snoozed"]._replace(word="Snoozed"),
    Group.UNUSED: _LOOKS["starting"]._replace(word="Not in use", style=styled.MUTED),
    Group.AWAY: _LOOKS["stopped"]._replace(word="Not running"),
}

_PULL_REQUEST_LOOKS = {
    "merged": (" merged", styled.ACCENT),
    "closed": (" closed", styled.MUTED),
    "passed": ("✓", styled.SUCCESS),
    "failed": ("✗", styled.ERROR),
    "pending": ("…", styled.SECONDARY),
    None: ("", styled.SECONDARY),
}


def name_or_count(sessions: Sequence[SessionInfo]) -> str:
    """One session's name, or else how many there are."""
    return sessions[0].name if len(sessions) == 1 else count(len(sessions), "session")


def list_names(sessions: Sequence[SessionInfo]) -> str:
    """The first few sessions' names, and how many more there are."""
    others = len(sessions) - _MOST_NAMES
    return ", ".join(s.name for s in sessions[:_MOST_NAMES]) + f" and {others} more" * (others > 0)


def look_of(session: SessionInfo) -> Look:
    if session.group == Group.SNOOZED:
        return _LOOKS["snoozed"]
    if session.state == State.EXITED and session.exit_code:
        return Look("■", f"exited {session.exit_code}", styled.ERROR)
    if session.attention and session.state not in (State.BLOCKED, State.FAILED, *AWAY):
        return _LOOKS["waiting"]
    if session.sleep == Sleep.WAKING:
        return _LOOKS["starting"]._replace(word="waking")
    if session.sleep and session.group == Group.READY:
        return _LOOKS["asleep"]
    return _LOOKS["ready" if session.group == Group.READY else session.state]


def headline(session: SessionInfo) -> list[Part]:
    """A session's sign, name and state."""
    look = look_of(session)
    name = [Part(f"{look.glyph} ", look.style), Part(session.name, "bold $foreground")]
    return styled.joined([name, [Part(look.word, look.style)]])


def attention_reason(session: SessionInfo) -> list[Part]:
    """What a session needs the operator for, if anything."""
    if session.state == State.BLOCKED and session.question:
        return [Part(session.activity or "", styled.WARNING)]
    if session.state == State.FAILED and session.error:
        return [Part(session.error, styled.ERROR)]
    reason = session.reason or session.error
    return [Part(reason, styled.WARNING)] if reason else []


def activity_line(session: SessionInfo) -> list[Part]:
    """What a session needs the operator for, or else what it is doing or last said."""
    if session.group == Group.NEEDS_YOU and (reason := attention_reason(session)):
        return reason
    style = "" if session.group == Group.DONE else styled.MUTED
    return [Part(session.activity, style)] if session.activity else []


def lines_changed(session: SessionInfo) -> list[Part]:
    if not (session.added or session.removed):
        return []
    added = Part(f"+{short_number(session.added)}", styled.SUCCESS)
    return [added, Part(f" -{short_number(session.removed)}", styled.ERROR)]


def branch_status(session: SessionInfo) -> list[Part]:
    """How its branch stands to its base, to other sessions and to its pull request."""
    distances = (("↑", session.ahead), ("↓", session.behind))
    groups = [[Part(f"{arrow}{commits}", styled.MUTED)] for arrow, commits in distances if commits]
    groups.append([Part("≠", styled.ERROR)] * bool(session.conflicts.bases))
    groups.append([Part("≈", styled.WARNING)] * bool(session.conflicts.sessions))
    if pr := session.pr:
        verdict = pr.checks if pr.review != "changes_requested" else "failed"
        sign, style = _PULL_REQUEST_LOOKS.get(pr.state) or _PULL_REQUEST_LOOKS[verdict]
        groups.append([Part(f"#{pr.number}{sign}", style)])
    return styled.joined(groups, " ")


def work_summary(session: SessionInfo) -> list[Part]:
    """How a session's branch stands, and how many lines it has changed."""
    return styled.joined([branch_status(session), lines_changed(session)], " ")


def badges(session: SessionInfo) -> list[Part]:
    """Running services, unread mail and queued prompts."""
    counts = (("✉", session.unread), ("≡", session.queued))
    numbers = ([Part(f"{sign} {n}", styled.ACCENT)] for sign, n in counts if n)
    return styled.joined([_services_badge(session), *numbers], " ")


def _services_badge(session: SessionInfo) -> list[Part]:
    running = [service for service in session.services if service.status == ServiceStatus.RUNNING]
    if not running:
        return []
    port = next((f" :{service.port}" for service in running if service.url), "")
    if not port and any(service.no_address for service in running):
        return [Part("⇢ no address", styled.WARNING, "services")]
    return [Part(f"⇢{port}", styled.SUCCESS, "services")]


def service_look(service: ServiceInfo) -> Look:
    match service.status:
        case ServiceStatus.RUNNING:
            return Look("⇢", "running", styled.SUCCESS)
        case ServiceStatus.QUEUED:
            return Look("◌", "after setup", styled.SECONDARY)
        case ServiceStatus.EXITED:
            return Look("■", f"exited {service.exit_code}", styled.ERROR)
        case ServiceStatus.HELD:
            return Look("!", "held back", styled.WARNING)
        case _:
            return Look("□", "stopped", styled.MUTED)


def service_summary(service: ServiceInfo) -> list[Part]:
    """A service's name, with its address or else its status."""
    look = service_look(service)
    if service.no_address:
        return [Part(f"{service.name} runs, "), Part(service.no_address, styled.WARNING)]
    return [Part(f"{service.name} "), Part(service.url or look.word, look.style)]


def memory_use(session: SessionInfo) -> str | None:
    if session.sleep == Sleep.ASLEEP:
        return "asleep"
    return size(session.memory_bytes) if session.memory_bytes else None


def agent_and_host(session: SessionInfo) -> str:
    place = session.host.partition("@")[0]
    return session.agent if place == "local" else f"{session.agent}@{place}"


def shared_worktree_note(session: SessionInfo) -> list[Part]:
    if not session.guest_of:
        return []
    return [Part(f"Shared worktree of {session.owner or 'a purged session'}", styled.ACCENT)]


def no_window_text(session: SessionInfo, keymap: Keymap) -> str:
    """What a pane says while the session has no window."""
    why = textwrap.wrap(sentence(session.error or ""), _TEXT_WIDTH, break_on_hyphens=False)
    if (session.error or "").startswith(STARTING_POD):
        return "\n".join(why)
    if session.state == State.STOPPED:
        return "\n".join([*why, f"Stopped. Press {keymap.face('open')} to resume."])
    if session.state == State.UNREACHABLE:
        return f"{session.host} does not answer. Trying again…"
    return session.reason or ""
