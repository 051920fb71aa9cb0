# Usage: FOLDER LOG PROGRAM [ARGUMENT...]
# Runs a program that may start hooks or ask for a passphrase.
cd "$1" || exit
log=$2
shift 2
# pinentry draws on whichever terminal this names, even one that a dashboard is using.
unset GPG_TTY
if [ -t 0 ]; then
    GPG_TTY=$(tty)
    export GPG_TTY
fi
mkdir -p "${log%/*}"
# To a file, since a daemon that a hook starts would hold a pipe open for ever.
exec "$@" >"$log" 2>&1
