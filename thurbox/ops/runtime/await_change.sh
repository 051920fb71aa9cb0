# CHECKS PAUSE SEEN JOURNAL SPOOL LISTING...: waits for a change in all that a look reads.
# Prints the new checksum, or nothing if after so many checks it is still the one that was seen.
checks=$1 pause=$2 seen=$3 journal=$4 spool=$5
shift 5
while [ $((checks -= 1)) -ge 0 ]; do
    # A call is news until it is settled.
    for call in "$spool"/*.*; do
        case $call in *.new | *.taken | *.answer | *.unheard) seen= ;; esac
    done
    checksum=$({ ls -lni "$journal"*; "$@"; } 2>&1 | cksum) || exit
    [ "$checksum" = "$seen" ] || { printf %s "$checksum"; exit; }
    sleep "$pause" 2>/dev/null || sleep 1
done
