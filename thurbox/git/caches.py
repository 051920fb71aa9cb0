"""Finding the ignored folders that a package manager or a build can make again."""

import os

from thurbox.git.command import HostGit
from thurbox.git.invocation import fields
from thurbox.git.status import read_status

# A repository of its own, around a cache or inside one, may hold work: it is passed over.
_FIND = r"""
cd "$1" && shift || exit
visit() {
    [ -d "$1" ] && [ ! -L "$1" ] && [ ! -e "$1/.git/HEAD" ] && [ ! -s "$1/.git" ] || return 0
    case ${1##*/} in node_modules | .venv) cache=yes ;; *) cache= ;; esac
    if [ -f "$1/CACHEDIR.TAG" ]; then
        IFS= read -r tag <"$1/CACHEDIR.TAG"
        case $tag in "Signature: 8a477f597d28d172789f06886806bc55"*) cache=yes ;; esac
    fi
    if [ -z "$cache" ]; then
        for child in "$1"/* "$1"/.[!.]*; do visit "$child"; done
    elif [ -z "$(find "$1" -name .git -type d -prune -print)" ]; then
        printf '%s\0' "$1"
    fi
}
for folder; do visit "$folder"; done
"""


def find_caches(git: HostGit) -> list[str]:
    # In this mode git names a folder only if all that is in it is ignored and none is tracked.
    status = read_status(git, "--ignored=traditional", "-unormal", "--ignore-submodules=all")
    folders = "".join(f"./{path[:-1]}\0" for path in status.ignored if path.endswith("/"))
    argv = ["xargs", "-0", "sh", "-c", _FIND, "sh", git.folder]
    found = git.host.run(argv, stdin=os.fsencode(folders), timeout=None).text
    return [git.folder + path[1:] for path in fields(found)]
