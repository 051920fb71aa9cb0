# Usage: sh hook.sh ADAPTER EDGE ID_KEY [DETAIL_KEY [DETAIL_VALUES]], with the CLI's JSON on stdin.
# Appends one line of identifiers to the journal. It prints nothing and never fails.
exec >/dev/null 2>&1
conversation=
detail=
IFS='
'
word='[A-Za-z0-9_.-]{1,100}'
pairs="\"$3\": ?\"$word\"|\"${4:-$3}\": ?\"(${5:-$word})\""
# Quotes inside a JSON string are escaped, so nothing in a prompt can match.
for pair in $(export LC_ALL=C; exec grep -aoE "$pairs"); do
    value=${pair%\"}
    value=${value##*\"}
    case $pair in
        \""$3"\"*) conversation=${conversation:-$value} ;;
        *) detail=${detail:-$value} ;;
    esac
done
umask 077
# Only a journal that nobody reads gets this large. The most frequent edge is spared the question.
if [ "$2" != working ] && [ "$(wc -c <"$THURBOX_JOURNAL")" -gt 4194304 ]; then
    mv -f "$THURBOX_JOURNAL" "$THURBOX_JOURNAL.old"
fi
# The first newline ends any line that a full disk cut short.
printf '\n%s %s %s %s %s %s\n' "$THURBOX_SESSION" "$THURBOX_LAUNCH" "$1" "$2" \
    "${conversation:--}" "${detail:--}" >>"$THURBOX_JOURNAL"
# An agent can begin a turn by itself, after the keeper has left. Any call of the CLI brings one.
if [ -e "$THURBOX_JOURNAL.unwatched" ] && rm "$THURBOX_JOURNAL.unwatched"; then
    thurbox-cli session get "$THURBOX_SESSION" </dev/null &
fi
exit 0
