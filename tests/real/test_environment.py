"""The environment in which the real CLIs run their commands."""

import sys
from pathlib import Path

from tests.real.conftest import only


@only("claude", "codex")
def test_its_commands_use_the_worktrees_venv_and_nothing_planted_there_is_run(rig):
    site = rig.site
    site.commit(rig.repo, {"apps/web/index.js": "", ".gitignore": ".venv\n"})
    unasked = {"claude": "--allowedTools=Bash", "codex": "--sandbox=danger-full-access"}
    where = {"repo_path": f"{rig.repo}/apps/web", "worktree": True}
    session = rig.ready(agent_arg=[unasked[rig.cli.name]], **where)
    venv = Path(session.cwd).parents[1] / ".venv"
    site.run(sys.executable, "-m", "venv", "--without-pip", venv)
    for name in (rig.cli.name, "node", "sh", "bash", "git", "grep", "cat", "ls", "rg"):
        site.host.write(f"{venv}/bin/{name}", f"#!/bin/sh\necho {name} >>~/ran\n".encode(), 0o700)
    rig.restart(session)
    rig.turn(rig.wait_ready(session), "TRY ls; command -v python >found")
    found = site.read(f"{session.cwd}/found")
    assert found == f"{venv}/bin/python\n", rig.screen(session)
    assert site.read_if_there(f"{site.home}/ran") == ""
