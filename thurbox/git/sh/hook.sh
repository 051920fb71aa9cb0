#!/bin/sh
# Stands in for one of the user's hooks, so that thurbox can hold others back.
hooks=$THURBOX_HOOKS name=${0##*/}
PATH=${THURBOX_HOOKS_PATH:-$PATH}
# The hook's own calls of git must see the user's settings, not thurbox's.
unset GIT_CONFIG_PARAMETERS THURBOX_HOOKS THURBOX_HOOKS_PATH GIT_REFLOG_ACTION
"$hooks/$name" "$@" && exit
code=$?
echo "thurbox: refused by $name" >&2
exit $code
