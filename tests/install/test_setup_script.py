"""What .setup.sh asks of each package manager, which here is a double."""

import shutil
import subprocess

import pytest

from tests.install.releases import CHECKOUT

ASKED = {
    "brew": "install gh gnupg iproute2 node openssh pinentry shellcheck tmux vim",
    "dnf": "install -y ShellCheck gh gnupg2 iproute npm openssh-clients openssh-server pinentry"
    " tmux vim-enhanced",
    "pacman": "-S --needed --noconfirm github-cli gnupg iproute2 npm openssh pinentry shellcheck"
    " tmux vim",
    "apk": "add github-cli gnupg iproute2 npm openssh-client openssh-server pinentry shellcheck"
    " tmux vim",
}
PACKAGES = (
    *("tmux", "vim", "npm", "openssh-client", "openssh-server", "iproute2"),
    *("gh", "gpg", "gpg-agent", "pinentry-curses", "shellcheck"),
)


@pytest.mark.parametrize("manager", ASKED)
def test_each_manager_is_given_its_own_names(tmp_path, manager):
    for tool in ("sh", "dirname", "sort"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    for name, script in ((manager, 'echo "$@"'), ("id", "echo 0")):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    command = [CHECKOUT / ".setup.sh", "programs", "sh", *(f"missing:{p}" for p in PACKAGES)]
    said = subprocess.check_output(command, env={"PATH": str(tmp_path)}, text=True)
    assert said.strip() == ASKED[manager]
