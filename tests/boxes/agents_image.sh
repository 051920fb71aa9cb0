#!/bin/sh
# Builds localhost/thurbox-test-agents:1 as a docker archive: agents_image.sh ARCHIVE
#
# It is what the `default` template makes, with no registry: Debian with Node and a user `node`
# stands for its FROM line. It has the template's packages but for the compiler, and of its agents
# the Claude Code and Codex that tests/real installs. It is built again when any of that changes.
set -eu
cd "$(dirname "$0")/../.."
archive=$1 template=thurbox/agents/Containerfile
packages=$(sed -n '/apt-get install/{n;s/\\//;s/build-essential//;p;}' $template | xargs | tr ' ' ,)
agents="claude codex"
versions=$(for name in $agents; do tests/real/install.sh "$name" >&2; cat ".real-agents/$name/installed"; done)
user=$(sed -n 's/^USER //p' $template)
variables=$(sed -n 's/^ENV //p' $template | xargs printf ', "%s"')
recipe="$packages $versions $user $variables $(cksum <"tests/boxes/agents_image.sh")"
[ -f "$archive" ] && [ "$(cat "$archive.recipe")" = "$recipe" ] && exit

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# shellcheck source=/dev/null
release=$(. /etc/os-release && echo "$VERSION_CODENAME")
# shellcheck disable=SC2016
mirror=$(apt-get indextargets --format '$(REPO_URI)' "Release: $release" 'Identifier: Packages')
mmdebstrap --quiet --variant=essential --include="$packages,nodejs,passwd" \
    "$release" "$work/root" "${mirror%%[[:space:]]*}"
chroot "$work/root" useradd --create-home --uid 1000 --shell /bin/bash node
for name in $agents; do
    cp -a ".real-agents/$name/" "$work/root/usr/local/lib/$name"
    ln -s "../lib/$name/node_modules/.bin/$name" "$work/root/usr/local/bin"
done

tar -C "$work/root" --numeric-owner -cf "$work/layer.tar" .
cat >"$work/config.json" <<END
{"os": "linux", "architecture": "$(dpkg --print-architecture)",
 "config": {"User": "$user", "Env": ["PATH=/usr/local/bin:/usr/bin:/bin"$variables]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum "$work/layer.tar" | cut -c-64)"]}}
END
cat >"$work/manifest.json" <<END
[{"Config": "config.json", "RepoTags": ["localhost/thurbox-test-agents:1"], "Layers": ["layer.tar"]}]
END
tar -C "$work" -cf "$archive.draft" manifest.json config.json layer.tar
printf %s "$recipe" >"$archive.recipe"
mv "$archive.draft" "$archive"
