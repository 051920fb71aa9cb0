#!/bin/sh
# Install what the make targets need.
#
#   .setup.sh programs PROGRAM[:DEBIAN_PACKAGE]...    the system's programs
#   .setup.sh python [EXTRA]                          .venv, with thurbox in it
set -eu
cd "$(dirname "$0")"

install_packages() {
    if command -v brew >/dev/null; then
        brew install "$@"
        return
    elif command -v apt-get >/dev/null; then
        line="apt-get update -qq && apt-get install -y -qq --no-install-recommends $*"
        # The tests start an sshd of their own. Debian would also open this machine's port 22.
        case " $* " in *" openssh-server "*)
            line="mkdir -p /etc/ssh && touch /etc/ssh/sshd_not_to_be_run && $line"
            echo "The system's sshd stays off until you remove /etc/ssh/sshd_not_to_be_run." >&2
        esac
    elif command -v dnf >/dev/null; then
        line="dnf install -y $*"
    elif command -v pacman >/dev/null; then
        line="pacman -S --needed --noconfirm $*"
    elif command -v apk >/dev/null; then
        line="apk add $*"
    else
        echo "Install these with your package manager, then try again: $*" >&2
        exit 1
    fi
    echo "Installing: $*" >&2
    if [ "$(id -u)" = 0 ]; then
        DEBIAN_FRONTEND=noninteractive sh -c "$line"
    elif ! { sudo -n true 2>/dev/null || [ -t 0 ]; } || ! sudo sh -c "$line"; then
        printf 'Run this, then try again:\n    sudo sh -c "%s"\n' "$line" >&2
        exit 1
    fi
}

programs() {
    missing=
    for item; do
        PATH=$PATH:/usr/sbin:/sbin command -v "${item%%:*}" >/dev/null && continue
        if command -v apt-get >/dev/null; then item=${item#*:}; else item=${item%%:*}; fi
        missing="$missing $item"
    done
    # shellcheck disable=SC2086
    [ -z "$missing" ] || install_packages $missing
}

find_python() {
    for python in ${PYTHON:-python3 python3.14 python3.13 python3.12 python3.11}; do
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && return
    done
    return 1
}

python_environment() {
    if ! .venv/bin/python -m pip --version >/dev/null 2>&1; then
        find_python || { install_packages python3 && find_python; } || {
            echo "thurbox needs Python 3.11 or later. Install it, or name it: make PYTHON=..." >&2
            exit 1
        }
        "$python" -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
        "$python" -m venv --clear .venv
    fi
    echo "Installing thurbox into .venv" >&2
    .venv/bin/python -m pip install --quiet --disable-pip-version-check --editable ".${1:+[$1]}"
    .venv/bin/python -m compileall -q thurbox
}

case $1 in
    programs) shift && programs "$@" ;;
    python) python_environment "${2-}" ;;
esac
