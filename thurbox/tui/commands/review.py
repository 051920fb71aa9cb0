"""What can be done to a session's work from any view."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from thurbox.errors import ThurboxError
from thurbox.ops.actions import checking, history, review
from thurbox.ops.checkouts.repositories import branches
from thurbox.ops.project_files import project_check
from thurbox.ops.refs import find_session
from thurbox.ops.review.comments import comments_of
from thurbox.ops.review.survey import last_step
from thurbox.ops.review.sync import Synced
from thurbox.ops.review.undo import BuiltOn
from thurbox.ops.state.overview import SessionInfo
from thurbox.ops.tasks.checking import DEFAULT_ROUNDS
from thurbox.store.review import LANDINGS
from thurbox.tui.commands.shared import for_each_session
from thurbox.tui.dialogs.choose import Choose
from thurbox.tui.dialogs.confirm import confirm
from thurbox.tui.dialogs.review import send_back_form
from thurbox.tui.dialogs.typing import Option
from thurbox.tui.look.sessions import list_names, name_or_count
from thurbox.tui.look.words import count
from thurbox.tui.ui import Ui, Unavailable, Undo

T = TypeVar("T")


async def approve(ui: Ui) -> None:
    """Show the work in the Review view, since only what has been seen can be approved."""
    await _open(ui)
    ui.flash(f"This is what you would approve. Press {ui.keymap.way_to('approve')} again.")


async def checkpoints(ui: Ui) -> None:
    await _open(ui)
    ui.perform("checkpoints")


async def check(ui: Ui) -> None:
    await _open(ui)
    ui.perform("check")


async def loop(ui: Ui) -> None:
    info = ui.session
    session = await ui.read(lambda: find_session(info.id))
    command = await ui.read(lambda: project_check(ui.core, session))
    outcome = (
        f"Each failure of `{command}` goes to the agent, up to {DEFAULT_ROUNDS} times. "
        "Quitting the dashboard ends the loop."
    )
    if await confirm(ui, f"Loop {info.name} until the check passes?", outcome, "start"):
        ui.flash(f"Checking {info.name}…")
        result = await ui.call(lambda: checking.loop(ui.core, session))
        rounds = count(result["rounds"], "round")
        if result["passed"]:
            ui.app.toast(f"The check passes, after {rounds}.", info.name)
        else:
            ui.app.toast(f"The check still fails after {rounds}.", info.name, "warning")


async def fetch(ui: Ui) -> None:
    session = ui.session
    fetched = await ui.change(lambda: history.fetch(ui.core, find_session(session.id)))
    ui.flash(f"Fetched into {', '.join(work['branch'] for work in fetched)}.")


async def undo_review(ui: Ui) -> None:
    """Undo the session's last step, even one that a script or an earlier dashboard took."""
    await take_back(ui, ui.session)


def _only_in_the_view(ui: Ui) -> None:
    raise Unavailable(f"that is for the Review view; press {ui.keymap.way_to('view_review')}")


comment = scope = next_hunk = previous_hunk = _only_in_the_view
widen = narrow = mark_read = closing_message = push_base = _only_in_the_view
reload = include = _only_in_the_view


async def send_back(ui: Ui) -> None:
    info = ui.session
    session, kept = await ui.read(lambda: (find_session(info.id), comments_of(info.id)))
    if sent := await ui.ask(send_back_form(ui, session, kept)):
        ui.flash(f"Sent back to {info.name}.")
        ui.show_notes(sent.notes)
        changed(ui)


async def fix(ui: Ui) -> None:
    session = ui.session
    ui.flash(f"Gathering it for {session.name}…")
    ui.show_notes(
        (await _changing(ui, lambda: review.fix(ui.core, find_session(session.id)))).notes
    )
    ui.flash(f"Handed to {session.name}.")


async def sync(ui: Ui) -> None:
    sessions, selected = ui.targets, ui.view.session
    outcome = (
        f"The base's new commits are merged into {list_names(sessions)}. Uncommitted work stays."
    )
    is_selected = selected is not None and [each.id for each in sessions] == [selected.id]
    if not (is_selected or await confirm(ui, f"Sync {name_or_count(sessions)}?", outcome, "sync")):
        return
    results: list[Synced] = []
    ui.flash(f"Syncing {name_or_count(sessions)}…")
    done = await for_each_session(
        ui, sessions, lambda row: results.append(history.sync_session(ui.core, row))
    )
    changed(ui)
    ui.app.main.end_flash()
    for session, result in zip(done, results, strict=True):
        ui.show_notes(result.notes)
        if result.commits:
            offer_undo(ui, session, "sync", result.summary)
        else:
            ui.flash(result.summary)


async def change_base(ui: Ui) -> None:
    info = ui.session
    session = await ui.read(lambda: find_session(info.id))
    names = await ui.read(lambda: branches(ui.core, session.host, session.repo_path))
    options = [Option(n, n, "now" * (n == info.base_branch)) for n in names if n != info.branch]
    if not options:
        raise ThurboxError(f"{session.repo_path} has no other branch")
    if name := await ui.ask(Choose(ui, f"The base of {info.name}", options)):
        ui.show_notes(
            (await _changing(ui, lambda: history.change_base(ui.core, session, name))).notes
        )
        ui.flash(f"{info.name} now lands on {name}.")


async def discard(ui: Ui) -> None:
    session = ui.session
    what = "Its commits and edits go" if session.base_branch else "What its own turns changed goes"
    outcome = f"{what}; ignored files and the session stay. Undo brings it all back."
    if await confirm(ui, f"Discard the work of {session.name}?", outcome, "discard"):
        done = await _changing(ui, lambda: review.discard(ui.core, find_session(session.id)))
        ui.show_notes(done["notes"])
        offer_undo(ui, session, "discard", f"Discarded the work of {session.name}.")


async def drop(ui: Ui, path: str, line: int | None = None, seen: str | None = None) -> None:
    """Take a file, or the hunk that holds a line of it, out of the selected session's work."""
    session = ui.session
    dropped = await _changing(
        ui, lambda: review.drop(ui.core, find_session(session.id), [path], line, seen)
    )
    ui.show_notes(dropped["notes"])
    offer_undo(ui, session, "drop", f"Dropped {'a hunk of ' * (line is not None)}{path}.")


async def revert(ui: Ui, checkpoint_id: int, when: str) -> None:
    session = ui.session
    outcome = (
        "Its files go back to how they were then. Commits stay, and so does a checkpoint of now."
    )
    if await confirm(ui, f"Revert {session.name} to {when}?", outcome, "revert"):
        reverted = await _changing(
            ui, lambda: history.revert(ui.core, find_session(session.id), checkpoint_id)
        )
        ui.show_notes(reverted["notes"])
        files = reverted["files"]
        news = f"Reverted {count(len(files), 'file')}." if files else "Nothing had changed since."
        offer_undo(ui, session, "revert", news)


async def take_back(ui: Ui, session: SessionInfo) -> None:
    """Undo a session's last step, and say so."""
    try:
        undone = await _changing(ui, lambda: review.undo_step(ui.core, find_session(session.id)))
    except BuiltOn as refusal:
        if refusal.step not in LANDINGS:
            raise
        return await _offer_reversal(ui, session, refusal.problem)
    ui.show_notes(undone.notes)
    return ui.flash(f"Undid the {undone.step} of {session.name}.")


async def take_back_all(ui: Ui, sessions: Sequence[SessionInfo], step: str) -> None:
    """Undo what was approved together. What cannot be undone so is left to the undo key, singly."""

    def undo_each() -> tuple[list[SessionInfo], list[str]]:
        left, notes, before = list(sessions), [], 0
        # Stacked work lands out of order, so one may be refused until another has gone.
        while len(left) != before:
            before = len(left)
            for session in left[::-1]:
                with suppress(ThurboxError):
                    row = find_session(session.id)
                    if (last := last_step(row.id)) and last.kind == step:
                        notes += review.undo_step(ui.core, row).notes
                        left.remove(session)
        return left, notes

    ui.flash(f"Undoing the {step} of {name_or_count(sessions)}…")
    left, notes = await _changing(ui, undo_each)
    ui.show_notes(list(dict.fromkeys(notes)))
    ui.undoable += [Undo(step, partial(take_back, ui, session)) for session in left]
    if not left:
        ui.flash(f"Undid the {step} of {name_or_count(sessions)}.")
    else:
        undone = f"Undid {len(sessions) - len(left)} of {len(sessions)}."
        ui.flash(f"{undone} Each press of {ui.keymap.face('undo')} tries one of the rest.")


async def _offer_reversal(ui: Ui, session: SessionInfo, problem: str) -> None:
    outcome = f"{problem}. A new commit can take this work out again, if the check passes."
    if await confirm(ui, f"Revert the landing of {session.name}?", outcome, "revert"):
        ui.flash(f"Reverting {session.name}…")
        done = await ui.call(lambda: review.reverse_landing(ui.core, find_session(session.id)))
        changed(ui)
        ui.show_notes(done.notes)
        offer_undo(ui, session, "revert", done.summary)


def offer_undo(ui: Ui, session: SessionInfo, step: str, news: str) -> None:
    """Say what was done, and let the undo key take it back."""
    ui.undoable.append(Undo(step, lambda: take_back(ui, session)))
    ui.flash(f"{news} Press {ui.keymap.way_to('undo')} to undo.")


async def _changing(ui: Ui, op: Callable[[], T]) -> T:
    ui.let_keys_pass()
    try:
        async with ui.undo_lock:
            return await ui.change(op)
    finally:
        changed(ui)


def changed(ui: Ui) -> None:
    """Have the Review view read the work again."""
    if ui.app.main.view_name == "review":
        ui.perform("reload")


async def _open(ui: Ui) -> None:
    session = ui.session
    await ui.app.main.switch("review")
    ui.view.insist_on(session.id)
