# Usage: rollout_ends.sh FOLDER TEXT BYTES. For each rollout that holds TEXT, prints three lines:
# its path, and the start of its first and of its last record.
cd "$1" 2>/dev/null || exit 0
printf '%s\0' */*/*/rollout-*.jsonl | xargs -0 grep -lsF -e "$2" -- | while read -r file; do
    first=$(head -c "$3" "$file" | head -n 1)
    last=$(tail -n 1 "$file" | head -c 100)
    printf '%s\n' "$file" "$first" "$last"
done
exit 0
