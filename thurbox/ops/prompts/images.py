"""Bringing the operator's images from this machine to a session on another host.

A prompt's images are put aside when the operator writes it, and copied over when it is delivered.
By then a screenshot may be gone, and before then a box may not exist. Delivery takes only what was
put aside, so no agent can get at a file of this machine by naming it in a prompt.
"""

import hashlib
import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from thurbox.agents.images import images_in, may_name_image, paths_dropped, paths_named
from thurbox.errors import UsageError
from thurbox.hosts import desktop
from thurbox.hosts.local import LOCAL
from thurbox.ops.agents import place_of
from thurbox.ops.core import Core
from thurbox.store.boxes import Box
from thurbox.store.sessions import Session

MOST_MIB = 32
_KEPT_SECONDS = 30 * 24 * 3600


def put_aside(core: Core, text: str, typed: str | None = None) -> None:
    """Keep the images of this machine that the operator's prompt names. An agent's keeps none.

    Of a prompt that quotes an agent, `typed` is the operator's part, and only that counts.
    """
    if core.caller_id:
        return
    for line, name in paths_named(text if typed is None else typed).items():
        if path := _local_file(name):
            _keep(core, _name_aside(text, line), read_image(path))


def put_aside_for_sessions(
    core: Core, session_ids: Sequence[str], text: str, typed: str | None = None
) -> None:
    """`put_aside`, if one of these is on another host or has a box that is still being made."""
    if may_name_image(text):
        is_elsewhere = (Session.host != LOCAL) | Session.id.in_(Box.select(Box.session_id))
        if Session.select().where(Session.id.in_(session_ids), is_elsewhere).exists():
            put_aside(core, text, typed)


def with_images_there(core: Core, session: Session, text: str) -> str:
    """Copy over what was put aside for a prompt, and return it with their paths on the host."""
    place = place_of(core, session)
    if place.host.is_local or not (named := paths_named(text)):
        return text
    already_there, paths = images_in(place, text), {}
    for line, name in named.items():
        kept = _folder(core) / _name_aside(text, line)
        if line not in already_there and kept.exists():
            kept.touch()  # A schedule may need it again.
            paths[line] = copy_over(core, session, os.path.basename(name), kept.read_bytes())
    return "\n".join(paths.get(line, line) for line in text.split("\n"))


def save_clipboard_image(core: Core) -> Path | None:
    """Save the clipboard's image, for a prompt to name. None if it has none."""
    image = desktop.clipboard_image(core.host())
    return _keep(core, f"pasted-{_digest(image)}.png", image) if image else None


def copy_over(core: Core, session: Session, name: str, image: bytes) -> str:
    """Write an image among the session's own files on its host, and return its path."""
    host, plain_name = core.host(session.host), re.sub(r"[^A-Za-z0-9.]+", "-", name)[-80:]
    path = f"{host.data_dir}/sessions/{session.id}/images/{_digest(image)}-{plain_name}"
    host.write(path, image)
    return path


def dropped_here(pasted: str) -> list[str]:
    """The images of this machine that a paste names, if it is nothing but their paths."""
    paths = [_local_file(name) for name in paths_dropped(pasted)]
    return list(filter(None, paths)) if all(paths) else []


def _local_file(name: str) -> str | None:
    """The path of the file on this machine that an absolute name, or one with ~, stands for."""
    path = os.path.expanduser(name)
    return path if os.path.isabs(path) and os.path.isfile(path) else None


def read_image(path: str) -> bytes:
    try:
        if os.path.getsize(path) > MOST_MIB << 20:
            raise UsageError(f"{path} is larger than the limit of {MOST_MIB} MiB for an image")
        return Path(path).read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None


def _keep(core: Core, name: str, image: bytes) -> Path:
    """Write an image into the folder, and clear out those that are old."""
    folder = _folder(core)
    core.host().write(str(folder / name), image)
    for path in folder.iterdir():
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < time.time() - _KEPT_SECONDS:
                path.unlink()
    return folder / name


def _folder(core: Core) -> Path:
    return core.paths.data_dir / "prompt-images"


def _name_aside(text: str, line: str) -> str:
    # Without white space, which a prompt may lose on its way into the queue.
    return hashlib.sha256(os.fsencode("".join(f"{line}\0{text}".split()))).hexdigest()


def _digest(image: bytes) -> str:
    return hashlib.sha256(image).hexdigest()[:8]
