# Joins standard input and output to port $1, until either side ends. Only bash has /dev/tcp.
# shellcheck disable=SC3025
exec 3<>"/dev/tcp/localhost/$1" || exit
{ cat; kill $$; } <&0 >&3 2>/dev/null &
exec cat <&3
