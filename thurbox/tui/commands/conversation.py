"""Commands that fork, link, import or explain an agent's conversation."""

from collections.abc import Callable
from typing import Any

from thurbox.ops.actions import creating, lifecycle
from thurbox.ops.actions.framework import Json
from thurbox.ops.actions.states import explain_state
from thurbox.ops.admin import protect
from thurbox.ops.refs import find_session
from thurbox.ops.sessions import conversations
from thurbox.ops.sessions.handing_over import successors
from thurbox.store.sessions import Session
from thurbox.tui.commands.shared import reveal_new_session, show_creation_notes
from thurbox.tui.dialogs.choose import Choose
from thurbox.tui.dialogs.fields import Pick, Text
from thurbox.tui.dialogs.form import Form
from thurbox.tui.dialogs.paragraphs import Paragraphs
from thurbox.tui.dialogs.places import choose_folder
from thurbox.tui.dialogs.reader import Reader
from thurbox.tui.dialogs.typing import Option
from thurbox.tui.look import styled
from thurbox.tui.look.sessions import look_of
from thurbox.tui.look.styled import Part
from thurbox.tui.look.words import ago, short_path
from thurbox.tui.ui import Ui, Unavailable
from thurbox.tui.widgets.facts import GAP, Fact, fact_table

_PLACES = (
    Option("worktree", "New worktree", "with a copy of its uncommitted work"),
    Option("", "The same folder", "both edit the same files"),
)
_FACTS = {
    "state": "State",
    "decided_by": "Decided by",
    "error": "Error",
    "question": "Question",
    "prompts_held_because": "Prompts wait",
    "last_hook": "Last hook",
    "last_turn": "Last turn",
    "terminal_title": "Its title",
}


async def fork(ui: Ui) -> None:
    source = ui.session
    protect(source.project_id, "forked")
    session = await ui.read(lambda: find_session(source.id))
    reason = await ui.read(lambda: conversations.why_not_fork(ui.core, session))
    others = await ui.read(lambda: successors(ui.core, session))
    if reason and not others:
        raise Unavailable(reason)
    agents = [Option(source.agent, source.agent, "goes on with the conversation")] * (not reason)
    agents += [Option(other, other, "is told the task and the last messages") for other in others]
    agent = Pick("Agent", agents)
    prompt = Paragraphs("Prompt", "", "What should the fork try? Optional")
    name, place = Text("Name", "", "Named for you"), Pick("Where", _PLACES)

    def prepare() -> Callable[[], Session]:
        options: dict[str, Any] = {"name": name.value or None, "worktree": bool(place.value)}
        options["agent"] = agent.value
        options["prompt"] = prompt.value if prompt.value.strip() else None
        return lambda: show_creation_notes(ui, creating.fork_session(ui.core, session, **options))

    form = Form(
        ui, f"Fork {source.name}", "fork", [prompt, name, place, *[agent] * bool(others)], prepare
    )
    await reveal_new_session(ui, await ui.ask(form))


async def link(ui: Ui) -> None:
    source = ui.session
    session = await ui.read(lambda: find_session(source.id))
    found = await ui.read(lambda: lifecycle.list_linkable(ui.core, session))
    if chosen := await _choose(ui, f"Link {source.name} to", found, source.cwd):
        await ui.change(lambda: lifecycle.link_session(ui.core, session, chosen))
        ui.flash(f"Linked {source.name}.")


async def adopt(ui: Ui) -> None:
    host = ui.view.project.host if ui.view.project else "local"
    if not (folder := await choose_folder(ui, "Import a conversation from", host)):
        return
    found = await ui.read(lambda: creating.list_importable(ui.core, folder, host=host))
    if chosen := await _choose(ui, "Import", found, folder):
        created = await ui.change(
            lambda: creating.import_conversation(ui.core, chosen, folder, host=host)
        )
        await reveal_new_session(ui, show_creation_notes(ui, created))


async def explain(ui: Ui) -> None:
    session = ui.session
    facts = await ui.read(lambda: explain_state(ui.core, find_session(session.id)))
    rows: list[Fact] = [
        (label, " ".join(str(facts[key] or "").split())) for key, label in _FACTS.items()
    ]
    if facts["rules"]:
        rows += [GAP, ("Screen rules", [Part("agents.toml can override these", styled.MUTED)])]
    for rule in facts["rules"]:
        verdict = Part("✓ ", styled.SUCCESS) if rule["matches"] else Part("✗ ", styled.MUTED)
        rows.append(("", [verdict, Part(rule["name"])]))
    await ui.ask(
        Reader(ui, f"Why {session.name} is {look_of(session).word}", fact_table(ui.app, rows))
    )


async def _choose(ui: Ui, heading: str, found: list[Json], folder: str) -> str | None:
    if not found:
        raise Unavailable(f"{short_path(folder)} has no conversation without a session")
    options = [
        Option(c["id"], c["title"] or c["id"], f"{c['agent']} · {ago(c['updated_at'])}")
        for c in found
    ]
    return await ui.ask(Choose(ui, heading, options))
