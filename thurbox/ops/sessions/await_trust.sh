# What the pane of a session shows until its project is trusted. $1 is the project's path.
printf '%s\n' "This project's .thurbox.toml is not trusted yet." \
    "It can run commands as you, so read it first. Then trust it in the dashboard, or with" \
    "  thurbox-cli project trust $1"
stty -echo
exec cat >/dev/null
