# shellcheck shell=sh
# Stands in a session's pane while its start is held back. $1 says why.
printf '%s\n' "$1"
stty -echo
exec cat >/dev/null
