"""Images of this machine, for a session on a host that cannot see its files or its clipboard."""

import io
import shlex

import pytest
from PIL import Image

from tests.agents.conftest import drive
from tests.pane.programs import size
from tests.pane.test_whole_terminal import Program, both_ways, dashboard, go_in
from tests.support import doubles
from tests.support.desktop import Desktop, on_a_desktop
from tests.support.fleet import Fleet, running_tick_loop
from tests.support.site import hidden_site
from tests.support.waiting import until
from thurbox.agents.images import paths_dropped
from thurbox.ops.actions import prompts, review
from thurbox.ops.actions.creating import fork_session
from thurbox.ops.core import Core
from thurbox.ops.prompts import images, sending
from thurbox.ops.refs import find_session
from thurbox.store.prompts import Prompt

pytestmark = on_a_desktop


def far_site(world):
    """A host that cannot see into this machine's home either."""
    site = hidden_site(world)
    site.run("mount", "-t", "tmpfs", "tmpfs", world.home)
    return site


def png(colour):
    Image.new("RGB", (8, 8), colour).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def colour_of(site, path):
    return Image.open(io.BytesIO(site.host.read(path))).getpixel((0, 0))


@pytest.mark.parametrize(
    ("pasted", "paths"),
    [
        (r"/a/Shot\ \(2\).png ", ["/a/Shot (2).png"]),
        ("'/a/it'\\''s.PNG' /b.jpg", ["/a/it's.PNG", "/b.jpg"]),
        ("/a/it's bare.png", ["/a/it's bare.png"]),
        ("file:///a/my%20shot.png\r\nfile:///b.gif\r\n", ["/a/my shot.png", "/b.gif"]),
        ("/a/Shot\\ 9.41\u202fAM.png", ["/a/Shot 9.41\u202fAM.png"]),
        ("look at /a.png", []),
        ("a.png", []),
        ("/etc/passwd", []),
    ],
)
def test_a_drop_is_read_as_each_terminal_writes_it(pasted, paths):
    assert paths_dropped(pasted) == paths


@both_ways
def test_a_dropped_or_pasted_image_is_copied_to_the_host(world, way_in):
    site = far_site(world)
    (shot := world.home / "my shot (2).png").write_bytes(png((1, 2, 3)))
    (huge := world.home / "100%d #1.png").touch()
    with huge.open("wb") as file:
        file.truncate((images.MOST_MIB << 20) + 1)
    agent = Program(site, "agent", "\x1b[?2004h", agent="copilot")
    with Desktop(world) as desktop:
        terminal = dashboard(world, "agent", desktop.env)
        go_in(terminal, way_in)
        terminal.type(f"<\x1b[200~{shlex.quote(str(shot))} \x1b[201~>")
        there = agent.wait_for(r"^<\x1b\[200~(.*)\x1b\[201~>\Z")[1]
        assert there.startswith(site.home) and colour_of(site, there) == (1, 2, 3)

        plain = "\x16\x1b[200~\x1b[201~\x1b[200~/no/such.png\x1b[201~."
        terminal.type(plain)
        agent.wait_until_last(plain)
        desktop.copy_image(png((4, 5, 6)))
        for mark, paste in enumerate(["\x16", "\x1b[200~\x1b[201~"]):
            terminal.type(f"{paste}{mark}")
            there = agent.wait_for(rf"\x1b\[200~([^\x1b]+)\x1b\[201~{mark}\Z")[1]
            assert colour_of(site, there) == (4, 5, 6)

        terminal.paste(str(huge))
        terminal.wait_for("100%d #1.png is", "larger than")
        terminal.resize(100, 30)
        if way_in == "a":
            until(lambda: size(site, agent.session.id) == (100, 29))
        terminal.press("F12")
        terminal.wait_for("Enter type")


def test_only_the_operators_prompt_takes_its_images_along(world, monkeypatch):
    fleet = Fleet(site := far_site(world))
    (shot := world.home / "shot.png").write_bytes(png((1, 2, 3)))
    site.write(both := f"{site.home}/both.png", "the host's own")
    (site.world.root / site.name / "both.png").write_bytes(png((0, 0, 0)))
    session = fleet.start()
    prompts.send(fleet.core, session, f"look\n{shot}\n{both}")
    shot.unlink()  # as macOS does with a screenshot
    _, there, own = fleet.taken(session, 1)[0].split("\n")
    assert colour_of(site, there) == (1, 2, 3) and own == both

    shot.write_bytes(png((7, 7, 7)))
    monkeypatch.setenv("THURBOX_SESSION", fleet.start(access="full").id)
    prompts.send(Core(), session, f"fetch me\n{shot}")
    assert fleet.taken(session, 2)[1] == f"fetch me\n{shot}"


def test_a_briefing_and_a_review_take_only_the_images_that_the_operator_names(world):
    claude = drive(site := far_site(world), "claude")
    doubles.install(world, "codex")
    (private := world.home / "private.png").write_bytes(png((9, 9, 9)))
    (shot := world.home / "shot.png").write_bytes(png((1, 2, 3)))
    source = claude.ready()
    sending.send(claude.core, source, f"SAY I need\n{private}\nto go on")
    source = claude.wait(source, "done")

    def sent_to(session):
        folder = f"{site.host.data_dir}/sessions/{session.id}/images"
        return [
            colour_of(site, f"{folder}/{name}")
            for name in until(lambda: site.host.list_dir(folder))
        ]

    fork = fork_session(claude.core, source, agent="codex", prompt=f"See\n{shot}").result
    assert f"\n{private}\n" in Prompt.get(Prompt.session_id == fork["id"]).text
    with running_tick_loop(claude.core):
        assert sent_to(find_session(fork["id"])) == [(1, 2, 3)]
        review.send_back(claude.core, source, f"It looks like this:\n{shot}")
        assert sent_to(source) == [(1, 2, 3)]


def test_the_prompt_form_takes_a_drop_and_the_clipboards_image(world):
    site = far_site(world)
    (shot := world.home / "my shot.png").write_bytes(png((1, 2, 3)))
    agent = Program(site, "agent")
    with Desktop(world) as desktop:
        desktop.copy_image(png((4, 5, 6)))
        terminal = dashboard(world, "agent", desktop.env)
        terminal.type(f"pcompare\x1b[200~{shlex.quote(str(shot))} \x1b[201~\x16please\r")
        paths = agent.wait_for(r"compare\n(.*)\n(.*)\nplease").groups()
    assert [colour_of(site, path) for path in paths] == [(1, 2, 3), (4, 5, 6)]
