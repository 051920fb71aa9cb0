import hashlib
import os
import signal
import threading

import pytest

from tests.remote.test_templates import ESCAPES
from tests.support.https import FourBytes, https_server
from tests.support.waiting import until
from tests.support.world import BIN
from thurbox.errors import ThurboxError, UsageError
from thurbox.ops.sessions.boxes.vm_downloads import download_image
from thurbox.ops.sessions.boxes.vm_images import delete_image, list_images


@pytest.fixture
def server(world):
    over = threading.Event()

    class Handler(FourBytes):
        def do_GET(self):
            port = self.server.server_port
            answers = {
                "/moved": (302, "Location", "/disk.img"),
                "/downgraded": (302, "Location", f"http://127.0.0.1:{port}/disk.img"),
                "/missing": (404, "Content-Length", "0"),
                "/page": (200, "Content-Type", "text/html"),
                "/short": (200, "Content-Length", "100"),
                "/stalled": (200, "Content-Length", "100"),
                "/huge": (200, "Content-Length", str(2**60)),
            }
            if self.path not in answers:
                return super().do_GET()
            self.send_response(answers[self.path][0])
            self.send_header(*answers[self.path][1:])
            self.end_headers()
            self.wfile.write(b"di")
            return self.path == "/stalled" and over.wait()

    with https_server(world, Handler) as url:
        yield url
        over.set()


def files(world):
    return [path.name for path in world.data_dir.glob("images/*")]


def test_an_image_is_downloaded_listed_and_deleted(world, server):
    image = {"filename": "my disk.img", "size_bytes": 4}
    assert world.cli("vm-image", "download", f"{server}/a/my%20disk.img?x=1") == image
    assert "already" in world.refusal("vm-image", "download", f"{server}/my%20disk.img")
    assert world.cli("vm-image", "list") == [image]
    world.cli("vm-image", "delete", "my disk.img")
    assert files(world) == []


@pytest.mark.parametrize("algorithm", ["sha256", "sha512"])
def test_a_checksum_is_checked_and_progress_told(world, core, server, algorithm):
    right, wrong = (hashlib.new(algorithm, text).hexdigest() for text in (b"disk", b"desk"))
    with pytest.raises(ThurboxError, match=f"checksum is {right}"):
        download_image(core, f"{server}/moved", "a", wrong)
    assert files(world) == []
    progress = []
    download_image(core, f"{server}/moved", "a", right.upper(), lambda *step: progress.append(step))
    assert (progress[-1], (world.data_dir / "images/a").read_text()) == ((4, 4), "disk")


def test_a_failed_download_says_why_and_leaves_nothing(world, core, server):
    for url, cause in {
        f"{server}/downgraded": "not HTTPS",
        f"{server}/missing": "404",
        f"{server}/page": "web page",
        f"{server}/short": "ended early",
        f"{server}/huge": "no room",
        f"{server.replace('https', 'http')}/disk.img": "https://",
        f"file://{world.home}/.gitconfig": "https://",
    }.items():
        with pytest.raises(ThurboxError, match=cause):
            download_image(core, url)
    del os.environ["SSL_CERT_FILE"]
    with pytest.raises(ThurboxError, match="certificate"):
        download_image(core, f"{server}/disk.img")
    assert files(world) == []


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_download_that_is_ended_leaves_nothing(world, core, server, ending):
    process = world.start([BIN / "thurbox-cli", "vm-image", "download", f"{server}/stalled"])
    until(lambda: files(world))
    assert (list_images(core), len(files(world))) == ([], 1)
    process.send_signal(ending)
    process.wait()
    if ending == signal.SIGKILL:
        assert list_images(core) == []
    assert files(world) == []


def test_no_name_leaves_the_folder(core, server):
    with pytest.raises(UsageError, match="plain name"):
        download_image(core, f"{server}/..%2Fstate.db")
    for name in ESCAPES:
        with pytest.raises(UsageError, match="plain name"):
            download_image(core, f"{server}/disk.img", name)
        with pytest.raises(UsageError, match="plain name"):
            delete_image(core, name)
