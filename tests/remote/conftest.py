import pytest

from tests.support.fleet import Fleet
from tests.support.sshd import ssh_site


@pytest.fixture
def far(world):
    with ssh_site(world) as site:
        yield site


@pytest.fixture
def afar(far):
    """A fleet behind a real sshd."""
    return Fleet(far)
