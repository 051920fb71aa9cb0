"""Commands that send prompts and mail, and show their queues."""

from thurbox.ops.actions.prompts import continue_all
from thurbox.tui.dialogs.mail import MailDialog, write_to
from thurbox.tui.dialogs.prompt import PromptForm
from thurbox.tui.dialogs.queue import QueueDialog
from thurbox.tui.look.sessions import name_or_count
from thurbox.tui.ui import Ui, Unavailable


async def prompt(ui: Ui) -> None:
    sessions = ui.targets
    if sent := await ui.ask(PromptForm(ui, sessions)):
        who, reason = name_or_count(sessions), sent[0]["held_reason"]
        if len(sent) > 1:
            ui.flash(f"Queued for {who}. Each gets it as soon as it can.")
        elif sent[0]["queued"]:
            ui.flash(f"Queued for {who}" + (f": {reason}." if reason else "."))
        else:
            ui.flash(f"Sent to {who}.")


async def queue(ui: Ui) -> None:
    await ui.ask(QueueDialog(ui, ui.session))


async def mail(ui: Ui) -> None:
    await ui.ask(MailDialog(ui, ui.session))


async def write_mail(ui: Ui) -> None:
    session = ui.session
    if await write_to(ui, session):
        ui.flash(f"Mailed {session.name}.")


async def go_on(ui: Ui) -> None:
    if not (results := await ui.change(lambda: continue_all(ui.core))):
        raise Unavailable("no session has failed or was interrupted")
    told = {result["session_id"] for result in results if not result["error"]}
    if sessions := [s for s in ui.overview.sessions.values() if s.id in told]:
        ui.flash(f"Told {name_or_count(sessions)} to go on.")
    notes = []
    for result in results:
        if result["error"]:
            notes.append(f"{result['session_name']} was not told: {result['error']}")
        elif result["queued"] and (why := result["held_reason"]):
            notes.append(f"the prompt for {result['session_name']} is queued: {why}")
    ui.show_notes(notes)
