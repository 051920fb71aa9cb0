# Usage: WIDTH FROM TO LAST PROGRAM [ARGUMENT...]
# Prints lines FROM to TO and LAST of what the program prints, numbered, and then their count.
# On the host, since the file may be of any size.
width=$1 from=$2 to=$3 last=$4
shift 4
"$@" | LC_ALL=C cut -b "1-$width" | LC_ALL=C awk -v from="$from" -v to="$to" -v last="$last" \
    'NR >= from && NR <= to || NR == last { print NR, $0 } END { print NR }'
