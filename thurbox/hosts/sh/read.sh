# FILE START [LIMIT]: prints a part of a file, with START as tail takes it. Exits 44 if it is none.
[ -f "$1" ] || exit 44
[ -r "$1" ] || { printf '%s: Permission denied\n' "$1" >&2; exit 1; }
case $3 in
    '') tail -c "$2" "$1" ;;
    0) ;; # macOS's head refuses this count.
    *) tail -c "$2" "$1" | head -c "$3" ;;
esac
