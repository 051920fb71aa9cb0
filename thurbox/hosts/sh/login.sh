# Takes on the variables that the user's login shell sets.
thurbox_path=$PATH
command eval "$("${SHELL:-sh}" -l -c 'exec sh -c "export -p >&3"' 3>&1 >/dev/null 2>&1 </dev/null)" 2>/dev/null
# Debian's /etc/profile resets PATH, which would lose what a container's image put there.
PATH=$PATH:$thurbox_path
