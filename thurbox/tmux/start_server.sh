#!/bin/sh
# Run the command that starts a tmux server, with room for many open files.
# With too few, every new client hangs from about 245 windows on.

# POSIX names only ulimit -f, but dash, busybox and bash all have these.
# shellcheck disable=SC3045
{ [ "$(ulimit -S -n)" -ge 10240 ] || ulimit -S -n 10240 || ulimit -S -n "$(ulimit -H -n)"; } 2>&-
cd / && exec "$@"
