"""What goes wrong with a pod as a host. test_pods.py tells these on an imitation, and
tests/boxes/test_pod_as_host.py on a real cluster."""

from contextlib import suppress

import psutil
import pytest

from tests.pane.programs import Watcher, run
from tests.pane.test_attach import attach
from tests.support.waiting import until
from thurbox.errors import HostUnreachable, ThurboxError
from thurbox.ops.actions.hosts import accept_machine, check_host
from thurbox.ops.sessions.deletion import delete_session, reap
from thurbox.ops.sessions.screens import Screens
from thurbox.ops.sessions.trash import purge
from thurbox.tmux.windows import list_windows


def another_machine_is_not_the_host(driver, lead_elsewhere, lead_back):
    """Scenario 77. The two functions change where the host's unchanged entry leads."""
    core, host = driver.core, driver.site.host

    def lead(there):
        there()
        host.disconnect()

    lead(lead_elsewhere)
    host.run(["true"])  # With no session on it, a host may be any machine.
    lead(lead_back)
    doomed, kept = (driver.start(worktree_branch=name) for name in ("doomed", "kept"))

    lead(lead_elsewhere)
    assert "another machine" in driver.wait(kept, "unreachable").error
    with host.stream(["echo", "ran"]) as stream:
        assert b"ran" not in stream.communicate()[0]
    outcome = delete_session(core, doomed, force=True)
    assert (outcome.killed_window, outcome.removed_worktrees) == (False, [])
    assert "reaped when the host is back" in outcome.worktree_errors[0]
    with pytest.raises(HostUnreachable, match=f"host accept {host.name}"):
        purge(core, [doomed])

    lead(lead_back)
    driver.wait(kept, "running")
    assert doomed.id in list_windows(driver.site.tmux)
    assert reap(core, driver.fresh(doomed)) == []
    assert doomed.id not in list_windows(driver.site.tmux)

    lead(lead_elsewhere)
    driver.wait(kept, "unreachable")
    accept_machine(core, host.name)
    driver.wait(kept, "stopped")


def the_pane_gets_its_size_back(site):
    """Scenario 78. The terminal is closed, and all that runs in it is killed."""
    run(site, "echo hello")
    screens = Screens(site.world.core)
    watcher = Watcher(screens, site)
    watcher.watch.resize((150, 50))
    terminal = attach(site)
    watcher.until(lambda frame: frame and frame.size == (100, 29))
    attaching = psutil.Process(int(terminal.value("pane_pid")))
    for process in [attaching, *(child for child in attaching.children() if child.terminal())]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    watcher.until(lambda frame: frame and frame.size == (150, 50))
    until(lambda: not site.host.list_dir(f"{site.host.data_dir}/terminals"))
    screens.close()


def check_failure(core, name):
    """Scenario 79: what `host check` says is wrong."""
    with pytest.raises(ThurboxError) as failure:
        check_host(core, name, agent="shell")
    return str(failure.value)
