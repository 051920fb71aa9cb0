"""Commands for agents' requests, shared worktrees, roles, MCP servers and skills."""

from collections.abc import Callable

from thurbox.ops.actions import prompts
from thurbox.ops.actions.requests import list_requests
from thurbox.ops.refs import find_session
from thurbox.ops.sessions.access.presets import Kind, McpServer, Role, Skill
from thurbox.tui.dialogs.access_fields import SHARED, checkout_options
from thurbox.tui.dialogs.fields import Pick
from thurbox.tui.dialogs.form import Form
from thurbox.tui.dialogs.paragraphs import Paragraphs
from thurbox.tui.dialogs.presets import PresetList
from thurbox.tui.dialogs.request import RequestCard
from thurbox.tui.dialogs.typing import Option
from thurbox.tui.ui import Ui, Unavailable


async def requests(ui: Ui) -> None:
    """Show the waiting requests one card after another, the selected session's first."""
    if not (waiting := await ui.read(lambda: list_requests(ui.core))):
        raise Unavailable("no agent is waiting for an approval")
    selected = ui.view.session and ui.view.session.id
    follows = False
    while waiting:
        first = min(waiting, key=lambda request: request["from_session_id"] != selected)
        if not await ui.ask(RequestCard(ui, first, len(waiting) - 1, follows=follows)):
            return
        waiting, follows = await ui.read(lambda: list_requests(ui.core)), True


async def share(ui: Ui) -> None:
    session, core = ui.session, ui.core
    others = [
        s for s in ui.overview.sessions.values() if s.id not in (session.id, session.guest_of)
    ]
    options = checkout_options(others, session.host, session.repo_path)
    if session.guest_of and session.base_branch:
        options.append(Option(session.id, "Its own worktree"))
    if not options:
        raise Unavailable("no other session has a worktree of this repository")
    place = Pick("Where", options, advice="It restarts there, in the same conversation")
    prompt = Paragraphs("Prompt", "", "What should it do there? Optional")

    def prepare() -> Callable[[], object]:
        checkout, text = place.value.removeprefix(SHARED), prompt.value

        def move() -> object:
            row = find_session(session.id)
            if text.strip():
                return prompts.send(core, row, text, checkout=checkout)
            prompts.move(core, row, checkout)
            return row

        return move

    if await ui.ask(Form(ui, f"Move {session.name}", "move", [place, prompt], prepare)):
        ui.flash(f"Moved {session.name}.")


async def roles(ui: Ui) -> None:
    await _edit(ui, Role)


async def mcp_servers(ui: Ui) -> None:
    await _edit(ui, McpServer)


async def skills(ui: Ui) -> None:
    await _edit(ui, Skill)


async def _edit(ui: Ui, kind: Kind) -> None:
    await ui.ask(PresetList(ui, kind))
