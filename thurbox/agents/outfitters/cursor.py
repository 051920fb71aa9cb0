"""Cursor's agent, by its documentation. It edits files unasked, so it has no level `ask`."""

from thurbox.agents.outfitter import Flag, Outfitter


class CursorOutfitter(Outfitter):
    levels = {"read-only": ("--mode", "ask"), "edit": (), "full": ("--force",)}  # noqa: RUF012
    flags = (
        Flag("-f|--force|--yolo"),
        Flag("--mode", 1, "read-only"),
        Flag("--approve-mcps|--trust", sets="extra"),
        Flag("--sandbox|--plugin-dir", 1, sets="extra"),
    )


OUTFITTER = CursorOutfitter
