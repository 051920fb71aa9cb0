# Functions that keep an agent from choosing the programs that run outside its own limits.
# shellcheck disable=SC2030,SC2031

# thurbox_pin FOLDER: if PATH has entries that the agent can write, puts before them a folder of
# links to the programs that hooks need, and that a CLI runs without asking.
thurbox_pin() {
    [ ! -e "$1" ] || (PATH=$THURBOX_PATH && rm -rf "$1") || exit
    case $THURBOX_PATH: in "$PATH":*) return 0 ;; esac
    (
        folder=$1 wide=$PATH PATH=$THURBOX_PATH
        set -- sh bash zsh env git gh ssh tmux rg bwrap socat ps thurbox-cli \
            awk basename cat cp cut date diff dirname du find grep head ls mkdir mv readlink rm \
            rmdir sed sleep sort stat stty tail tee touch tr uname uniq wc which xargs
        # Only if need be, since a version manager could then not switch them.
        for name in node npx bun deno; do
            [ "$(command -v $name)" = "$(PATH=$wide && command -v $name)" ] || set -- "$@" $name
        done
        found=$(for name; do command -v "$name"; done | grep ^/)
        IFS='
'
        set -f
        umask 077
        # shellcheck disable=SC2086
        mkdir -p "$folder" && ln -s $found "$folder" && printf '%s\n' "$PATH" >"$folder/.path"
    ) || exit
    PATH=$1:$PATH thurbox_is_pinned=yes
}

# thurbox_exec_agent PROGRAM ARGUMENT...: becomes a program of THURBOX_PATH, and takes the
# interpreter that it names from there too.
thurbox_exec_agent() {
    thurbox_program=$(PATH=$THURBOX_PATH && command -v -- "$1") || thurbox_program=$1
    shift
    set -- "$thurbox_program" "$@"
    if [ -n "$thurbox_is_pinned" ]; then
        thurbox_words=$(LC_ALL=C sed -n '1s|^#! */usr/bin/env  *\(-S  *\)*||p;q' <"$1" 2>/dev/null)
        thurbox_name=${thurbox_words%% *}
        if thurbox_program=$(PATH=$THURBOX_PATH && command -v -- "${thurbox_name:-/}") &&
            [ -f "$thurbox_program" ]; then
            set -f
            # shellcheck disable=SC2086
            set -- "$thurbox_program" ${thurbox_words#"$thurbox_name"} "$@"
        fi
    fi
    exec "$@"
}
