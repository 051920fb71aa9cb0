import pytest

from tests.review.desk import Desk
from thurbox.ops.checkouts import checkpoints


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """No checkpoint is given up because the machine is busy."""
    for name in ("PATIENCE_SECONDS", "REMOTE_PATIENCE_SECONDS"):
        monkeypatch.setattr(checkpoints, name, 60)


def _checked(desk):
    yield desk
    log = desk.core.paths.log
    assert "Traceback" not in (text := log.read_text() if log.exists() else ""), text


@pytest.fixture
def desk(local):
    yield from _checked(Desk(local))


@pytest.fixture
def any_desk(site):
    """Here, and again on the hidden host."""
    yield from _checked(Desk(site))
