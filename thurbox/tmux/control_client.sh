#!/bin/sh
# Run a control client between the commands that prepare for it and clean up after it.
# Each argument is one command, already quoted.
prepare=$1 client=$2 clean_up=$3

eval "$prepare" </dev/null || exit
# tmux never lets go of a client that it has output for, so the second cat reads on once
# thurbox has been killed.
eval "exec $client" | {
    cat
    cat >/dev/null
}
eval "exec $clean_up" >/dev/null 2>&1
