from thurbox.ops.sessions.trust import trust_project
from thurbox.ops.state.turns import turns


def test_from_done_to_merged_and_back(fleet, world):
    fleet.site.commit(fleet.repo, {".thurbox.toml": 'check = "grep fixed app.py"\n'})
    trust_project(fleet.core, fleet.repo)
    session = fleet.ready(name="api", worktree_branch="api")
    fleet.turn(session, r"sh printf 'one\ntwo\nthree\n' >app.py")
    [entry] = world.cli("review", "list")
    assert (entry["name"], entry["status"], entry["added"]) == ("api", "ready", 3)
    assert world.run("review", "check", "api").returncode == 1
    shown = world.cli("review", "show", "api")
    assert shown["diff"] == "--- /dev/null\n+++ b/app.py\n@@ -0,0 +1,3 @@\n+one\n+two\n+three\n"
    assert shown["check"]["status"] == "failed"

    assert "only 3 lines" in world.refusal("review", "comment", "api", "app.py:9", "x", code=2)
    world.cli("review", "comment", "api", "app.py:2-3", "Say $more")
    assert world.cli("review", "send-back", "api", "sh echo fixed >>app.py; exit")["sent"]
    assert fleet.taken(session, 2)[1].endswith("\n\napp.py:2-3\n>  two\n>  three\nSay $more")
    fleet.until(session, lambda row: turns(row.id).ended == 2)
    assert "changed since you looked" in world.refusal("review", "approve", "api", "--merge")

    text = world.run("review", "show", "api", "--scope", "unseen", "--text").stdout
    assert "`grep fixed app.py` not run" in text and "+fixed" in text and "+one" not in text
    assert world.cli("review", "approve", "api", "--merge")["repos"][0]["merged"]
    assert fleet.site.exists(f"{fleet.repo}/app.py")
    assert world.cli("review", "undo", "api")["step"] == "merge"
    first = world.cli("session", "checkpoints", "api")[0]
    assert world.cli("session", "revert", "api", "--to", first["id"])["files"] == ["app.py"]
    assert world.cli("session", "sync", "api")["commits"] == 0
