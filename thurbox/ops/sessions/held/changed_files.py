"""The files that a command names, and that a session with less than full rights has changed."""

import difflib
import hashlib
import os
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from thurbox.hosts.base import Host
from thurbox.ops.core import Core
from thurbox.ops.sessions.held.lookup import File, files_at
from thurbox.ops.sessions.held.named_paths import named_paths
from thurbox.ops.sessions.held.places import Place
from thurbox.ops.sessions.unasked import Workplaces
from thurbox.store.sessions import Session

_LONGEST_SHOWN = 200_000


class ChangedFile(NamedTuple):
    name: str  # from the top of its checkout
    digest: str  # of its repository, its name and its bytes
    diff: str
    suspects: list[Session]


def changed_files(
    core: Core, host_name: str, folder: str, command: str, variables: Mapping[str, str]
) -> list[ChangedFile]:
    """Look at what a command names, if it runs in `folder` with these variables."""
    host, workplaces = core.host(host_name), Workplaces(host_name)

    @cache
    def place_at(top: str) -> Place:
        return Place(core, host, workplaces, top)

    def place_of(path: str) -> Place | None:
        top = workplaces.top_of(path)
        return place_at(top) if top not in (None, path) and place_at(top).suspects else None

    named = named_paths(command, folder, {"HOME": host.home, **variables})
    if not (named := list(filter(place_of, named))):
        return []
    files = files_at(host, named)
    names: dict[Place, set[str]] = {}
    # A link on the way to a file can change what runs, as can the file that it leads to.
    for part in {part for file in files for part in (file.real, *file.links)}:
        if place := place_of(part):
            names.setdefault(place, set()).add(part.removeprefix(f"{place.top}/"))
    changed = {f"{p.top}/{name}": p for p, each in names.items() for name in p.changed(each)}
    return [
        _described(host, places[0], file)
        for file in files
        if (places := [changed[part] for part in (file.real, *file.links) if part in changed])
    ]


def _described(host: Host, place: Place, file: File) -> ChangedFile:
    """The digest and the diff come from one reading, so consent is for what was shown."""
    path, _, real = file
    name = path.removeprefix(f"{place.top}/")
    target = real.removeprefix(f"{place.top}/")
    content = (host.read(real) if host.kind(real) == "file" else None) or b""
    digest = hashlib.sha256(os.fsencode(f"{place.repo}\0{name}\0{target}\0") + content).hexdigest()
    heading = name if target == name else f"{name}, a link to {target}"
    if len(content) > _LONGEST_SHOWN:
        return ChangedFile(
            name, digest, f"{heading}: too long to show; read {path}", place.suspects
        )
    before, after = (
        text.decode(errors="replace").removesuffix("\n").split("\n") if text else []
        for text in (os.fsencode(place.original(target)), content)
    )
    # With nothing to compare it to but itself, the whole file is the change.
    lines = difflib.unified_diff([] if before == after else before, after, lineterm="")
    return ChangedFile(name, digest, "\n".join([heading, *list(lines)[2:]]), place.suspects)
