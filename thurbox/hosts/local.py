"""This machine, whose files are reached with no shell."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from thurbox.config.atomic import replace_file
from thurbox.config.paths import Paths
from thurbox.errors import ThurboxError
from thurbox.hosts.base import Entry, Host, Kind
from thurbox.hosts.search_path import is_project, without

LOCAL = "local"


class LocalHost(Host):
    name = LOCAL
    backend_type = "local-tmux"
    is_local = True

    def __init__(self, paths: Paths) -> None:
        self.socket = paths.socket
        self._data_dir = str(paths.data_dir)
        self._writable = frozenset([self._data_dir])
        # For the user's git hooks, which may need the tools of the user's own checkout.
        self.users_path = ":".join(self.own_entries(os.environ.get("PATH", os.defpath)))

    def distrust(self, folders: Iterable[str]) -> None:
        """Take no more programs from these folders, which an agent may be able to write."""
        home = os.path.realpath(self.home)
        self._writable |= {folder for folder in folders if is_project(folder, home)}
        path = os.environ.get("PATH", os.defpath)
        if (own := ":".join(self.own_entries(path)) or os.defpath) != path:
            os.environ["PATH"] = own

    def own_entries(self, search_path: str, also_writable: Iterable[str] = ()) -> list[str]:
        """The entries of a PATH from which thurbox may take programs."""
        return without(search_path, self._writable.union(also_writable))

    def wrap(self, argv: Sequence[str], *, terminal: bool = False) -> list[str]:
        return list(argv)

    @property
    def home(self) -> str:
        return os.path.expanduser("~")

    @property
    def system(self) -> str:
        return os.uname().sysname

    @property
    def data_dir(self) -> str:
        return self._data_dir

    def which(self, programs: Sequence[str]) -> dict[str, str]:
        return {name: path for name in programs if (path := shutil.which(name))}

    def kinds(self, paths: Sequence[str]) -> list[Kind | None]:
        return [
            "dir" if os.path.isdir(path) else "file" if os.path.exists(path) else None
            for path in paths
        ]

    def entries(self, folders: Sequence[str], limit: int | None = None) -> list[Entry]:
        return list(islice(chain.from_iterable(map(_entries, folders)), limit))

    def read(self, path: str, offset: int = 0, limit: int | None = None) -> bytes | None:
        try:
            with open(path, "rb") as file:
                file.seek(offset if offset >= 0 else max(0, file.seek(0, os.SEEK_END) + offset))
                return file.read(limit)
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None

    def write(self, path: str, content: bytes, mode: int = 0o600) -> None:
        replace_file(Path(path), content, mode)

    def make_dirs(self, path: str) -> None:
        os.makedirs(path, 0o700, exist_ok=True)

    def move(self, source: str, target: str) -> None:
        if os.path.lexists(target):
            raise ThurboxError(f"{target} already exists")
        self.make_dirs(os.path.dirname(target))
        # To another disk, shutil.move would part hard links, and fail on a socket.
        self.run(["mv", source, target], timeout=None)

    def remove(self, *paths: str) -> None:
        for path in paths:
            with suppress(OSError):
                os.unlink(path)
        # Folders go to rm: a hundred thousand files would keep a dashboard's Python busy.
        super().remove(*filter(os.path.lexists, paths))

    def free_bytes(self, path: str) -> int:
        return shutil.disk_usage(path).free

    def _without_links(self, path: str) -> str | None:
        try:
            folder = os.path.realpath(os.path.expanduser(path))
        except FileNotFoundError:
            return None  # It is relative to a current folder that has been deleted.
        return folder if os.path.isdir(folder) else None


def _entries(folder: str) -> Iterator[Entry]:
    unreadable = (FileNotFoundError, NotADirectoryError, PermissionError)
    with suppress(*unreadable), os.scandir(folder) as found:
        for entry in found:
            is_link = entry.is_symlink()
            # For a link, the entry's own answer raises where the target is out of reach.
            yield Entry(entry.path, os.path.isdir(entry) if is_link else entry.is_dir(), is_link)
