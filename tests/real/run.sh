#!/bin/sh
# Run the real agent CLIs against scripted models, with no network. Arguments go to pytest.
set -eu
cd "$(dirname "$0")/../.."

if [ "$(uname)" != Linux ]; then
    echo "error: these tests need Linux, for a network namespace" >&2
    exit 1
fi

install() {
    folder=.real-agents/$1
    if [ "$(cat "$folder/installed" 2>/dev/null)" != "$2" ]; then
        mkdir -p "$folder"
        npm install --prefix "$folder" --no-audit --no-fund "$2"
        echo "$2" >"$folder/installed"
    fi
}

for file in tests/real/clis/[a-z]*.py; do
    install "$(basename "$file" .py)" "$(sed -n 's/^ *package = "\(.*\)"$/\1/p' "$file")"
done
install ccusage ccusage@20.0.24
install inspector @modelcontextprotocol/inspector@2.19.0

[ "$(id -u)" = 0 ] && options=-n || options=-Urn
case " $* " in *" tests/real/"*) ;; *) set -- tests/real "$@" ;; esac
exec unshare "$options" sh -c 'ip link set lo up && exec "$@"' sh \
    .venv/bin/python -m pytest -o addopts=--strict-markers "$@"
