"""Each session's branch and lines changed, kept fresh for the sidebar within a CPU budget.

The end of a turn and a step of thurbox's own are counted at once, whatever is left of the budget.
"""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from thurbox.errors import HostUnreachable, ThurboxError, TimedOut
from thurbox.git.command import HostGit
from thurbox.git.counting import Count, Counter
from thurbox.hosts.local import LOCAL
from thurbox.model import BUSY, State
from thurbox.ops.checkouts.checkouts import several_at_a_time
from thurbox.ops.checkouts.following import follow_branch
from thurbox.ops.checkouts.repositories import locate
from thurbox.ops.core import Core
from thurbox.store.admin import ADMIN_PROJECT
from thurbox.store.database import db
from thurbox.store.feed import ChangeFeed
from thurbox.store.review import Step, approvals_in
from thurbox.store.sessions import Phase, Session
from thurbox.store.worktrees import Worktree
from thurbox.tmux.windows import shell_key

POLL_SECONDS = 1.0
# Counting may take this share of the time, and save up this many seconds of it.
DUTY_CYCLE = 0.007
BURST_SECONDS = 2.0
# Part of the savings is kept for what the operator is waiting to see.
RESERVE_SECONDS = 0.5
# Files also change in silence: in an editor, or when the base moves.
SELECTED_RECOUNT_SECONDS = 15.0
QUIET_RECOUNT_SECONDS = 900.0
SELECTED_WEIGHT = 20
_RECENT_STEPS = 100
_AWAITED_IN_A_ROUND = 20
# A change to one of these states does not say that the files have come to rest.
_UNSETTLED = {*BUSY, State.RUNNING, State.UNKNOWN, State.UNREACHABLE}

log = logging.getLogger(__name__)


class Changes(NamedTuple):
    """How a session differs from its base, summed over its worktrees."""

    branch: str | None  # the primary's; None while HEAD is detached
    added: int
    removed: int
    ahead: int
    behind: int


@dataclass
class _Checkout:
    """A folder, which is counted once however many sessions work in it."""

    host: str
    folder: str
    states: dict[str, tuple[str, int]] = field(default_factory=dict)  # each with its start
    counter: Counter | None = None
    repo: str = ""
    top: str = ""
    count: Count | None = None
    counted_at: float | None = None
    last_output: int = 0
    printed_at: float = 0.0
    is_urgent: bool = True
    is_awaited: bool = False  # which is outside the budget

    @property
    def is_unreachable(self) -> bool:
        return any(state == State.UNREACHABLE for state, _ in self.states.values())


class ChangeCounter:
    """Keeps `counts` fresh on a thread of its own, which calls `on_change` after a change."""

    def __init__(self, core: Core, on_change: Callable[[], object]) -> None:
        self.counts: Mapping[str, Changes] = {}
        self._core = core
        self._on_change = on_change
        self._checkouts: dict[tuple[str, str], _Checkout] = {}
        self._primaries: dict[str, str] = {}
        self._steps: set[tuple[int, str]] = set()
        self._selected: str | None = None
        self._edited: set[str] = set()
        self._credit = BURST_SECONDS
        self._credited_at = time.monotonic()
        self._wake = threading.Event()
        self._is_stopped = False

    def start(self) -> None:
        threading.Thread(target=self._run, name="changes", daemon=True).start()

    def stop(self) -> None:
        self._is_stopped = True
        self._wake.set()

    def prioritise(self, session_id: str) -> None:
        """Count this session now, and more often than the others from here on."""
        if session_id != self._selected:
            self._selected = session_id
            self._wake.set()

    def wake(self) -> None:
        """Look at the store now, since a turn or a step has ended."""
        self._wake.set()

    def recount(self, session_id: str) -> None:
        """Count this session now, since the operator may have edited its files."""
        self._edited.add(session_id)
        self._wake.set()

    def _run(self) -> None:
        feed, selected = ChangeFeed(), None
        while not self._is_stopped:
            self._wake.clear()
            newly_selected = self._selected if self._selected != selected else None
            selected = self._selected
            try:
                if feed.changed():
                    self._load()
                self._notice(newly_selected)
                self._count_awaited()
                self._count_due()
            except Exception:
                log.exception("could not count changes")
            self._wake.wait(POLL_SECONDS)
        feed.close()
        db.close()

    def _count_awaited(self) -> None:
        """Count some of what the operator is waiting for, and come back at once for the rest."""
        due = [c for c in self._checkouts.values() if c.is_awaited and not c.is_unreachable]
        due.sort(key=lambda c: (self._selected not in c.states, c.counted_at or 0))
        if some := due[:_AWAITED_IN_A_ROUND]:
            # Here all at once, to get their share of the processor beside the turns' checkpoints.
            several_at_a_time(self._count, [c for c in some if c.host == LOCAL], len(some))
            several_at_a_time(self._count, [c for c in some if c.host != LOCAL])
            self._publish()
        if len(due) > _AWAITED_IN_A_ROUND:
            self._wake.set()

    def _count_due(self) -> None:
        """Count what is due, for one poll's time at most, so that news is noticed."""
        started, is_new = time.monotonic(), False
        while not (self._wake.is_set() or self._is_stopped) and (due := self._next()):
            self._count(due)
            is_new = self._selected not in due.states
            if not is_new:
                self._publish()
            if time.monotonic() > started + POLL_SECONDS:
                self._wake.set()
        if is_new:
            self._publish()

    def _load(self) -> None:
        columns = [Session.id, Session.host, Session.cwd, Session.guest_of]
        columns += [Session.state, Session.state_since]
        counted = (Session.phase == Phase.LIVE) & (Session.project_id != ADMIN_PROJECT)
        sessions = list(Session.select(*columns).where(counted).namedtuples())
        states: dict[tuple[str, str], dict[str, tuple[str, int]]] = {}
        further = defaultdict(list)
        rows = Worktree.select(Worktree.session_id, Worktree.worktree_path).where(Worktree.position)
        for row in rows:
            further[row.session_id].append(row.worktree_path)
        self._primaries = {session.id: session.cwd for session in sessions}
        for session in sessions:
            for folder in (session.cwd, *(() if session.guest_of else further[session.id])):
                since = session.state, session.state_since
                states.setdefault((session.host, folder), {})[session.id] = since
        self._checkouts = {key: self._checkouts.get(key) or _Checkout(*key) for key in states}
        stepped = self._repositories_with_new_steps()
        for key, checkout in self._checkouts.items():
            new = {state for _, (state, _) in states[key].items() - checkout.states.items()}
            checkout.is_urgent |= checkout.states != states[key]
            if checkout.counted_at is not None:
                checkout.is_awaited |= bool(new - _UNSETTLED) or checkout.repo in stepped
            checkout.states = states[key]
        self._publish()

    def _repositories_with_new_steps(self) -> set[str]:
        """The repositories in which an approval or an undo may have moved the base."""
        ended = Step.select(Step.id, Step.session_id).where(Step.state != "doing")
        steps = {(s.id, s.session_id) for s in ended.order_by(Step.id.desc()).limit(_RECENT_STEPS)}
        actors = {session_id for _, session_id in steps - self._steps}
        self._steps = steps
        return {c.repo for c in self._checkouts.values() if not actors.isdisjoint(c.states)}

    def _notice(self, newly_selected: str | None) -> None:
        edited = set(self._edited)
        self._edited -= edited
        for checkout in self._checkouts.values():
            checkout.is_urgent |= newly_selected in checkout.states
            checkout.is_awaited |= not edited.isdisjoint(checkout.states)
            try:
                windows = self._core.tmux(checkout.host).windows
            except ThurboxError:
                continue  # Its host has left hosts.toml.
            keys = (key for id_ in checkout.states for key in (id_, shell_key(id_)))
            latest = max((windows[key].last_output for key in keys if key in windows), default=0)
            if latest != checkout.last_output:
                checkout.last_output, checkout.printed_at = latest, time.monotonic()

    def _next(self) -> _Checkout | None:
        now = time.monotonic()
        self._credit = min(BURST_SECONDS, self._credit + (now - self._credited_at) * DUTY_CYCLE)
        self._credited_at = now
        claims = ((self._claim(checkout, now), checkout) for checkout in self._checkouts.values())
        claim, checkout = max(claims, key=lambda pair: pair[0], default=(0, None))
        return checkout if claim else None

    def _claim(self, checkout: _Checkout, now: float) -> float:
        """How badly it needs a count; 0 if it does not."""
        if checkout.is_unreachable:
            return 0  # Waiting for its host would hold up all the others.
        is_selected = self._selected in checkout.states
        weight = SELECTED_WEIGHT if is_selected else 1
        if checkout.counted_at is None:
            return weight * QUIET_RECOUNT_SECONDS
        age = now - checkout.counted_at
        if checkout.is_urgent and (is_selected or self._credit > 0):
            return weight * (age + QUIET_RECOUNT_SECONDS)
        # tmux times output in whole seconds, so more may have come just after a count.
        has_printed = checkout.counted_at < checkout.printed_at + 1 and age >= POLL_SECONDS
        is_old = age > (SELECTED_RECOUNT_SECONDS if is_selected else QUIET_RECOUNT_SECONDS)
        return weight * age if (has_printed or is_old) and self._credit > RESERVE_SECONDS else 0

    def _count(self, checkout: _Checkout) -> None:
        # The budget is for keeping counts fresh. Within it, a full sidebar would take minutes.
        is_charged = checkout.counted_at is not None and not checkout.is_awaited
        checkout.is_urgent = checkout.is_awaited = False
        checkout.counted_at = time.monotonic()
        try:
            checkout.counter = checkout.counter or self._counter(checkout)
            started = time.monotonic()
            row = _row_of(checkout)
            squashes = [a["tip"] for a in approvals_in(checkout.host, checkout.top) if a["squash"]]
            base = (row.base_refs, [*squashes[:1], *filter(None, [row.own_since])]) if row else ()
            checkout.count = checkout.counter.count(*base) if checkout.counter else None
            if checkout.count and row:
                follow_branch(self._core, row, checkout.count.branch)
        except (HostUnreachable, TimedOut):
            return  # The last count is still the best there is.
        except ThurboxError:
            checkout.count = checkout.counter = None
        else:
            # Time on the clock stands in for git's CPU time, which it cannot be less than.
            self._credit = max(
                self._credit - (time.monotonic() - started) * is_charged, -BURST_SECONDS
            )

    def _counter(self, checkout: _Checkout) -> Counter | None:
        location = locate(self._core, checkout.host, checkout.folder)
        if not location.is_git:
            return None
        checkout.repo, checkout.top = location.repo, location.checkout
        git = HostGit(self._core.host(checkout.host), location.checkout)
        row = _row_of(checkout)
        return Counter(git, row.start_commit if row else None)

    def _publish(self) -> None:
        counted = [(c, c.count) for c in self._checkouts.values() if c.count]
        counts: dict[str, Changes] = {}
        for checkout, count in counted:
            for id in checkout.states:
                so_far = counts.get(id) or Changes(None, 0, 0, 0, 0)
                branch = count.branch if checkout.folder == self._primaries[id] else so_far.branch
                counts[id] = Changes(
                    branch,
                    so_far.added + count.added,
                    so_far.removed + count.removed,
                    so_far.ahead + count.ahead,
                    so_far.behind + count.behind,
                )
        if counts != self.counts and not self._is_stopped:
            self.counts = counts
            self._on_change()


def _row_of(checkout: _Checkout) -> Worktree | None:
    row: Worktree | None = Worktree.get_or_none(host=checkout.host, worktree_path=checkout.top)
    return row
