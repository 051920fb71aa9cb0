# SPOOL SECONDS: takes the new calls, and gives up on answers that have lain there that long.
# Prints the roster, a NUL, and the calls that are not over, oldest first.
cd "$1" 2>/dev/null || exit 0
[ ! -f roster ] || cat roster
printf '\0'
for call in *.new; do
    [ ! -f "$call" ] || mv "$call" "${call%.new}.taken"
done 2>/dev/null
for call in *.answer; do
    [ -f "$call" ] && [ $(($(date +%s) - $2)) -ge "$(date -r "$call" +%s)" ] &&
        mv "$call" "${call%.answer}.unheard"
done 2>/dev/null
for call in *.taken *.answer *.unheard; do
    [ ! -f "$call" ] || printf '%s\n' "$call"
done
