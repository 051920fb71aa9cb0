"""Searching all sessions."""

from typing import Annotated

from thurbox.errors import UsageError
from thurbox.ops.actions.framework import Json, Noted, action
from thurbox.ops.core import Core
from thurbox.ops.state import search
from thurbox.store.sessions import Project


@action("search", tool="list_search_hits")
def search_sessions(
    core: Core,
    text: Annotated[str, "Plain text, in any case. It may be part of a word."],
    project: Annotated[Project | None, "Only this project's sessions."] = None,
    deleted: Annotated[bool, "The sessions in the trash too."] = False,
    limit: Annotated[int, "The most hits."] = search.DEFAULT_LIMIT,
) -> Noted[list[Json]]:
    """Search the names, branches, changed files, prompts and replies of all sessions. Names come
    first, and then the newest. `kind` is name, file, prompt or reply."""
    if limit < 1:
        raise UsageError("the limit is 1 or more")
    project_id = project.id if project else None
    hits, notes = search.search(core, text, project_id=project_id, deleted=deleted, limit=limit)
    return Noted([hit.as_object() for hit in hits], notes)
