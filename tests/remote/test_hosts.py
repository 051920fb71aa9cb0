import os
import shutil
import socket
import sys

import pytest

from tests.support.site import hidden_site
from tests.support.sshd import ssh_site
from thurbox.errors import HostUnreachable, ThurboxError, TimedOut
from thurbox.hosts.ports import listening_ports
from thurbox.hosts.process_table import process_table
from thurbox.hosts.processes import ancestors

ODD = 'it\'s a "$name" `x` \n é; \\ \\\\ ! %s (a) {b}'


@pytest.fixture(params=["local", "exec", "ssh"])
def site(request, world):
    if request.param == "ssh":
        with ssh_site(world, login_shell="fish", banner="Welcome\\nto far") as site:
            yield site
    else:
        yield world.local if request.param == "local" else hidden_site(world)


def test_files_round_trip_under_any_name(site):
    host, path = site.host, f"{site.home}/new folder/{ODD}"
    host.write(path, b"0123\x00\xff6789")
    assert host.read(path) == b"0123\x00\xff6789"
    assert host.read(path, 2, 2) == b"23"
    assert host.read(path, -3) == b"789"
    assert host.list_dir(f"{site.home}/new folder") == [ODD]
    assert (host.kind(path), host.kind(site.home)) == ("file", "dir")
    assert host.resolve("~/new folder") == f"{site.home}/new folder"
    host.remove(f"{site.home}/new folder")
    assert (host.read(path), host.kind(path), host.resolve("~/new folder")) == (None, None, None)


def test_many_paths_and_folders_are_looked_at_in_one_call(site):
    site.sh("mkdir -p a/sub b; : >a/.file; ln -s sub a/link; ln -s nowhere b/dangling")
    a, b, host = f"{site.home}/a", f"{site.home}/b", site.host
    paths = [f"{b}/dangling", f"{a}/link", f"{a}/.file", f"{a}/.file/below"]
    assert host.kinds(paths) == [None, "dir", "file", None]
    assert sorted(host.entries([a, f"{a}/missing", f"{a}/.file", b])) == [
        (f"{a}/.file", False, False),
        (f"{a}/link", True, True),
        (f"{a}/sub", True, False),
        (f"{b}/dangling", False, True),
    ]
    assert len(host.entries([a, b], limit=2)) == 2
    assert (host.kinds([]), host.entries([])) == ([], [])


def test_this_machine_starts_no_shell_for_files_processes_or_ports(world):
    (world.bin / "sh").symlink_to(shutil.which("false"))
    host, folder = world.local.host, f"{world.home}/a"
    assert host.sh("true", check=False).code
    host.write(f"{folder}/file", b"x")
    host.move(folder, f"{folder}2/moved")
    assert host.size(f"{folder}2") > 0 and host.free_bytes(str(world.home)) > 0
    host.remove(f"{folder}2")
    assert not host.kind(f"{folder}2")
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert server.getsockname()[1] in listening_ports(host)
    sleeper = world.start(["sleep", "600"])
    assert process_table(host).command_line(sleeper.pid) == "sleep 600"
    assert os.getppid() in ancestors(host)


def test_a_deleted_current_folder_is_no_folder(world, monkeypatch):
    host = world.local.host
    (world.root / "gone").mkdir()
    monkeypatch.chdir(world.root / "gone")
    (world.root / "gone").rmdir()
    assert host.resolve(".") is None


def test_a_move_never_enters_its_target_and_removing_never_follows_a_link(site):
    site.sh("mkdir a b; echo 1 >a/file")
    with pytest.raises(ThurboxError, match="already exists"):
        site.host.move(f"{site.home}/a", f"{site.home}/b")
    assert site.read(f"{site.home}/a/file") == "1\n"
    site.sh("mkdir kept doomed; echo 1 >kept/file; ln -s ../kept doomed/link")
    site.host.remove(f"{site.home}/doomed")
    assert site.read(f"{site.home}/kept/file") == "1\n"


def test_a_command_keeps_its_arguments_streams_and_exit_code(site):
    result = site.host.sh('cat; printf %s "$1" >&2; exit 255', ODD, stdin=b"in", check=False)
    assert result == (255, b"in", ODD.encode())
    assert site.host.run(["no-such-program"], check=False).code == 127
    content = bytes(range(256)) * 2000
    assert site.host.run(["cat"], stdin=content).stdout == content
    assert site.host.run(["true"], stdin=content) == (0, b"", b"")


def test_a_stream_keeps_its_arguments(site):
    with site.host.stream(["printf", "%s", ODD]) as process:
        assert process.communicate()[0].endswith(ODD.encode())


def test_what_a_command_leaves_running_cannot_write_into_a_later_answer(site):
    site.host.sh("(sleep 0.1; echo late) 2>/dev/null &")
    assert site.host.sh("sleep 0.2; echo next").text == "next\n"


def test_a_command_that_hangs_times_out(site):
    with pytest.raises(TimedOut, match="sleep did not finish"):
        site.host.run(["sleep", "600"], timeout=0.1)
    assert site.host.sh("echo still here").text == "still here\n"


def test_sizes_and_free_space_are_in_bytes(site):
    site.host.write(f"{site.home}/big/file", b"x" * 300_000)
    assert 300_000 <= site.host.size(f"{site.home}/big") < 400_000
    assert site.host.free_bytes(site.home) > 1_000_000


def test_a_failing_transport_is_unreachable_rather_than_a_failed_command(world):
    world.configure("hosts.toml", '[[hosts]]\nname = "gone"\nexec = ["false"]')
    with pytest.raises(HostUnreachable, match="gone does not answer"):
        world.core.host("gone").run(["true"], check=False)


def test_the_exec_host_of_these_tests_is_really_hidden(world):
    site = hidden_site(world)
    assert site.exists(f"{site.home}/.gitconfig")
    assert (world.root / "box/.gitconfig").exists() == (sys.platform != "linux")
