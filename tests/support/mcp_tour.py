"""A call of every tool, with what each must answer. Any client can take it."""

import time

from tests.support import doubles
from tests.support.measured import settled
from tests.support.waiting import until
from thurbox.ops.sessions.services import read_log
from thurbox.ops.sessions.trust import trust_project
from thurbox.store.access import Request
from thurbox.store.boxes import QEMU, Box
from thurbox.store.sessions import Session

SECRET = "hunter2-hunter2-hunter2"


async def tour(tools, fleet, image_url):
    await _set_up(tools, fleet)
    await _installation(tools, fleet)
    await _projects(tools, fleet)
    lead = await _sessions(tools, fleet)
    await _orchestration(tools, fleet, lead)
    await _queue(tools, lead)
    await _work(tools, fleet, lead)
    await _review(tools, fleet, lead)
    await _attempts(tools, fleet)
    await _conversations(tools, fleet)
    await _services(tools, fleet)
    await _boxes(tools, lead, image_url)
    await _endings(tools, fleet, lead)


async def _services(tools, fleet):
    repo = fleet.site.repo("served")
    entry = "[[services]]\nname = 'web'\nrun = 'echo serving; cat'\nurl = ''"
    fleet.site.write(f"{repo}/.thurbox.toml", entry)
    trust_project(fleet.core, repo)
    session = fleet.command("cat", repo_path=repo)
    assert (await tools.start_service(session=session.id))[0]["status"] == "running"
    assert [row["name"] for row in await tools.list_services()] == ["web"]
    until(lambda: "serving" in read_log(fleet.core, session, "web", 10))
    assert "serving" in (await tools.get_service_logs(session=session.id, name="web"))["output"]
    assert (await tools.stop_service(session=session.id, name="web"))[0]["status"] == "stopped"
    await tools.delete_session(session=session.id, force=True)


async def _set_up(tools, fleet):
    role = {"name": "dev", "description": "Writes code", "env": {"API_TOKEN": SECRET}}
    await tools.set_roles(roles=[role])
    (listed,) = await tools.list_roles()
    assert (listed["name"], listed["description"]) == ("dev", "Writes code")
    assert SECRET not in str(listed)

    await tools.set_mcp_servers(servers=[{"name": "docs", "command": "docs-server"}])
    assert [s["command"] for s in await tools.list_mcp_servers()] == ["docs-server"]

    folder = f"{fleet.site.home}/tidy"
    fleet.site.write(f"{folder}/SKILL.md", "Tidy up.\n")
    await tools.set_skills(skills=[{"name": "tidy", "path": folder}])
    assert await tools.list_skills() == [{"name": "tidy", "path": folder}]

    assert await tools.set_editor_command(command="code -n") == {"command": "code -n"}
    assert await tools.get_editor_command() == {"command": "code -n"}


async def _installation(tools, fleet):
    doubles.install(fleet.world, "gemini")
    assert [host["name"] for host in await tools.list_hosts()] == ["local"]
    assert "tmux" in [row["check"] for row in await tools.get_host_check(name="local")]
    assert "store" in [row["check"] for row in await tools.list_doctor_checks()]
    assert "no host named" in await tools.refusal("run_deep_doctor", host="nowhere")
    tools.called.add("run_deep_doctor")  # A whole run is slow, and has tests of its own.
    assert (await tools.get_config())["settings"]["editor"] == "code -n"
    assert {"standin", "gemini"} <= {agent["name"] for agent in await tools.list_agents()}
    (hooks,) = await tools.install_integration(name="gemini")
    assert "thurbox" in fleet.site.read(hooks["path"])
    assert (await tools.uninstall_integration(name="gemini"))[0]["status"] != hooks["status"]
    (skill,) = (await tools.install_lead_skill(agents=["gemini"]))["installed"]
    assert "thurbox-cli" in fleet.site.read(skill)


async def _projects(tools, fleet):
    made = await tools.create_project(name="shop", repos=[fleet.repo])
    renamed = await tools.update_project(project="shop", name="store")
    assert renamed == {**made, "name": "store", "repos": [fleet.repo]}
    assert await tools.get_project(project=made["id"]) == renamed
    assert await tools.list_projects() == [renamed]


async def _sessions(tools, fleet):
    lead = await tools.create_session(
        name="lead", repo_path=fleet.repo, agent="standin", role="dev", worktree_branch="work"
    )
    assert (lead["role"], lead["worktrees"][0]["branch"]) == ("dev", "work")
    assert (await tools.send_prompt(session="lead", text="sh echo $API_TOKEN >token"))["prompt_id"]
    done = await tools.wait_session(session="lead", timeout=30)
    assert (done["state"], done["status"]) == ("done", "idle")
    assert fleet.site.read(f"{lead['cwd']}/token") == f"{SECRET}\n"
    assert "reply: sh echo" in (await tools.capture_session_output(session="lead"))["output"]
    assert settled(await tools.get_session(session=lead["id"])) == settled(done)
    assert list(map(settled, await tools.list_sessions(project="store"))) == [settled(done)]
    assert [(r["name"], r["files"]) for r in await tools.list_reviews()] == [("lead", 1)]
    return lead


async def _orchestration(tools, fleet, lead):
    task = await tools.new_task(prompt="Fix the till", repo_path=fleet.repo, agent="standin")
    assert (task["title"], task["status"]) == ("Fix the till", "in_progress")
    mail = {"to": "lead", "kind": "result", "body": "Fixed", "no_wake": True}
    assert (await tools.send_message(**mail, from_=task["session_id"]))["enqueued"]
    (letter,) = await tools.read_inbox(for_="lead", claim=True)
    assert (letter["body"], letter["from_task_id"]) == ("Fixed", task["id"])
    answer = await tools.reply_to_message(message_id=letter["id"], body="Thanks", no_wake=True)
    assert answer["to_session_id"] == task["session_id"]
    assert await tools.prune_messages() == {"pruned": 1}
    assert [t["status"] for t in await tools.list_tasks()] == ["done"]

    when = int(time.time() + 3600) * 1000
    later = await tools.schedule_command(session="lead", command_text="Go on", scheduled_at=when)
    assert (later["session_id"], later["scheduled_at"]) == (lead["id"], when)
    assert await tools.list_scheduled_commands(session="lead") == [later]
    assert (await tools.cancel_scheduled_command(id=later["id"]))["status"] == "cancelled"
    assert await tools.get_scheduled_command(id=later["id"]) == {**later, "status": "cancelled"}


async def _queue(tools, lead):
    assert not (await tools.wake_session(session="lead"))["asleep"]
    assert (await tools.stop_session(session="lead"))["stopped"]
    assert "would lose" in await tools.refusal("sleep_session", session="lead")
    tools.called.add("sleep_session")  # tests/agents has agents that can sleep.
    number = (await tools.send_prompt(session="lead", text="one"))["prompt_id"]
    assert (await tools.edit_prompt(prompt=number, text="two"))["text"] == "two"
    assert (await tools.release_prompt(prompt=number))["status"] == "queued"
    cancelled = await tools.cancel_prompt(prompt=number)
    assert (await tools.list_prompts(session="lead"))[-1] == cancelled
    assert [row["session_id"] for row in await tools.restart_stopped_sessions()] == [lead["id"]]
    await tools.wait_session(session="lead", timeout=30)
    assert "no failed or interrupted" in await tools.refusal("continue_session", session="lead")
    assert await tools.continue_all_sessions() == []

    task = await tools.new_task(prompt="Sweep", session="lead", later=True)
    assert (await tools.edit_task(task=task["id"], title="Mop"))["status"] == "todo"
    assert (await tools.run_task(task=task["id"]))["status"] == "in_progress"
    assert (await tools.get_task(task=task["id"]))["title"] == "Mop"
    assert (await tools.remove_task(task=task["id"]))["removed"]
    await tools.wait_session(session="lead", timeout=30)

    asked = Request.create(kind="session stop", asker_id=lead["id"], summary="stop")
    assert await tools.list_requests() == [await tools.get_request(request_id=asked.id)]


async def _work(tools, fleet, lead):
    last = (await tools.list_checkpoints(session="lead"))[-1]
    ran = await tools.exec_in_session(session="lead", command=["sh", "-c", "echo x >new; exit 3"])
    assert ran["exit_code"] == 3
    assert (await tools.loop_session(session="lead", check="test -f new"))["passed"]
    reverted = await tools.revert_session(session="lead", checkpoint=last["id"])
    assert "new" in reverted["files"]
    fleet.site.sh("echo x >upstream && git add upstream && git commit -qm more", fleet.repo)
    assert (await tools.set_session_base(session="lead", branch="main"))["base_branch"] == "main"
    await tools.sync_session(session="lead")
    assert fleet.site.exists(f"{lead['cwd']}/upstream")
    assert "not in a box" in await tools.refusal("fetch_session", session="lead")
    tools.called.add("fetch_session")  # tests/boxes fetches from real ones.
    assert [row["name"] for row in await tools.delete_merged_sessions()] == []
    assert (await tools.signal_session(session="lead", state="idle"))["state"] == "idle"
    assert (await tools.get_state_explanation(session="lead"))["session_id"] == lead["id"]
    assert (await tools.press_keys(session="lead", keys=["C-u"]))["sent"]
    await tools.send_prompt(session="lead", text="ask", wait=True, timeout=30)
    (question,) = await tools.list_questions()
    (answered,) = await tools.answer_questions(question_ids=[question["id"]], answer="deny")
    assert answered["option"] == "No"
    await tools.wait_session(session="lead", timeout=30, **{"for": "done"})


async def _review(tools, fleet, lead):
    fleet.site.write(draft := f"{lead['cwd']}/draft", "one\n")
    assert "draft" in [file["path"] for file in (await tools.get_review(session="lead"))["files"]]
    assert await tools.mark_files_read(session="lead", paths=["draft"]) == {"read": ["draft"]}
    note = await tools.add_review_comment(session="lead", path="draft", text="Why?", first_line=1)
    assert await tools.list_review_comments(session="lead") == [note]
    assert await tools.remove_review_comment(comment=note["id"]) == note
    assert (await tools.send_back_review(session="lead", text="Again"))["prompt_id"]
    await tools.wait_session(session="lead", timeout=30)
    idle = {"fix_review": "has no conflict", "check_review": "no check", "push_base": "not ahead"}
    for tool, cause in idle.items():
        assert cause in await tools.refusal(tool, session="lead")
        tools.called.add(tool)  # tests/review gives them something to do.
    assert (await tools.discard_review(session="lead"))["discarded"]
    assert (await tools.undo_review(session="lead"))["step"] == "discard"
    assert (await tools.drop_from_review(session="lead", paths=["draft"]))["files"] == ["draft"]
    assert not fleet.site.exists(draft)
    await tools.get_review(session="lead")
    assert (await tools.approve_review(session="lead", message="Add a token"))["approved"]
    assert await tools.list_merge_queue(all=True) == []
    idle = {
        "get_merge_queue_log": "not been in the queue",
        "cancel_approval": "nothing in the queue",
        "revert_landing": "nothing in its base",
    }
    for tool, cause in idle.items():
        assert cause in await tools.refusal(tool, session="lead")
        tools.called.add(tool)


async def _attempts(tools, fleet):
    task = await tools.new_task(prompt="Try", repo_path=fleet.repo, attempt=["standin"] * 2)
    first, second = task["attempts"]
    fleet.site.write(f"{(await tools.get_session(session=second))['cwd']}/idea", "one\n")
    assert [row["added"] for row in await tools.list_attempts(task=task["id"])] == [0, 1]
    assert [row["check"] for row in await tools.check_attempts(task=task["id"])] == [None, None]
    assert "+one" in (await tools.get_attempts_diff(task=task["id"], old=first, new=second))["diff"]
    assert (await tools.pick_attempt(task=task["id"], session=second))["session_id"] == second
    assert (await tools.unpick_attempt(task=task["id"]))["restored"][0]["id"] == first


async def _conversations(tools, fleet):
    doubles.install(fleet.world, "claude")
    await tools.create_session(name="talk", repo_path=fleet.repo, agent="claude")
    await tools.send_prompt(session="talk", text="hello", wait=True, timeout=30)
    await tools.send_prompt(session="talk", text="FAIL", wait=True, timeout=30)
    assert (await tools.continue_session(session="talk"))["session_name"] == "talk"
    assert (await tools.wait_session(session="talk", timeout=30))["state"] == "done"
    talk = (await tools.get_session(session="talk"))["agent_session_id"]
    fork = await tools.fork_session(session="talk", name="fork")
    await tools.wait_session(session="fork", timeout=30)
    assert (await tools.rename_session(session="fork", name="twin"))["id"] == fork["id"]
    await tools.delete_session(session="talk", force=True)
    Session.delete().where(Session.name == "talk").execute()  # As a purge does.
    where = {"repo_path": fleet.repo, "agent": "claude"}
    assert talk in [row["id"] for row in await tools.list_importable_conversations(**where)]
    assert talk in [row["id"] for row in await tools.list_linkable_conversations(session="twin")]
    await tools.stop_session(session="twin")
    assert (await tools.link_session(session="twin", conversation=talk))["agent_session_id"] == talk
    await tools.delete_session(session="twin", force=True)
    Session.delete().where(Session.name == "twin").execute()
    adopted = await tools.import_conversation(conversation=talk, **where)
    assert adopted["agent_session_id"] == talk


async def _boxes(tools, lead, image_url):
    support = [{"filename": "run.sh", "content": "#!/bin/sh\n"}]
    await tools.set_containerfile_template(
        name="small", containerfile_content="FROM scratch\n", support_files=support
    )
    small = {"name": "small", "files": ["Containerfile", "run.sh"]}
    assert small in await tools.list_containerfile_templates()
    template = await tools.get_containerfile_template(name="small")
    assert template["containerfile_content"] == "FROM scratch\n"
    assert (await tools.delete_containerfile_template(name="small"))["deleted"]

    image = await tools.download_vm_image(url=image_url, filename="tiny.img")
    assert image["filename"] == "tiny.img" and image["size_bytes"] > 0
    assert await tools.list_vm_images() == [image]
    assert (await tools.delete_vm_image(filename="tiny.img"))["deleted"]

    sizes = {"cpus": 1, "memory_mb": 512, "disk_gb": 2}
    box = Box.create(
        id="b0x", host="vm@b0x", session_id=lead["id"], engine=QEMU, image="a", **sizes
    )
    vm = await tools.get_vm(vm="b0x")
    assert vm.items() >= {"session_id": lead["id"], "base_image": "a", **sizes}.items()
    assert await tools.list_vms(project="store") == [vm]
    box.delete_instance()


async def _endings(tools, fleet, lead):
    found = await tools.list_search_hits(text="LEAD", project="store")
    assert (found[0]["session_id"], found[0]["kind"]) == (lead["id"], "name")
    assert lead["id"] in [entry["session_id"] for entry in await tools.get_digest(since="1h")]
    assert await tools.get_usage(by="model", since="1h") == []
    assert await tools.get_quota() == []
    assert (await tools.snooze_session(session="lead", duration="5m"))["snoozed_until"]
    assert [s["name"] for s in await tools.wait_sessions(sessions=["lead"], any=True)] == ["lead"]
    restarted = {"restarted": True, "session_id": lead["id"], "session_name": "lead"}
    assert await tools.restart_session(session="lead") == restarted
    assert (await tools.delete_session(session="lead", force=True))["removed_worktrees"]
    assert not fleet.site.exists(lead["cwd"])
    assert (await tools.restore_session(session="lead"))["restored"]
    assert fleet.site.exists(f"{lead['cwd']}/token")
    assert lead["id"] in (await tools.delete_project(project="store"))["deleted_sessions"]
    assert (await tools.restore_project(project="store"))["restored"]
