"""A desktop of the test's own: an X server with a clipboard, and a browser that takes notes."""

import subprocess
import sys

import pytest

from tests.support.waiting import until

on_a_desktop = pytest.mark.skipif(sys.platform != "linux", reason="a Mac has only the user's own")


class Desktop:
    def __init__(self, world):
        self.world = world
        argv = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "8x8x8"]
        server = world.start(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self._server = server
        self.env = {"DISPLAY": f":{int(server.stdout.readline())}", "BROWSER": "browser"}
        (world.bin / "browser").write_text(f'#!/bin/sh\necho "$1" >>{world.root}/browsed')
        (world.bin / "browser").chmod(0o700)
        (world.root / "browsed").touch()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.terminate()  # Killed, it would leave its socket in /tmp.
        self._server.wait()

    def _xclip(self, *args, **options):
        argv = ["xclip", "-selection", "clipboard", *args]
        env = {**self.world.env, **self.env}
        return subprocess.run(argv, env=env, stderr=subprocess.DEVNULL, **options).stdout

    def clipboard(self):
        return self._xclip("-o", stdout=subprocess.PIPE).decode(errors="replace")

    def copy_image(self, png):
        self._xclip("-t", "image/png", input=png, stdout=subprocess.DEVNULL)
        until(lambda: self._xclip("-o", "-t", "image/png", stdout=subprocess.PIPE) == png)

    def browsed(self):
        return (self.world.root / "browsed").read_text().splitlines()
