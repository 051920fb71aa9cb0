"""Starting sessions: new ones, forks, and conversations that began outside thurbox."""

from collections.abc import Sequence
from typing import Annotated

from thurbox.hosts.local import LOCAL
from thurbox.ops.actions.framework import Json, Noted, Tell, action
from thurbox.ops.core import Core
from thurbox.ops.prompts import images
from thurbox.ops.review.from_pull_request import source_of
from thurbox.ops.sessions import conversations, creation, handing_over, sharing
from thurbox.ops.sessions.boxes.box_requests import wait_until_boxed
from thurbox.ops.sessions.creation import Created
from thurbox.ops.sessions.drafting import Drafter
from thurbox.ops.sessions.listing import session_objects
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.tasks.checkout_requests import ask_to_create
from thurbox.store.sessions import Session

Folder = Annotated[str, "The absolute path of the folder where it took place."]
HostName = Annotated[str, "A host from hosts.toml."]
AgentName = Annotated[str | None, "Only this agent's. By default, those of all."]


@action("session create")
def create_sessions(
    core: Core, requests: Sequence[SessionRequest], *, wait_for_boxes: Tell | None = None
) -> Noted[list[Json]]:
    """Start all of these sessions, or none.

    With `wait_for_boxes`, which then gets the notes, it returns only once each runs in its box.
    """
    for request in requests:
        if request.prompt and (request.wants_box or request.host != LOCAL):
            images.put_aside(core, request.prompt)
    created = _create(core, requests)
    sessions = [item.session for item in created]
    notes = [line for item in created for line in item.notes]
    if wait_for_boxes and any(request.wants_box for request in requests):
        progress = f"setting up the box; `session attach {sessions[0].id[:8]}` shows the progress"
        wait_for_boxes([*notes, progress])
        sessions = [wait_until_boxed(core, s, lambda why: wait_for_boxes([why])) for s in sessions]
        notes = []
    return Noted(session_objects(core, sessions), notes)


@action("session fork", tool="fork_session")
def fork_session(
    core: Core,
    session: Session,
    *,
    name: Annotated[str | None, "By default, after the conversation."] = None,
    worktree: Annotated[bool, "In a new worktree, with the uncommitted work."] = False,
    branch: Annotated[str | None, "The same, on a branch of this name."] = None,
    prompt: Annotated[str | None, "The fork's first prompt."] = None,
    agent: Annotated[str | None, "Hand the work to this CLI instead, with a briefing."] = None,
) -> Noted[Json]:
    """Branch a session's conversation into a new session."""
    request = conversations.fork_request(
        core, session, name=name, worktree=worktree, branch=branch, prompt=prompt, agent=agent
    )
    # A briefing for another CLI quotes the agent.
    images.put_aside_for_sessions(core, [session.id], request.prompt or "", prompt or "")
    ((fork, notes),) = _create(core, [request])
    if fork.agent != session.agent:
        notes = [*notes, *handing_over.relieve(core, session)]
    return Noted(session_objects(core, [fork])[0], notes)


@action("session import (list)", tool="list_importable_conversations")
def list_importable(
    core: Core, repo_path: Folder, *, host: HostName = LOCAL, agent: AgentName = None
) -> list[Json]:
    """List a folder's conversations that no session has, the latest first."""
    found = conversations.import_candidates(core, repo_path, host=host, agent=agent)
    return [candidate.as_object() for candidate in found]


@action("session import", tool="import_conversation", only_adds=True)
def import_conversation(
    core: Core,
    conversation: Annotated[str, "Its id or title."],
    repo_path: Folder,
    *,
    host: HostName = LOCAL,
    agent: AgentName = None,
    name: Annotated[str | None, "By default, after the conversation."] = None,
) -> Noted[Json]:
    """Make a session of a conversation that began outside thurbox."""
    with core.lock("importing").held():  # Or two at once would both find it unbound.
        found = conversations.import_candidates(core, repo_path, host=host, agent=agent)
        agent, chosen = conversations.choose(found, conversation, "import")
        request = SessionRequest(
            name=name, repo_path=chosen.cwd, host=host, agent=agent, conversation_id=chosen.id
        )
        ((session, notes),) = _create(core, [request])
    return Noted(session_objects(core, [conversations.take_title(session, chosen)])[0], notes)


def _create(core: Core, requests: Sequence[SessionRequest]) -> list[Created]:
    drafter = Drafter(core)
    sources = {n: source_of(core, each) for n, each in enumerate(requests) if each.pr is not None}
    requests = [sources[n].request if n in sources else each for n, each in enumerate(requests)]
    drafts = creation.draft_all(drafter, requests)
    if any(sharing.needs_approval(core, draft.shares) for draft in drafts):
        ask_to_create(core, drafter, drafts)
    for number, source in sources.items():
        source.settle(drafts[number])
    created = creation.create_drafted(core, drafts)
    for number, source in sources.items():
        source.follow(core, drafts[number])
    return created
