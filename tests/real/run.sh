#!/bin/sh
# Run the real agent CLIs against scripted models, with no network. Arguments go to pytest.
set -eu
cd "$(dirname "$0")/../.."

if [ "$(uname)" != Linux ]; then
    echo "error: these tests need Linux, for a network namespace" >&2
    exit 1
fi

for file in tests/real/clis/[a-z]*.py; do
    tests/real/install.sh "$(basename "$file" .py)"
done
tests/real/install.sh ccusage ccusage@20.0.24
tests/real/install.sh inspector @modelcontextprotocol/inspector@2.19.0

[ "$(id -u)" = 0 ] && options=-n || options=-Urn
case " $* " in *" tests/real/"*) ;; *) set -- tests/real "$@" ;; esac
exec unshare "$options" sh -c 'ip link set lo up && exec "$@"' sh \
    .venv/bin/python -m pytest -o addopts=--strict-markers "$@"
