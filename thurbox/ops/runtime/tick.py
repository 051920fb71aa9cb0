"""All deferred work. One process at a time runs it, under the tick lock."""

import time
from collections.abc import Callable
from functools import partial

from thurbox.errors import ThurboxError
from thurbox.ops.core import Core
from thurbox.ops.environment import login_sockets
from thurbox.ops.prompts.delivery import advance
from thurbox.ops.prompts.schedules import fire_due
from thurbox.ops.review.idle_pods import give_back, overdue_pods
from thurbox.ops.review.pull_requests import poll
from thurbox.ops.review.queue.batches import run_batch
from thurbox.ops.review.queue.entries import unattended
from thurbox.ops.review.steps import recover
from thurbox.ops.runtime.background import Background
from thurbox.ops.runtime.bedtime import Bedtime
from thurbox.ops.runtime.host_upgrades import upgrade_host
from thurbox.ops.runtime.memory import MemoryMeter
from thurbox.ops.runtime.notify import Notice
from thurbox.ops.runtime.reactions import USAGE, Reactor
from thurbox.ops.runtime.recovery import abandoned_creations, finish
from thurbox.ops.runtime.tidying import tidy
from thurbox.ops.sessions.deletion import due_for_reaping, reap
from thurbox.ops.sessions.services import sessions_with_queued_services, start_queued
from thurbox.ops.sessions.sleep import wake_for_prompts
from thurbox.ops.sessions.spare_upkeep import tend
from thurbox.ops.sessions.trash import expire
from thurbox.ops.state.usage.counting import count_due
from thurbox.ops.tasks.dependencies import DependencyWatcher
from thurbox.ops.tasks.lifecycle import advance_tasks
from thurbox.store.history import is_tidying_overdue
from thurbox.store.host_upgrades import hosts_due
from thurbox.store.pending import Pending, QueueSummary, queue_summaries
from thurbox.store.review import Step
from thurbox.store.sessions import Phase, Session
from thurbox.store.spares import SparePool
from thurbox.store.worktrees import Worktree

TIDY_SECONDS = 60
COUNT_SECONDS = 20  # in the middle of turns
_FIRST_TIDY_SECONDS = 2  # Not while a dashboard is drawing its first frame.
PULL_REQUEST_SECONDS = 15
SPARE_SECONDS = 300
POD_SECONDS = 5
SOCKET_SECONDS = 5


class Ticker:
    """Starts the job for each kind of work that is pending or due."""

    def __init__(
        self, core: Core, background: Background, on_notice: Callable[[Notice], None] | None = None
    ) -> None:
        self._core, self._background, self._on_notice = core, background, on_notice
        self._next_count = self._next_mend = self._next_pod_check = 0.0
        self._next_tidy = self._next_poll = time.monotonic() + _FIRST_TIDY_SECONDS
        self._next_spare_check = self._next_tidy
        self._is_first = True
        self._bedtime, self._memory = Bedtime(core), MemoryMeter(core)
        self._dependencies = DependencyWatcher(core)
        self._handled: dict[str, str | None] = {}

    def tick(self, pending: Pending) -> None:
        if self._is_first and is_tidying_overdue():
            self._next_tidy = 0
        self._is_first = False
        jobs = (
            (pending.schedules, "firing schedules", self._fire_schedules),
            (pending.events, "reacting to events", self._react),
            (pending.prompts, "finding prompts", self._deliver),
            (pending.dependents, "finding news of landed work", self._follow_dependencies),
            (
                pending.events or pending.sleep or self._bedtime.is_due,
                "finding agents to put to sleep",
                self._find_sleepers,
            ),
            (pending.events, "finding memory to measure", self._measure_memory),
            (pending.tasks, "finding tasks", self._start_tasks),
            (pending.deleted or pending.unfinished, "finding what to reap", self._reap),
            (pending.unfinished, "finding unfinished work", self._recover),
            (
                pending.agents and time.monotonic() >= self._next_count,
                "starting to count",
                self._count,
            ),
            (pending.landings, "finding approved work", self._land),
            (pending.upgrades, "finding hosts to upgrade", self._upgrade_hosts),
            (pending.services, "finding services to start", self._start_services),
            (
                pending.spares or time.monotonic() >= self._next_spare_check,
                "finding spare worktrees",
                self._tend_spares,
            ),
            (time.monotonic() >= self._next_mend, "following the user's login", self._mend_sockets),
            (
                pending.pods and time.monotonic() >= self._next_pod_check,
                "finding idle pods",
                self._give_back_pods,
            ),
            (time.monotonic() >= self._next_tidy, "starting to tidy up", self._tidy),
            (
                time.monotonic() >= self._next_poll,
                "finding pull requests",
                self._poll_pull_requests,
            ),
        )
        for due, doing, job in jobs:
            if due:
                self._background.here(doing, job)

    def _mend_sockets(self) -> None:
        self._next_mend = time.monotonic() + SOCKET_SECONDS
        login_sockets(self._core).mend()

    def _fire_schedules(self) -> None:
        fire_due()

    def _react(self) -> None:
        Reactor(self._core, self._background, self._on_notice).react()

    def _deliver(self) -> None:
        def deliver(summary: QueueSummary) -> None:
            advance(self._core, summary.session_id)
            wake_for_prompts(self._core, summary.session_id)
            self._handled[summary.session_id] = summary.digest

        # Fifty agents in mid-turn each have an open prompt, and nothing to do about it.
        summaries = queue_summaries()
        self._handled = {s.session_id: self._handled.get(s.session_id) for s in summaries}
        for summary in summaries:
            if summary.may_change_unseen or summary.digest != self._handled[summary.session_id]:
                key = f"deliver-{summary.session_id}"
                self._background.ensure(key, f"prompting {summary.name}", partial(deliver, summary))

    def _find_sleepers(self) -> None:
        self._background.ensure("sleep", "putting agents to sleep", self._bedtime.look)

    def _measure_memory(self) -> None:
        self._background.ensure("memory", "measuring memory", self._memory.measure)

    def _start_tasks(self) -> None:
        self._background.ensure("tasks", "starting a task", partial(advance_tasks, self._core))

    def _follow_dependencies(self) -> None:
        if self._dependencies.is_due():
            doing = "looking for landed work"
            self._background.ensure("dependencies", doing, self._dependencies.look)

    def _reap(self) -> None:
        def reap_and_report(session: Session) -> None:
            if problems := reap(self._core, session):
                raise ThurboxError(problems[0])

        for session in due_for_reaping(self._core):
            doing = f"reaping {session.name} ({session.id[:8]})"
            self._background.pool(f"reap-{session.host}", doing, partial(reap_and_report, session))

    def _recover(self) -> None:
        if Step.select().where(Step.state == "doing").exists():
            self._background.ensure("steps", "undoing half a step", partial(recover, self._core))
        halfway = Session.select().where(Session.phase.in_([Phase.RESTORING, Phase.PURGING]))
        for session in [*abandoned_creations(self._core), *halfway]:
            doing = f"{session.phase} {session.name} ({session.id[:8]})"
            work = partial(finish, self._core, session)
            self._background.pool(f"finish-{session.host}", doing, work)

    def _land(self) -> None:
        # Nobody is waiting for it, so the terminal is not taken to ask for a passphrase.
        core = self._core.acting_for(self._core.environment, None)
        core.terminal = None
        for entry in unattended(core):
            doing = f"landing work in {entry.parts[0]['repo']}"
            self._background.pool("merge-queue", doing, partial(run_batch, core, entry))

    def _upgrade_hosts(self) -> None:
        for host in hosts_due():
            work = partial(upgrade_host, self._core, host)
            self._background.pool(f"upgrade-{host}", f"upgrading the data on {host}", work)

    def _start_services(self) -> None:
        for session in sessions_with_queued_services():
            doing = f"starting the services of {session.name} ({session.id[:8]})"
            work = partial(start_queued, self._core, session)
            self._background.pool(f"services-{session.host}", doing, work)

    def _tend_spares(self) -> None:
        if is_routine := time.monotonic() >= self._next_spare_check:
            self._next_spare_check = time.monotonic() + SPARE_SECONDS
        for pool in SparePool.select():
            if is_routine or pool.asked != pool.answered:
                doing = f"preparing a spare worktree of {pool.repo_path}"
                self._background.ensure(
                    f"spares-{pool.host}", doing, partial(tend, self._core, pool.id)
                )

    def _give_back_pods(self) -> None:
        self._next_pod_check = time.monotonic() + POD_SECONDS
        for box in overdue_pods():
            work = partial(give_back, self._core, box)
            self._background.pool("pods", f"giving back the pod {box.host}", work)

    def _poll_pull_requests(self) -> None:
        self._next_poll = time.monotonic() + PULL_REQUEST_SECONDS
        if Worktree.select().exists():
            work = partial(poll, self._core)
            self._background.ensure("pull-requests", "asking for pull requests", work)

    def _count(self) -> None:
        self._next_count = time.monotonic() + COUNT_SECONDS
        self._background.ensure(USAGE, "counting tokens", partial(count_due, self._core))

    def _tidy(self) -> None:
        self._next_tidy = time.monotonic() + TIDY_SECONDS
        self._find_sleepers()  # Its settings may have changed.
        self._measure_memory()
        self._background.ensure("tidy", "tidying up", partial(tidy, self._core))
        if Session.select().where(Session.phase == Phase.TRASHED).exists():
            self._background.ensure("expire", "clearing the trash", partial(expire, self._core))
