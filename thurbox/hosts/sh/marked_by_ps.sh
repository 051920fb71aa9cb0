# VARIABLE: prints the processes that show it, an empty line, and those with it as an argument.
# ps prints the environment (-E) as if it were more arguments. It must not leave the host.
# shellcheck disable=SC2009
export LC_ALL=C
ps -A -E -ww -o pid= -o command= | grep -F -e "$1" | awk '{ print $1 }'
echo
ps -A -ww -o pid= -o command= | grep -F -e "$1" | awk '{ print $1 }'
