"""Finding the images that a prompt names, each by a path on a line of its own."""

import posixpath
import re

from thurbox.agents.shapes import Place

MOST_IMAGES = 20  # A longer list is a list of files, not something to look at.

IMAGE_ENDING = r"\.(?:png|jpe?g|gif|webp)"
_IMAGE_LINE = re.compile(rf"""\s*(['"]?)([^'"]{{1,1024}}{IMAGE_ENDING})\1\s*""", re.IGNORECASE)


def may_name_image(text: str) -> bool:
    """Whether a line looks like an image's path. The host is not asked."""
    return any(map(_IMAGE_LINE.fullmatch, text.split("\n")))


def images_in(place: Place, text: str) -> dict[str, str]:
    """The absolute path of each image that exists on the host, by the line that names it."""
    named = {line: found[2] for line in text.split("\n") if (found := _IMAGE_LINE.fullmatch(line))}
    if len(named) > MOST_IMAGES:
        return {}
    paths = {line: _absolute(place, path.strip()) for line, path in named.items()}
    return {line: path for line, path in paths.items() if place.host.kind(path) == "file"}


def _absolute(place: Place, path: str) -> str:
    path = path.replace("\\ ", " ")  # as a terminal writes a file that is dropped on it
    if path.startswith("~/"):
        return place.host.home + path[1:]
    return posixpath.join(place.cwd, path)
