#!/bin/sh
# Run the real agent CLIs against scripted models, with no network. Arguments go to pytest.
set -eu
cd "$(dirname "$0")/../.."

if [ "$(uname)" != Linux ]; then
    echo "error: these tests need Linux, for a network namespace" >&2
    exit 1
fi

for file in tests/real/clis/[a-z]*.py; do
    name=$(basename "$file" .py)
    package=$(sed -n 's/^ *package = "\(.*\)"$/\1/p' "$file")
    folder=.real-agents/$name
    if [ "$(cat "$folder/installed" 2>/dev/null)" != "$package" ]; then
        mkdir -p "$folder"
        npm install --prefix "$folder" --no-audit --no-fund "$package"
        echo "$package" >"$folder/installed"
    fi
done

[ "$(id -u)" = 0 ] && user= || user=-Ur
case " $* " in *" tests/real/"*) ;; *) set -- tests/real "$@" ;; esac
exec unshare $user -n sh -c 'ip link set lo up && exec "$@"' sh \
    .venv/bin/python -m pytest -o addopts=--strict-markers "$@"
