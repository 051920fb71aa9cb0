"""An `exec` host that behaves as `kubectl exec` into a pod does."""

import json
import sys
from pathlib import Path

import pytest

from tests.pane import test_attach
from tests.pane.programs import run
from tests.remote import stories
from tests.support.driver import Driver
from tests.support.site import Site, private_home
from tests.support.terminal import Terminal
from tests.support.waiting import until
from thurbox.errors import HostUnreachable
from thurbox.ops.actions.hosts import check_host

LASTING_TERMINAL = [sys.executable, str(Path(__file__).with_name("lasting_terminal.py"))]
WITHOUT_TERMINAL = ["sh", "-c", '[ -t 0 ] && exec </dev/null; exec "$@"', "sh"]


def pod(world, name="pod", variables=(), **keys):
    home, _, environment = private_home(world, name, hidden=False)
    prefix = ["env", "-i", *environment, *variables]
    keys = {"exec": [], **keys}
    lines = (f"{key} = {json.dumps([*value, *prefix])}" for key, value in keys.items())
    world.configure("hosts.toml", "\n".join(["[[hosts]]", f'name = "{name}"', *lines]))
    return Site(world, name, prefix, home).furnished()


def test_a_prefix_that_leads_to_another_machine_is_unreachable(world, core):
    ours, other, context = pod(world, "ours"), pod(world, "other"), world.root / "context"
    enter = ["sh", "-c", 'export HOME=$(cat "$0"); TMUX_TMPDIR=$HOME exec "$@"', str(context)]
    world.configure("hosts.toml", f'[[hosts]]\nname = "pod"\nexec = {json.dumps(enter)}')
    driver = Driver(Site(world, "pod", enter, ours.home), "shell", ours.repo())
    stories.another_machine_is_not_the_host(
        driver, lambda: context.write_text(other.home), lambda: context.write_text(ours.home)
    )


def test_so_is_an_ssh_destination_whose_machine_was_replaced(afar, far):
    afar.shell()
    far.run("rm", f"{far.host.data_dir}/machine")
    far.host.disconnect()
    with pytest.raises(HostUnreachable, match="another machine"):
        far.host.run(["true"])


def test_the_pane_gets_its_size_back_when_an_attached_terminal_is_closed(world):
    stories.the_pane_gets_its_size_back(pod(world, exec_tty=LASTING_TERMINAL))


@pytest.mark.thorough
def test_an_attach_is_ended_when_its_link_falls_silent(far, monkeypatch):
    hasty = "import thurbox.hosts.lifeline as l; l.BEAT_SECONDS, l.SILENT_SECONDS = 0.1, 4"
    monkeypatch.setattr(test_attach, "ATTACH", hasty + test_attach.ATTACH)
    run(far, "true")
    test_attach.attach(far)
    until(lambda: far.sh("find . -name '*.beat'"))
    clients = far.tmux.argv("list-clients")
    assert far.run(*clients)
    far.link.freeze()
    until(lambda: not far.run(*clients))


def test_host_check_names_the_folder_or_the_key_that_is_wrong(world, core):
    def failure(name, *variables, **keys):
        pod(world, name, variables, **keys)
        return stories.check_failure(core, name)

    (world.root / "file").touch()  # Nothing can be made below a file, even by root.
    closed = f"{world.root}/file/below"
    assert f"its HOME, '{closed}', is not a folder" in failure("homeless", f"HOME={closed}")
    said = failure("data", f"XDG_DATA_HOME={closed}")
    assert said.startswith(f"files: on data: {closed}/") and "HOME is" in said
    assert "tmux keeps its socket there" in failure("socket", f"TMUX_TMPDIR={closed}")
    assert f"{closed} is not writable" in failure("temporary", f"TMPDIR={closed}")
    assert "correct exec_tty" in failure("wrong", exec_tty=["no-such-program"])
    pod(world, "right", exec_tty=LASTING_TERMINAL)
    assert check_host(core, "right", agent="shell")[-1]["check"] == "terminal"

    site = pod(world, "piped", exec=WITHOUT_TERMINAL)
    assert "add exec_tty" in stories.check_failure(core, "piped")
    run(site, "true")
    terminal = Terminal(world, [sys.executable, "-c", test_attach.ATTACH, "piped", "api"])
    terminal.wait_for("add exec_tty")
