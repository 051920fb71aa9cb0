"""The new-session dialog, and projects."""

from tests.support.operator import dashboard
from tests.support.site import hidden_site
from thurbox.errors import ThurboxError
from thurbox.ops.refs import find_session, live_sessions
from thurbox.ops.sessions.projects import list_projects
from thurbox.store.worktrees import worktrees_of


async def test_three_keys_start_the_default_agent_in_a_new_worktree(fleet):
    async with dashboard(fleet.core) as you:
        await you.sees("Press n to start a session")
        await you.press("n", "enter", "enter")
        await you.sees("stand-in ready")
    (session,) = live_sessions()
    assert (session.agent, session.repo_path) == ("standin", fleet.repo)
    assert worktrees_of(session)[0].worktree_path == session.cwd


async def test_every_field_reaches_the_session(fleet):
    local = fleet.world.local
    shop, lib = local.repo("code/web-shop"), local.repo("code/lib")
    for repo in (shop, lib):
        local.git(repo, "branch", "release/2")
    local.write(f"{local.home}/notes/a.txt", "")
    fleet.world.add_standin("other")
    async with dashboard(fleet.core) as you:
        await you.press("n", *"wsho", "enter", *"one", "ctrl+j")
        await you.paste("two\r\nthree")
        await you.press("tab", *"my name", "tab", *"oth", "tab", "tab", *"fix/it", "tab", *"rel")
        await you.sees("release/2")
        await you.press("tab", "tab", *"lib", "enter", "tab", *"~/no", "enter", "enter")
        await you.until(lambda: you.selected == "my name")
        session = find_session("my name")
        await you.until(lambda: fleet.turns(session) == ["one\ntwo\nthree"])
    assert (session.agent, session.extra_dirs) == ("other", [f"{local.home}/notes"])
    made = [(row.repo_path, row.branch) for row in worktrees_of(session)]
    assert (made, session.base_branch) == ([(shop, "fix/it"), (lib, "fix/it")], "release/2")


async def test_a_failure_keeps_the_dialog_and_the_prompt(fleet):
    async with dashboard(fleet.core) as you:
        await you.press("n", *"~/ap")
        assert [option.label for option in you.dialog.repo.matches()] == ["~/app"]
        await you.press("ctrl+u", *"~/nowhere", "enter", *"my long prompt", "enter")
        # Looking for the folder's branches gives the same complaint, while the form is still busy.
        await you.sees("does not exist", "my long prompt", "Enter start")
        assert live_sessions() == []
        await you.press("shift+tab", *"app", "enter", "enter")
        await you.sees("reply: my long prompt")


async def test_a_cancelled_prompt_comes_back_only_when_asked_for(fleet):
    async with dashboard(fleet.core) as you:
        await you.press("n", *"~/app", "enter", *"worth keeping", "escape", "n", "tab")
        await you.sees("Ctrl+Z last text")
        assert you.dialog.prompt.value == ""
        await you.press("ctrl+z")
        assert you.dialog.prompt.value == "worth keeping"


async def test_the_form_remembers_agent_model_and_prompts_and_keeps_rare_fields_back(fleet):
    fleet.world.add_standin("other", model_flag="--model=")
    async with dashboard(fleet.core) as you:
        await you.press("n", *"~/app", "enter", *"one", "ctrl+j", *"two", "tab", "tab", *"o:big")
        await you.sees("other:big", "Ctrl+O        branch, base, host")
        assert "More folders" not in you.screen
        await you.press("enter", "ctrl+o")
        await you.sees("More folders")
        await you.press("enter")
        await you.until(lambda: len(you.listed) == 1 and not you.dialog)
        await you.press("n", "enter", "tab", "tab", *"shell", "enter", "enter")
        await you.until(lambda: len(you.listed) == 2 and not you.dialog)
        await you.press("n", "enter", "ctrl+r", *"two", "enter")
        assert (you.dialog.prompt.value, you.dialog.agent.value) == ("one\ntwo", "other:big")
    assert [(s.agent, s.model) for s in live_sessions()] == [("other", "big"), ("shell", None)]


async def test_a_key_is_not_lost_to_options_that_come_with_it(fleet):
    async with dashboard(fleet.core) as you:
        await you.press("n")
        (branch := you.dialog.branch).control.value = "f"
        branch.offer(branch.options)
        assert branch.control.value == "f"


async def test_a_plain_folder_works_without_a_worktree(fleet):
    (folder := fleet.world.home / "plain").mkdir()
    async with dashboard(fleet.core) as you:
        await you.press("n", *"~/pl", "enter")
        await you.sees("The folder itself")
        await you.press("enter")
        await you.sees("stand-in ready")
    assert live_sessions()[0].cwd == str(folder)


async def test_choosing_a_host_offers_its_repositories(fleet):
    box = hidden_site(fleet.world)
    repo = box.repo("far-away")
    async with dashboard(fleet.core) as you:
        await you.press("n", *["shift+tab"] * 4, *"box", "enter")
        await you.sees("far-away")
        await you.press("enter")
        await you.sees("standin@box", "stand-in ready")
    assert (live_sessions()[0].host, live_sessions()[0].repo_path) == ("box", repo)


async def test_a_container_is_offered_with_the_choice_of_sharing_the_login(fleet, monkeypatch):
    asked = []

    def refuse(core, requests):
        (request,) = requests
        asked.append((request.container, request.vm, request.share_login))
        raise ThurboxError("not today")

    boxes = {"container": ["default"], "vm": []}
    monkeypatch.setattr("thurbox.tui.dialogs.new_session.box_choices", lambda core: boxes)
    monkeypatch.setattr("thurbox.tui.commands.session.create_sessions", refuse)
    async with dashboard(fleet.core) as you:
        await you.press("n", "enter", "tab", "tab", "tab")
        await you.sees("Container: default")
        await you.press(*"cont", "enter", "enter")
        await you.sees("Not today", "Log in there")
        await you.press("tab", "down", "enter", "enter")
        await you.until(lambda: asked == [("default", None, False), ("default", None, True)])


async def test_a_project_is_added_edited_deleted_and_restored(fleet):
    lib = fleet.world.local.repo("lib")
    async with dashboard(fleet.core) as you:
        await you.press("N", *"Shop", "tab", *"app", "enter", "enter")
        await you.sees("Shop · 0 sessions", "Press n to start one here")
        await you.press("e", "s", "tab", *"lib", "enter", "enter")
        await you.sees("Shops · 0 sessions")
        assert list_projects()[0].repos == [fleet.repo, lib]
        fleet.start("one")
        await you.select("one")
        await you.press("left", "left")
        await you.sees("▸ Shops")
        await you.press("d")
        await you.sees("Delete the project Shops?", "1 session: one")
        await you.press("y")
        await you.sees("No sessions yet")
        await you.press("ctrl+u")
        await you.sees("project", "restore")
        await you.press("enter")
        await you.until(lambda: you.selected == "one")


async def test_with_no_agent_installed_it_says_so_and_no_shell_runs_a_sentence(world, monkeypatch):
    monkeypatch.chdir(world.local.repo("app"))
    async with dashboard(world.core) as you:
        await you.sees("No agent is installed")
        await you.press("n", *"touch the page", "enter")
        await you.sees("Repository    ~/app", "Prompt        touch the page")
        await you.press("enter")
        await you.sees("a shell would run the prompt")
        assert you.listed == []


async def test_enter_on_a_session_that_awaits_trust_shows_what_would_run(fleet):
    fleet.world.local.commit(fleet.repo, {".thurbox.toml": 'setup = "echo preparing"\n'})
    # It may be announced as blocked before it is on screen.
    fleet.world.configure("settings.toml", "notifications.toast = false")
    async with dashboard(fleet.core) as you:
        await you.press("n", *"~/app", "enter", "enter")
        await you.sees("It waits for you to trust .thurbox.toml. Press T.")
        assert not you.app._notifications
        await you.press("enter")
        await you.sees("Trust this .thurbox.toml?", "echo preparing")
        await you.press("y")
        await you.sees("stand-in ready")
