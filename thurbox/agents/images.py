"""Finding the images that a prompt names, each by a path on a line of its own."""

import posixpath
import re
import shlex
from urllib.parse import unquote

from thurbox.agents.shapes import Place

MOST_IMAGES = 20  # A longer list is a list of files, not something to look at.

IMAGE_ENDING = r"\.(?:png|jpe?g|gif|webp)"
_IMAGE_LINE = re.compile(rf"""\s*(['"]?)([^'"]{{1,1024}}{IMAGE_ENDING})\1\s*""", re.IGNORECASE)
_DROPPED = re.compile(rf"~?/.*{IMAGE_ENDING}", re.IGNORECASE)


def may_name_image(text: str) -> bool:
    """Whether a line looks like an image's path. The host is not asked."""
    return any(map(_IMAGE_LINE.fullmatch, text.split("\n")))


def images_in(place: Place, text: str) -> dict[str, str]:
    """The absolute path of each image that exists on the host, by the line that names it."""
    paths = {line: _absolute(place, path) for line, path in paths_named(text).items()}
    return {line: path for line, path in paths.items() if place.host.kind(path) == "file"}


def paths_named(text: str) -> dict[str, str]:
    """The path on each line that looks like an image's, by that line. No host is asked."""
    named = {line: found[2] for line in text.split("\n") if (found := _IMAGE_LINE.fullmatch(line))}
    if len(named) > MOST_IMAGES:
        return {}
    # A terminal escapes spaces and brackets in the name of a file that is dropped on it.
    return {line: re.sub(r"\\(\W)", r"\1", path.strip()) for line, path in named.items()}


def paths_dropped(pasted: str) -> list[str]:
    """The paths in a paste that is images' paths and nothing else, as dropping files makes."""
    if len(pasted) > MOST_IMAGES * 1024 or not re.search(rf"{IMAGE_ENDING}\W*$", pasted, re.I):
        return []
    try:
        words = shlex.split(pasted)
    except ValueError:
        words = []
    # Most terminals quote each path for a shell. Some give URLs, and some the bare path.
    for names in (words, pasted.strip().splitlines()):
        paths = [unquote(name[7:]) if name.startswith("file://") else name for name in names]
        if 0 < len(paths) <= MOST_IMAGES and all(map(_DROPPED.fullmatch, paths)):
            return paths
    return []


def _absolute(place: Place, path: str) -> str:
    if path.startswith("~/"):
        return place.host.home + path[1:]
    return posixpath.join(place.cwd, path)
