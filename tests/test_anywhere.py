"""One session's whole life, the same on every kind of host. It is one test, to boot one VM."""

import json
import sys

import pytest

from tests.support.boxes import BoxSite, boxes
from tests.support.site import hidden_site
from tests.support.sshd import ssh_site
from tests.support.terminal import Terminal
from tests.support.waiting import until
from tests.support.world import BIN, STANDIN
from thurbox.tmux.view import ViewConnection

BACKENDS = {
    "local": "local-tmux",
    "exec": "exec:box",
    "ssh": "ssh:far",
    "podman": "container",
    "docker": "container",
    "qemu": "qemu-vm",
    "kubernetes": "kubernetes:work",
}


def pytest_generate_tests(metafunc):
    box = metafunc.config.getoption("box")
    metafunc.parametrize("kind", [box] if box else ["local", "exec", "ssh"])


@pytest.fixture
def place(kind, world):
    """The site that holds the user's repository, and the options that choose where to run."""
    if kind in ("podman", "docker", "qemu", "kubernetes"):
        with boxes(world, kind) as options:
            yield world.local, options
    elif kind == "ssh":
        with ssh_site(world, login_shell="fish", banner="Welcome\\nto far") as site:
            yield site, {"host": site.name}
    else:
        site = hidden_site(world) if kind == "exec" else world.local
        yield site, {"host": site.name}


@pytest.mark.timeout(1800)
def test_a_session_lives_the_same_life(world, kind, place):
    home, options = place
    is_boxed = "host" not in options
    patience = 300 if kind == "qemu" else 40
    # The agent is a file of the repository, since nothing else goes into a box.
    repo = home.repo("my app", files={"standin.py": STANDIN.read_text(), ".gitignore": "*.log\n"})
    python = "python3" if is_boxed else sys.executable
    world.add_standin(command=python, args=["-IS", "standin.py", "--signals"], signals=True)
    lead = world.cli("session", "create", "--name", "lead", "--agent", "shell")

    def send(text):
        return world.cli("session", "send", "worker", text, "--wait", "--timeout", patience)

    def wait(state):
        return world.cli("session", "wait", "worker", "--for", state, "--timeout", patience)

    # Create
    session = world.cli(
        *("session", "create", "--name", "worker", "--agent", "standin", "--parent", "lead"),
        *("--repo-path", repo, "--worktree-branch", "topic", "--prompt", "first 'one' é"),
        *(word for key, value in options.items() for word in (f"--{key}", value)),
    )
    site = BoxSite(world, session["host"]) if is_boxed else home
    folder = session["cwd"]
    assert session["backend_type"] == BACKENDS[kind]
    assert site.git(folder, "branch", "--show-current") == "topic"

    # State and prompts
    wait("done")
    assert send("ask")["state"] == "blocked"
    world.cli("session", "send", "worker", "held back\nby the dialog")
    assert site.turns(session["id"]) == ["first 'one' é", "ask"]
    world.cli("session", "keys", "worker", "1")
    wait("done")
    assert site.turns(session["id"])[2:] == ["held back\nby the dialog"]

    # The pane, attached and embedded
    terminal = Terminal(world, [BIN / "thurbox-cli", "session", "attach", "worker"])
    terminal.wait_for("allowed")
    terminal.type("typed while attached\r")
    terminal.wait_for("reply: typed while attached")
    terminal.press("F12")
    terminal.wait_for_exit()
    frames = []
    view = ViewConnection(lambda: site.tmux)
    watch = view.watch(session["id"], frames.append)

    def pane_shows(text):
        watch.request_frame()
        return frames and frames[-1] and text in "".join(frames[-1].rows)

    until(lambda: pane_shows("reply: typed while attached"))
    watch.type(b"typed in the pane\r")
    until(lambda: pane_shows("reply: typed in the pane"))
    view.close()
    wait("done")

    # Mail, both ways
    send("sh thurbox-cli message send --to lead --kind question --body 'which $one?'")
    (letter,) = world.cli("message", "inbox", "--for", "lead", "--claim")
    assert (letter["body"], letter["from_session_id"]) == ("which $one?", session["id"])
    world.cli("message", "reply", letter["id"], "--body", "this one", "--no-wake")
    send("sh thurbox-cli message inbox --claim >mail.log; thurbox-cli session get worker >me.log")
    assert [m["body"] for m in json.loads(site.read(f"{folder}/mail.log"))] == ["this one"]
    assert json.loads(site.read(f"{folder}/me.log"))["parent_session_id"] == lead["id"]

    # Review
    send("sh echo fixed >fix.txt")
    assert "fix.txt" in json.dumps(world.cli("review", "show", "worker"))
    world.cli("review", "approve", "worker", "--message", "Fix it", "--merge")
    assert home.git(repo, "log", "-1", "--format=%s", "topic") == "Fix it"
    assert home.read(f"{repo}/fix.txt") == "fixed\n"

    # Delete and restore
    send("sh git commit -q --allow-empty -m Later; echo draft >draft.txt")
    deleted = world.cli("session", "delete", "worker", "--force")
    assert (deleted["removed_worktrees"], deleted["worktree_errors"]) == ([folder], [])
    assert home.git(repo, "log", "-1", "--format=%s", "topic") == "Later"
    assert not site.host.is_running() if is_boxed else not site.exists(folder)
    world.cli("session", "restore", "worker")
    wait("idle")
    send("sh cat draft.txt mail.log >both.txt")
    assert site.read(f"{folder}/both.txt").startswith("draft\n[{")

    world.cli("session", "delete", "worker", "--force")
    assert world.cli("session", "purge", "worker", "--yes")["freed_bytes"] > 0
    assert not list(world.data_dir.glob("boxes/*"))
