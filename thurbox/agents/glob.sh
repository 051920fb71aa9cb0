# Usage: glob.sh FOLDER PATTERN. Prints the paths that match, each followed by a NUL.
cd "$1" 2>/dev/null || exit 0
for name in $2; do
    if [ -e "$name" ]; then printf '%s\0' "$name"; fi
done
