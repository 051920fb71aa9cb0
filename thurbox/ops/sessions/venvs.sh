# Functions for a script that has set THURBOX_PATH and is about to start a session's program.
# shellcheck disable=SC2030,SC2031

# thurbox_use_venv FOLDER...: activates the first virtual environment that one of these holds.
# It runs nothing of it, not even its activation script.
thurbox_use_venv() {
    for thurbox_folder; do
        # The user has chosen this one.
        case $VIRTUAL_ENV in "$thurbox_folder"/*) return 0 ;; esac
        for thurbox_name in .venv venv; do
            thurbox_venv=$thurbox_folder/$thurbox_name
            [ -f "$thurbox_venv/pyvenv.cfg" ] || continue
            # One that came with a commit is somebody else's programs.
            [ -z "$(PATH=$THURBOX_PATH && git -C "$thurbox_folder" -c core.fsmonitor= \
                ls-files -- ":(icase)$thurbox_name" 2>/dev/null)" ] || continue
            case $thurbox_venv in *:*) continue ;; esac
            PATH=$thurbox_venv/bin:$PATH
            export VIRTUAL_ENV="$thurbox_venv" THURBOX_VENV="$thurbox_venv"
            unset PYTHONHOME
            return 0
        done
    done
}
