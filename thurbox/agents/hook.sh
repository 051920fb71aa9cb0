# Usage: sh hook.sh ADAPTER EDGE ID_KEY [DETAIL_KEY [DETAIL_VALUES]], with the CLI's JSON on stdin.
# Appends one line of identifiers to the journal. It prints nothing and never fails.
# What a dialog asks for goes to a file of the session's own, until the turn ends.
exec >/dev/null 2>&1
PATH=${THURBOX_PATH:-$PATH}
conversation=
detail=
IFS='
'
word='[A-Za-z0-9_.-]{1,100}'
pairs="\"$3\": ?\"$word\"|\"${4:-$3}\": ?\"(${5:-$word})\""
umask 077
folder=${THURBOX_JOURNAL%/*}/sessions/$THURBOX_SESSION
calls=$folder/tool-calls
# Quotes inside a JSON string are escaped, so nothing in a prompt can match.
if [ "$2" = blocked ] && [ -d "$folder" ]; then
    found=$({ echo; cat; echo; } | tee -a "$calls" | LC_ALL=C grep -aoE "$pairs")
else
    found=$(export LC_ALL=C; exec grep -aoE "$pairs")
fi
for pair in $found; do
    value=${pair%\"}
    value=${value##*\"}
    case $pair in
        \""$3"\"*) conversation=${conversation:-$value} ;;
        *) detail=${detail:-$value} ;;
    esac
done
if [ -e "$calls" ]; then
    # With a detail, a subagent may still be asking.
    case $2$detail in
        working) echo '{}' >>"$calls" ;;
        start | prompt | done | failed* | interrupted) rm -f "$calls" ;;
    esac
fi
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
