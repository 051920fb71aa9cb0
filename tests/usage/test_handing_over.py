import pytest

from tests.support import doubles
from thurbox.errors import ThurboxError
from thurbox.ops.actions.creating import fork_session
from thurbox.ops.refs import find_session
from thurbox.store.database import now
from thurbox.store.prompts import Prompt
from thurbox.store.tasks import Schedule


def test_another_cli_gets_the_task_the_last_words_and_the_files_but_no_more_access(claude):
    doubles.install(claude.world, "codex")
    options = {"worktree": True, "agent_arg": ["--permission-mode", "plan"]}
    source = claude.turn(claude.start(name="source", **options), "Mend the parser")
    claude.turn(source, "SAY " + "early " * 5000)
    source = claude.turn(source, "SAY Half of it is done")
    source = claude.hit_limit(source, now() + 3_600_000)
    claude.site.write(f"{source.cwd}/half.py", "half")

    made = fork_session(claude.core, source, agent="codex", worktree=True, prompt="Be brief").result

    fork = find_session(made["id"])
    text = Prompt.get(Prompt.session_id == fork.id).text
    assert text.index("Mend the parser") < text.index("Half of it is done") < text.index("Be brief")
    assert len(text) < 20_000
    assert (fork.agent, fork.access, fork.agent_args) == ("codex", "read-only", [])
    assert claude.site.host.read(f"{fork.cwd}/half.py") == b"half"
    assert [schedule.status for schedule in Schedule.select()] == ["cancelled"]
    assert claude.wait(fork, "done").agent_session_id not in (None, source.agent_session_id)


def test_a_shell_cannot_take_over(claude):
    with pytest.raises(ThurboxError, match="takes no prompt"):
        fork_session(claude.core, claude.begun("source"), agent="shell")
