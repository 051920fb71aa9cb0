import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.pane.programs import Watcher, record, run, size, value
from tests.support.waiting import until
from thurbox.ops.sessions.screens import Screens
from thurbox.tmux.control import ControlClient
from thurbox.tmux.frames import resize_command
from thurbox.tmux.paste import Paste
from thurbox.tmux.windows import close_windows, list_windows

WATCH_FOREVER = """
import threading
from thurbox.ops.core import Core
from thurbox.ops.sessions.screens import Screens
def on_frame(frame):
    print("frame", flush=True) if frame and not seen else None
    seen.append(1) if frame else None
    watch.request_frame()
seen = []
core = Core()
watch = Screens(core).watch("local", "w", on_frame)
watch.request_frame()
threading.Event().wait()
"""


@pytest.fixture
def screens(core):
    screens = Screens(core)
    yield screens
    screens.close()


def sessions(site):
    return site.tmux.run("list-sessions", "-F", "#{session_name}").split()


def test_a_watch_follows_output_death_respawn_and_recreation(site, screens):
    watcher = Watcher(screens, site)
    watcher.until(lambda frame: frame is None)
    run(site, "echo first; read line; echo got $line; read line; exit 3")
    assert watcher.until_shown("first").cursor_shown
    watcher.watch.type("é\r".encode())
    watcher.until_shown("got é")
    watcher.watch.request_frame()
    watcher.watch.type(b"\x04")
    # tmux can miss a death until the windows are listed, as a dashboard does all the time.
    until(lambda: list_windows(site.tmux)["w"].exit_code == 3)
    assert "got é" in "".join(watcher.until(lambda frame: not frame.cursor_shown).rows)
    assert list_windows(site.tmux)["w"].launch_id == "launch"
    run(site, "echo second")
    watcher.until_shown("second")
    close_windows(site.tmux, ["w"])
    watcher.until(lambda frame: frame is None)
    run(site, "read line; echo third")
    watcher.until(lambda frame: frame)
    watcher.watch.type(b"\r")
    watcher.until_shown("third")


@pytest.mark.parametrize("which", [min, max], ids=["keys", "capture"])
def test_a_watch_comes_back_after_its_client_or_the_server_dies(site, screens, which):
    run(site, "echo first; read line; echo again")
    watcher = Watcher(screens, site)
    watcher.until_shown("first")
    clients = site.tmux.run("list-clients", "-F", "#{session_name} #{client_pid}").splitlines()
    client = psutil.Process(int(which(clients).split()[1]))
    client.parent().kill()
    client.kill()
    assert "w" in list_windows(site.tmux)
    site.tmux.run("send-keys", "-t", "=w:", "Enter")
    watcher.until_shown("again")
    until(lambda: len(sessions(site)) == 3)
    old = site.tmux.channel
    site.tmux.run("kill-server")
    watcher.until(lambda frame: frame is None)
    until(lambda: site.tmux.channel not in (None, old))
    run(site, "echo reborn")
    watcher.until_shown("reborn")


def test_asking_starts_no_process_while_connected(site, screens, monkeypatch):
    run(site, "echo hello")
    Watcher(screens, site).until_shown("hello")
    monkeypatch.setattr("subprocess.Popen", None)
    commands = [["display-message", "-p", "é\t'"], ["nonsense"], ["has-session", "-t", "=none:"]]
    assert site.tmux.ask(commands) == ["é\t'\n", None, None]
    assert list(list_windows(site.tmux)) == ["w"]
    monkeypatch.undo()


def test_a_closed_watch_never_links_its_window_again(local, screens):
    for key in "ab":
        run(local, "echo hello", key=key)
    closed = Watcher(screens, local, "a")
    closed.until_shown("hello")
    screens.connect("local").relink()
    closed.watch.close()
    closed.watch.request_frame()
    Watcher(screens, local, "b").until_shown("hello")
    assert value(local, "window_linked_sessions_list", "a") == "a"


def test_the_last_line_of_a_flood_is_shown(local, screens):
    run(local, "read line; seq 100000")
    watcher = Watcher(screens, local)
    watcher.until(lambda frame: frame)
    watcher.watch.type(b"\r")
    watcher.until_shown("100000")


def test_only_a_watch_with_a_size_resizes_and_typing_takes_the_size_back(local, screens):
    run(local, "echo hello")
    born = size(local)
    first, second = Watcher(screens, local), Watcher(screens, local)
    assert first.until_shown("hello").size == born
    first.watch.resize((50, 10))
    first.until(lambda frame: frame.size == (50, 10))
    second.watch.resize((70, 20))
    second.watch.request_frame()
    first.until(lambda frame: frame.size == (70, 20))
    first.watch.type(b"x")
    first.until(lambda frame: frame.size == (50, 10))
    close_windows(local.tmux, ["w"])
    second.watch.close()
    run(local, "echo new")
    first.until(lambda frame: frame and "new" in frame.rows[0] and frame.size == (50, 10))
    assert size(local) == (50, 10)


def test_a_window_gets_its_size_back_when_the_other_dashboard_looks_away_or_is_killed(
    site, screens
):
    run(site, "echo hello")
    mine, other_screens = Watcher(screens, site), Screens(site.world.core)
    mine.watch.resize((50, 10))
    mine.until(lambda frame: frame and frame.size == (50, 10))

    def other_shows_it():
        other = Watcher(other_screens, site)
        other.watch.resize((70, 20))
        other.watch.request_frame()
        mine.until(lambda frame: frame.size == (70, 20) and not frame.size_is_free)
        return other

    other = other_shows_it()
    Watcher(other_screens, site).until_shown("hello")  # A tile goes on showing it there.
    other.watch.close()
    mine.until(lambda frame: frame.size == (50, 10))
    other_shows_it()
    other_screens.close()  # It sends tmux nothing, any more than a killed one does.
    mine.until(lambda frame: frame.size == (50, 10))


@pytest.mark.parametrize(
    "text",
    [";", "a;", "-x", "'\"$HOME ~ #{pid} \\\n%if\n\n{ 修复 }\\", "line\n" * 60_000],
    ids=lambda text: repr(text[:8]),
)
def test_a_paste_arrives_whole_and_in_order(local, screens, text):
    received = record(local)
    watcher = Watcher(screens, local)
    watcher.until_shown("ready")
    watcher.watch.type(b"<")
    watcher.watch.paste(text)
    watcher.watch.type(bytes(range(256)) * 5)
    expected = b"<" + text.replace("\n", "\r").encode() + bytes(range(256)) * 5
    until(lambda: len(received()) >= len(expected))
    assert received() == expected
    assert local.tmux.run("list-buffers") == ""


def test_a_paste_cannot_close_its_own_brackets(local, screens):
    received = record(local, r"\033[?2004h")
    watcher = Watcher(screens, local)
    watcher.until_shown("ready")
    watcher.watch.paste("a\x1b[201~\r\nb")
    until(lambda: received() == b"\x1b[200~a[201~\rb\x1b[201~", explain=received)


def test_input_to_a_dead_pane_leaves_the_server_alive(local, screens):
    run(local, "echo bye; exit")
    watcher = Watcher(screens, local)
    watcher.until(lambda frame: frame and not frame.cursor_shown)
    server = value(local, "pid")
    watcher.watch.type(b"x")
    watcher.watch.paste("text")
    assert local.tmux.ask([["display-message", "-p", "#{pid}"]]) == [f"{server}\n"]


def test_a_stopped_dashboard_stalls_no_agent_and_a_killed_one_leaves_nothing(world, local):
    run(local, "while [ ! -e $1/go ]; do seq 999; done; seq 400000; touch $1/done", local.home)
    dashboard = world.start([sys.executable, "-c", WATCH_FOREVER], stdout=-1)
    assert dashboard.stdout.readline() == b"frame\n"
    clients = psutil.Process(dashboard.pid).children(recursive=True)
    dashboard.send_signal(signal.SIGSTOP)
    (world.home / "go").touch()
    until((world.home / "done").exists)
    # Enough news to fill the pipe: tmux keeps a client for as long as it has something to tell it.
    local.tmux.ask([["rename-window", "-t", "=w:", "x" * 200]] * 1000)
    dashboard.kill()
    until(lambda: sessions(local) == ["w"], explain=lambda: sessions(local))
    until(lambda: not set(clients) & set(world.processes()))


def test_dashboards_that_connect_while_sessions_come_and_go_leave_the_server_alive(core, local):
    run(local, "echo hello")
    server, done = value(local, "pid"), threading.Event()

    def churn():
        while not done.is_set():
            local.tmux.run("new-session", "-d", "-s", "x", "cat", ";", "kill-window", "-t", "=x:")

    def connect(_):
        screens = Screens(core)
        Watcher(screens, local).until_shown("hello")
        screens.close()

    with ThreadPoolExecutor(4) as pool:
        churning = pool.submit(churn)
        try:
            list(pool.map(connect, range(18)))
        finally:
            done.set()
        churning.result()
    assert value(local, "pid") == server
    until(lambda: sessions(local) == ["w"], explain=lambda: sessions(local))


def test_keys_typed_before_the_first_connection_are_kept(site, screens):
    received = record(site)
    Watcher(screens, site).watch.type(b"early")
    until(lambda: received() == b"early")


def test_windows_that_print_at_the_same_moment_are_all_seen(local, screens):
    keys = [f"w{number}" for number in range(6)]
    for key in keys:
        run(local, "cat >/dev/null", key=key)  # The terminal's own echo is all that prints.
    watchers = [Watcher(screens, local, key) for key in keys]
    for watcher in watchers:
        watcher.until(lambda frame: frame)
    for letter in "abcdefghij":
        local.tmux.run(*(word for key in keys for word in ("send", "-t", f"={key}:", letter, ";")))
        for watcher in watchers:
            watcher.until_shown(letter)


def test_waiting_for_a_quiet_window_costs_nothing_while_another_floods(local, screens, monkeypatch):
    run(local, "echo ready; read line; seq 200000; touch $1/done", local.home, key="loud")
    run(local, "echo ready; read line; echo spoke", key="quiet")
    loud, quiet = (Watcher(screens, local, key) for key in ("loud", "quiet"))
    for watcher in (loud, quiet):
        watcher.until_shown("ready")
    quiet.watch.request_frame()
    sent, send = [], ControlClient.send
    monkeypatch.setattr(ControlClient, "send", lambda *args: (sent.append(args), send(*args)))
    local.tmux.run("send-keys", "-t", "=loud:", "Enter")
    until((local.world.home / "done").exists)
    assert len(sent) < 12
    local.tmux.run("send-keys", "-t", "=quiet:", "Enter")
    quiet.until_shown("spoke")
    loud.until_shown("200000")


def test_switching_is_never_held_up_by_the_wait_for_a_silent_window(site, screens):
    for key in "ab":
        run(site, f"stty -echo; echo window {key}", key=key)
    for key in "ab" * 25:
        watcher = Watcher(screens, site, key)
        watcher.until_shown(f"window {key}")
        watcher.watch.request_frame()
        watcher.watch.type(b"unseen")
        watcher.watch.close()


def test_a_capture_over_the_connection_is_exact(site, screens):
    run(site, 'printf %b "$1"', r"\033[31ma\\b \\033 $HOME \\$x ${y} é修🐛\t\\\n\033(0lqk\033(Bend")
    Watcher(screens, site).until_shown("end")
    capture = ["capture-pane", "-p", "-e", "-t", "=w:"]
    assert site.tmux.ask([capture]) == [site.tmux.run(*capture)]
    assert site.tmux.run("list-buffers") == ""


def tolerated_bytes(site):
    return 600 if value(site, "version").startswith("3.2") else 200  # See thurbox/tmux.


def test_frames_cost_the_server_no_memory(local, screens):
    run(
        local,
        "stty raw -echo; seq -f %0119g -s '' 39; printf '\\r\\nready'; exec cat",
        size=(120, 40),
    )
    watcher, server = Watcher(screens, local), psutil.Process(int(value(local, "pid")))

    def memory_after(frames):
        for number in range(frames):
            watcher.watch.type(f"\r<{number}>".encode())
            watcher.until_shown(f"<{number}>")
        return server.memory_info().rss

    watcher.until_shown("ready")
    warm = memory_after(200)
    assert memory_after(1000) - warm < 1000 * tolerated_bytes(local)


def test_prompts_and_resizes_cost_the_server_no_memory(local, monkeypatch):
    run(local, "stty raw -echo; echo ready; cat >/dev/null")
    server, commands = psutil.Process(int(value(local, "pid"))), [resize_command("w", (60, 12))]
    with monkeypatch.context() as patch:  # To repeat it without a process for each time.
        patch.setattr(local.tmux, "run", lambda *words: commands.append(words))
        Paste(local.tmux, "w", "p").spend(text=False, enter=True)

    def memory_after(rounds):
        for _ in range(rounds):
            local.tmux.source(*[("set-buffer", "-b", "p-enter", "x"), *commands] * 50)
        return server.memory_info().rss

    warm = memory_after(4)
    assert memory_after(20) - warm < 1000 * tolerated_bytes(local)
