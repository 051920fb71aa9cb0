# Follows a service's command, so that its end is noticed though nothing watches.
# $1 is thurbox-cli. Any call of that looks at the windows, and starts a keeper for what follows.
code=$?
trap '' HUP
{
    # tmux knows the exit code once it has collected this shell.
    for _ in 1 2 3 4 5 6 7 8 9 10; do kill -0 $$ && sleep 0.2; done
    exec "$1" session get "$THURBOX_SESSION"
} </dev/null >/dev/null 2>&1 &
exit $code
