"""A checkout's tracked and untracked files as a tree, in one round trip that changes nothing."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from thurbox.git.invocation import TIMEOUT, privately
from thurbox.hosts.base import Host

LARGEST_FILE_MIB = 10
MOST_UNTRACKED = 20_000

# Its arguments are paths, or with $0 as "pairs", each has its status before it. Those that must
# be removed by force cost another writing of the index, so a file that is simply gone is not one.
_SORT = r"""
is_replaced() {
    [ -e "$1" ] && return
    until [ -L "$1" ]; do case $1 in */*) set -- "${1%/*}" ;; *) return 1 ;; esac; done
}
while [ $# -gt 0 ]; do
    status=
    if [ "$0" = pairs ]; then status=$1; shift; fi
    path=$1; shift
    if [ "$status" = D ] && is_replaced "$path"; then printf '%s\0' "$path" >&3
    elif [ -L "$path" ] || [ ! -e "$path" ]; then printf '%s\0' "$path" >&4
    elif [ -f "$path" ] && [ -r "$path" ]; then printf './%s\0' "$path" >&5
    elif [ -d "$path" ] && [ "${path%/}" = "$path" ]; then
        printf '%s\0' "$path" >&4; printf '%s\0' "$path" >&7
    else printf '%s\0' "$path" >&6
    fi
done
"""
_WEIGH = rf"""
find "$@" -prune \( -size -{LARGEST_FILE_MIB * 2048 + 1} -print0 \
    -o -exec sh -c 'printf "%s\0" "${{1#./}}" >&6' sh {{}} \; \) 2>/dev/null || :
"""
_NOTE_HEAD = r"""
git rev-parse HEAD 'HEAD^{tree}' --symbolic-full-name HEAD -- >"$scratch/head" 2>/dev/null ||
    { printf '\n\n'; git symbolic-ref -q HEAD; } >"$scratch/head"
"""
_SCAN = rf"""
sort=$1 weigh=$2
classify() {{
    [ -s "$scratch/$1" ] || return 0
    {{
        xargs -0 -n 200 sh -c "$sort" "$1" <"$scratch/$1" 5>"$scratch/$1.files"
        [ ! -s "$scratch/$1.files" ] || xargs -0 sh -c "$weigh" sh <"$scratch/$1.files" >&4
    }} 3>>"$scratch/gone" 4>&1 6>"$scratch/$1.left" 7>>"$scratch/modules"
}}
copy_index
{{
    git ls-files -z --others --exclude-standard >"$scratch/paths"
    if [ -s "$scratch/paths" ] &&
        [ $(tr -cd '\0' <"$scratch/paths" | wc -c) -gt {MOST_UNTRACKED} ]; then
        echo "over {MOST_UNTRACKED} untracked files; list what is generated in .gitignore" >&2
        exit 1
    fi
    classify paths >"$scratch/paths.held"
    {_NOTE_HEAD}
}} & untracked=$!
# By their times and sizes alone. To compare a file, `git diff` would load both versions whole.
changed() {{ git diff-files -z --name-status --ignore-submodules=$1 >"$scratch/pairs"; }}
changed none 2>/dev/null || changed dirty # A submodule may have lost its repository.
wait $untracked
if [ -s "$scratch/pairs" ] || [ -s "$scratch/paths.held" ]; then
    # git loads the index meanwhile. Version 4 is the smallest, and it is about to be written twice.
    {{ cat "$scratch/paths.held"; classify pairs; : >"$scratch/sorted"; }} |
        git update-index --index-version 4 -z --add --remove --replace --stdin
    [ -e "$scratch/sorted" ]
fi
[ ! -s "$scratch/pairs.left" ] || xargs -0 git -c core.bigFileThreshold=1m -c core.compression=0 \
    --literal-pathspecs ls-files -z --modified -- <"$scratch/pairs.left" >>"$scratch/paths.left"
[ ! -s "$scratch/modules" ] || xargs -0 git -c core.fsmonitor= --literal-pathspecs diff-files \
    -z --name-only --ignore-submodules=none -- <"$scratch/modules" >>"$scratch/paths.left"
[ ! -s "$scratch/gone" ] || git update-index -z --force-remove --stdin <"$scratch/gone"
tree=$(git write-tree --missing-ok)
"""
_TRUST_HEAD = f"{_NOTE_HEAD}\ntree="
_REPORT = r"""
before=$3; shift 3
GIT_INDEX_FILE=$scratch/none # diff-tree would load it for nothing.
{ read -r head; read -r head_tree; read -r ref; } <"$scratch/head"
printf '%s\0' "${tree:=$head_tree}" "$head" "$head_tree" "$ref"
[ ! -s "$scratch/paths.left" ] || cat "$scratch/paths.left"
printf '\0'
[ "$tree" != "$before" ] || exit 0
[ $# = 0 ] || for pins; do echo "update $pins/$tree $tree"; done | git update-ref --stdin &
[ -z "$before" ] || git diff-tree -r -z --name-only "$before" "$tree" || : # It may be lost.
wait $!
"""
_PIN_ONLY = """git cat-file --batch-check="update $1/%(objectname) %(objectname)" |
    sed '/ missing$/d' >"$scratch/wanted"
git for-each-ref --format='delete %(refname)' "$1/" >"$scratch/had"
awk '!seen[$2]++' "$scratch/wanted" "$scratch/had" | git update-ref --stdin"""


class Snapshot(NamedTuple):
    tree: str
    head: str  # empty before the first commit, as is its tree
    head_tree: str
    branch: str | None
    left_out: list[str]  # too large, unreadable, or uncommitted in a repository of its own
    changed: list[str]


def pins_of(keeper: str) -> str:
    """The refs below this keep objects from `git gc`. Trees, so `git log --all` shows none.

    A keeper is a session's id, or a name below it.
    """
    return f"refs/thurbox/sessions/{keeper}"


def take_snapshot(
    host: Host,
    folder: str,
    *,
    keep_for: Sequence[str] = (),
    before: str = "",
    is_untouched: bool = False,
    timeout: float = TIMEOUT,
) -> Snapshot:
    """`keep_for` are keepers, which keep `before` already. `changed` is against that tree."""
    script = (_TRUST_HEAD if is_untouched else _SCAN) + _REPORT
    arguments = (_SORT, _WEIGH, before, *map(pins_of, keep_for))
    output = privately(host, folder, script, *arguments, timeout=timeout)
    tree, head, head_tree, ref, *paths = output.split("\0")
    branch = ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None
    gap = paths.index("")
    return Snapshot(tree, head, head_tree, branch, sorted(set(paths[:gap])), paths[gap + 1 : -1])


def index_tree(host: Host, folder: str) -> str:
    """What is staged."""
    return privately(host, folder, "copy_index; git write-tree")


def pin(host: Host, folder: str, keeper: str, objects: Iterable[str]) -> None:
    updates = "".join(f"update {pins_of(keeper)}/{name} {name}\n" for name in set(objects))
    privately(host, folder, "git update-ref --stdin", stdin=updates)


def pin_only(host: Host, folder: str, keeper: str, objects: Iterable[str] = ()) -> None:
    """Let go of all else that the keeper had."""
    privately(host, folder, _PIN_ONLY, pins_of(keeper), stdin="\n".join(objects))
