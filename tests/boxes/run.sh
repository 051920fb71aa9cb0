#!/bin/sh
# Runs the session suite in a real container and a real VM: run.sh [podman|qemu] [pytest options]
# Needs Debian and root. What it installs and builds is cached, so only the first run is slow.
set -eu
cd "$(dirname "$0")/../.."
cache=$PWD/.box-cache
case ${1:-} in podman | qemu) kinds=$1; shift ;; *) kinds="podman qemu" ;; esac
[ "$(id -u)" = 0 ] || { echo "error: the box tests build images, so run them as root" >&2; exit 1; }

install() {
    dpkg -s "$@" >/dev/null 2>&1 && return
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

# bootstrap PACKAGES TARGET: a system of this machine's own release, from its own mirror.
bootstrap() {
    # shellcheck source=/dev/null
    release=$(. /etc/os-release && echo "$VERSION_CODENAME")
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --format '$(REPO_URI)' "Release: $release" 'Identifier: Packages')
    nice -n 19 mmdebstrap --quiet --variant=apt --include="$1" "$release" "$2" "${mirror%%[[:space:]]*}"
}

prepare_podman() {
    install podman runc conmon catatonit mmdebstrap
    [ -f "$cache/base.tar" ] && return
    bootstrap tmux,git,python3-minimal,libpython3-stdlib "$cache/draft.tar"
    mv "$cache/draft.tar" "$cache/base.tar"
}

# A cloud image in all but size: it boots through the BIOS and is set up by cloud-init.
prepare_qemu() {
    install qemu-system-x86 qemu-utils openssh-client mmdebstrap syslinux syslinux-common mtools fdisk e2fsprogs
    [ -f "$cache/cloud.img" ] && return
    root=$(mktemp -d) image=$cache/draft.img
    packages=linux-image-cloud-amd64,systemd-sysv,udev,dbus,cloud-init,openssh-server,sudo,tmux,git
    bootstrap "$packages,ifupdown,isc-dhcp-client,iproute2,e2fsprogs,cloud-guest-utils,fdisk" "$root"
    chmod 755 "$root"
    rm -f "$root"/etc/ssh/ssh_host_* "$root/etc/resolv.conf" "$image"
    : >"$root/etc/machine-id"
    echo 'LABEL=root / ext4 defaults 0 0' >"$root/etc/fstab"
    echo 'datasource_list: [NoCloud]' >"$root/etc/cloud/cloud.cfg.d/90-source.cfg"
    truncate -s 2G "$image"
    printf '2048,131072,e,*\n133120,,83\n' | sfdisk -q "$image"
    mformat -i "$image@@1M" -T 131072 -h 64 -s 32 -H 2048 ::
    printf 'DEFAULT l\nLABEL l\nLINUX vmlinuz\nINITRD initrd\nAPPEND root=LABEL=root rw console=ttyS0 quiet\n' |
        mcopy -i "$image@@1M" - ::syslinux.cfg
    mcopy -i "$image@@1M" "$root"/boot/vmlinuz-* ::vmlinuz
    mcopy -i "$image@@1M" "$root"/boot/initrd.img-* ::initrd
    syslinux --offset 1048576 --install "$image"
    dd if=/usr/lib/syslinux/mbr/mbr.bin of="$image" conv=notrunc status=none
    mke2fs -q -t ext4 -L root -d "$root" -E offset=$((133120 * 512)) "$image" 1900M
    rm -rf "$root"
    mv "$image" "$cache/cloud.img"
}

mkdir -p "$cache"
install iproute2
for kind in $kinds; do "prepare_$kind"; done
for kind in $kinds; do
    # With loopback alone, so that no box can reach anything.
    unshare -n sh -c 'ip link set lo up && exec "$@"' sh nice -n 19 \
        .venv/bin/pytest --box "$kind" tests/test_anywhere.py tests/boxes/test_landing.py \
        "tests/boxes/test_$kind.py" "$@"
done
