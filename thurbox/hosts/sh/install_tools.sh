# Installs tmux and git in a new VM, with whichever package manager it has.
command -v tmux && command -v git && exit
apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y tmux git && exit
dnf install -y tmux git || zypper -n install tmux git || apk add tmux git ||
    pacman -Sy --noconfirm tmux git
