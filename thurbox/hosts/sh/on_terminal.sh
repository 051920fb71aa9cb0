# PID_FILE PROGRAM [ARGUMENT...]: runs a program, with its process id in the file while it runs.
trap : INT QUIT # Those keys are the program's.
(umask 077 && mkdir -p "${1%/*}") 2>/dev/null
sh -c '{ echo $$ >"$0"; } 2>/dev/null; exec "$@"' "$@"
code=$?
rm -f "$1"
exit $code
