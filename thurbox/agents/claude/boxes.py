"""Claude Code in a new box. With credentials alone, it would still begin with its onboarding."""

import json
from collections.abc import Sequence
from typing import Any

from thurbox.agents.boxes import BoxSetup
from thurbox.agents.claude import files
from thurbox.agents.host_files import read_object
from thurbox.agents.shapes import Place

_KEY = "ANTHROPIC_API_KEY"
_KEY_ENDING = 20  # characters, by which it remembers what was said of a key
_CREDENTIALS = ".credentials.json"
_FROM_KEYCHAIN = ("security", "find-generic-password", "-w", "-s", "Claude Code-credentials")
_SEEN = ("theme", "lastOnboardingVersion", "hasSeenAutoDefaultNudge")
_ACCOUNT = ("oauthAccount", "primaryApiKey", "customApiKeyResponses")
_WARNED = "skipDangerousModePermissionPrompt"


class ClaudeSetup(BoxSetup):
    def login_variables(self) -> Sequence[str]:
        # Without its address, a gateway's key would be sent to Anthropic.
        return (*self._secrets, "ANTHROPIC_BASE_URL")

    def login_files(self) -> dict[str, bytes]:
        host = self.outside.host
        if host.system == "Darwin" and not self.outside.env.get("CLAUDE_CONFIG_DIR"):
            kept = host.run(_FROM_KEYCHAIN, check=False)
            if not kept.code:
                return {f".claude/{_CREDENTIALS}": kept.stdout}
        return super().login_files()

    def trusts(self, repo: str) -> bool:
        projects = read_object(self.outside.host, _state_file(self.outside)).get("projects", {})
        return bool(projects.get(repo, {}).get("hasTrustDialogAccepted"))

    def settle(self, box: Place, trusted: Sequence[str], *, shares_login: bool) -> list[str]:
        self._write_state(box, trusted, shares_login)
        self._write_settings(box)
        return []

    @property
    def _secrets(self) -> Sequence[str]:
        return (*super().login_variables(), "ANTHROPIC_AUTH_TOKEN")

    def _write_state(self, box: Place, trusted: Sequence[str], shares_login: bool) -> None:
        users = read_object(self.outside.host, _state_file(self.outside))
        state = _only(users, *_SEEN, *(_ACCOUNT if shares_login else ()))
        state |= read_object(box.host, _state_file(box))
        # The onboarding is also where it offers to log in.
        has_file = box.host.kind(f"{files.home(box)}/{_CREDENTIALS}")
        if has_file or "primaryApiKey" in state or box.env.keys() & self._secrets:
            state["hasCompletedOnboarding"] = True
        # A key of the box's own was put there to be used. Of the user's, their answer holds.
        if (key := box.env.get(_KEY)) and not (shares_login and key == self.outside.env.get(_KEY)):
            state["customApiKeyResponses"] = {"approved": [key[-_KEY_ENDING:]]}
        for folder in trusted:
            state.setdefault("projects", {}).setdefault(folder, {})["hasTrustDialogAccepted"] = True
        box.host.write(_state_file(box), json.dumps(state, indent=2).encode())

    def _write_settings(self, box: Place) -> None:
        users = read_object(self.outside.host, f"{files.home(self.outside)}/settings.json")
        settings = _only(users, _WARNED, "theme")
        # Its own default would run commands that the user has it ask about.
        if limits := _only(users.get("permissions", {}), "defaultMode", "deny", "ask"):
            settings["permissions"] = limits
        if self.access == "full":  # The warning is to use that only in a box.
            settings[_WARNED] = True
        path = f"{files.home(box)}/settings.json"
        box.host.write(path, json.dumps(settings | read_object(box.host, path), indent=2).encode())


def _state_file(place: Place) -> str:
    return f"{place.env.get('CLAUDE_CONFIG_DIR') or place.host.home}/.claude.json"


def _only(table: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: table[key] for key in keys if key in table}


SETUP = ClaudeSetup
