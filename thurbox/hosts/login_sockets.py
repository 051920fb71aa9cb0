"""Links that lead running sessions to the sockets of the user's latest login."""

import os
import socket
import zlib
from collections.abc import Mapping
from contextlib import suppress

from thurbox.config.paths import Paths, private_socket_folder
from thurbox.hosts.loaded import before_loading

_NAMES = {
    "SSH_AUTH_SOCK": "ssh-agent",
    "VSCODE_GIT_IPC_HANDLE": "vscode-git",  # through which git asks VS Code for a password
    "VSCODE_IPC_HOOK_CLI": "vscode-cli",
    "SWAYSOCK": "sway",
    "I3SOCK": "i3",
}
_LONGEST_PATH = 103  # bytes, on macOS
_BEFORE = ".before"


class LoginSockets:
    """The sockets of one program's login, and the links by which sessions reach them."""

    def __init__(self, paths: Paths, environment: Mapping[str, str]) -> None:
        self._paths = paths
        # A session may have started an ssh-agent of its own, which is not for the others.
        login = {} if "THURBOX_SESSION" in environment else _sockets_of_login(environment)
        self._own = {name: own for name, own in login.items() if own != self._link(name)}

    def take_over(self) -> None:
        """Lead the links to this login, since the user is at work in it."""
        for name, own in self._own.items():
            link = self._link(name)
            if os.path.realpath(link) != os.path.realpath(own) and _answers(own):
                if _answers(link):
                    _point(link + _BEFORE, os.path.realpath(link))
                _point(link, own)
            # So the ssh connections that this program leaves open follow the next login too.
            if os.path.exists(link) and os.environ.get(name) == own:
                os.environ[name] = link

    def mend(self) -> None:
        """Lead each link that leads nowhere to this one, or else to the one before."""
        for name in _NAMES:
            link = self._link(name)
            if (name in self._own or os.path.islink(link)) and not _answers(link):
                others = filter(None, [self._own.get(name), os.path.realpath(link + _BEFORE)])
                if living := next(filter(_answers, others), None):
                    _point(link, living)

    def linked(self, variables: Mapping[str, str]) -> dict[str, str]:
        """The links for these variables' sockets, but none for one that was set for a folder."""
        login = _sockets_of_login(variables)
        links = {name: self._link(name) for name in login if login[name] == variables.get(name)}
        return {name: link for name, link in links.items() if os.path.islink(link)}

    def _link(self, name: str) -> str:
        link = f"{self._paths.data_dir}/sockets/{_NAMES[name]}"
        if len(os.fsencode(link)) <= _LONGEST_PATH:
            return link
        return f"{private_socket_folder()}/{zlib.crc32(os.fsencode(link)):08x}"


def _sockets_of_login(environment: Mapping[str, str]) -> dict[str, str]:
    login = before_loading(environment)
    return {name: login[name] for name in _NAMES if os.path.isabs(login.get(name, ""))}


def _answers(path: str) -> bool:
    """Whether a program listens there. One that was killed leaves its socket behind."""
    with suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        probe.connect(path)
        return True
    return False


def _point(link: str, target: str) -> None:
    os.makedirs(os.path.dirname(link), 0o700, exist_ok=True)
    os.symlink(target, draft := f"{link}.{os.urandom(4).hex()}")
    os.replace(draft, link)
