# thurbox_own_path PATH FOLDER...: sets THURBOX_PATH, from which thurbox takes its own programs.
# It has the absolute entries of that PATH that lie in none of the folders.
thurbox_own_path() {
    thurbox_rest=$1: THURBOX_PATH=
    shift
    while [ -n "$thurbox_rest" ]; do
        thurbox_entry=${thurbox_rest%%:*} thurbox_rest=${thurbox_rest#*:}
        case $thurbox_entry in /*) ;; *) continue ;; esac
        for thurbox_folder; do
            case $thurbox_entry/ in "$thurbox_folder"/*) continue 2 ;; esac
        done
        THURBOX_PATH=${THURBOX_PATH:+$THURBOX_PATH:}$thurbox_entry
    done
    export THURBOX_PATH
}
