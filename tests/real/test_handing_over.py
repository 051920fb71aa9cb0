"""`fork --agent`: the work goes from each real CLI to the next."""

from tests.real.conftest import CLIS, only
from tests.real.rig import Rig
from tests.real.test_usage import subscribe
from thurbox.ops.actions.creating import fork_session
from thurbox.ops.actions.usage import get_usage
from thurbox.ops.keeper_launch import ensure_keeper
from thurbox.ops.refs import find_session
from thurbox.store.tasks import Schedule


def test_the_next_cli_gets_the_files_the_task_and_the_last_words_in_one_prompt(rig):
    names = list(CLIS)
    heir = Rig(rig.world, CLIS[names[names.index(rig.cli.name) - 1]], rig.repo)
    rig.core.environment = dict(rig.world.env)
    source = rig.turn(rig.ready(worktree=True, access="ask"), "Mend the parser")
    source = rig.wait_ready(rig.turn(source, "Begin with the lexer"))
    rig.site.write(f"{source.cwd}/half.py", "half")

    made = fork_session(rig.core, source, agent=heir.cli.name, worktree=True, prompt="Be brief")
    ensure_keeper(rig.core)  # As thurbox-cli does: some CLIs' first prompts are queued.

    fork = heir.wait(find_session(made.result["id"]), "done")
    (told,) = heir.prompts()
    last = "Begin with the lexer"
    parts = (
        "task:\n\nMend the parser",
        f"User: {last}\n\nAgent: {rig.cli.reply_to(last)}",
        "Be brief",
    )
    places = [told.index(part) for part in parts]
    assert places == sorted(places)
    assert (fork.access, rig.site.read(f"{fork.cwd}/half.py")) == ("ask", "half")
    assert fork.cwd != source.cwd


@only("claude")
def test_claude_code_does_not_go_on_by_itself_with_work_that_it_has_handed_over(rig):
    subscribe(rig)
    heir = Rig(rig.world, CLIS["codex"], rig.repo)
    rig.core.environment = dict(rig.world.env)
    source = rig.turn(rig.turn(rig.ready(), "Mend the parser"), "LIMIT 3600")
    rig.wait_for_text(source, "Continuing automatically")
    source = rig.until(source, lambda row: get_usage(rig.core) and row.limited_until)

    assert fork_session(rig.core, source, agent=heir.cli.name).notes == []

    assert rig.wait_ready(source).launch_id != source.launch_id
    assert "Continuing automatically" not in "".join(rig.screen(source).split("\n")[-10:])
    get_usage(rig.core)
    assert not Schedule.select().where(Schedule.status == "pending").exists()
