"""Cursor's access levels, by its documentation. It edits files unasked, so it has no `ask`."""

from collections.abc import Sequence

from thurbox.agents.equipment import Access
from thurbox.agents.options import Flag

LEVELS: dict[Access, Sequence[str]] = {
    "read-only": ("--mode", "ask"),
    "edit": (),
    "full": ("--force",),
}
FLAGS = (
    Flag("-f|--force|--yolo"),
    Flag("--mode", 1, "read-only"),
    Flag("--approve-mcps|--trust", sets="extra"),
    Flag("--sandbox|--plugin-dir", 1, sets="extra"),
)
