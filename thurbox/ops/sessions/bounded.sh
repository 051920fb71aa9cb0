# head|tail BYTES PROGRAM [ARGUMENT...]: runs a program, keeps only so much of each of its two
# streams, and exits as it did. Neither the host nor the link then carries what would be dropped.
bounded_end=$1 bounded_bytes=$2
shift 2
keep() (PATH=${THURBOX_PATH:-$PATH} && exec "$bounded_end" -c "$bounded_bytes")

# 3 is the real output, 4 carries the exit code, and 5 keeps the program's errors apart from this
# shell's own report of a signal.
exec 3>&1
bounded_code=$(
    {
        {
            {
                (exec "$@" 2>&5 3>&- 4>&- 5>&-)
                echo $? >&4
            } 5>&2 2>/dev/null | keep >&3
        } 2>&1 | keep >&2
    } 4>&1
)
exit "${bounded_code:-1}"
