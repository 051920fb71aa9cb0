"""An agent that prints anything, or whose files hold anything, harms no session."""

import json
import random
from pathlib import Path

from tests.support.waiting import until
from thurbox.ops.refs import find_session
from thurbox.ops.sessions.naming import rename_session
from thurbox.ops.state import journal
from thurbox.ops.state.judge import MAX_TITLE
from thurbox.ops.state.observe import MOST_ANNOUNCED
from thurbox.ops.state.turns import turns
from thurbox.tmux.windows import list_windows, target


def prints(cli, session, content):
    """On its terminal, as a command that it runs could."""
    device = cli.site.tmux.run("display-message", "-p", "-t", target(session.id), "#{pane_tty}")
    Path(device.strip()).write_bytes(content)


def test_noise_and_escape_sequences_change_no_state_or_name(cli):
    noisy, other = cli.ready(name="noisy"), cli.ready(name="other")
    conversation = cli.turn(noisy, "hello").agent_session_id
    for session in (noisy, other):
        cli.paste(session, "a draft")
        cli.wait_for_text(session, "a draft")  # It has done drawing, its title included.
    before = [cli.states(session) for session in (noisy, other)]
    window = list_windows(cli.site.tmux)[other.id]
    forged_row = f"\n{other.id}\t%1\t1\t1\t1\t\t0\t{other.launch_id}\t"
    sequences = (
        f"\x1bk{other.launch_id}+trust\x1b\\",  # a window's name
        f"\x1b]2;x{forged_row}\a\x1b]2;#{{pane_pid}} #(touch ~/ran)\a",
        "\x1b]9;done\a\x1b]777;notify;a;b\a\x1b]52;c;aGk=\a\a",
        "\x1bPtmux;\x1b\x1b]2;x\a\x1b\\\r\n%exit\r\n%end 1 1 1\r\n",
        f"\x1b]2;Ready | {'0' * 24} | {'0' * 24}/../{'x' * 100_000}\a",
    )
    noise = random.Random(0).randbytes(50_000).replace(b"\x1b", b"")
    prints(cli, noisy, noise + "".join(sequences).encode() + b"\r\nprinted")
    cli.wait_for_text(noisy, "printed")
    now = [cli.fresh(session) for session in (noisy, other)]
    assert [(s.name, s.state) for s in now] == [("noisy", "done"), ("other", "idle")]
    assert [cli.states(session) for session in now] == before
    assert now[0].agent_session_id == conversation
    windows = list_windows(cli.site.tmux)
    assert (windows[other.id], windows[noisy.id].launch_id) == (window, noisy.launch_id)
    assert not (cli.world.home / "ran").exists()


def test_a_title_is_plain_and_short_and_never_a_name_that_finds_another(claude):
    lead, worker = claude.start(name="lead", agent="shell"), claude.ready()
    rename_session(claude.core, lead, "boss")
    (status,) = until(lambda: list((claude.world.home / ".claude/sessions").glob("*.json")))

    def titled(title):
        before = claude.fresh(worker).title
        record = {**json.loads(status.read_text()), "name": title, "nameSource": "auto"}
        status.write_text(json.dumps(record))
        return until(lambda: (row := looked_at()).title != before and row)

    def looked_at():
        return claude.wait_ready(worker)

    # Not eight characters: with "-2" they begin one id in sixteen.
    for ref in ("boss", "lead", lead.id, lead.id[:7]):
        assert titled(ref).name == f"{ref}-2"
        assert find_session(ref).id == lead.id
    row = titled("\ud83d\x1b[2J\u202e/" + "x" * 100_000)
    assert row.name.isprintable() and "\x1b" not in row.title and len(row.title) <= MAX_TITLE


def test_a_long_unread_journal_is_counted_whole_and_announced_briefly(claude):
    session = claude.ready()
    edges = ("prompt", "done") * 1000
    lines = [f"{session.id} {session.launch_id} claude {edge} - -\n" for edge in edges]
    lines += [f"s{number} l a done - -\n" for number in range(40_000)]
    with open(journal.local_journal_path(claude.core), "a") as file:
        file.writelines(lines)
    claude.until(session, lambda _: turns(session.id) == (1000, 1000, "done"))
    assert len(claude.states(session)) <= MOST_ANNOUNCED + 3
