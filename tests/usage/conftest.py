import pytest

from tests.support.spending import Spending


@pytest.fixture
def claude(local):
    return Spending(local, "claude")


@pytest.fixture
def codex(local):
    return Spending(local, "codex")
