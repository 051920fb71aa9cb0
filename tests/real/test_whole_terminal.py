"""Copying, colours and images with the real Claude Code and Codex, here and on another host."""

import shlex

from tests.pane.test_images_elsewhere import far_site
from tests.pane.test_terminal import clipboard
from tests.pane.test_whole_terminal import both_ways, go_in
from tests.real.conftest import only
from tests.real.rig import png
from tests.real.test_claude_and_codex import images_sent
from tests.support.admin import turn_off_admin
from tests.support.desktop import Desktop
from tests.support.terminal import Terminal
from tests.support.waiting import until
from tests.support.world import BIN
from thurbox.ops.actions import creating
from thurbox.ops.refs import find_session
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.state.turns import turns

these = only("claude", "codex")


def move_to_a_host(rig):
    """Give a host that is hidden from this process the CLI's configuration, and work there."""
    world = rig.world
    site = far_site(world)
    repo = site.repo()
    rig.cli.prepare(world, rig.port, [repo])
    for name in (".claude.json", ".claude/settings.json", ".codex/config.toml"):
        if (world.home / name).exists():
            site.write(f"{site.home}/{name}", (world.home / name).read_text())
    rig.site, rig.repo = site, repo


def open_dashboard(rig, env=None):
    turn_off_admin(rig.world)
    terminal = Terminal(rig.world, [BIN / "thurbox"], env=env)
    terminal.tmux("set", "-s", "set-clipboard", "on")
    terminal.wait_for("1 Sessions")
    return terminal


def submit(rig, terminal, session, text):
    """Enter a prompt, and wait for the end of its turn."""
    number = turns(session.id).ended + 1
    terminal.paste(text)  # After keys that come this fast, Codex takes Enter for a new line.
    terminal.wait_for(text)
    terminal.type("\r")
    rig.until(session, lambda row: turns(row.id).ended >= number)
    rig.wait_ready(session)


@these
@both_ways
def test_images_go_to_an_agent_on_a_host_and_its_copy_comes_back(rig, way_in):
    move_to_a_host(rig)
    (shot := rig.world.home / "Screen shot (1).png").write_bytes(png(1))
    request = SessionRequest(
        host=rig.site.name, repo_path=rig.repo, agent=rig.agent, prompt=f"what is this?\n{shot}"
    )
    session = find_session(creating.create_sessions(rig.core, [request]).result[0]["id"])
    with Desktop(rig.world) as desktop:
        terminal = open_dashboard(rig, desktop.env)
        rig.until(session, lambda row: turns(row.id).ended == 1)
        assert images_sent(rig) == 1
        rig.wait_ready(session)
        go_in(terminal, way_in)

        shot.write_bytes(png(2))
        terminal.paste(f"{shlex.quote(str(shot))} ")
        submit(rig, terminal, session, "dropped")
        assert images_sent(rig) == 2, terminal.screen()
        desktop.copy_image(png(3))
        terminal.type("\x16")
        submit(rig, terminal, session, "from the clipboard")
        assert images_sent(rig) == 3, terminal.screen()

        rig.type(session, "/copy ")
        if rig.agent == "codex":
            terminal.wait_for("Whole response")
            rig.answer(session, "Enter")
        until(lambda: "echo: " in desktop.clipboard(), explain=terminal.screen)
        assert clipboard(terminal) == desktop.clipboard()
