"""Access levels and roles: how they reach a CLI, and that they only ever go down."""

import pytest

from thurbox.errors import ThurboxError
from thurbox.ops.actions.creating import fork_session
from thurbox.ops.refs import find_session, live_sessions
from thurbox.ops.sessions.access import presets
from thurbox.ops.sessions.access.presets import McpServer, Role
from thurbox.ops.sessions.request import SessionRequest
from thurbox.ops.tasks.lifecycle import create_task, run_task

ROLES = [
    {"name": "planner", "permission_mode": "plan", "disallowed_tools": ["Edit"]},
    {"name": "developer", "permission_mode": "acceptEdits", "allowed_tools": ["Bash(git:*)"]},
    {"name": "root", "permission_mode": "bypassPermissions"},
    {"name": "shell-happy", "allowed_tools": ["Bash"]},
    {"name": "offline", "disallowed_tools": ["WebFetch"], "tools": "Read,Bash"},
    {"name": "voice", "append_system_prompt": "Be brief."},
]


@pytest.fixture(autouse=True)
def roles(core):
    presets.set_presets(core, Role, ROLES)


def test_each_level_is_the_clis_own_flags_at_launch_and_restart(team):
    expected = {
        ("claude", "read-only"): "dontAsk --disallowedTools Edit Write NotebookEdit",
        ("claude", "edit"): "--permission-mode acceptEdits",
        ("codex", "read-only"): "--sandbox read-only --ask-for-approval never",
        ("codex", "full"): "--dangerously-bypass-approvals-and-sandbox",
    }
    for (agent, access), flags in expected.items():
        session = team.ready(agent=agent, access=access)
        team.restart(session)
        assert session.access == access
        assert flags in team.argv(session)
        assert flags in team.argv(session, 2)


def test_a_level_replaces_what_agents_toml_allows_and_lowers_a_role(team):
    args = '["--dangerously-skip-permissions", "--allowedTools", "Bash", "Edit", "--model", "m"]'
    team.world.configure("agents.toml", f'[[agents]]\nname = "claude"\nargs = {args}')
    argv = team.argv(team.start(access="ask", role="developer"))
    assert argv.startswith("--allowedTools Bash Edit --model m --permission-mode default --")
    assert team.start(access="full", role="planner").access == "read-only"
    with pytest.raises(ThurboxError, match="more than read-only"):
        team.start(access="read-only", agent_arg=["--permission-mode=acceptEdits"])


def test_an_argument_that_gives_less_is_kept_and_binds_children(team):
    less = ["--sandbox", "read-only"]
    assert team.start(agent="codex", access="edit", agent_arg=less).access == "read-only"
    assert team.child(team.start(agent="codex", agent_arg=less)).access == "read-only"


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"agent": "shell", "access": "read-only"}, "cannot enforce read-only"),
        ({"agent": None, "command": ["true"], "role": "planner"}, "cannot enforce read-only"),
        ({"agent": "cursor", "access": "ask"}, "cannot enforce ask"),
        ({"agent": "codex", "role": "offline"}, "cannot enforce disallowed_tools"),
        ({"agent": "gemini", "role": "voice"}, "cannot take a role's append_system_prompt"),
        ({"role": "nobody"}, "no role named 'nobody'"),
        ({"skill": ["nothing"]}, "no skill named"),
        ({"mcp_server": ["nothing"]}, "no MCP server named"),
    ],
)
def test_what_cannot_be_enforced_refuses_the_launch(team, options, problem):
    with pytest.raises(ThurboxError, match=problem):
        team.start(worktree_branch="work", **options)
    assert (live_sessions(), team.site.git(team.repo, "branch", "--list", "work")) == ([], "")


MORE = [
    {"access": "edit"},
    {"access": "full"},
    {"role": "developer"},
    {"role": "root"},
    {"role": "shell-happy"},
    {"agent_arg": ["--dangerously-skip-permissions"]},
    {"agent_arg": ["--permission-mode", "bypassPermissions"]},
    {"agent_arg": ["--allowedTools=Bash"]},
    {"agent_arg": ["--settings", '{"permissions":{"allow":["Bash"]}}']},
    {"agent": "codex", "agent_arg": ["-sdanger-full-access"]},
    {"agent": "codex", "agent_arg": ["-c", 'sandbox_mode="danger-full-access"']},
    {"agent": "gemini", "agent_arg": ["-dy"]},
    {"agent": "gemini", "agent_arg": ["--approvalMode=yolo"]},
    {"agent": "opencode", "agent_arg": ["--auto"]},
    {"agent": "copilot", "agent_arg": ["--allow-all-tools"]},
    {"command": ["claude", "--dangerously-skip-permissions"]},
    {"command": ["sh", "-c", "exec /bin/codex --yolo"]},
    {"agent": "shell", "agent_arg": ["-c", "claude --dangerously-skip-permissions"]},
    {"mcp_server": ["thurbox-admin"]},
]


@pytest.mark.parametrize("access", ["read-only", "ask", None])
def test_no_child_gets_more_by_any_route(team, access):
    lead = team.start(access=access)
    for options in MORE:
        with pytest.raises(ThurboxError, match="the operator"):
            team.child(lead, **options)
        request = SessionRequest(repo_path=team.repo, prompt="go", **options)
        with pytest.raises(ThurboxError, match="the operator"):
            create_task(team.inside(lead), request)
    assert team.child(lead, agent_arg=["--model", "m"]).access == access
    assert len(live_sessions()) == 2


def test_a_held_session_starts_nothing_that_cannot_be_held(team):
    presets.set_presets(team.core, McpServer, [{"name": "files", "command": "x"}])
    lead = team.start(access="edit")
    for options in ({"agent": "shell"}, {"command": ["touch", "x"]}, {"mcp_server": ["files"]}):
        with pytest.raises(ThurboxError, match="has edit access"):
            team.child(lead, **options)


def test_full_access_is_not_handed_down_unasked_and_counts_when_given_by_a_flag(team):
    lead = team.start(agent_arg=["--dangerously-skip-permissions"])
    assert [team.child(lead, access=each).access for each in (None, "full")] == [None, "full"]
    careful = team.start(agent="codex")
    entry = '[[agents]]\nname = "claude"\nargs = ["--dangerously-skip-permissions"]'
    team.world.configure("agents.toml", entry)
    assert "dangerously" not in team.argv(team.child(careful))


def test_denied_tools_pass_to_children_and_theirs(team):
    grandchild = team.child(team.child(team.start(role="offline")))
    assert "--disallowedTools WebFetch --tools Read,Bash" in team.argv(grandchild)
    with pytest.raises(ThurboxError, match="cannot enforce disallowed_tools"):
        team.child(grandchild, agent="codex")


def test_a_fork_keeps_the_limits_and_cannot_borrow_more(team):
    planner, editor = (team.turn(team.ready(role=r), "hello") for r in ("planner", "developer"))
    fork = find_session(fork_session(team.core, planner).result["id"])
    assert (fork.role, "--permission-mode plan" in team.argv(fork)) == ("planner", True)
    with pytest.raises(ThurboxError, match="cannot start a session with more"):
        fork_session(team.inside(planner), editor)


def test_a_task_keeps_its_authors_limits_whoever_runs_it(team):
    request = SessionRequest(repo_path=team.repo, agent="claude", prompt="go")
    task = create_task(team.inside(team.start(access="read-only")), request).task
    run_task(team.core, task.id)
    assert live_sessions()[-1].access == "read-only"
    with pytest.raises(ThurboxError, match="keeps its own"):
        create_task(team.core, SessionRequest(prompt="go", access="ask"), session="go")


def test_a_restart_follows_the_role_but_never_past_the_creator(team):
    own = team.ready(role="planner")
    child = team.wait_ready(team.child(team.start(), role="planner"))
    raised = {"permission_mode": "bypassPermissions", "allowed_tools": ["Bash"]}
    presets.save_preset(team.core, Role, raised, replacing="planner")
    for session in (own, child):
        team.restart(session)
    assert "bypassPermissions --allowedTools Bash" in team.argv(own, 2)
    assert "--permission-mode default --disallowedTools" in team.argv(child, 2)
    assert [team.fresh(session).access for session in (own, child)] == ["full", "ask"]

    presets.remove_preset(team.core, Role, "planner")
    with pytest.raises(ThurboxError, match="no role named 'planner'"):
        team.restart(team.wait_ready(own))
    assert team.fresh(own).state == "idle"


def test_a_session_of_another_store_is_not_taken_for_the_operator(team):
    said = team.world.refusal(
        *("session", "create", "--repo-path", team.repo, "--access", "full"),
        env={"THURBOX_SESSION": "00000000-0000-4000-8000-000000000000"},
    )
    assert "cannot start a session with more" in said
