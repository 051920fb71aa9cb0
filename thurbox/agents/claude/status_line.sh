# Usage: sh status_line.sh FILE [COMMAND], with Claude Code's JSON on stdin.
# Keeps the JSON in FILE, and gives it to the user's own status line, if they have one.
PATH=${THURBOX_PATH:-$PATH}
status=$(cat)
{ (umask 077 && printf '%s\n' "$status" >"$1.$$") && mv -f "$1.$$" "$1"; } 2>/dev/null
[ -n "$2" ] || exit 0
printf '%s\n' "$status" | sh -c "$2"
