import json
import uuid
from pathlib import Path

import pytest

from thurbox.store.agent_status import update_status
from thurbox.store.sessions import Phase, Project, Session


class Talker:
    """A stopped Claude Code session, whose transcript the test writes."""

    def __init__(self, world, name, project="app"):
        Project.get_or_create(id=project, name=project, host="local")
        self.conversation = str(uuid.uuid4())
        self.session = Session.create(
            id=str(uuid.uuid4()),
            name=name,
            project_id=project,
            host="local",
            repo_path="/nowhere",
            cwd=f"/{name}",
            agent="claude",
            phase=Phase.LIVE,
            state="stopped",
            agent_session_id=self.conversation,
        )
        self.path = Path(world.home, f".claude/projects/-{name}/{self.conversation}.jsonl")
        self.path.parent.mkdir(parents=True)
        self._turns = 0

    def write(self, raw):
        with self.path.open("ab") as file:
            file.write(raw)
        self._turns += 1
        update_status(self.session.id, started=self._turns, ended=self._turns)

    def say(self, *texts, role="assistant"):
        for text in texts:
            time = f"2030-01-01T{self._turns // 60:02}:{self._turns % 60:02}:00Z"
            record = {"type": role, "timestamp": time, "message": {"content": text}}
            self.write(json.dumps(record).encode() + b"\n")
        return self


@pytest.fixture
def talker(world, core):
    return lambda name, **options: Talker(world, name, **options)
