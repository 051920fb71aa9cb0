import pytest

from tests.real.rig import Rig, all_clis

CLIS = {cli.name: cli for cli in all_clis()}


@pytest.fixture(params=list(CLIS))
def rig(request, world):
    """Every CLI, unless the test has `@only(...)`."""
    return Rig(world, CLIS[request.param])


def only(*names):
    return pytest.mark.parametrize("rig", names, indirect=True)
