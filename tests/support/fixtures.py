import pytest

from tests.support.fleet import Fleet, ticking


@pytest.fixture
def fleet(local):
    return Fleet(local)


@pytest.fixture
def anywhere(site):
    """A fleet on this machine, and again on the hidden host."""
    return Fleet(site)


@pytest.fixture
def tick_loop(core):
    with ticking(core) as running:
        yield running
