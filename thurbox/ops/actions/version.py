"""thurbox's version. It has a module to itself, so that asking loads nothing else."""

from typing import TypedDict

from thurbox import __version__
from thurbox.ops.actions.framework import action


class Version(TypedDict):
    version: str


@action("version")
def get_version() -> Version:
    return Version(version=__version__)
