#!/bin/sh
# Runs the session suite in real containers, a VM and pods:
#     run.sh [podman|docker|qemu|kubernetes] [pytest options]
# `run.sh bench` runs the benchmark of 30 pods instead.
# Needs Debian and root. What it installs and builds is cached, so only the first run is slow.
set -eu
cd "$(dirname "$0")/../.."
cache=$PWD/.box-cache
case ${1:-} in
    podman | docker | qemu | kubernetes) kinds=$1 && shift ;;
    bench) kinds=kubernetes ;;
    *) kinds="podman docker qemu kubernetes" ;;
esac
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

prepare_base() {
    install mmdebstrap
    [ -f "$cache/base.tar" ] && return
    bootstrap tmux,git,python3-minimal,libpython3-stdlib "$cache/draft.tar"
    mv "$cache/draft.tar" "$cache/base.tar"
}

prepare_agents() {
    ./.setup.sh programs npm
    tests/boxes/agents_image.sh "$cache/agents.tar"
}

prepare_podman() {
    install podman runc conmon catatonit
    prepare_base
}

# Unpacked, so that no service starts and no other Docker is replaced.
prepare_docker() (
    install libdevmapper1.02.1
    prepare_base
    [ -d "$cache/docker" ] && return
    mkdir -p "$cache/docker-draft" && cd "$cache/docker-draft"
    apt-get download -qq docker.io containerd runc tini
    for package in *.deb; do dpkg -x "$package" .; done
    mv "$cache/docker-draft" "$cache/docker"
)

# The programs of a cluster, unpacked so that no service starts, and its one image, localhost/box:1.
prepare_kubernetes() (
    install openssl
    prepare_base
    [ -f "$cache/kubernetes/images/box.tar" ] && return
    command -v micromamba >/dev/null || { echo "error: Kubernetes comes from conda-forge; install micromamba" >&2; exit 1; }
    mkdir -p "$cache/kubernetes/images" && cd "$cache/kubernetes"
    [ -x conda/bin/kubelet ] || micromamba create -qy -r "$PWD/mamba" -p "$PWD/conda" -c conda-forge \
        kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd
    apt-get download -qq containerd runc containernetworking-plugins
    for package in *.deb; do dpkg -x "$package" deb; done
    ln -f ../base.tar layer.tar
    # With this command it is the pause image too.
    printf '{"os": "linux", "architecture": "%s", "rootfs": {"type": "layers", "diff_ids": ["sha256:%s"]},
        "config": {"Cmd": ["sleep", "infinity"], "Env": ["PATH=/usr/bin:/bin", "LANG=C.UTF-8"]}}' \
        "$(dpkg --print-architecture)" "$(sha256sum layer.tar | cut -c-64)" >config.json
    echo '[{"Config": "config.json", "RepoTags": ["localhost/box:1"], "Layers": ["layer.tar"]}]' >manifest.json
    tar --remove-files -cf draft.tar manifest.json config.json layer.tar
    mv draft.tar images/box.tar
)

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

# With loopback alone, so that no box can reach anything.
isolated() {
    case $kind in
        docker | kubernetes) "tests/boxes/$kind.sh" "$cache/$kind" "$@" ;;
        *) unshare -n sh -c 'ip link set lo up && exec "$@"' sh "$@" ;;
    esac
}

for kind in $kinds; do
    [ "${1:-}" != bench ] || { isolated .venv/bin/python -m tests.benchmarks.pods; exit; }
    [ "$kind" = qemu ] || prepare_agents
    case $kind in
        podman | docker) own="test_containers.py test_real_agents.py" ;;
        qemu) own=test_qemu.py ;;
        kubernetes) own="test_kubernetes.py test_pod_as_host.py test_real_agents.py" ;;
    esac
    # shellcheck disable=SC2046,SC2086
    isolated .venv/bin/pytest --box "$kind" tests/test_anywhere.py \
        $(printf 'tests/boxes/%s ' test_landing.py $own) "$@"
done
