"""Commits are signed with the real gpg, whose key has a passphrase."""

import shutil

import pytest

from tests.support.admin import turn_off_admin
from tests.support.terminal import Terminal
from tests.support.world import BIN
from thurbox.errors import ThurboxError
from thurbox.ops.review.approval import approve
from thurbox.store.sessions import Attention

PASSPHRASE = "correct horse battery"
KEY = f"""mkdir -m 700 .gnupg
printf 'pinentry-program %s\\ns2k-count 65536\\n' "$PINENTRY" >.gnupg/gpg-agent.conf
gpg -q --batch --pinentry-mode loopback --passphrase '{PASSPHRASE}' \\
    --quick-generate-key test@example.com ed25519 sign 2>&1
gpgconf --kill gpg-agent
git config --global user.signingKey test@example.com; git config --global commit.gpgSign true"""


def signing_session(desk):
    """One whose approval makes a commit and a merge commit."""
    turn_off_admin(desk.site.world)
    session = desk.session()
    desk.sh(session, "echo x >x")
    desk.site.commit(desk.repo, {"theirs": "t\n"})
    desk.site.sh(f"PINENTRY={shutil.which('pinentry-curses')}\n{KEY}")
    return session


def signatures(desk):
    return desk.sh(desk.repo, "git log --format=%G? main^..main").split()


def test_with_no_terminal_it_waits_and_nothing_lands_unsigned(any_desk):
    desk, session = any_desk, signing_session(any_desk)
    before = desk.state(session, desk.repo)
    with pytest.raises(ThurboxError, match=r"could not sign .* in the dashboard or at a terminal"):
        approve(desk.core, session, "merge")
    assert desk.state(session, desk.repo) == before
    assert "passphrase" in Attention.get().reason


def test_the_dashboard_hands_over_the_terminal_for_the_passphrase(desk, world):
    session = signing_session(desk)
    assert "could not sign" in world.refusal("review", "approve", "work", "--merge", "-m", "Kept")
    terminal = Terminal(world, ["sh", "-c", 'GPG_TTY=$(tty) exec "$0"', BIN / "thurbox"])
    terminal.wait_for("work")
    terminal.press("3")
    terminal.wait_for("1 + x")
    terminal.press("A")
    terminal.wait_for("Approve work", "Kept")
    terminal.press("Enter")
    terminal.wait_for("Passphrase")
    terminal.type(PASSPHRASE)
    terminal.press("Enter")
    terminal.wait_for("Merged work into main", "3 Review")
    assert signatures(desk) == ["G", "G"] and not Attention.select().exists()
    assert desk.sh(session, "git log -1 --format=%s") == "Kept"


def test_the_cli_asks_on_its_terminal(desk, world):
    session = signing_session(desk)
    desk.sh(session, "git add x; git commit -qm x --no-gpg-sign")
    command = '"$0" review approve work --rebase; exec cat'
    terminal = Terminal(world, ["sh", "-c", command, BIN / "thurbox-cli"])
    terminal.wait_for("Passphrase")
    terminal.type(PASSPHRASE)
    terminal.press("Enter")
    terminal.wait_for("Rebased work onto main")
    assert signatures(desk) == ["G"]
