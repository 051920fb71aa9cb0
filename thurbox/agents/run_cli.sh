# Usage: run_cli.sh FOLDER login|plain ENV_ARGUMENT... Runs a CLI's subcommand by env, in FOLDER.
if [ "$2" = login ]; then
    PATH=$("${SHELL:-sh}" -l -c 'printenv PATH' </dev/null 2>&- | tail -n 1):$PATH
    thurbox_own_path "$PATH" && PATH=$THURBOX_PATH
fi
cd "$1" && folder=$(mktemp -d) || exit
shift 2
# Through files, as these programs exit before they have written all of their output to a pipe.
cat >"$folder/in"
env "$@" <"$folder/in" >"$folder/out"
code=$?
cat "$folder/out"
rm -r "$folder"
exit $code
