# Prints the user's home, their data folder and the system's name, with a NUL after each.
cd && home=$(pwd -P) && printf '%s\0' "$home" "${XDG_DATA_HOME:-$home/.local/share}" "$(uname -s)"
