import pytest

from tests.support import doubles
from tests.support.driver import Driver
from tests.support.site import hidden_site


def drive(site, name):
    doubles.install(site.world, name)
    return Driver(site, name, site.repo())


@pytest.fixture(params=["claude", "codex"])
def cli(request, local):
    return drive(local, request.param)


@pytest.fixture(params=["claude", "codex", "claude-remote", "codex-remote"])
def anywhere(request, world):
    name, _, remote = request.param.partition("-")
    return drive(hidden_site(world) if remote else world.local, name)


@pytest.fixture
def claude(local):
    return drive(local, "claude")
