#!/bin/sh
# Runs a command beside a Docker daemon of its own: docker.sh CACHE COMMAND...
# CACHE holds Debian's packages, as run.sh unpacks them. The command gets DOCKER_HOST.
set -eu
[ -n "${BOX_STATE:-}" ] || exec "$(dirname "$0")/isolated.sh" "$0" "$@"
programs=$(realpath "$1")/usr state=$BOX_STATE
shift
export PATH="$programs/bin:$programs/sbin:$PATH" DOCKER_HOST=unix:///run/docker.sock

await() {
    deadline=$(($(date +%s) + 120))
    while [ "$(date +%s)" -lt $deadline ]; do "$@" >/dev/null 2>&1 && return; sleep 0.5; done
    tail -n 5 "$state"/*.log >&2
    echo "error: gave up on '$*'" >&2 && exit 1
}

# Left to themselves, they would write in /opt and /etc.
echo 'disabled_plugins = ["opt", "cri"]' >"$state/containerd.toml"
echo "{\"deprecated-key-path\": \"$state/key.json\"}" >"$state/daemon.json"
containerd --config "$state/containerd.toml" </dev/null >"$state/containerd.log" 2>&1 &
await ctr version
dockerd --config-file "$state/daemon.json" --containerd /run/containerd/containerd.sock \
    --data-root "$state/docker" --init-path "$programs/bin/tini-static" \
    --bridge none --iptables=false --ip-forward=false </dev/null >"$state/dockerd.log" 2>&1 &
await docker --config "$state" info
"$@"
