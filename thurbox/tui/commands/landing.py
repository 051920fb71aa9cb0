"""Approving several sessions at once, and following their work through the merge queue."""

from collections import defaultdict
from collections.abc import Sequence

from thurbox.git.moves import named
from thurbox.model import QueueStatus
from thurbox.ops.actions import review
from thurbox.ops.refs import find_session
from thurbox.ops.review import approval
from thurbox.ops.review.approval import Approval, Wish
from thurbox.ops.state.overview import SessionInfo
from thurbox.tui.commands.review import changed, offer_undo, take_back_all
from thurbox.tui.dialogs.merge_queue import MergeQueue
from thurbox.tui.dialogs.review import approve_several_form
from thurbox.tui.look.words import count
from thurbox.tui.ui import Ui, Undo

_MOST_TOLD = 4


async def merge_queue(ui: Ui) -> None:
    await ui.ask(MergeQueue(ui))


async def approve_marked(ui: Ui, sessions: Sequence[SessionInfo], how: str) -> Wish | None:
    """Ask how to approve these sessions' work, and do it in the background. Gives the answer."""
    if wish := await ui.ask(await approve_several_form(ui, sessions, how)):
        ui.marked = frozenset()
        ui.run(_approve_several(ui, [session.id for session in sessions], wish))
    return wish


async def _approve_several(ui: Ui, ids: Sequence[str], wish: Wish) -> None:
    def approve() -> list[Approval]:
        return review.approve_several(ui.core, list(map(find_session, ids)), wish, wait=False)

    ui.flash(f"Approving {count(len(ids), 'session')}…")
    await follow(ui, await ui.change(approve))


async def follow(ui: Ui, outcomes: Sequence[Approval]) -> None:
    """Wait in the background for what is queued, and say what became of each approval."""
    if queued := [each for each in outcomes if each.status == QueueStatus.QUEUED]:
        what = queued[0].session_name if len(queued) == 1 else count(len(queued), "session")
        ui.flash(f"Landing {what}… Press {ui.keymap.way_to('merge_queue')} to watch.")
        await ui.call(lambda: approval.wait_for(ui.core, queued))
        await ui.reload()
        changed(ui)
    done = [each for each in outcomes if each.approved]
    sessions = [session for each in done if (session := ui.overview.sessions.get(each.session_id))]
    if sessions and len(outcomes) == 1:
        offer_undo(ui, sessions[0], done[0].how, done[0].summary)
    elif sessions:
        ui.undoable.append(Undo(done[0].how, lambda: take_back_all(ui, sessions, done[0].how)))
        verb = "Landed" if done[0].status == QueueStatus.LANDED else "Approved"
        ui.flash(
            f"{verb} {len(done)} of {len(outcomes)}. Press {ui.keymap.way_to('undo')} to undo."
        )
    ui.show_notes(_first_few(_notes(outcomes)) if len(outcomes) > 1 else outcomes[0].notes)
    back = [e for e in outcomes if not e.approved and e.status != QueueStatus.CANCELLED]
    if back:
        lines = _first_few([each.summary for each in back])
        if any(each.entry_id for each in back):
            lines.append(f"Press {ui.keymap.way_to('merge_queue')} for more.")
        ui.app.toast("\n".join(lines), "Not landed", "error")
    if not done:
        ui.app.main.end_flash()


def _notes(outcomes: Sequence[Approval]) -> list[str]:
    """Each different note once, with the sessions that it is about."""
    names = defaultdict(list)
    for outcome in outcomes:
        for note in outcome.notes:
            names[note].append(outcome.session_name)
    return [f"{note} ({named(whose)})" for note, whose in names.items()]


def _first_few(lines: list[str]) -> list[str]:
    more = len(lines) - _MOST_TOLD
    return [*lines[:_MOST_TOLD], f"And {more} more"] if more > 1 else lines
