import pytest

from tests.support.fixtures import anywhere, fleet, pulse  # noqa: F401
from tests.support.site import hidden_site
from tests.support.world import World


def pytest_addoption(parser):
    parser.addoption("--box", choices=["podman", "qemu"], help="set by tests/boxes/run.sh")


@pytest.fixture
def world():
    with World() as world:
        yield world


@pytest.fixture
def core(world):
    return world.core


@pytest.fixture
def local(world):
    return world.local


@pytest.fixture(params=["local", "exec"])
def site(request, world):
    """Runs the test here, and again on a host whose folders this process cannot see."""
    return world.local if request.param == "local" else hidden_site(world)


@pytest.fixture
def github(world):
    """The real gh, logged in to a mock of GitHub."""
    from tests.support.gh import GitHub  # Its GraphQL library is slow to import.

    with GitHub(world) as mock:
        yield mock
