"""For a CLI that cannot be given hooks at launch: they are put in its configuration, once."""

from collections.abc import Mapping
from typing import NamedTuple

from thurbox.agents.base import Agent
from thurbox.agents.shapes import Place

# Every hook of thurbox holds this, which tells it from the user's own.
MARK = "THURBOX_HOOK"


class Edit(NamedTuple):
    """What some files must hold. None removes a file, or a folder that is empty."""

    files: Mapping[str, bytes | None]
    made: frozenset[str] = frozenset()  # parts of them that were added to hold the hooks


class Integrated(Agent):
    """A CLI whose hooks must be installed. Until then its title and screen give its state."""

    hooks = True
    hooks_inherited = True
    integrates_itself = False  # each launch installs them, as that changes no file of the user's

    def hooks_path(self, place: Place) -> str:
        raise NotImplementedError

    def with_hooks(self, place: Place, made: frozenset[str]) -> Edit:
        """The edit that installs its hooks. `made` is from the last such edit, if any."""
        raise NotImplementedError

    def without_hooks(self, place: Place, made: frozenset[str]) -> Edit:
        raise NotImplementedError

    def is_integrated(self, place: Place) -> bool:
        return MARK.encode() in (place.host.read(self.hooks_path(place)) or b"")

    def needs_integration(self, place: Place) -> bool:
        """Whether its sessions have no hooks until the user installs them."""
        return not (self.integrates_itself or self.is_integrated(place))
