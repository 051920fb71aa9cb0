"""What is particular to a pod, on a real cluster."""

import json
import re
from pathlib import Path

import pytest

from tests.support import doubles
from tests.support.admin import turn_off_admin
from tests.support.boxes import BoxSite
from tests.support.cluster import IMAGE, Cluster
from tests.support.fleet import keepers, killed_at, processes
from tests.support.terminal import Terminal
from tests.support.waiting import until
from tests.support.world import BIN, STANDIN
from thurbox.errors import SessionEnded
from thurbox.ops.sessions.boxes.box_requests import wait_until_boxed
from thurbox.store.boxes import Box
from thurbox.store.sessions import Session

pytestmark = pytest.mark.timeout(600)

PATIENCE = 120
BOTH = "pods,persistentvolumeclaims"


@pytest.fixture
def cluster(world, fleet):
    fleet.site.commit(fleet.repo, {"standin.py": STANDIN.read_text()})
    ids = {"new_session_args": ["--session-id", "{id}"], "resume_args": ["--resume", "{id}"]}
    arguments = ["-IS", "standin.py", "--signals"]
    world.add_standin("boxed", command="python3", args=arguments, signals=True, **ids)
    with Cluster(world) as cluster:
        yield cluster


def in_a_pod(fleet, **options):
    started = fleet.start(**{"agent": "boxed", "cluster": "work", **options})
    session = wait_until_boxed(fleet.core, started)
    return session, BoxSite(fleet.world, session.host)


def wait(world, session, state):
    world.cli("session", "wait", session.id, "--for", state, "--timeout", PATIENCE)


def send(world, session, text):
    return world.cli("session", "send", session.id, text, "--wait", "--timeout", PATIENCE)


def found(world, session, state):
    """The session's object once it is in this state, whatever states come first."""

    def look():
        seen = world.cli("session", "get", session.id)
        return seen if seen["state"] == state else None

    return until(look, PATIENCE, lambda: Session.get_by_id(session.id).__data__)


def kinds(cluster):
    return sorted(each["kind"] for each in cluster.get(BOTH))


def kubectls(world):
    return processes(world, "exec", "kubectl")


def test_the_pod_is_confined_and_the_login_is_in_no_argv_or_manifest(fleet, cluster, world, core):
    template = "metadata: {labels: {team: a}, name: other}\nspec:\n  containers:\n"
    template += "  - {name: agent, env: [{name: TEAM, value: a}]}\n"
    (world.config_dir / "pod.yaml").write_text(template)
    cluster.configure(pod_template="pod.yaml")
    entry = 'name = "wrapper"\nadapter = "claude"\ncommand = "sh"\nargs = ["-c", "cat"]'
    world.configure("agents.toml", f"[[agents]]\n{entry}")
    fleet.site.write(f"{world.home}/.claude/.credentials.json", "dummy-file\n")
    core.environment = {**core.environment, "ANTHROPIC_API_KEY": "dummy-key"}
    real = (world.bin / "kubectl").readlink()
    (world.bin / "kubectl").unlink()
    (world.bin / "kubectl").write_text(f'#!/bin/sh\necho "$@" >>~/calls\nexec {real} "$@"\n')
    (world.bin / "kubectl").chmod(0o755)
    (_, without), (session, box) = (
        in_a_pod(fleet, agent="wrapper", share_login=chosen) for chosen in (False, True)
    )

    calls = (world.home / "calls").read_text()
    for call in re.findall(r"^--.*", calls, re.MULTILINE):
        assert call.startswith(f"--context=one --namespace={cluster.namespace} ")
    assert "dummy" not in calls + json.dumps(cluster.get(f"{BOTH},secrets,configmaps"))
    assert without.run("grep", "-rl", "dummy-", without.home, check=False) == ""
    assert box.read(f"{box.home}/.claude/.credentials.json") == "dummy-file\n"
    assert box.run("sh", "-lc", "echo $ANTHROPIC_API_KEY $TEAM; id -u") == "dummy-key a\n1000\n"
    status = box.read("/proc/self/status")
    assert re.findall(r"(?:CapBnd|NoNewPrivs|Seccomp):\t(\w+)", status) == ["0" * 16, "1", "2"]
    assert not box.exists("/var/run/secrets")
    pod = cluster.get("pods")[0]
    assert pod["spec"]["containers"][0]["resources"]["requests"].keys() == {"cpu", "memory"}
    assert pod["metadata"]["labels"].keys() >= {"team", "thurbox/store", "thurbox/box"}

    # Neither kubectl's defaults nor hosts.toml move a pod that exists.
    cluster.kubectl("config", "unset", "current-context")
    cluster.configure(namespace="default")
    elsewhere = {"KUBECONFIG": f"{world.home}/other"}
    assert world.cli("session", "exec", session.id, "--", "id", "-u", env=elsewhere)["stdout"]


def test_stop_and_delete_keep_the_volume_and_purge_takes_only_its_own(fleet, cluster, world):
    session, box = in_a_pod(fleet, worktree_branch="topic")
    send(world, session, "sh echo kept >draft")
    world.cli("session", "stop", session.id)
    assert kinds(cluster) == ["PersistentVolumeClaim"]
    assert found(world, session, "stopped")["error"] is None
    (listed,) = world.cli("review", "list")
    assert (listed["status"], listed["paths"]) == ("ready", ["draft"])
    assert kinds(cluster) == ["PersistentVolumeClaim"]

    # It gets a pod for as long as its files are needed.
    assert "+kept" in json.dumps(world.cli("review", "show", session.id))
    assert found(world, session, "stopped")
    Box.update(used_at=0).execute()
    until(lambda: kinds(cluster) == ["PersistentVolumeClaim"], PATIENCE)

    world.cli("session", "restart", session.id)
    send(world, session, "sh cp draft copy")
    assert box.read(f"{session.cwd}/copy") == "kept\n"
    (pod,) = cluster.get("pods")
    world.cli("session", "delete", session.id, "--force")
    assert kinds(cluster) == ["PersistentVolumeClaim"]

    def like_it(name, labels):
        spec = {"containers": [{"name": "c", "image": IMAGE}], "nodeSelector": {"no": "node"}}
        return {**pod, "metadata": {"name": name, "labels": labels}, "spec": spec, "status": {}}

    name, labels = pod["metadata"]["name"], pod["metadata"]["labels"]
    cluster.create(like_it(name, {}), like_it("forgotten", labels | {"thurbox/box": "unknown"}))
    cluster.create(like_it("anothers", labels | {"thurbox/store": "other", "thurbox/box": "b"}))
    (strays,) = (row["detail"] for row in world.cli("doctor") if row["check"] == "strays")
    assert re.findall(r"delete (\w+ [\w-]+)", strays) == ["pod forgotten"]
    world.cli("session", "purge", session.id, "--yes")
    assert kinds(cluster) == ["Pod"] * 3


def test_a_turn_outlives_the_api_server(fleet, cluster, world):
    session, box = in_a_pod(fleet, prompt="hold /tmp/gate")
    wait(world, session, "working")
    with cluster.api_server_killed():
        assert "cluster work does not answer" in found(world, session, "unreachable")["error"]
        world.cli("session", "send", session.id, "sent in the gap")
    found(world, session, "working")
    box.write("/tmp/gate", "")
    until(lambda: len(box.turns(session.id)) > 1, PATIENCE)
    wait(world, session, "done")
    assert box.turns(session.id) == ["hold /tmp/gate", "sent in the gap"]


def test_a_pod_that_is_lost_in_mid_turn_says_why_and_a_restart_resumes(fleet, cluster, world):
    limit = {"spec": {"volumes": [{"name": "tmp", "emptyDir": {"sizeLimit": "1Mi"}}]}}
    (world.config_dir / "pod.json").write_text(json.dumps(limit))
    cluster.configure(pod_template="pod.json")
    session, box = in_a_pod(fleet)
    send(world, session, "sh echo kept >draft")
    conversation = world.cli("session", "get", session.id)["agent_session_id"]

    def lose(state, prompt, and_then=lambda: None):
        world.cli("session", "send", session.id, prompt)
        until(lambda: prompt in box.turns(session.id), PATIENCE)
        and_then()
        error = found(world, session, state)["error"]
        world.cli("session", "restart", session.id)
        back = found(world, session, "idle")
        assert (back["error"], back["agent_session_id"]) == (None, conversation)
        assert f"--resume\0{conversation}" in box.sh("cat /proc/[0-9]*/cmdline", check=False)
        assert box.read(f"{session.cwd}/draft") == "kept\n"
        return error

    def delete():
        wait(world, session, "working")
        cluster.kubectl("delete", "pods", "--all")

    def fill_memory():
        # As on cgroup v2, where the agent dies with whatever took the memory.
        # Bounded, so that a limit which does not hold fails the test and spares the machine.
        box.sh("head -c 400M /dev/zero | tail -n1 | wc -c; kill -9 $(cat /tmp/agent)", check=False)

    assert "its pod was deleted" in lose("stopped", "hold /never", delete)
    assert "interrupted" in str(world.cli("session", "get", session.id)["attention"])
    prompt = "sh echo $PPID >/tmp/agent; sleep 600"
    assert "ran out of memory (the limit is 256Mi" in lose("exited", prompt, fill_memory)
    evicted = lose("stopped", "hold /never/more", lambda: box.sh("head -c 3M /dev/zero >/tmp/big"))
    assert "its pod was evicted: Usage of EmptyDir" in evicted


@pytest.mark.parametrize("victim", ["the set-up", "the CLI"])
def test_a_create_that_is_killed_half_way_is_finished_or_cleared_up(fleet, cluster, world, victim):
    options = ("--repo-path", fleet.repo, "--agent", "boxed", "--cluster", "work")
    if victim == "the CLI":  # The set-up, which is in the pane, goes on.
        step = "thurbox.ops.actions.creating:wait_until_boxed"
        killed_at(world, step, "session", "create", *options)
        session = wait_until_boxed(fleet.core, Session.get())
    else:
        cluster.kubectl("create", "quota", "none", "--hard=pods=0")
        session = fleet.start(agent="boxed", cluster="work")
        until(lambda: "over quota: none" in fleet.screen(session), PATIENCE)
        (setup,) = processes(world, "thurbox.ops.sessions.box_setup", "python")
        cluster.kubectl("delete", "quota", "none")
        until(lambda: cluster.get("pods"), PATIENCE)
        setup.kill()
        found(world, session, "exited")
        Box.update(used_at=0).execute()
        until(lambda: kinds(cluster) == ["PersistentVolumeClaim"], PATIENCE)
        fleet.restart(session)
        session = wait_until_boxed(fleet.core, session)
    assert send(world, session, "hello")["state"] == "done"
    assert kinds(cluster) == ["PersistentVolumeClaim", "Pod"]
    world.cli("session", "delete", session.id, "--force")
    world.cli("session", "purge", session.id, "--yes")
    assert kinds(cluster) == []


def test_the_role_of_the_docs_is_enough_and_a_missing_permission_is_named(fleet, cluster, world):
    page = (Path(__file__).parents[2] / "docs/kubernetes.md").read_text()
    (role,) = re.findall(r"```yaml\n([^`]*kind: Role\n[^`]*)```", page)
    cluster.kubectl("create", "serviceaccount", "user")
    token = cluster.kubectl("create", "token", "user")
    cluster.kubectl("config", "set-credentials", "user", f"--token={token}")
    cluster.kubectl("config", "set-context", "user", "--cluster=one", "--user=user")
    cluster.configure(context="user")
    account = f"--serviceaccount={cluster.namespace}:user"
    cluster.kubectl("create", "rolebinding", "thurbox", "--role=thurbox", account)
    create = ("session", "create", "--repo-path", fleet.repo, "--agent", "boxed")

    refused = world.run(*create, "--cluster", "work", "--name", "early")
    assert refused.returncode == SessionEnded.exit_code
    assert 'cannot get resource "persistentvolumeclaims"' in refused.stderr
    world.cli("session", "delete", "early", "--force")
    world.cli("session", "purge", "early", "--yes")

    cluster.kubectl("apply", "-f", "-", stdin=role.replace("pods/exec", "pods/log"))
    assert "may not create pods/exec;" in world.refusal("host", "check", "work")
    assert "pods/exec" in world.run(*create, "--cluster", "work", "--name", "late").stderr

    cluster.kubectl("apply", "-f", "-", stdin=role)
    assert "claude is not installed" in world.refusal("host", "check", "work", "--agent", "claude")
    passed = [row["check"] for row in world.cli("host", "check", "work", "--agent", "boxed")]
    assert {"permissions", "volume", "pod", "tmux", "git", "agent"} <= set(passed)
    world.cli("session", "restart", "late")
    session = wait_until_boxed(fleet.core, Session.get())
    assert send(world, session, "hello")["state"] == "done"
    world.cli("session", "delete", "late", "--force")
    world.cli("session", "purge", "late", "--yes")
    assert kinds(cluster) == []


def test_the_pane_says_why_there_is_no_pod_and_a_restart_takes_the_correction(
    fleet, cluster, world
):
    def template(**spec):
        (world.config_dir / "pod.json").write_text(json.dumps({"spec": spec}))
        cluster.configure(pod_template="pod.json")

    cluster.configure(image="localhost/missing:1")
    session = fleet.start(agent="boxed", cluster="work")
    with pytest.raises(SessionEnded, match="the image localhost/missing:1 cannot be pulled"):
        wait_until_boxed(fleet.core, session)
    assert "cannot be pulled" in fleet.screen(session)
    until(lambda: kinds(cluster) == ["PersistentVolumeClaim"], PATIENCE)

    template(containers=[{"name": "agent", "command": ["sh", "-c", "echo no good; exit 3"]}])
    fleet.restart(session)
    with pytest.raises(SessionEnded, match="crashed with exit code 3: no good"):
        wait_until_boxed(fleet.core, session)

    template(nodeSelector={"pool": cluster.namespace})
    fleet.restart(session)
    until(lambda: re.search("pending: .*didn't match", fleet.screen(session)), PATIENCE)
    cluster.kubectl("label", "--overwrite", "nodes", "--all", f"pool={cluster.namespace}")
    assert send(world, wait_until_boxed(fleet.core, session), "hello")["state"] == "done"


def test_a_pod_off_screen_costs_one_kubectl_and_a_stopped_one_none(fleet, cluster, world):
    turn_off_admin(world)
    session, box = in_a_pod(fleet, name="far")
    send(world, session, "hello")
    box.host.disconnect()
    fleet.command("sh", "-c", "echo this is near; cat", name="near")
    terminal = Terminal(world, [BIN / "thurbox"])
    terminal.wait_for("reply: hello")
    terminal.press("j")
    terminal.wait_for("this is near")
    until(lambda: len(kubectls(world)) == 1, PATIENCE)
    (only,) = kubectls(world)

    # The same one carries a whole turn: the relay, the states, the checkpoint and the counts.
    typing = f"tmux -L {box.host.socket} send-keys -t {session.id} 'sh seq 7 >new' Enter"
    (pod,) = cluster.get("pods")
    cluster.kubectl("exec", pod["metadata"]["name"], "--", "sh", "-c", typing)
    seen = set()
    until(lambda: seen.update(kubectls(world)) or "+7" in terminal.screen(), PATIENCE)
    assert seen == {only}

    world.cli("session", "stop", session.id)
    until(lambda: not kubectls(world), PATIENCE)
    cluster.kubectl("create", "quota", "none", "--hard=pods=0")
    terminal.press("k")
    terminal.wait_for("Stopped. Press Enter")
    terminal.press("Enter")
    terminal.wait_for("over quota")
    cluster.kubectl("delete", "quota", "none")
    until(lambda: "stand-in ready" in terminal.screen(), PATIENCE, terminal.screen)


def test_it_sleeps_without_a_pod_and_a_prompt_wakes_it(fleet, cluster, world):
    fleet.site.commit(fleet.repo, {"double.py": Path(doubles.__file__).read_text()})
    world.add_standin("double", adapter="claude", command="python3", args=["double.py", "claude"])
    session, box = in_a_pod(fleet, agent="double")
    assert send(world, session, "hello")["reply"] == "echo: hello"
    box.write(f"{session.cwd}/draft", "kept")
    before = world.cli("session", "get", session.id)

    asleep = world.cli("session", "sleep", session.id)
    assert (asleep["state"], asleep["asleep"], asleep["error"]) == ("done", True, None)
    assert kinds(cluster) == ["PersistentVolumeClaim"]
    assert "echo: hello" in world.cli("session", "capture", session.id)["output"]
    assert world.cli("search", "hello")
    until(lambda: not keepers(world) and not kubectls(world), PATIENCE)

    assert "draft" in json.dumps(world.cli("review", "show", session.id))
    assert found(world, session, "done")["asleep"]
    Box.update(used_at=0).execute()
    until(lambda: kinds(cluster) == ["PersistentVolumeClaim"], PATIENCE)

    assert send(world, session, "again")["reply"] == "echo: again"
    assert found(world, session, "done")["agent_session_id"] == before["agent_session_id"]
    assert box.read(f"{session.cwd}/draft") == "kept"
    assert "stopped" not in fleet.states(session)

    # A cluster's pods count together, and a sleeper can be stopped.
    in_a_pod(fleet, agent="double")
    world.configure("settings.toml", "max_awake_agents = 1\nsleep_after_secs = 1")
    until(lambda: len(cluster.get("pods")) == 1, PATIENCE)
    world.cli("session", "stop", session.id)
    assert not found(world, session, "stopped")["asleep"]
