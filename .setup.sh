#!/bin/sh
# Install what the make targets need.
#
#   .setup.sh programs PROGRAM[:DEBIAN_PACKAGE]...    the system's programs
#   .setup.sh python [EXTRA]                          .venv, with thurbox in it
set -eu
cd "$(dirname "$0")"

for manager in brew apt-get dnf pacman apk none; do
    command -v $manager >/dev/null && break
done

# Packages go by Debian's names, which the others mostly share.
package_name() {
    case $manager:$1 in
        brew:openssh-* | pacman:openssh-*) echo openssh ;;
        brew:npm) echo node ;;
        brew:python3 | pacman:python3) echo python ;;
        brew:gpg* | pacman:gpg* | apk:gpg*) echo gnupg ;;
        brew:pinentry-* | dnf:pinentry-* | pacman:pinentry-* | apk:pinentry-*) echo pinentry ;;
        pacman:gh | apk:gh) echo github-cli ;;
        dnf:gpg*) echo gnupg2 ;;
        dnf:shellcheck) echo ShellCheck ;;
        dnf:openssh-client) echo openssh-clients ;;
        dnf:iproute2) echo iproute ;;
        dnf:xvfb) echo xorg-x11-server-Xvfb ;;
        pacman:xvfb) echo xorg-server-xvfb ;;
        dnf:vim) echo vim-enhanced ;;
        *) echo "$1" ;;
    esac
}

install_packages() {
    # shellcheck disable=SC2046
    set -- $(for package; do package_name "$package"; done | sort -u)
    case $manager in
        brew) brew install "$@"; return ;;
        apt-get) line="apt-get update -qq && apt-get install -y -qq --no-install-recommends $*" ;;
        dnf) line="dnf install -y $*" ;;
        pacman) line="pacman -S --needed --noconfirm $*" ;;
        apk) line="apk add $*" ;;
        *) echo "Install these with your package manager, then try again: $*" >&2; exit 1 ;;
    esac
    # The tests start an sshd of their own. Debian would also open this machine's port 22.
    case "$manager $* " in "apt-get"*" openssh-server "*)
        line="mkdir -p /etc/ssh && touch /etc/ssh/sshd_not_to_be_run && $line"
        echo "The system's sshd stays off until you remove /etc/ssh/sshd_not_to_be_run." >&2
    esac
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
        missing="$missing ${item#*:}"
    done
    # shellcheck disable=SC2086
    [ -z "$missing" ] || install_packages $missing
}

find_python() {
    for python in ${PYTHON:-python3 python3.15 python3.14 python3.13 python3.12 python3.11}; do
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
        if [ "$manager" = apt-get ] && ! "$python" -c 'import ensurepip' 2>/dev/null; then
            install_packages "$("$python" -c 'import sys; print("python3.%d-venv" % sys.version_info[1])')"
        fi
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
