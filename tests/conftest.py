import gc

import pytest

from tests.support.fixtures import anywhere, fleet, tick_loop  # noqa: F401
from tests.support.site import hidden_site
from tests.support.world import World, fast_folder


def pytest_addoption(parser):
    parser.addoption("--on-new-tmux", action="store_true", help="only what depends on tmux")
    parser.addoption(
        "--box", choices=["podman", "docker", "qemu", "kubernetes"], help="set by run.sh"
    )


def pytest_collection_modifyitems(config, items):
    if config.getoption("--on-new-tmux"):
        items[:] = [i for i in items if i.path.parent.name == "pane" or "new_tmux" in i.keywords]


def pytest_configure(config):
    config.addinivalue_line("markers", "new_tmux: `make test-new-tmux` repeats it, as tests/pane")
    config.addinivalue_line("markers", "thorough: run by `make test-thorough`, not `make test`")


def pytest_collection_finish():
    gc.freeze()  # Or each full collection would walk all that the test modules import.


@pytest.fixture
def world(request):
    # Images and real agent CLIs need the disk.
    is_large = request.config.getoption("--box") or request.path.parent.name in ("boxes", "real")
    with World("/tmp" if is_large else fast_folder()) as world:
        yield world


@pytest.fixture
def core(world):
    return world.core


@pytest.fixture
def local(world):
    return world.local


@pytest.fixture(params=["local", pytest.param("exec", marks=pytest.mark.thorough)])
def site(request, world):
    """Runs the test here, and again on a host whose folders this process cannot see."""
    return world.local if request.param == "local" else hidden_site(world)


@pytest.fixture
def github(world):
    """The real gh, logged in to a mock of GitHub."""
    from tests.support.gh import GitHub  # Its GraphQL library is slow to import.

    with GitHub(world) as mock:
        yield mock
