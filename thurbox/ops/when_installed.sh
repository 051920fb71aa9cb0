# Runs one of thurbox's programs with these arguments, after any upgrade that is under way.
# installation.py writes these settings above this text. The links are joined as in PATH.
: "${thurbox_code:?}" "${thurbox_program:?}" "${thurbox_links?}" "${thurbox_seconds:?}"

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

thurbox_deadline=$(($(date +%s) + thurbox_seconds))
while [ "$(date +%s)" -lt "$thurbox_deadline" ]; do
    thurbox_found=$(first_that_runs) && exec "$thurbox_found" "$@"
    sleep 0.2
done
printf 'error: %s does not run; install thurbox again\n' "$thurbox_program" >&2
exit 1
