# SOURCE TARGET: renames to a path that must not exist, since mv would move into a folder.
if [ -e "$2" ] || [ -L "$2" ]; then
    printf '%s already exists\n' "$2" >&2
    exit 1
fi
(umask 077 && mkdir -p "${2%/*}") && mv "$1" "$2"
