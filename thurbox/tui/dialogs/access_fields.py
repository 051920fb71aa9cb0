"""The fields of the new-session form that say what a session may do, and what it is given."""

from collections.abc import Sequence

from thurbox.agents.equipment import LEVELS
from thurbox.ops.sessions.access.presets import Kind, McpServer, Role, Skill, list_presets
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.state.overview import SessionInfo
from thurbox.tui.dialogs.fields import Pick, PickMany
from thurbox.tui.dialogs.typing import Option
from thurbox.tui.ui import Ui

SHARED = "@"  # before a session's id, as the value of a place to work in

_LEVELS = (
    Option("", "The agent's own", "or the role's"),
    Option("read-only", "read-only", "reads and mails; changes nothing"),
    Option("ask", "ask", "asks before edits and commands"),
    Option("edit", "edit", "edits files unasked"),
    Option("full", "full", "does anything unasked"),
)
_NO_ROLE = Option("", "None")


class AccessFields:
    def __init__(self, ui: Ui) -> None:
        self._ui = ui
        self._access = Pick("Access", _LEVELS, advice="Enforced by the agent's CLI; not a sandbox")
        self._role = Pick("Role", [_NO_ROLE])
        self._servers = PickMany("MCP servers", advice="Beside your own.", suggest=_nothing)
        self._skills = PickMany("Skills", advice="Beside your own.", suggest=_nothing)
        self.fields = [self._access, self._role, self._servers, self._skills]

    async def load(self) -> None:
        """A field with nothing to choose from is left out."""
        kinds: list[Kind] = [Role, McpServer, Skill]
        found = await self._ui.read(lambda: [list_presets(kind) for kind in kinds])
        for field, entries in zip(self.fields[1:], found, strict=True):
            options = [Option(e["name"], e["name"], e.get("description", "")) for e in entries]
            field.offer([_NO_ROLE] * (field is self._role) + options)
            field.display, field.disabled = bool(entries), not entries

    def fill(self, request: SessionRequest) -> None:
        request.access = next((level for level in LEVELS if level == self._access.value), None)
        request.role = self._role.value or None
        request.mcp_server, request.skill = self._servers.values, self._skills.values


def checkout_options(sessions: Sequence[SessionInfo], host: str, repo: str) -> list[Option]:
    """The worktrees of a repository that a session could share."""
    return [
        Option(SHARED + s.id, f"Shared worktree: {s.name}", s.branch or "")
        for s in sessions
        if (s.host, s.repo_path) == (host, repo) and s.base_branch and not s.guest_of
    ]


async def _nothing(text: str) -> list[Option]:
    return []
