"""Shows all that a repository's .thurbox.toml would run, and asks whether it may."""

import json

from thurbox.config.project import WARNINGS
from thurbox.ops.project_files import CurrentProjectFile
from thurbox.tui.dialogs.reader import Reader
from thurbox.tui.look import styled
from thurbox.tui.look.styled import Part
from thurbox.tui.look.words import short_path
from thurbox.tui.ui import Ui


class TrustDialog(Reader):
    def __init__(self, ui: Ui, found: CurrentProjectFile) -> None:
        parts = [Part(short_path(found.repo), styled.BOLD), Part(" asks to run this, as you:")]
        for key, value in found.file.would_run().items():
            parts.append(Part(f"\n\n{key}", f"bold {styled.WARNING}"))
            parts += [Part(f"\n  {line}") for line in _lines(value)]
            if key in WARNINGS:
                parts.append(Part(f"\n  {WARNINGS[key]}"))
        parts.append(Part("\n\nIf any of it changes, you are asked again.", styled.MUTED))
        super().__init__(ui, "Trust this .thurbox.toml?", styled.content(parts), "trust")


def _lines(value: object) -> list[str]:
    if isinstance(value, dict):
        return [f"{key} = {json.dumps(item, ensure_ascii=False)}" for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [", ".join(_lines(entry)) for entry in value]
    if isinstance(value, bool):
        return [json.dumps(value)]
    # Blank lines could push a command out of sight.
    return [line for line in str(value).split("\n") if line.strip()]
