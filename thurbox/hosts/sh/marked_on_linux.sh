# VARIABLE LIMIT: prints a path in /proc for each process that has either. LIMIT is a pattern.
export LC_ALL=C
cd /proc || exit
grep -slF -e "$1" -- [0-9]*/environ
grep -slE -e "$2" -- [0-9]*/limits
exit 0
