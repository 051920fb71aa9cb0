"""A checkout's tracked and untracked files as a tree, in one round trip that changes nothing."""

from collections.abc import Sequence
from typing import NamedTuple

from thurbox.git.invocation import TIMEOUT, privately
from thurbox.hosts.base import Host

LARGEST_FILE_MIB = 10
MOST_UNTRACKED = 20_000

# Its arguments are paths, or with $0 as "pairs", each has its status before it.
_SORT = r"""
while [ $# -gt 0 ]; do
    status=
    if [ "$0" = pairs ]; then status=$1; shift; fi
    path=$1; shift
    if [ "$status" = D ]; then printf '%s\0' "$path" >&3
    elif [ -L "$path" ] || [ ! -e "$path" ]; then printf '%s\0' "$path" >&4
    elif [ -f "$path" ] && [ -r "$path" ]; then printf './%s\0' "$path" >&5
    elif [ -d "$path" ] && [ "${path%/}" = "$path" ]; then printf '%s\0' "$path" >&4
    else printf '%s\0' "$path" >&6
    fi
done
"""
_WEIGH = rf"""
find "$@" -prune \( -size -{LARGEST_FILE_MIB * 2048 + 1} -print0 \
    -o -exec sh -c 'printf "%s\0" "${{1#./}}" >&6' sh {{}} \; \) 2>/dev/null || :
"""
_NOTE_HEAD = 'git rev-parse -q --verify HEAD >"$scratch/head" || :'
_SCAN = rf"""
sort=$1 weigh=$2
classify() {{
    [ -s "$scratch/$1" ] || return 0
    {{
        xargs -0 -n 200 sh -c "$sort" "$1" <"$scratch/$1" 5>"$scratch/$1.files"
        [ ! -s "$scratch/$1.files" ] || xargs -0 sh -c "$weigh" sh <"$scratch/$1.files" >&4
    }} 3>>"$scratch/gone" 4>"$scratch/$1.held" 6>>"$scratch/left"
}}
copy_index
{{
    git ls-files -z --others --exclude-standard >"$scratch/paths"
    if [ $(tr -cd '\0' <"$scratch/paths" | wc -c) -gt {MOST_UNTRACKED} ]; then
        echo "over {MOST_UNTRACKED} untracked files; list what is generated in .gitignore" >&2
        exit 1
    fi
    classify paths
    {_NOTE_HEAD}
}} & untracked=$!
git -c diff.autoRefreshIndex=true diff -z --name-status --no-renames --no-ext-diff \
    --ignore-submodules=dirty >"$scratch/pairs"
classify pairs
wait $untracked
[ ! -s "$scratch/gone" ] || git update-index -z --force-remove --stdin <"$scratch/gone"
[ ! -s "$scratch/pairs.held" ] || cat "$scratch/pairs.held" >>"$scratch/paths.held"
# Version 4 is the smallest, and the index is about to be written twice.
[ ! -s "$scratch/paths.held" ] ||
    git update-index --index-version 4 -z --add --remove --replace --stdin <"$scratch/paths.held"
tree=$(git write-tree --missing-ok)
"""
_TRUST_HEAD = _NOTE_HEAD + "; tree=$(git rev-parse 'HEAD^{tree}')"
_REPORT = r"""
before=$3; shift 3
read -r head <"$scratch/head" || :
printf '%s\0' "$tree" "$head"
[ ! -s "$scratch/left" ] || cat "$scratch/left"
printf '\0'
[ "$tree" != "$before" ] || exit 0
[ $# = 0 ] || for pins; do echo "update $pins/$tree $tree"; done | git update-ref --stdin &
[ -z "$before" ] || git diff-tree -r -z --name-only "$before" "$tree"
wait $!
"""


class Snapshot(NamedTuple):
    tree: str
    head: str  # empty before the first commit
    left_out: list[str]  # too large, unreadable, or a repository of its own
    changed: list[str]


def pins_of(session_id: str) -> str:
    """The refs below this keep objects from `git gc`. Trees, so `git log --all` shows none."""
    return f"refs/thurbox/sessions/{session_id}"


def take_snapshot(
    host: Host,
    folder: str,
    *,
    keep_for: Sequence[str] = (),
    before: str = "",
    is_untouched: bool = False,
    timeout: float = TIMEOUT,
) -> Snapshot:
    """`keep_for` are session ids, which keep `before` already. `changed` is against that tree."""
    script = (_TRUST_HEAD if is_untouched else _SCAN) + _REPORT
    arguments = (_SORT, _WEIGH, before, *map(pins_of, keep_for))
    tree, head, *paths = privately(host, folder, script, *arguments, timeout=timeout).split("\0")
    gap = paths.index("")
    return Snapshot(tree, head, sorted(set(paths[:gap])), paths[gap + 1 : -1])


def index_tree(host: Host, folder: str) -> str:
    """What is staged."""
    return privately(host, folder, "copy_index; git write-tree")


def pin(host: Host, folder: str, session_id: str, objects: Sequence[str]) -> None:
    commands = "".join(f"update {pins_of(session_id)}/{name} {name}\n" for name in set(objects))
    privately(host, folder, "git update-ref --stdin", stdin=commands)


def unpin(host: Host, folder: str, session_id: str) -> None:
    script = """git for-each-ref --format='delete %(refname)' "$1/" | git update-ref --stdin"""
    privately(host, folder, script, pins_of(session_id))
