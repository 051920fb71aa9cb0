"""The threads that watch the store, git, the settings and the disk, and what they report."""

import threading
from collections.abc import Callable

from thurbox.errors import ConfigError
from thurbox.model import BUSY
from thurbox.ops.checkouts.changes import ChangeCounter
from thurbox.ops.log import logged
from thurbox.ops.review.forecast import follow_counts
from thurbox.ops.runtime.loop import TickLoop
from thurbox.ops.runtime.notify import Notice
from thurbox.ops.runtime.reactions import TURN_JOBS
from thurbox.ops.sessions.choices import agent_choices
from thurbox.ops.sessions.trash import trash_report
from thurbox.ops.state.overview import Checkout, Overview
from thurbox.ops.tasks.admin_upkeep import apply_admin_setting
from thurbox.tui.look.agents import no_agent_advice
from thurbox.tui.look.words import sentence, short_path
from thurbox.tui.ui import Ui
from thurbox.tui.upgrade import Restart

_DISK_CHECK_SECONDS = 60


class Watchers:
    """Starts and stops those threads, and passes their results to the UI thread."""

    def __init__(self, ui: Ui) -> None:
        self._ui = ui
        self._loop = TickLoop(
            ui.core, self._load, self._failed, self._noticed, on_upgrade=Restart(ui).request
        )
        self._loop.is_attended = True
        self.counter = ChangeCounter(ui.core, self._counted)
        self._stopping = threading.Event()
        self._trash_changed = threading.Event()
        self._settings = threading.Thread(target=self._watch_settings, daemon=True)
        self._latest: Overview = ui.overview
        self._is_posted = False

    def start(self) -> None:
        self._loop.start()
        self.counter.start()
        self._settings.start()
        threading.Thread(target=self._watch_disk, daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        self._trash_changed.set()
        self.counter.stop()
        if self._settings.ident:
            with logged(self._ui.core, "handing over to the keeper"):
                self._loop.stop()
            # The watcher is native code, which must not be running when Python ends.
            self._settings.join(1)

    def set_attended(self, is_attended: bool) -> None:
        self._loop.is_attended = is_attended

    def _post(self, callback: Callable[..., object], *args: object) -> None:
        """Run a callback on the UI thread, unless the widgets have been taken down by then."""
        app = self._ui.app
        app.call_later(lambda: app.is_running and callback(*args))

    def _load(self) -> None:
        """Read a new overview, and have the UI thread show it."""
        before, self._latest = self._latest, self._ui.app.loader.load()
        if before.trash.unweighed != self._latest.trash.unweighed:
            self._trash_changed.set()
        if _rests(self._latest) - _rests(before):
            self.counter.wake()
        # One at a time, or they would pile up while the terminal is attached elsewhere.
        if not self._is_posted:
            self._is_posted = True
            self._post(self._show)

    def _show(self) -> None:
        self._is_posted = False
        self._ui.app.show(self._latest)

    def _counted(self) -> None:
        counts = self.counter.counts.items()
        self._ui.app.loader.checkouts = {id: Checkout(**c._asdict()) for id, c in counts}
        self._load()
        self._loop.background.ensure("forecast", "foreseeing conflicts", self._foresee)

    def _foresee(self) -> None:
        self._loop.background.give_way_to(TURN_JOBS)
        follow_counts(self._ui.core, self.counter.counts)

    def _failed(self, message: str) -> None:
        self._ui.app.toast(sentence(message), severity="error")

    def _noticed(self, notice: Notice) -> None:
        self._post(self._ui.app.notifier.announce, notice)

    def _watch_settings(self) -> None:
        with logged(self._ui.core, "watching the settings", self._failed):
            for mistakes in self._ui.core.config.watch(self._stopping):
                self._look_for_agents()
                self._post(self._settings_saved, mistakes)
                self._settle_admin()

    def _look_for_agents(self) -> None:
        """Check whether any agent is installed, for a dashboard with no sessions to say so."""
        core = self._ui.core
        if all(session.is_admin for session in self._latest.sessions.values()):
            with logged(core, "looking for agents"):
                self._ui.no_agent_advice = no_agent_advice(agent_choices(core, "local"))

    def _settle_admin(self) -> None:
        with logged(self._ui.core, "starting the Admin session", self._failed):
            apply_admin_setting(self._ui.core)

    def _settings_saved(self, mistakes: list[ConfigError]) -> None:
        folder = f"{self._ui.core.config.folder}/"
        self._ui.config_errors = [str(mistake).removeprefix(folder) for mistake in mistakes]
        if mistakes:
            text = "\n".join(short_path(str(mistake)) for mistake in mistakes)
            self._ui.app.toast(
                text, "The last good settings stay in force", "error", about="settings"
            )
        else:
            self._ui.app.withdraw_toast("settings")
        self._ui.app.apply_settings()

    def _watch_disk(self) -> None:
        """Weigh the trash against the free space, now and then and whenever it changes."""
        loader = self._ui.app.loader
        while not self._stopping.is_set():
            self._trash_changed.clear()
            if self._latest.trash.size:
                with logged(self._ui.core, "weighing the trash"):
                    loader.disk_is_low = trash_report(self._ui.core).disk_is_low
                    self._load()
            self._trash_changed.wait(_DISK_CHECK_SECONDS)


def _rests(overview: Overview) -> set[tuple[str, int, int]]:
    """For each session at rest, what changes when a turn or a step of its ends."""
    at_rest = (session for session in overview.sessions.values() if session.state not in BUSY)
    return {(session.id, session.state_since, session.review_serial) for session in at_rest}
