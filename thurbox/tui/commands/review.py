"""What can be done to a session's work from any view. Ops are imported off the UI thread."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, TypeVar

from thurbox.ops.overview import SessionInfo
from thurbox.ops.refs import find_session
from thurbox.tui.commands.shared import each, may_interrupt, named
from thurbox.tui.dialogs.confirm import confirm
from thurbox.tui.look.words import count
from thurbox.tui.ui import Ui, Unavailable, Undo

if TYPE_CHECKING:
    from thurbox.ops.review.reverting import Reverted

T = TypeVar("T")


async def approve(ui: Ui) -> None:
    """Only what has been seen can be approved."""
    await _open(ui)
    ui.flash(f"This is what you would approve. Press {ui.keymap.face('approve')} again.")


async def checkpoints(ui: Ui) -> None:
    await _open(ui)
    ui.perform("checkpoints")


async def check(ui: Ui) -> None:
    await _open(ui)
    ui.perform("check")


async def loop(ui: Ui) -> None:
    from thurbox.ops.tasks import checking

    info = ui.session
    session = await ui.read(lambda: find_session(info.id))
    command = await ui.read(lambda: checking.project_check(ui.core, session))
    outcome = (
        f"Each failure of `{command}` goes to the agent, up to {checking.DEFAULT_ROUNDS} times. "
        "Quitting the dashboard ends the loop."
    )
    if await confirm(ui, f"Loop {info.name} until the check passes?", outcome, "start"):
        ui.flash(f"Checking {info.name}…")
        result = await ui.call(lambda: checking.loop(ui.core, session, None, None))
        rounds = count(result["rounds"], "round")
        if result["passed"]:
            ui.app.toast(f"The check passes, after {rounds}.", info.name)
        else:
            ui.app.toast(f"The check still fails after {rounds}.", info.name, "warning")


async def fetch(ui: Ui) -> None:
    from thurbox.ops.sessions.boxes.box_work import fetch_work

    session = ui.session
    fetched = await ui.change(lambda: fetch_work(ui.core, find_session(session.id)))
    ui.flash(f"Fetched into {', '.join(work['branch'] for work in fetched)}.")


async def undo_review(ui: Ui) -> None:
    """Unlike `undo`, this also reaches what a script or an earlier dashboard did."""
    await take_back(ui, ui.session)


def _only_in_the_view(ui: Ui) -> None:
    raise Unavailable(f"that is for the Review view; press {ui.keymap.face('view_review')}")


comment = scope = side_by_side = next_panel = next_hunk = previous_hunk = _only_in_the_view
reload = _only_in_the_view


async def send_back(ui: Ui) -> None:
    info = ui.session
    await load(ui, "thurbox.tui.review.forms")
    from thurbox.ops.review.comments import comments_of
    from thurbox.tui.review import forms

    session, kept = await ui.read(lambda: (find_session(info.id), comments_of(info.id)))
    if sent := await ui.ask(forms.send_back_form(ui, session, kept)):
        ui.flash(f"Sent back to {info.name}.")
        ui.tell(sent.notes)
        _changed(ui)


async def fix(ui: Ui) -> None:
    def hand_over() -> list[str]:
        from thurbox.ops.review.fixes import hand_over

        return hand_over(ui.core, find_session(session.id)).notes

    session = ui.session
    ui.flash(f"Gathering it for {session.name}…")
    ui.tell(await _changing(ui, hand_over))
    ui.flash(f"Handed to {session.name}.")


async def sync(ui: Ui) -> None:
    sessions = ui.targets
    outcome = "The base's new commits are merged in, and uncommitted work stays."
    if not await may_interrupt(ui, sessions, "sync", outcome):
        return
    await load(ui, "thurbox.ops.review.sync")
    from thurbox.ops.review import sync as ops

    results: list[ops.Synced] = []
    ui.flash(f"Syncing {named(sessions)}…")
    done = await each(ui, sessions, lambda session: results.append(ops.sync(ui.core, session)))
    _changed(ui)
    ui.app.main.end_flash()
    for session, result in zip(done, results, strict=True):
        ui.tell(result.notes)
        if result.commits:
            offer_undo(ui, session, "sync", result.summary)
        else:
            ui.flash(result.summary)


async def discard(ui: Ui) -> None:
    def throw_away() -> list[str]:
        from thurbox.ops.review.reverting import discard

        return discard(ui.core, find_session(session.id)).notes

    session = ui.session
    what = "Its commits and edits go" if session.base_branch else "What its own turns changed goes"
    outcome = f"{what}; ignored files and the session stay. Undo brings it all back."
    if await confirm(ui, f"Discard the work of {session.name}?", outcome, "discard"):
        ui.tell(await _changing(ui, throw_away))
        offer_undo(ui, session, "discard", f"Discarded the work of {session.name}.")


async def revert(ui: Ui, checkpoint_id: int, when: str) -> None:
    def go_back() -> "Reverted":
        from thurbox.ops.review.reverting import revert

        return revert(ui.core, find_session(session.id), checkpoint_id)

    session = ui.session
    outcome = (
        "Its files go back to how they were then. Commits stay, and so does a checkpoint of now."
    )
    if await confirm(ui, f"Revert {session.name} to {when}?", outcome, "revert"):
        reverted = await _changing(ui, go_back)
        ui.tell(reverted.notes)
        news = f"Reverted {count(len(reverted.files), 'file')}."
        offer_undo(ui, session, "revert", news if reverted.files else "Nothing had changed since.")


async def take_back(ui: Ui, session: SessionInfo) -> None:
    def undo() -> str:
        from thurbox.ops.review.undo import undo

        return undo(ui.core, find_session(session.id)).step

    ui.flash(f"Undid the {await _changing(ui, undo)} of {session.name}.")


def offer_undo(ui: Ui, session: SessionInfo, step: str, news: str) -> None:
    ui.undoable.append(Undo(step, lambda: take_back(ui, session)))
    ui.flash(f"{news} Press {ui.keymap.face('undo')} to undo.")


async def load(ui: Ui, module: str) -> None:
    """Import it, while the screen stays alive."""
    await ui.read(lambda: import_module(module))


async def _changing(ui: Ui, op: Callable[[], T]) -> T:
    ui.let_keys_pass()
    try:
        async with ui.undo_lock:
            return await ui.change(op)
    finally:
        _changed(ui)


def _changed(ui: Ui) -> None:
    if ui.app.main.view_name == "review":
        ui.perform("reload")


async def _open(ui: Ui) -> None:
    from thurbox.tui.review.view import ReviewView

    session = ui.session
    await ui.app.main.switch("review")
    if isinstance(ui.view, ReviewView):
        ui.view.insist_on(session.id)
