# thurbox-cli for a session on another host. It leaves each call in a folder, from where the
# machine that runs thurbox takes it over its own connection. So nothing listens here.
# relay.py writes these settings above this text.
: "${data:?}" "${journal:?}" "${limit:?}" "${patience:?}" "${again:?}"
PATH=${THURBOX_PATH:-$PATH}
spool=$data/relay
umask 077

fail() { printf 'error: %s\n' "$1" >&2; exit 1; }
nap() { sleep 0.05 2>/dev/null || sleep 1; }
now() { date +%s; }
roster() { cat "$spool/roster" 2>/dev/null; }

[ -n "$THURBOX_SESSION" ] || fail "on this host, thurbox-cli works only inside a session"

words='' piped=''
for word; do
    case $word in --json) continue ;; - | --body=-) piped=yes ;; esac
    words="$words $word"
done

# A signal goes the way of a hook: at once, and whether or not the link is up.
state=${words#" session signal --state"[ =]}
case $THURBOX_LAUNCH:$state in
    ?*:working) edge=prompt ;;
    ?*:blocked) edge=blocked ;;
    ?*:done) edge='done' ;;
    ?*:idle) edge=start ;;
    *) edge= ;;
esac
if [ -n "$edge" ]; then
    if [ -f "$journal" ] && [ "$(wc -c <"$journal")" -gt 4194304 ]; then
        mv -f "$journal" "$journal.old"
    fi
    printf '\n%s\n' "$THURBOX_SESSION $THURBOX_LAUNCH - $edge - -" >>"$journal" || exit
    name=null
    while read -r session _ known; do
        [ "$session" != "$THURBOX_SESSION" ] || name=$known
    done 2>/dev/null <"$spool/roster"
    printf '{"signaled": true, "session_id": "%s", "session_name": %s, "state": "%s"}\n' \
        "$THURBOX_SESSION" "$name" "$state"
    exit
fi

case $words in " message send "* | " message reply "*) mail=yes ;; *) mail= ;; esac
terminal='' pause=''
[ -t 1 ] && terminal=yes
started=$(now)

# Renaming decides who has a call: this script, which withdraws it, or thurbox, which runs it.
withdraw() { mv "$call.new" "$call.draft" 2>/dev/null && rm -f "$call.draft"; }

leave() {
    if [ -n "$mail" ]; then : >"$call.left"; else withdraw || : >"$call.left"; fi
}

ask() {
    mkdir -p "$spool" || exit
    call=$spool/$(now)-$(od -An -N8 -tx1 /dev/urandom | tr -d ' \n')
    {
        printf '%s\0' "$THURBOX_SESSION" $(($(now) - started)) "$terminal" $# "$@" &&
            { [ -z "$piped" ] || head -c "$limit"; }
    } >"$call.draft" || exit
    trap 'leave; exit 130' HUP INT TERM
    mv "$call.draft" "$call.new" || exit
    deadline=$(($(now) + patience))
    until [ -e "$call.answer" ]; do
        nap
        [ "$(now)" -ge $deadline ] || continue
        if [ -n "$mail" ]; then
            leave
            echo "note: thurbox is not connected; the message is sent when it is" >&2
            echo '{"enqueued": true, "message_id": null, "deferred": true}'
            exit
        fi
        # Once taken it may have claimed mail, so its answer must be waited for. One that lay here
        # too long, while this was suspended, has been taken back.
        if withdraw || ! { [ -e "$call.taken" ] || [ -e "$call.answer" ]; }; then
            code=
            return
        fi
    done
    trap - HUP INT TERM
    # shellcheck disable=SC2059 # The errors come as a format, so that they fit on one line.
    { read -r code errors && printf "$errors" >&2 && cat; } <"$call.answer" >"$call.draft"
    if [ "$code" = "$again" ]; then read -r pause <"$call.draft"; else cat "$call.draft"; fi &&
        rm -f "$call.answer" || code=1
    rm -f "$call.draft"
}

while :; do
    before=$(roster)
    ask "$@"
    [ -n "$code" ] || [ -n "$pause" ] || fail "thurbox is not connected to this host; try again"
    [ -z "$code" ] || [ "$code" = "$again" ] || exit "$code"
    # It is waiting for mail. That is done here, so that none is claimed for a caller who has gone.
    deadline=$(($(now) + pause))
    while [ "$(roster)" = "$before" ] && [ "$(now)" -lt $deadline ]; do nap; nap; nap; done
done
