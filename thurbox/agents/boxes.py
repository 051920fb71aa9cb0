"""What a CLI needs in a new box to go straight to its prompt, and no more than it has outside.

A CLI's package may have a `boxes` module, whose `SETUP` says what differs for it.
"""

import posixpath
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec

from thurbox.agents.base import Agent
from thurbox.agents.equipment import Access
from thurbox.agents.shapes import Place


class BoxSetup:
    """For one session's box. Each step is safe to repeat."""

    has_own_sandbox = False  # which is made of namespaces, and so needs the box to allow those

    def __init__(self, agent: Agent, outside: Place, access: Access | None) -> None:
        """`outside` is this machine, with the user's environment."""
        self.agent, self.outside, self.access = agent, outside, access

    @property
    def needs_namespaces(self) -> bool:
        return self.has_own_sandbox and self.access != "full"

    def login_variables(self) -> Sequence[str]:
        """The variables that hold a login, or that say which service it is for."""
        return self.agent.login_variables

    def login_files(self) -> dict[str, bytes]:
        """The files of the user's login, by their path below a home."""
        found = {}
        for variable, folder, name in self.agent.login_files:
            if content := self.outside.host.read(f"{self.outside.folder(variable, folder)}/{name}"):
                found[posixpath.join(folder, name)] = content
        return found

    def trusts(self, repo: str) -> bool:
        """Whether the user has told the CLI to trust this repository of theirs."""
        return False

    def settle(self, box: Place, trusted: Sequence[str], *, shares_login: bool) -> list[str]:
        """Answer the questions of a first start, and trust these folders. Returns notes.

        `box` has the login's variables, whether they were shared or are the box's own.
        """
        return []


def box_setup_for(agent: Agent, outside: Place, access: Access | None) -> BoxSetup:
    module = f"{__package__}.{agent.adapter}.boxes"
    kind: type[BoxSetup] = (
        import_module(module).SETUP if agent.adapter and find_spec(module) else BoxSetup
    )
    return kind(agent, outside, access)
