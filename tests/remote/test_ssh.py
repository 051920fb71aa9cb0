import os
import subprocess

import pytest

from tests.support.creating import create_session
from tests.support.sshd import ssh_site
from tests.support.terminal import Terminal
from tests.support.waiting import until
from tests.support.world import BIN
from thurbox.errors import ConfigError, HostUnreachable, ThurboxError
from thurbox.ops.core import Core
from thurbox.ops.sessions.host_checks import check_host
from thurbox.ops.sessions.request import SessionRequest
from thurbox.store.sessions import Session

pytestmark = pytest.mark.thorough


def test_every_program_shares_one_connection(far, world):
    far.host.run(["true"])
    world.cli("host", "check", "far")
    Core().host("far").run(["true"])
    assert far.link.connections == 1


def test_a_changed_host_key_is_refused(far):
    (far.keys / "known_hosts").write_text(f"far {(far.keys / 'user.pub').read_text()}")
    with pytest.raises(HostUnreachable, match="key is unknown or has changed"):
        far.host.run(["true"])


def test_a_new_host_key_is_accepted_only_by_a_person(far, world):
    (far.keys / "known_hosts").write_text("")
    assert "thurbox-cli host login far" in world.refusal("host", "check", "far")
    assert (far.keys / "known_hosts").read_text() == ""
    terminal = Terminal(world, [BIN / "thurbox-cli", "host", "login", "far"])
    terminal.wait_for("continue connecting")
    terminal.type("yes\r")
    terminal.wait_for("Connected to far")
    assert far.host.sh("echo in").text == "in\n"


def test_a_passphrase_is_asked_for_only_by_host_login(far, world):
    subprocess.run(
        ["ssh-keygen", "-qp", "-a1", "-N", "secret", "-f", far.keys / "user"], check=True
    )
    asked = world.root / "asked"
    (world.bin / "askpass").write_text(f"#!/bin/sh\ntouch {asked}\n")
    (world.bin / "askpass").chmod(0o755)
    eager = {"SSH_ASKPASS": world.bin / "askpass", "SSH_ASKPASS_REQUIRE": "force"}
    terminal = Terminal(world, [BIN / "thurbox-cli", "host", "check", "far"], env=eager)
    terminal.wait_for_exit()
    shown = terminal.tmux("capture-pane", "-pJS-")
    assert "ssh-add" in shown
    assert "passphrase" not in shown
    assert not asked.exists()

    terminal = Terminal(world, [BIN / "thurbox-cli", "host", "login", "far"])
    terminal.wait_for("passphrase")
    terminal.type("secret\r")
    terminal.wait_for("Connected to far")
    assert far.host.sh("echo in").text == "in\n"


@pytest.mark.parametrize("asked", [False, True])
def test_the_agent_is_forwarded_only_when_hosts_toml_asks(world, asked):
    socket = world.root / "agent"
    world.start(["ssh-agent", "-D", "-a", socket], stdout=subprocess.DEVNULL)
    until(socket.exists)
    os.environ["SSH_AUTH_SOCK"] = str(socket)
    with ssh_site(world, settings=["ForwardAgent yes", f"IdentityAgent {socket}"]) as far:
        hosts = world.config_dir / "hosts.toml"
        hosts.write_text(hosts.read_text().replace('["-F"', '["-A", "-F"' if asked else '["-F"'))
        answer = far.host.sh('ssh-add -l; echo "$SSH_AUTH_SOCK"', check=False).text
        steady = f"The agent has no identities.\n{far.host.data_dir}/ssh-agent\n"
        assert answer == (steady if asked else "\n")


def test_a_host_without_a_posix_shell_is_refused_by_name(far, world):
    complaint = "'sh' is not recognized as an internal or external command"
    (far.keys / "login").write_text(f'echo "{complaint}" >&2; exit 1')
    refusal = world.refusal("session", "create", "--host", "far", "--agent", "shell")
    assert f"host far has no POSIX shell ({complaint})" in refusal
    assert world.cli("session", "list") == []


def test_host_check_names_the_first_failure_and_its_fix(far, core):
    def failure(**options):
        with pytest.raises(ThurboxError) as error:
            check_host(core, "far", **options)
        return str(error.value)

    repo = far.repo()
    far.git(repo, "remote", "add", "origin", f"{far.home}/nowhere")
    assert "agent: on far: claude is not installed" in failure(agent="claude", repo_path="/none")
    assert failure(repo_path="~").startswith("repository: ")
    assert "credentials of its own for origin" in failure(repo_path=repo)
    far.git(repo, "remote", "set-url", "origin", far.repo("upstream"))
    checks = [result["check"] for result in check_host(core, "far", repo)]
    assert checks == ["reach", "files", "tmux", "git", "agent", "repository", "fetch"]
    far.link.cut()
    assert failure().startswith("reach: host far does not answer")


def test_an_agent_is_found_on_the_login_path_before_a_session_is_made(far, world, core):
    world.configure("agents.toml", '[[agents]]\nname = "mine"\ncommand = "my-agent"')
    request = SessionRequest(host="far", agent="mine")
    with pytest.raises(ThurboxError, match="on far: my-agent is not installed"):
        create_session(core, request)
    assert not Session.select().exists()
    far.sh("mkdir tools; echo 'exec cat' >tools/my-agent; chmod +x tools/my-agent")
    far.sh("echo 'PATH=$HOME/tools:$PATH' >>.profile")
    assert create_session(core, request).session.cwd == far.home


@pytest.mark.parametrize("destination", ["-oProxyCommand=true", "me@box -p 22"])
def test_a_destination_holds_no_options(world, destination):
    world.configure("hosts.toml", f'[[hosts]]\nname = "a"\ndestination = "{destination}"')
    with pytest.raises(ConfigError, match="ssh_opts"):
        world.core.host("a")
