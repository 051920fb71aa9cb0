"""A call of every tool, with what each must answer. Any client can take it."""

import time

from thurbox.store.boxes import QEMU, Box

SECRET = "hunter2-hunter2-hunter2"


async def tour(tools, fleet, image_url):
    await _set_up(tools, fleet)
    await _projects(tools, fleet)
    lead = await _sessions(tools, fleet)
    await _orchestration(tools, fleet, lead)
    await _boxes(tools, lead, image_url)
    await _endings(tools, fleet, lead)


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
    assert await tools.get_session(session=lead["id"]) == done
    assert await tools.list_sessions(project="store") == [done]
    assert [(r["name"], r["files"]) for r in await tools.list_reviews()] == [("lead", 1)]
    return lead


async def _orchestration(tools, fleet, lead):
    task = await tools.new_task(prompt="Fix the till", repo_path=fleet.repo, agent="standin")
    assert (task["title"], task["status"]) == ("Fix the till", "in_progress")
    mail = {"to": "lead", "kind": "result", "body": "Fixed", "no_wake": True}
    assert (await tools.send_message(**mail, from_=task["session_id"]))["enqueued"]
    (letter,) = await tools.read_inbox(for_="lead", claim=True)
    assert (letter["body"], letter["from_task_id"]) == ("Fixed", task["id"])
    assert [t["status"] for t in await tools.list_tasks()] == ["done"]

    when = int(time.time() + 3600) * 1000
    later = await tools.schedule_command(session="lead", command_text="Go on", scheduled_at=when)
    assert (later["session_id"], later["scheduled_at"]) == (lead["id"], when)
    assert await tools.list_scheduled_commands(session="lead") == [later]
    assert (await tools.cancel_scheduled_command(id=later["id"]))["status"] == "cancelled"
    assert await tools.get_scheduled_command(id=later["id"]) == {**later, "status": "cancelled"}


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
    restarted = {"restarted": True, "session_id": lead["id"], "session_name": "lead"}
    assert await tools.restart_session(session="lead") == restarted
    assert (await tools.delete_session(session="lead", force=True))["removed_worktrees"]
    assert not fleet.site.exists(lead["cwd"])
    assert (await tools.restore_session(session="lead"))["restored"]
    assert fleet.site.exists(f"{lead['cwd']}/token")
    assert lead["id"] in (await tools.delete_project(project="store"))["deleted_sessions"]
