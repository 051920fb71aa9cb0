"""`doctor --deep`."""

import json
import shutil

import pytest

from tests.support.fleet import processes
from tests.support.site import hidden_site
from tests.support.sshd import ssh_site
from tests.support.waiting import until
from tests.support.world import BIN
from thurbox.ops.setup.doctor import diagnose_deeply
from thurbox.store.events import Event
from thurbox.store.sessions import Project, Session

pytestmark = pytest.mark.thorough

STEPS = ["create", "prompt", "checkpoint", "review", "merge", "undo", "delete", "restore"]
DEAF_READ = "read() { head -n 1 >&2; prompt=garbled; }; "
WORK = '"$HOME"/.local/share/thurbox/doctor-local/{}/written-by-the-agent'
# For a step: a program, and how it breaks.
FAULTS = {
    "create": ("git", 'case " $* " in *" worktree add "*) exit 1 ;; esac'),
    "prompt": ("sh", f'case $2 in *"read -r prompt"*) set -- -c "{DEAF_READ}$2" sh "$4" ;; esac'),
    "checkpoint": ("git", f"[ ! -e {WORK.format('worktrees/*')} ] || exit 1"),
    "merge": ("git", f"[ ! -e {WORK.format('repository')} ] || exit 1"),
}


def wrap(world, name, line):
    """Put a line of sh before the real program."""
    path = world.bin / name
    real = path.resolve() if path.exists() else shutil.which(name)
    path.unlink(missing_ok=True)
    path.write_text(f'#!/bin/sh\n{line}\nexec {real} "$@"\n')
    path.chmod(0o755)


def failed(checks):
    return {check["check"]: check["detail"] for check in checks if not check["ok"]}


def assert_nothing_is_left(site):
    world = site.world
    for folder in (world.data_dir, world.root / "tmp", *world.root.glob("tmux-*")):
        assert list(folder.glob("*doctor*")) == []
    if site.name != "local":
        found = site.sh("find ~ -path '*/thurbox/remote/*' -o -name '*doctor*'").split()
        any_look_makes = {site.host.data_dir, f"{site.host.data_dir}/machine"}
        assert set(found) <= any_look_makes
    # A shell on a host ends only once sshd has seen its connection close.
    until(lambda: not processes(world, "doctor") + processes(world, "thurbox-cli"))
    assert not processes(world, "keeper")


def test_every_step_passes_and_nothing_of_the_users_is_touched(site, world):
    fired = f"{world.root}/fired"
    hook = f'[[hooks]]\non = "*"\nrun = "touch {fired}"'
    world.configure("settings.toml", hook)
    wrap(world, "notify-send", f"touch {fired}; exit")
    for name in ("pre-commit", "post-checkout", "post-merge"):
        site.write(f"{site.home}/hooks/{name}", f"#!/bin/sh\ntouch {fired}\nexit 1\n")
    site.sh("""chmod +x hooks/*; git config --global core.hooksPath "$PWD/hooks"
        git config --global commit.gpgSign true; git config --global --remove-section user""")
    checks = world.cli("doctor", "--deep", "--host", site.name)
    assert [check["check"] for check in checks][-9:] == [*STEPS, "cleanup"]
    assert failed(checks) == {}
    assert not site.exists(fired)
    assert site.host and [table.select().count() for table in (Session, Project, Event)] == [0] * 3
    assert_nothing_is_left(site)


def test_it_uses_the_ssh_connection_that_is_open(world):
    with ssh_site(world, login_shell="fish") as site:
        site.host.run(["true"])
        wrap(world, "ssh", 'set -- -o PubkeyAuthentication=no "$@"')
        assert failed(diagnose_deeply(site.name)) == {}
        assert_nothing_is_left(site)


@pytest.mark.parametrize("step", FAULTS)
def test_a_broken_tool_is_named_at_its_step(world, step):
    wrap(world, *FAULTS[step])
    result = world.run("doctor", "--deep")
    checks = json.loads(result.stdout)
    assert (result.returncode, list(failed(checks))) == (1, [step])
    assert [check["check"] for check in checks[-2:]] == [step, "cleanup"]
    assert_nothing_is_left(world.local)


def test_a_host_without_git_fails_before_the_trial(world):
    site = hidden_site(world)
    (world.bin / "git").unlink()
    (world.bin / "git").symlink_to(shutil.which("false"))
    checks = diagnose_deeply(site.name)
    assert [(c["check"], c["ok"]) for c in checks] == [("reach", 1), ("tmux", 1), ("git", 0)]


def test_the_next_trial_clears_away_one_that_was_killed(world):
    doctor = world.start([BIN / "thurbox-cli", "doctor", "--deep"])
    until(lambda: processes(world, "read -r prompt"))
    doctor.kill()
    until(lambda: not processes(world, "-Pm thurbox.cli --json"))
    assert failed(diagnose_deeply()) == {}
    assert_nothing_is_left(world.local)


def test_a_host_is_only_for_the_deep_check(world):
    assert "--deep" in world.refusal("doctor", "--host", "local", code=2)
