"""The folders and the tmux socket of one installation."""

import os
import stat
import zlib
from pathlib import Path
from typing import NamedTuple

# The same folders on macOS as on Linux, so scripts and dotfiles carry over.
from platformdirs.unix import Unix

from thurbox.errors import ThurboxError

DEFAULT_SOCKET = "thurbox-py"


class Paths(NamedTuple):
    config_dir: Path
    data_dir: Path
    socket: str

    @classmethod
    def from_environment(cls) -> "Paths":
        standard = Unix("thurbox")
        config_dir = _folder("THURBOX_CONFIG_DIR", standard.user_config_dir)
        data_dir = _folder("THURBOX_DATA_DIR", standard.user_data_dir)
        socket = DEFAULT_SOCKET
        if data_dir != Path("~/.local/share/thurbox").expanduser().resolve():
            socket += f"-{zlib.crc32(os.fsencode(data_dir)):08x}"
        return cls(config_dir, data_dir, os.environ.get("THURBOX_SOCKET") or socket)

    @property
    def database(self) -> Path:
        return self.data_dir / "state.db"

    @property
    def locks(self) -> Path:
        return self.data_dir / "locks"

    @property
    def log(self) -> Path:
        return self.data_dir / "thurbox-py.log"

    def as_environment(self) -> dict[str, str]:
        """The variables that another process needs in order to reach the same installation."""
        return {
            "THURBOX_CONFIG_DIR": str(self.config_dir),
            "THURBOX_DATA_DIR": str(self.data_dir),
            "THURBOX_SOCKET": self.socket,
        }


def private_socket_folder() -> str:
    """A folder beside tmux's sockets, because a path in the data folder may be too long for one."""
    folder = f"{os.environ.get('TMUX_TMPDIR') or '/tmp'}/thurbox-{os.getuid()}"
    os.makedirs(folder, 0o700, exist_ok=True)
    found = os.lstat(folder)
    if found.st_uid != os.getuid() or found.st_mode & 0o077 or stat.S_ISLNK(found.st_mode):
        raise ThurboxError(f"{folder} is not private to you; remove it, or set TMUX_TMPDIR")
    return folder


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().resolve()
