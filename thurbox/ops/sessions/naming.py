"""Renaming a session, and its agent's conversation with it."""

import time

from thurbox.errors import ThurboxError
from thurbox.model import PromptStatus
from thurbox.ops import admin, policy
from thurbox.ops.agents import agent_of, place_of
from thurbox.ops.core import Core
from thurbox.ops.names import check_name, name_taken, names_in_use, set_name
from thurbox.ops.prompts import sending
from thurbox.ops.refs import require_live
from thurbox.ops.state.refresh import refresh
from thurbox.store.database import db
from thurbox.store.sessions import Session

CONFIRM_RENAME_SECONDS = 4.0


def rename_session(core: Core, session: Session, name: str) -> list[str]:
    """Give a session the user's own name, and pass that on to the agent. Returns notes."""
    admin.protect(session.project_id, "edited")
    check_name(name)
    with db.atomic():
        session = require_live(session)
        if name in names_in_use(but=session):
            raise name_taken(name)
        Session.update(name_given=True).where(Session.id == session.id).execute()
        set_name(session, name)
    return rename_conversation(core, session, name)


def rename_conversation(core: Core, session: Session, name: str) -> list[str]:
    """Pass a new name on to the CLI, where it takes one. Returns notes for the user."""
    try:
        agent, known = agent_of(core, session), session.agent_session_id
        if not agent.renames or session.title == name:
            return []
        if not (known and agent.rename(place_of(core, session), known, name)):
            inputs, level = agent.rename_inputs(name), policy.held_level(core)
            if level and (why := policy.why_out_of_reach(core, session, level)):
                return [f"the name was not typed into {agent.name}, which {why}"]
            # It starts no turn, so it need not wait for the operator after an interrupted one.
            sent = [sending.send(core, session, t, raw=True, released=True).prompt for t in inputs]
            if not sent:
                return [f"{agent.name} has no conversation to rename yet"]
            if sent[0].status == PromptStatus.QUEUED:
                return [f"{agent.name} gets the name later: {sent[0].held_reason}"]
    except ThurboxError as error:
        return [f"the name did not reach {session.agent}: {error}"]
    deadline = time.monotonic() + CONFIRM_RENAME_SECONDS
    while time.monotonic() < deadline:
        refresh(core, [session])
        if session.title == name.strip():
            return []
        time.sleep(0.1)
    return [f"{agent.name} has not confirmed the new name"]
