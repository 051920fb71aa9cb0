"""An agent that prints garbage, in the real dashboard, beside one that does not."""

import random

from tests.support.admin import turn_off_admin
from tests.support.terminal import Terminal
from tests.support.world import BIN

PIECES = (
    *(b"\x1b", b"\x1b[", b"\x1b[?", b"\x1b]", b"\x1bP", b"\x1bk", b"\x1b_", b"\x1b\\", b"\x1b(0"),
    *(b"\x1b]2;", b"\x1b]8;;", b"\x1b]52;c;", b"\x1b[?1049h", b"\x1b[?1003h", b"\x1b[?2026h"),
    *(b"\x07", b"\0", b"\r\n", b"\t", b";", b":", b"m", b"38;2;", b"99999", b"\xff", b"\xc2\x9b"),
    *(b"\n%exit\n", b"\n%end 1 1 1\n", b"\\", b"\\033", b"$x", b"#{pid}", b"[red]"),
    *(text.encode() for text in ("修", "\u0301" * 40, "\u202e", "👨‍👩‍👧", "\ufe0f", "\u2028")),
)
RECOVER = r"\030\033\\\033[?2026l\033[0m\033(B\017\033[r\033[H"


def noise(seed):
    dice = random.Random(seed)
    return b"".join(dice.choice((*PIECES, dice.randbytes(8))) for _ in range(2000))


def test_noise_harms_neither_the_dashboard_nor_another_session(world):
    turn_off_admin(world)
    for number in range(12):
        (world.home / f"noise{number}").write_bytes(noise(number))
    # The terminal answers some of the noise, so only this word asks for more.
    each = f"grep -qa more; cat $file; printf '{RECOVER}shown-%s\\033[K' $file"
    script = f"echo waiting; for file in $(seq -f noise%g 0 11); do {each}; done; exec cat"
    world.cli("session", "create", "--name", "quiet", "--", "sh", "-c", "echo unharmed; exec cat")
    world.cli("session", "create", "--name", "noisy", "--", "sh", "-c", script)
    terminal = Terminal(world, [BIN / "thurbox"])
    terminal.wait_for("noisy", "quiet")
    terminal.type("j")
    terminal.wait_for("waiting")
    terminal.press("Enter")
    for number in range(12):
        terminal.type("\x15more\r")
        terminal.wait_for(f"shown-noise{number}", "1 Sessions", "quiet", "noisy")
    terminal.press("F12", "v")
    terminal.wait_for("q back")
    terminal.type("gq")
    terminal.wait_until_gone("q back")  # Until the history has been read, it takes every key.
    terminal.type("k")
    terminal.wait_for("unharmed")
    listed = {(row["name"], row["state"]) for row in world.cli("session", "list")}
    assert listed == {("quiet", "running"), ("noisy", "running")}
    assert "shown-noise11" in world.cli("session", "capture", "noisy", "--ansi")["output"]
    assert not world.core.paths.log.exists()
