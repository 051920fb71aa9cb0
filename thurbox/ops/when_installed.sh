# Runs one of thurbox's programs with these arguments, after any upgrade that is under way.
# installation.py writes these settings above this text. The links are joined as in PATH.
: "${thurbox_code:?}" "${thurbox_program:?}" "${thurbox_links?}" "${thurbox_seconds:?}"

# A session's PYTHONPATH may name a folder that its agent can write. It is only passed on.
if [ -n "$THURBOX_SESSION" ] && [ -n "$PYTHONPATH" ]; then
    export THURBOX_PYTHONPATH="$PYTHONPATH"
    unset PYTHONPATH
fi

# Installers put a package's programs in last, but take them out in any order.
[ -e "$thurbox_code" ] && [ -x "$thurbox_program" ] && exec "$thurbox_program" "$@"

first_that_runs() (
    unset THURBOX_SESSION
    IFS=:
    set -f
    for program in "$thurbox_program" $thurbox_links; do
        "$program" --version </dev/null >/dev/null 2>&1 && printf %s "$program" && exit
    done
    exit 1
)

own() (PATH=${THURBOX_PATH:-$PATH} && exec "$@")

thurbox_deadline=$(($(own date +%s) + thurbox_seconds))
while [ "$(own date +%s)" -lt "$thurbox_deadline" ]; do
    thurbox_found=$(first_that_runs) && exec "$thurbox_found" "$@"
    own sleep 0.2
done
printf 'error: %s does not run; install thurbox again\n' "$thurbox_program" >&2
exit 1
