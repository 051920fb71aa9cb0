"""The skill that teaches an agent to lead workers."""

from collections.abc import Sequence
from pathlib import Path

from thurbox.agents import registry
from thurbox.agents.shapes import Place
from thurbox.errors import ThurboxError
from thurbox.ops.core import Core

NAME = "thurbox-lead"


def skill_text() -> str:
    return Path(__file__).with_suffix(".md").read_text(encoding="utf-8")


def install_skill(core: Core, names: Sequence[str] = ()) -> list[str]:
    """Write the skill among each agent's own, and return the paths."""
    host, entries = core.host(), core.config.agents.agents
    place = Place(host, core.environment, host.home)
    folders = {
        name: registry.resolve(entries, name).skills_folder(place)
        for name in names or registry.installed(host, entries)
    }
    unable = [name for name in names if not folders[name]]
    if unable or not any(folders.values()):
        who = f"{unable[0]} has no" if unable else "no agent on PATH has a"
        raise ThurboxError(f"{who} known folder for skills; `lead-skill show` prints the text")
    paths = sorted({f"{folder}/{NAME}/SKILL.md" for folder in folders.values() if folder})
    for path in paths:
        host.write(path, skill_text().encode(), 0o644)
    return paths
