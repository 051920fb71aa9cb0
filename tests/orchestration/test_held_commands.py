"""A command that names a file which a session has changed waits for the operator."""

import pytest

from tests.orchestration.test_project_file import hook, log, write
from tests.support.waiting import until
from thurbox.errors import ThurboxError
from thurbox.ops.actions.creating import fork_session
from thurbox.ops.actions.prompts import move
from thurbox.ops.actions.requests import approve_request, deny_request, list_requests
from thurbox.ops.sessions.deletion import delete_session
from thurbox.ops.sessions.held.changed_files import changed_files
from thurbox.ops.sessions.held.named_paths import named_paths
from thurbox.ops.sessions.restore import restore_session
from thurbox.ops.state.attention import Group
from thurbox.ops.state.overview import OverviewLoader
from thurbox.store.sessions import Phase, Session

OURS, THEIRS = "echo ours >>~/log\n", "echo theirs >>~/log\n"


def project(fleet, text, files=None):
    fleet.site.commit(fleet.repo, files or {"x.sh": OURS})
    write(fleet, text)


def running(fleet, **options):
    session = fleet.command("sh", "-c", "echo begun; cat", **options)
    fleet.wait_for_text(session, "begun")
    return session


def held(fleet):
    (request,) = list_requests(fleet.core)
    return request


def group(session):
    return OverviewLoader().load().sessions[session.id].group


def changed(fleet, folder, command):
    return [file.name for file in changed_files(fleet.core, fleet.site.name, folder, command, {})]


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("sh test.sh", "test.sh"),
        ("./scripts/x --fast", "scripts/x"),
        ("python -m tools.x", "tools/x.py"),
        ("python3 -mtools.x", "tools/__init__.py"),
        ("make", "Makefile"),
        ("make -C sub all", "sub/Makefile"),
        ("npm ci", "package.json"),
        ("CI=1 /usr/bin/npm --prefix=web run x", "web/package.json"),
        ("cd sub&&./x", "sub/x"),
        ("cd a\ncd b; sh 'my script'", "a/b/my script"),
        ("sh -c 'cd sub && ./x'", "sub/x"),
        ('echo "$(./x)" `./y`', "x"),
        ("rm -f `./y`", "y"),
        ("# don't\nsh <x.sh", "x.sh"),
        ('"$(git rev-parse --show-toplevel)"/x', "x"),
        ('cd "$TREE" && make', "tree/Makefile"),
        ("lint --all", "bin/lint"),
    ],
)
def test_what_a_command_names(command, path):
    assert f"/r/{path}" in named_paths(command, "/r", {"TREE": "/r/tree", "PATH": "./bin"})


def test_what_a_command_only_enters_writes_or_removes_is_not_named():
    named = named_paths("cd sub; date >>log; rm -f db.sqlite", "/r", {})
    assert not {"/r", "/r/sub", "/r/log", "/r/db.sqlite"} & set(named)


def test_every_way_to_change_a_file_counts(anywhere):
    names = ["edited", "committed", "linked", "removed", "same", "dir/x", "real", "jobs/a"]
    anywhere.site.commit(anywhere.repo, dict.fromkeys(names, OURS) | {".gitignore": "secret\n"})
    anywhere.site.sh(f"cd {anywhere.repo}; ln -s real alias; git add alias; git commit -qm link")
    tree = running(anywhere, worktree_branch="work").cwd
    command = f"sh {' '.join(names[:6])} added secret alias missing; run-parts jobs"
    assert changed(anywhere, tree, command) == []
    anywhere.site.commit(tree, {"committed": THEIRS})
    anywhere.site.sh(
        f"cd {tree}; for f in edited added secret real jobs/b; do echo new >$f; done; "
        "ln -sf same linked; rm removed; mv dir other; ln -s other dir"
    )
    expected = "added alias committed dir/x edited jobs/b linked removed secret"
    assert changed(anywhere, tree, command) == expected.split()


def test_a_guests_change_counts_after_it_has_left(fleet):
    fleet.add_agent("moving", resume_args=["--continue"])
    project(fleet, "")
    owner = fleet.wait(running(fleet, name="owner", worktree_branch="a", access="full"), "running")
    guest = fleet.ready(agent="moving", name="guest", worktree_branch="b")
    for checkout in ("owner", "guest"):
        move(fleet.core, fleet.session(guest.id), checkout)
        fleet.wait_ready(guest)
        fleet.site.write(f"{owner.cwd}/x.sh", THEIRS)
    assert changed(fleet, owner.cwd, "sh x.sh") == ["x.sh"]


def test_a_folder_of_many_files_and_a_damaged_worktree_can_be_looked_at(anywhere):
    names = f"{'long-' * 20}$i"
    fill = f"mkdir many; i=0; while [ $((i += 1)) -le 1500 ]; do : >many/{names}; done"
    anywhere.site.sh(f"cd {anywhere.repo}; {fill}; git add many; git commit -qm many")
    tree = running(anywhere, worktree_branch="work").cwd
    anywhere.site.write(f"{tree}/many/new", THEIRS)
    assert changed(anywhere, tree, "run-parts many") == ["many/new"]
    anywhere.site.host.remove(f"{tree}/.git")
    assert changed(anywhere, tree, "sh many/new missing") == ["many/new"]
    anywhere.site.host.remove(tree)
    assert changed(anywhere, tree, "sh many/new") == []


def test_what_no_limited_session_wrote_runs_unasked(fleet):
    setup = "mkdir -p env; echo true >env/tool"
    files = {"x.sh": OURS, ".gitignore": "env\n"}
    project(fleet, f"setup = '{setup}'\nteardown = 'sh env/tool; sh x.sh'", files)
    full, limited = (
        running(fleet, worktree_branch="full", access="full"),
        running(fleet, worktree_branch="limited"),
    )
    fleet.site.write(f"{full.cwd}/x.sh", THEIRS)
    fleet.site.write(f"{limited.cwd}/notes.txt", THEIRS)
    fleet.site.commit(fleet.repo, {"x.sh": "echo newer >>~/log\n"})
    fleet.site.git(limited.cwd, "merge", "main")
    for session in (full, limited):
        assert delete_session(fleet.core, session, force=True).worktree_errors == []
    assert log(fleet) == ["theirs", "newer"]


def test_setup_waits_and_consent_holds_for_those_bytes_only(world, anywhere):
    project(anywhere, "")
    session = anywhere.ready(worktree_branch="work")
    write(anywhere, "setup = 'sh x.sh'")
    anywhere.site.write(f"{session.cwd}/x.sh", THEIRS)
    anywhere.restart(session)
    anywhere.wait_for_text(session, "`sh x.sh` was not run, because x.sh has changed")
    first = held(anywhere)
    assert group(session) == Group.NEEDS_YOU
    assert first["details"]["change"].endswith(f"-{OURS}+{THEIRS}".strip())
    inside = {"THURBOX_SESSION": session.id}
    assert "operator" in world.refusal("request", "approve", str(first["id"]), env=inside)

    anywhere.site.write(f"{session.cwd}/x.sh", "echo later >>~/log\n")
    (note,) = approve_request(anywhere.core, first["id"])["result"]["notes"]
    assert f"request show {held(anywhere)['id']}" in note
    approve_request(anywhere.core, held(anywhere)["id"])
    anywhere.wait_ready(session)
    assert (log(anywhere), list_requests(anywhere.core)) == (["later"], [])
    assert group(session) != Group.NEEDS_YOU


@pytest.mark.parametrize("in_main", [False, True])
def test_a_fork_that_carried_the_change_waits_and_can_skip_setup(fleet, in_main):
    arguments = {"new_session_args": ["--session-id", "{id}"], "fork_args": ["--fork", "{id}"]}
    fleet.add_agent("forking", **arguments)
    project(fleet, "setup = 'sh x.sh'")
    source = fleet.ready(agent="forking", worktree_branch=None if in_main else "work")
    before = log(fleet)
    fleet.site.commit(source.cwd, {"x.sh": THEIRS})
    fork = fleet.session(fork_session(fleet.core, source, branch="fork").result["id"])
    assert held(fleet)["from_session_id"] == fork.id
    deny_request(fleet.core, held(fleet)["id"])
    fleet.wait_ready(fork)
    assert log(fleet) == before


def test_a_held_teardown_is_reaped_and_can_still_be_run(anywhere):
    project(anywhere, "teardown = 'sh x.sh'")
    session = running(anywhere, worktree_branch="work")
    script = "echo $THURBOX_PORT >>~/log\n"
    anywhere.site.write(f"{session.cwd}/x.sh", script)
    for _ in range(2):
        (problem,) = delete_session(anywhere.core, session, force=True).worktree_errors
        assert "teardown waits for you" in problem
        assert OverviewLoader().load().held_commands == 1
        restore_session(anywhere.core, session)
        assert list_requests(anywhere.core) == []
    port = Session.get_by_id(session.id).ports[0]
    delete_session(anywhere.core, session, force=True)
    assert (log(anywhere), anywhere.site.host.kind(session.cwd)) == ([], None)
    assert approve_request(anywhere.core, held(anywhere)["id"])["result"] == {"notes": []}
    assert (log(anywhere), anywhere.site.host.kind(session.cwd)) == ([str(port)], None)
    assert Session.get_by_id(session.id).phase == Phase.TRASHED
    restore_session(anywhere.core, session)
    assert anywhere.site.run("cat", f"{session.cwd}/x.sh") == script


def test_a_held_gate_refuses_until_it_is_approved(anywhere):
    project(anywhere, hook("before:session.create", "sh x.sh"))
    anywhere.site.write(f"{anywhere.repo}/x.sh", "echo users-own >>~/log\n")
    session = running(anywhere)
    running(anywhere, access="full")
    anywhere.site.write(f"{anywhere.repo}/x.sh", THEIRS)
    for answer in (deny_request, approve_request):
        with pytest.raises(ThurboxError, match=r"refused: `sh x\.sh` was not run"):
            anywhere.command("cat")
        assert group(session) == Group.NEEDS_YOU
        answer(anywhere.core, held(anywhere)["id"])
    anywhere.command("cat")
    assert log(anywhere) == ["users-own", "users-own", "theirs"]


def test_the_users_own_hook_is_held_with_its_events(world, fleet, tick_loop):
    project(fleet, "", {"Makefile": "all:\n\ttrue\n", "x.sh": "true\n"})
    world.configure("settings.toml", hook("agent.done", 'cd "$THURBOX_EVENT_CWD" && sh x.sh'))
    fleet.core.config.reload()
    session = fleet.ready(worktree_branch="work")
    fleet.site.write(f"{session.cwd}/x.sh", "echo $THURBOX_EVENT >>~/log\n")
    fleet.send(session, "hello")
    until(lambda: list_requests(fleet.core))
    assert (group(session), log(fleet)) == (Group.NEEDS_YOU, [])
    approve_request(fleet.core, held(fleet)["id"])
    assert log(fleet) == ["agent.done"]


def test_the_projects_agent_does_not_start_from_a_changed_script(fleet):
    entry = "[[agents]]\nname = 'ours'\ncommand = 'sh'\nargs = ['x.sh']"
    project(fleet, entry, {"x.sh": f"{OURS}echo begun; cat"})
    session = fleet.start(agent="ours", worktree_branch="work")
    fleet.wait_for_text(session, "begun")
    fleet.site.write(f"{session.cwd}/x.sh", f"{THEIRS}cat")
    fleet.restart(session)
    deny_request(fleet.core, held(fleet)["id"])
    fleet.wait(session, "stopped")
    fleet.restart(session)
    assert log(fleet) == ["ours"]
    approve_request(fleet.core, held(fleet)["id"])
    until(lambda: log(fleet) == ["ours", "theirs"])
