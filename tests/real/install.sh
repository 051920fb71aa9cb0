#!/bin/sh
# Installs a package of npm in .real-agents/NAME, unless it is there: install.sh NAME [PACKAGE]
# Without PACKAGE, it is the one that clis/NAME.py pins.
set -eu
cd "$(dirname "$0")/../.."
folder=.real-agents/$1
package=${2:-$(sed -n 's/^ *package = "\(.*\)"$/\1/p' "tests/real/clis/$1.py")}
[ "$(cat "$folder/installed" 2>/dev/null)" != "$package" ] || exit 0
mkdir -p "$folder"
npm install --prefix "$folder" --no-audit --no-fund "$package"
echo "$package" >"$folder/installed"
