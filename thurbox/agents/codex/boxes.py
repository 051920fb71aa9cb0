"""Codex in a new box, where its own sandbox may not be able to start."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from thurbox.agents.boxes import BoxSetup
from thurbox.agents.codex import files
from thurbox.agents.host_files import run_cli
from thurbox.agents.shapes import Place
from thurbox.errors import ThurboxError

_KEY = "OPENAI_API_KEY"
_LIMITS = ("sandbox_mode", "approval_policy")
_SERVICE = ("model", "model_provider", "openai_base_url")
_NO_SANDBOX = (
    "this box does not let Codex start its own sandbox, which needs user namespaces; allow those, "
    "or rely on the box alone with --access full"
)
_ASK_EACH_TIME = (
    b"Your sandbox cannot start on this machine, so every sandboxed command fails. "
    b"Ask for escalated permissions for each command from the start.\n"
)


class CodexSetup(BoxSetup):
    has_own_sandbox = True

    def login_variables(self) -> Sequence[str]:
        named = [provider.get("env_key") for provider in self._provider.values()]
        return (*super().login_variables(), *filter(None, named))

    def trusts(self, repo: str) -> bool:
        return files.trusts(self.outside, [repo])

    def settle(self, box: Place, trusted: Sequence[str], *, shares_login: bool) -> list[str]:
        config = self._write_config(box, trusted, shares_login)
        # It takes no key from the environment. One of the box's own was put there to be used.
        key, login = box.env.get(_KEY), f"{files.home(box)}/auth.json"
        is_own = key and not (shares_login and key == self.outside.env.get(_KEY))
        if is_own and "model_provider" not in config and not box.host.kind(login):
            box.host.write(login, json.dumps({_KEY: key}).encode())
        return self._without_sandbox(box) if self._sandbox_fails(box) else []

    @cached_property
    def _users_config(self) -> dict[str, Any]:
        return files.read_config(self.outside, files.home(self.outside))

    @property
    def _provider(self) -> dict[str, dict[str, Any]]:
        """The provider that the user has chosen, by its name, if they defined it themselves."""
        providers = self._users_config.get("model_providers", {})
        return {k: v for k, v in providers.items() if k == self._users_config.get("model_provider")}

    def _write_config(
        self, box: Place, trusted: Sequence[str], shares_login: bool
    ) -> dict[str, Any]:
        import tomlkit

        keys = (*_LIMITS, *(_SERVICE if shares_login else ()))
        config = {key: value for key, value in self._users_config.items() if key in keys}
        if shares_login and self._provider:
            config["model_providers"] = self._provider
        config |= files.read_config(box, files.home(box))
        for folder in trusted:
            config.setdefault("projects", {})[folder] = {"trust_level": "trusted"}
        box.host.write(f"{files.home(box)}/config.toml", tomlkit.dumps(config).encode())
        return config

    def _sandbox_fails(self, box: Place) -> bool:
        if not self.needs_namespaces:
            return False
        trial = run_cli(self.agent, box, ["sandbox", "--", "true"], check=False)
        return bool(trial.code) and b"bwrap: " in trial.stderr

    def _without_sandbox(self, box: Place) -> list[str]:
        """Leave the sandbox on, so that a command runs only if the operator approves it."""
        if self.access == "read-only":  # It may not ask, so it could not even read a file.
            raise ThurboxError(f"{self.agent.name} cannot work read-only: {_NO_SANDBOX}")
        path = f"{files.home(box)}/AGENTS.md"
        if _ASK_EACH_TIME not in (text := box.host.read(path) or b""):
            box.host.write(path, b"\n".join(filter(None, [text, _ASK_EACH_TIME])))
        return [f"{self.agent.name} will ask before every command: {_NO_SANDBOX}"]


SETUP = CodexSetup
