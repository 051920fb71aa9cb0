"""Commands that start and stop a session's dev servers, and show their logs."""

from thurbox.ops.actions.services import start_service, stop_service
from thurbox.ops.refs import find_session
from thurbox.store.services import ACTIVE
from thurbox.tui.dialogs.services import ServicesDialog
from thurbox.tui.ui import Ui


async def toggle_services(ui: Ui) -> None:
    """Start those that do not run. If all do, stop them."""
    session = ui.session
    if session.services and all(service.status in ACTIVE for service in session.services):
        await ui.change(lambda: stop_service(ui.core, find_session(session.id)))
        ui.flash(f"Stopped {', '.join(service.name for service in session.services)}.")
        return
    rows = await ui.change(lambda: start_service(ui.core, find_session(session.id), wait=False))
    if any(row["status"] == "queued" for row in rows):
        ui.flash("They start when its setup has ended.")
    else:
        named = (row["name"] + (f" at {row['url']}" if row["url"] else "") for row in rows)
        ui.flash(f"Started {', '.join(named)}. Press {ui.keymap.way_to('services')} for the logs.")


async def services(ui: Ui) -> None:
    await ui.ask(ServicesDialog(ui, ui.session))
