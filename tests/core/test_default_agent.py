import pytest

from tests.support.creating import create_session
from thurbox.errors import ThurboxError
from thurbox.ops.refs import live_sessions
from thurbox.ops.sessions.request import SessionRequest


def test_a_prompt_is_not_run_by_the_shell_that_stands_in_for_a_missing_agent(world, core):
    asked = {"repo_path": str(world.home), "prompt": "true"}
    with pytest.raises(ThurboxError, match="no agent is installed"):
        create_session(core, SessionRequest(**asked))
    assert live_sessions() == []
    assert create_session(core, SessionRequest(**asked, agent="shell")).session.agent == "shell"
