import sys

import pytest

from tests.pane.programs import run
from tests.support.waiting import until

ENDS_ITS_PANE = """
import os, pathlib
from thurbox.hosts.processes import end_processes
from thurbox.ops.core import Core
end_processes(Core().host(), None, [os.getsid(0)])
pathlib.Path.home().joinpath("outlived").touch()
"""


@pytest.mark.parametrize("job_control", ["+m", "-m"])
def test_a_program_that_ends_its_own_pane_is_not_hung_up_on(world, local, job_control):
    run(local, f'set {job_control}; "$1" -c "$2"', sys.executable, ENDS_ITS_PANE)
    until((world.home / "outlived").exists)


def test_a_verb_that_leads_the_pane_outlives_it(world, fleet):
    gate, go = fleet.gate()
    verb = "session delete $THURBOX_SESSION --force"
    script = f"until [ -e {gate} ]; do sleep 0.02; done; exec thurbox-cli {verb} >~/said"
    fleet.command("sh", "-c", script)
    go()
    until(lambda: '"deleted": true' in fleet.site.sh("cat said", check=False))
