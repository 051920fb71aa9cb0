# What holds a sleeping agent's pane and environment. $1 is its last screen; the rest is a program
# that only waits. In raw mode no key can end that.
printf '%s' "$1"
shift
stty raw -echo
exec "$@" >/dev/null
