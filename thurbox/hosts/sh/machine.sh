# thurbox_machine STORE_ID [NEW_MARK]: prints what tells this machine from any other.
# The mark lies with thurbox's files, so a new pod on the same volume is the same machine. The
# system's own id tells apart machines that share a home, as a cluster's login nodes do.
thurbox_machine() (
    link=${XDG_DATA_HOME:-$HOME/.local/share}/thurbox/remote/$1/machine
    # A link, because it is made in one step and only once.
    [ -z "$2" ] || [ -L "$link" ] || { umask 077 && mkdir -p "${link%/*}" && ln -s "$2" "$link"; }
    printf %s "$(readlink "$link") $(cat /etc/machine-id)"
) 2>/dev/null
