import os

import pytest

from tests.install.releases import Releases
from tests.support import world as worlds


@pytest.fixture(scope="session")
def releases(tmp_path_factory):
    return Releases(tmp_path_factory.mktemp("releases"))


@pytest.fixture
def world(releases, monkeypatch):
    """One whose only thurbox is what a test installs. `world.core` would be this checkout's."""
    with worlds.World() as world:
        programs = world.home / ".local/bin"
        path = world.env["PATH"].replace(str(worlds.BIN), str(programs))
        world.env["PATH"] = os.environ["PATH"] = path
        monkeypatch.setattr(worlds, "BIN", programs)
        yield world
