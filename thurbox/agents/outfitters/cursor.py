"""Cursor's agent, by its documentation. It edits files unasked, so it has no level `ask`."""

from thurbox.agents.outfitter import Flag, Outfitter


class CursorOutfitter(Outfitter):
    levels = {"read-only": ("--mode", "ask"), "edit": (), "full": ("--force",)}  # noqa: RUF012
    flags = (
        Flag("-f|--force|--yolo"),
        Flag("--mode", 1, "ask"),
        Flag("--approve-mcps|--trust", sets_level=False),
        Flag("--sandbox|--plugin-dir", 1, sets_level=False),
    )


OUTFITTER = CursorOutfitter
