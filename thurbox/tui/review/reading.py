"""Reading in the background: which sessions have work, and the selected one's diff."""

import asyncio
from collections.abc import Callable, Collection, Coroutine, Hashable
from functools import partial
from typing import Any

from thurbox.ops.refs import live_sessions
from thurbox.ops.review.sheet import Scope, Sheet, read_sheet, sheet_of
from thurbox.ops.review.survey import Entry, survey
from thurbox.ops.state.overview import SessionInfo
from thurbox.tui.ui import Ui

_KEPT_SHEETS = 8
# Folders in the first round of a survey, and in any. Each round redraws the list.
_FIRST_SURVEYED, _MOST_SURVEYED = 4, 32


class Reading:
    """One read of each kind runs at a time, and only what is still wanted is read next."""

    def __init__(self, ui: Ui, on_change: Callable[[], object]) -> None:
        self.entries: dict[str, Entry | None] = {}
        self.session_id: str | None = None
        self.scope: Scope = "branch"
        self.error: str | None = None
        # While the operator is in the diff, it is not replaced under them.
        self.is_held = self.is_stale = False
        self._ui, self._on_change = ui, on_change
        self._sheets: dict[str, Sheet] = {}
        self._surveyed: dict[str, Hashable] = {}
        self._read: Hashable = None
        self._is_forced = self._has_new_facts = False
        self._tasks: dict[str, asyncio.Task[None]] = {}

    @property
    def sheet(self) -> Sheet | None:
        return self._sheets.get(self.session_id or "")

    @property
    def is_surveying(self) -> bool:
        return bool(self._unsurveyed())

    async def await_survey(self, seconds: float) -> bool:
        """Wait for the list of work to be complete. False if that takes too long."""
        self.catch_up()
        finished, _ = await asyncio.wait([self._tasks["survey"]], timeout=seconds)
        return bool(finished)

    def choose(self, session_id: str | None) -> None:
        if session_id != self.session_id:
            self.session_id, self.error, self.is_stale = session_id, None, False
            self.scope = "branch" if isinstance(self.scope, int) else self.scope
            self.reload()

    def reload(self) -> None:
        """The files, even if the operator is in the diff."""
        self._is_forced = True
        self._surveyed.pop(self.session_id or "", None)
        self.catch_up()

    def reload_facts(self) -> None:
        """Comments and the like, but not the files."""
        self._has_new_facts = True
        self.catch_up()

    def note_read(self, sheet: Sheet, read: Collection[str]) -> None:
        """Show at once which of a sheet's files are marked as read."""
        if sheet is self.sheet:
            self._sheets[sheet.review.session.id] = sheet._replace(read=read)
            self._on_change()
        # A reading that is under way may have the marks from before.
        self.reload_facts()

    def forget(self) -> None:
        self._surveyed.clear()
        self._read, self._is_forced = None, True

    def catch_up(self) -> None:
        for name, work in (("sheet", self._read_sheets), ("survey", self._survey)):
            if name not in self._tasks or self._tasks[name].done():
                self._tasks[name] = asyncio.create_task(self._reporting(work))
                self._ui.app.run_worker(self._tasks[name])

    async def _reporting(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        try:
            await work()
        except Exception as error:
            self._ui.report(error)

    async def _read_sheets(self) -> None:
        while session := self._ui.overview.sessions.get(self.session_id or ""):
            stamp, is_forced, sheet = (session.id, _stamp(session)), self._is_forced, self.sheet
            is_anew = is_forced or stamp != self._read
            if not (is_anew or (sheet and (self._has_new_facts or sheet.scope != self.scope))):
                return
            self._read, self._is_forced, self._has_new_facts = stamp, False, False
            try:
                found, error = await self._ui.read(self._reader(session.id, is_anew)), None
            except Exception as failure:
                found, error = None, self._ui.explain(failure)
            if session.id == self.session_id:
                self.error = error
                self._take(session.id, found, is_forced=is_forced, is_anew=is_anew)
                self._on_change()

    def _reader(self, session_id: str, is_anew: bool) -> Callable[[], Sheet]:
        core, scope, shown = self._ui.core, self.scope, self.sheet

        def read() -> Sheet:
            if is_anew or not shown:
                return read_sheet(core, session_id, scope, shown)
            return sheet_of(core, shown.review, scope, shown.files if shown.scope == scope else ())

        return read

    def _take(self, id: str, found: Sheet | None, *, is_forced: bool, is_anew: bool) -> None:
        shown = self._sheets.pop(id, None)
        differs = found and shown and found.review.fingerprint != shown.review.fingerprint
        if differs and self.is_held and not is_forced:
            self.is_stale, found = True, shown
        elif is_anew:
            self.is_stale = False
        if found:
            self._sheets[id] = found
        for old in list(self._sheets)[:-_KEPT_SHEETS]:
            del self._sheets[old]

    async def _survey(self) -> None:
        for gone in self.entries.keys() - self._ui.overview.sessions.keys():
            del self.entries[gone]
            self._surveyed.pop(gone, None)
        most = _FIRST_SURVEYED
        while due := self._unsurveyed():
            folders = set(list(dict.fromkeys(session.cwd for session in due))[:most])
            due, most = [s for s in due if s.cwd in folders], min(most * 2, _MOST_SURVEYED)
            await asyncio.wait([self._tasks["sheet"]])  # What is on screen comes first.
            if self._ui.app.main.view_name != "review":
                return
            ids = {session.id for session in due}
            self._surveyed |= {session.id: _stamp(session) for session in due}
            found = await self._ui.read(partial(_entries, self._ui, ids))
            self.entries |= dict.fromkeys(ids) | {entry.session_id: entry for entry in found}
            self._on_change()

    def _unsurveyed(self) -> list[SessionInfo]:
        due = (
            s for s in self._ui.overview.sessions.values() if self._surveyed.get(s.id) != _stamp(s)
        )
        return sorted(due, key=lambda s: (s.id != self.session_id, not (s.added or s.removed)))


def _entries(ui: Ui, ids: set[str]) -> list[Entry]:
    return survey(ui.core, [session for session in live_sessions() if session.id in ids])


def _stamp(session: SessionInfo) -> Hashable:
    """Changes when its work may have."""
    counted = (session.added, session.removed, session.ahead, session.behind)
    return (
        session.state,
        session.state_since,
        session.is_landing,
        session.cwd,
        session.review_serial,
        counted,
    )
