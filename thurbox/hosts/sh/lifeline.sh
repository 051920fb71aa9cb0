# PID_FILE [SECONDS]: hangs up on the program of on_terminal.sh when standard input ends, or when
# no line has come for that long.
# Kubernetes ends the input of a program that has closed either output, so both stay open.
exec 3>&1 4>&2 >/dev/null 2>&1
hang_up() {
    kill -HUP "$(cat "$1")"
    rm -f "$1" "$1.beat"
}
if [ -n "$2" ]; then
    {
        while sleep "$2" && rm "$1.beat"; do :; done
        hang_up "$1"
    } 3>&- 4>&- &
fi
while read -r _; do true >"$1.beat"; done
[ -z "$2" ] || kill $!
hang_up "$1"
