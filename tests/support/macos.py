"""Making a world look like macOS to thurbox, as far as Apple's published sources describe it."""

import os
import shutil
import sys
import unicodedata
from contextlib import suppress

# Each refuses what Apple's program refuses, and answers in its format.
PROGRAMS = {
    "uname": "echo Darwin",
    # Its -E is the `e` of Linux's, and it shows "??" for no terminal.
    "ps": """
        for word; do
            shift
            case $word in
                -E) set -- "$@" e ;;
                -A | -ww | -o | -p | [0-9]*) set -- "$@" "$word" ;;
                pid= | ppid= | pgid= | stat= | tty= | etime= | command=) set -- "$@" "$word" ;;
                *) echo "ps: $word is not known to work on macOS" >&2; exit 1 ;;
            esac
        done
        REAL "$@" | sed 's/ ? / ?? /'
    """,
    "head": """
        [ "$1 $2" != "-c 0" ] || { echo "head: illegal byte count -- 0" >&2; exit 1; }
        exec REAL "$@"
    """,
    "wc": """printf '%8s\\n' "$(REAL "$@")\"""",
    "df": """
        echo 'Filesystem   1024-blocks      Used Available Capacity  Mounted on'
        echo 'map auto 2 home  482797652 310219412 139574208    69%    /Volumes/My 100% disk'
    """,
    "netstat": """
        echo 'Active Internet connections (including servers)'
        echo 'Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)'
        echo 'tcp4       0      0  192.168.1.5.52144      17.57.146.20.5223      ESTABLISHED'
        echo 'tcp46      0      0  *.20010                *.*                    LISTEN     '
        echo 'tcp4       0      0  127.0.0.1.20011        *.*                    LISTEN     '
        echo 'tcp6       0      0  fe80::1%lo0.20012      *.*                    LISTEN     '
    """,
}


def install_programs(world):
    """Every exec host of the world then takes itself for a Mac."""
    for name, script in PROGRAMS.items():
        if sys.platform == "darwin" and name == "ps":
            continue
        path = world.bin / name
        path.write_text(f"#!/bin/sh\n{script.replace('REAL', shutil.which(name) or name)}\n")
        path.chmod(0o755)


def ignore_case(monkeypatch, top):
    """Below `top`, this process finds a file under any case or encoding of its name, as on APFS."""
    list_dir, top = os.listdir, f"{top}/"

    def fold(name):
        return unicodedata.normalize("NFD", name).lower()

    def stored(path):
        if not (isinstance(path, str) and path.startswith(top)):
            return path
        found = top
        for name in path.removeprefix(top).split("/"):
            with suppress(OSError, StopIteration):
                name = next(other for other in list_dir(found) if fold(other) == fold(name))
            found = os.path.join(found, name)
        return found

    def tolerant(call):
        return lambda path, *args, **options: call(stored(path), *args, **options)

    for name in ("stat", "lstat", "scandir", "listdir"):
        monkeypatch.setattr(os, name, tolerant(getattr(os, name)))
