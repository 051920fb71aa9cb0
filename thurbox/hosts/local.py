"""This machine. Calls that are frequent skip the shell."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from thurbox.config.atomic import replace_file
from thurbox.config.paths import Paths
from thurbox.hosts.base import Host, Kind

LOCAL = "local"


class LocalHost(Host):
    name = LOCAL
    backend_type = "local-tmux"
    is_local = True

    def __init__(self, paths: Paths) -> None:
        self.socket = paths.socket
        self._data_dir = str(paths.data_dir)

    def wrap(self, argv: Sequence[str], *, terminal: bool = False) -> list[str]:
        return list(argv)

    @property
    def home(self) -> str:
        return os.path.expanduser("~")

    @property
    def data_dir(self) -> str:
        return self._data_dir

    def which(self, programs: Sequence[str]) -> dict[str, str]:
        return {name: path for name in programs if (path := shutil.which(name))}

    def kind(self, path: str) -> Kind | None:
        return "dir" if os.path.isdir(path) else "file" if os.path.exists(path) else None

    def resolve(self, path: str) -> str | None:
        try:
            folder = os.path.realpath(os.path.expanduser(path))
        except FileNotFoundError:
            return None  # It is relative to a current folder that has been deleted.
        return folder if os.path.isdir(folder) else None

    def read(self, path: str, offset: int = 0, limit: int | None = None) -> bytes | None:
        try:
            with open(path, "rb") as file:
                file.seek(offset if offset >= 0 else max(0, file.seek(0, os.SEEK_END) + offset))
                return file.read(limit)
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None

    def write(self, path: str, content: bytes, mode: int = 0o600) -> None:
        replace_file(Path(path), content, mode)

    def list_dir(self, path: str) -> list[str]:
        try:
            return sorted(os.listdir(path))
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return []

    def make_dirs(self, path: str) -> None:
        os.makedirs(path, 0o700, exist_ok=True)
