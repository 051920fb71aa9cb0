"""Commands that send prompts and mail, and show their queues."""

from thurbox.model import State
from thurbox.ops.actions.prompts import send
from thurbox.ops.prompts.queue import on_its_way
from thurbox.store.sessions import Session
from thurbox.tui.commands.shared import each
from thurbox.tui.dialogs.mail import MailDialog, write_to
from thurbox.tui.dialogs.prompt import PromptForm
from thurbox.tui.dialogs.queue import QueueDialog
from thurbox.tui.look.sessions import named
from thurbox.tui.ui import Ui, Unavailable

_GO_ON = "Your last turn ended with an error. Carry on from where you stopped."


async def prompt(ui: Ui) -> None:
    sessions = ui.targets
    if sent := await ui.ask(PromptForm(ui, sessions)):
        held = [one["held_reason"] for one in sent if one["queued"]]
        if len(sent) == 1 and held:
            ui.flash(f"Queued for {named(sessions)}" + (f": {held[0]}." if held[0] else "."))
        else:
            ui.flash(f"Sent to {named(sessions)}" + (f"; {len(held)} queued." if held else "."))


async def queue(ui: Ui) -> None:
    await ui.ask(QueueDialog(ui, ui.session))


async def mail(ui: Ui) -> None:
    await ui.ask(MailDialog(ui, ui.session))


async def write_mail(ui: Ui) -> None:
    session = ui.session
    if await write_to(ui, session):
        ui.flash(f"Mailed {session.name}.")


async def go_on(ui: Ui) -> None:
    if not (failed := [s for s in ui.overview.sessions.values() if s.state == State.FAILED]):
        raise Unavailable("no session has failed")
    held = []

    def tell(session: Session) -> None:
        earlier = on_its_way(session, _GO_ON)
        why = (
            earlier.held_reason if earlier else send(ui.core, session, _GO_ON).result["held_reason"]
        )
        if why:
            held.append(f"the prompt for {session.name} is queued: {why}")

    if told := await each(ui, failed, tell):
        ui.flash(f"Told {named(told)} to go on.")
        ui.tell(held)
