#!/bin/sh
# Runs a command where a container runtime can neither change this machine nor reach a network.
# Needs root, cgroup v1 and iproute2. All that the command starts ends with it, and so does its
# scratch folder, $BOX_STATE.
set -eu
controllers="cpu cpuacct cpuset memory devices freezer blkio pids"

# New namespaces, and new cgroups below the caller's, so that its limits still hold.
enter() {
    groups='' state=$(mktemp -d /tmp/boxes.XXXXXX)
    trap 'rm -rf "$state"; find $groups -depth -type d -exec rmdir {} +' EXIT
    trap exit INT TERM
    for name in $controllers; do
        parent=/sys/fs/cgroup/$name$(sed -n "s/^[0-9]*:$name://p" /proc/self/cgroup)
        mkdir "$parent/boxes$$" && groups="$groups $parent/boxes$$"
        [ "$name" != cpuset ] || cp "$parent/cpuset.cpus" "$parent/cpuset.mems" "$parent/boxes$$"
    done
    # shellcheck disable=SC2016
    BOX_STATE=$state sh -c 'for group in $0; do echo $$ >$group/cgroup.procs; done; exec "$@"' "$groups" \
        unshare --net --mount --pid --ipc --uts --cgroup --mount-proc --kill-child sh "$0" "$@"
}

isolate() {
    ip link set lo up
    for path in /run /var/lib /var/log; do mkdir -p "$state$path" && mount -n --bind "$state$path" $path; done
    umount -nRl /sys && mount -t sysfs sysfs /sys && mount -t tmpfs tmpfs /sys/fs/cgroup
    for name in $controllers; do mount --mkdir -t cgroup -o "$name" cgroup "/sys/fs/cgroup/$name"; done
    # The kubelet would set these for the whole machine. It gets files that already hold its values.
    for path in /proc/sys/kernel /proc/sys/vm /proc/sys/fs; do mount --bind -o ro $path $path; done
    for pair in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
        kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
        echo "${pair#*=}" >"/run/${pair##*/}" && mount --bind "/run/${pair##*/}" "/proc/sys/${pair%=*}"
    done
}

if [ -z "${BOX_STATE:-}" ]; then
    enter "$@"
else
    state=$BOX_STATE
    isolate
    "$@"
fi
