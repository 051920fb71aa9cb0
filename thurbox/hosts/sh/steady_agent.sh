# thurbox_steady_agent STORE_ID: gives a forwarded ssh agent a path that lasts.
# Its own socket changes with each connection, and sessions outlive those.
thurbox_steady_agent() {
    [ -S "$SSH_AUTH_SOCK" ] || return 0
    link=${XDG_DATA_HOME:-$HOME/.local/share}/thurbox/remote/$1/ssh-agent
    (umask 077 && mkdir -p "${link%/*}") && ln -sf "$SSH_AUTH_SOCK" "$link" && SSH_AUTH_SOCK=$link
}
