# STORE_ID NEW_MARK: prints the user's home, their data folder, the system's name and the machine's
# identity, with a NUL after each. It follows machine.sh.
cd 2>/dev/null || { echo "its HOME, '$HOME', is not a folder; set HOME to a writable one" >&2 && exit 1; }
home=$(pwd -P)
printf '%s\0' "$home" "${XDG_DATA_HOME:-$home/.local/share}" "$(uname -s)" "$(thurbox_machine "$@")"
