"""A prompt that names an image by a path on a line of its own."""

from pathlib import Path

import pytest

from tests.support.waiting import until
from thurbox.agents.registry import resolve
from thurbox.agents.shapes import Place
from thurbox.ops.prompts.delivery import advance
from thurbox.ops.state.turns import turns
from thurbox.tmux.paste import Paste


@pytest.fixture
def place(world, core):
    for name in ("a.png", "my shot.JPG", "app/logo.webp"):
        world.local.write(world.home / name, "")
    return Place(core.host(), {}, f"{world.home}/app")


@pytest.mark.parametrize(
    ("line", "path"),
    [
        ("HOME/a.png", "a.png"),
        ("  ~/a.png ", "a.png"),
        ("logo.webp", "app/logo.webp"),
        ("HOME/my shot.JPG", "my shot.JPG"),
        ("'HOME/my shot.JPG'", "my shot.JPG"),
        ("HOME/my\\ shot.JPG", "my shot.JPG"),
    ],
)
def test_each_cli_is_given_it_in_the_way_that_attaches_it(place, line, path):
    home = place.host.home
    text, path = f"look\n{line.replace('HOME', home)}\nthanks", f"{home}/{path}"
    assert resolve((), "claude").pastes(place, text) == [f'look\n@"{path}"\nthanks ']
    quoted = f"'{path}'" if " " in path else path
    assert resolve((), "codex").pastes(place, text) == [quoted, f"{text} "]


def test_a_missing_image_and_one_in_a_sentence_stay_text(place):
    claude, codex = resolve((), "claude"), resolve((), "codex")
    for text in ("look\n/no/such.png", f"see {place.host.home}/a.png", "rename logo.webp"):
        assert claude.pastes(place, text) == codex.pastes(place, text) == [f"{text} "]
        assert claude.pause_before_enter(text) > 0  # It looks for the file, and is deaf meanwhile.
    assert claude.pause_before_enter("hello") == 0


def test_a_first_prompt_with_an_image_is_queued_and_is_one_turn(cli):
    image = f"{cli.site.home}/a.png"
    cli.site.write(image, "")
    session = cli.start(prompt=f"look\n{image}")
    cli.until(session, lambda row: advance(cli.core, row.id) or turns(row.id).ended)
    (transcript,) = cli.world.home.glob(".c*/**/*-*.jsonl")
    expected = {"claude": f'"look\\n@\\"{image}\\""', "codex": f'"{image}look\\n{image}"'}
    assert expected[cli.agent] in transcript.read_text()
    assert cli.site.tmux.run("list-buffers") == ""


def test_each_piece_is_a_paste_of_its_own_and_none_is_left_behind(fleet):
    session = fleet.ready()
    paste = Paste(fleet.site.tmux, session.id, "pasted", pieces=2)
    paste.load("image", "text")
    paste.spend(text=True, enter=True)
    received = Path(fleet.site.home, "standin", f"{session.id}.input")
    expected = b"\x1b[200~image\x1b[201~\x1b[200~text\x1b[201~\r"
    until(lambda: received.exists() and received.read_bytes() == expected)
    paste.load("image", "text")
    Paste(fleet.site.tmux, session.id, "pasted").discard()  # as after a crash
    assert fleet.site.tmux.run("list-buffers") == ""
