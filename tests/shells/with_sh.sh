#!/bin/sh
# with_sh.sh SHELL COMMAND...: run a command with another program as both `sh` and /bin/sh.
#
# The change is a mount that only this command and its descendants see. Unlike a link on PATH,
# it also reaches `#!/bin/sh` lines, and the shells that tmux and git start.
set -eu

if [ "$(uname)" != Linux ]; then
    echo "error: replacing /bin/sh needs Linux, for a mount namespace" >&2
    exit 1
fi
shell=$(command -v "$1") || { echo "error: there is no shell $1" >&2; exit 1; }
shift
CHOSEN_SH=$(realpath "$shell")
export CHOSEN_SH

layer=$(mktemp -d)
trap 'rm -rf "$layer"' EXIT
chmod 755 "$layer"
ln -s "$CHOSEN_SH" "$layer/sh"

[ "$(id -u)" = 0 ] && options=-m || options=-Urm
# shellcheck disable=SC2016
unshare "$options" sh -c 'mount -t overlay -o "lowerdir=$1:$2" overlay "$2" && shift 2 && exec "$@"' \
    sh "$layer" "$(realpath /bin)" "$@"
