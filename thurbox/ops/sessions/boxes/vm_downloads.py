"""Downloading a VM image. Apart from the rest, since Python's HTTP client is slow to import."""

import hashlib
import http.client
import os
import re
import shutil
import urllib.error
import urllib.request
from collections.abc import Callable
from typing import Any, BinaryIO
from urllib.parse import unquote, urlsplit

from thurbox.errors import ThurboxError, UsageError
from thurbox.ops.core import Core
from thurbox.ops.sessions.boxes.file_names import check_file_name
from thurbox.ops.sessions.boxes.vm_images import PARTIAL, described, images_folder, sweep

# Called with the bytes so far, and those to come in all if the server said.
Progress = Callable[[int, int | None], None]

_SILENCE_SECONDS = 60


class _OnlyHttps(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *arguments: Any) -> urllib.request.Request | None:
        if urlsplit(address := arguments[-1]).scheme != "https":
            raise ThurboxError(f"the server redirects to {address}, which is not HTTPS")
        return super().redirect_request(*arguments)


def download_image(
    core: Core,
    url: str,
    filename: str | None = None,
    checksum: str | None = None,
    on_progress: Progress | None = None,
) -> dict[str, Any]:
    """Download an image, which appears whole or not at all. `checksum` is SHA-256 or SHA-512."""
    if not re.fullmatch(r"(?i:https)://[!-~]+", url):
        raise UsageError("the address must begin with https://, and have no spaces")
    expected = re.sub("^sha(256|512):", "", (checksum or "").strip().lower())
    if checksum is not None and not re.fullmatch("([0-9a-f]{64}){1,2}", expected):
        raise UsageError("the checksum must be a SHA-256 or a SHA-512, in hex")
    if filename is None:
        filename = unquote(re.split("[?#]", url)[0].rpartition("/")[2])
    path = images_folder(core) / check_file_name(filename, "VM image")
    partial = path.with_name(f".{filename}{PARTIAL}")
    sweep(core)
    with core.lock(f"image-{filename}").held():
        # Replacing it would corrupt the disk of every VM that is built on it.
        if os.path.lexists(path):
            raise ThurboxError(f"there is an image {filename} already; delete it or give a name")
        try:
            with partial.open("w+b") as file:
                _fetch(url, file, on_progress)
                if expected:
                    _verify(file, expected)
                file.flush()
                os.fsync(file.fileno())
            partial.rename(path)
        finally:
            partial.unlink(missing_ok=True)
    return described(path)


def _fetch(url: str, file: BinaryIO, on_progress: Progress | None) -> None:
    try:
        with urllib.request.build_opener(_OnlyHttps).open(url, timeout=_SILENCE_SECONDS) as answer:
            total = answer.length
            if answer.headers.get_content_type() == "text/html":
                raise ThurboxError("that address is a web page; give the address of the image")
            if (total or 0) > shutil.disk_usage(file.name).free:
                raise ThurboxError(f"there is no room for its {total} bytes; free some space")
            while chunk := answer.read1(1 << 20):
                file.write(chunk)
                if on_progress:
                    on_progress(file.tell(), total)
    except (OSError, ValueError, http.client.HTTPException) as error:
        cause = error.reason if type(error) is urllib.error.URLError else error
        raise ThurboxError(f"the download failed: {cause}") from None
    if not file.tell() or total not in (None, file.tell()):
        raise ThurboxError(f"the download ended early, after {file.tell()} bytes; try again")


def _verify(file: Any, expected: str) -> None:
    file.seek(0)
    actual = hashlib.file_digest(file, f"sha{len(expected) * 4}").hexdigest()
    if actual != expected:
        raise ThurboxError(
            f"the download's checksum is {actual}, not the one given; it was removed"
        )
