"""Asking the operator to let a session work in another's checkout."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import msgspec

from thurbox.ops.core import Core
from thurbox.ops.sessions.drafting import Draft, Drafter
from thurbox.ops.sessions.sharing import SharedCheckout, owner_name
from thurbox.ops.tasks.requests import ask
from thurbox.store.sessions import Session
from thurbox.store.tasks import Task


def ask_to_create(core: Core, drafter: Drafter, drafts: Sequence[Draft]) -> NoReturn:
    sessions = [
        msgspec.to_builtins([drafter.resolved_request(draft), draft.decisions]) for draft in drafts
    ]
    first = next(draft for draft in drafts if draft.shares)
    facts = _facts(first.session, first.shares, first.request.prompt)
    if others := [draft for draft in drafts if draft is not first]:
        facts["also"] = "\n".join(map(_summary, others))
    more = f", and {len(others)} more" if others else ""
    ask(core, "create", f"start {_summary(first)}{more}", facts, {"sessions": sessions})


def ask_to_run(core: Core, task: Task, draft: Draft) -> NoReturn:
    draft.session.name = draft.request.name or task.title
    facts = _facts(draft.session, draft.shares, task.description)
    ask(core, "task", f"start {_summary(draft)}", facts, {"task_id": task.id}, task_id=task.id)


def ask_to_move(
    core: Core, session: Session, share: SharedCheckout, text: str, options: Mapping[str, Any]
) -> NoReturn:
    summary = f"move {session.name} into {_place(session, [share])}"
    arguments = {"session_id": session.id, "pin": msgspec.to_builtins(share), "text": text}
    ask(
        core, "move", summary, _facts(session, [share], text), {**arguments, "options": {**options}}
    )


def _facts(
    session: Session, shares: Sequence[SharedCheckout], prompt: str | None
) -> dict[str, Any]:
    return {
        "session": session.name,
        "checkout_of": ", ".join(dict.fromkeys(map(owner_name, shares))),
        "folder": "\n".join(share.folder for share in shares),
        "access": session.access or "as its agent is configured",
        "agent": shlex.join(session.command or [session.agent, *session.agent_args]),
        "role": session.role,
        "mcp_servers": ", ".join(session.mcp_servers),
        "skills": ", ".join(session.skills),
        "prompt": prompt,
    }


def _summary(draft: Draft) -> str:
    return f"{draft.session.name} in {_place(draft.session, draft.shares)}"


def _place(session: Session, shares: Sequence[SharedCheckout]) -> str:
    where = f"the checkout of {owner_name(shares[0])}" if shares else session.repo_path
    return f"{where}, with {session.access or 'default'} access"
