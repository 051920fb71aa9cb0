"""Finding the files that a program has named on its screen."""

import posixpath
from collections.abc import Sequence

from thurbox.ops.core import Core
from thurbox.store.sessions import Session
from thurbox.tmux.windows import target


def find_files(core: Core, session: Session, key: str, names: Sequence[str]) -> dict[str, str]:
    """The absolute path of each name that is a file, seen from one of the session's windows."""
    host = core.host(session.host)
    where = ["display-message", "-p", "-t", target(key), "#{pane_current_path}"]
    (current,) = core.tmux(session.host).ask([where])
    # A shell may have moved on from the session's folder.
    folders = dict.fromkeys([(current or "").removesuffix("\n"), session.workspace, session.cwd])
    candidates = [
        (name, host.home + name[1:] if name.startswith("~/") else posixpath.join(folder, name))
        for name in dict.fromkeys(names)
        for folder in folders
        if folder and "\0" not in name
    ]
    kinds = host.kinds([path for _, path in candidates]) if candidates else []
    found = [pair for pair, kind in zip(candidates, kinds, strict=True) if kind == "file"]
    return {name: posixpath.normpath(path) for name, path in reversed(found)}
