#!/bin/sh
# with_new_tmux.sh TMUX COMMAND...: run a command with another tmux first on PATH.
# If TMUX is empty, that is the newest in conda-forge, which micromamba installs into .new-tmux.
set -eu
cd "$(dirname "$0")/../.."
tmux=$1
shift

if [ -z "$tmux" ]; then
    if ! command -v micromamba >/dev/null; then
        echo "error: install micromamba, or name a tmux: make test-new-tmux NEW_TMUX=/path/to/tmux" >&2
        exit 1
    fi
    [ -d .new-tmux/conda-meta ] && verb=update || verb=create
    micromamba "$verb" --quiet --yes --prefix "$PWD/.new-tmux" --override-channels --channel conda-forge tmux
    tmux=.new-tmux/bin/tmux
fi
if [ ! -f "$tmux" ] || [ ! -x "$tmux" ]; then
    echo "error: $tmux is not a program; give the path of a tmux" >&2
    exit 1
fi

# A folder with tmux alone, since the one that it came in may hold other programs.
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
ln -s "$(cd "$(dirname "$tmux")" && pwd)/$(basename "$tmux")" "$folder/tmux"
PATH=$folder:$PATH
echo "With $(tmux -V):"
"$@"
