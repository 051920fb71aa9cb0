"""What the dashboard says of the agent CLIs. The first frame does not load their registry."""

from thurbox.agents.registry import SHELL, built_in_names


def no_agent_advice(agents: list[str]) -> str:
    """How to get an agent CLI. Empty unless the shell is all that there is to choose."""
    advice = "No agent is installed, so a session is a shell. Install one of: "
    return f"{advice}{', '.join(built_in_names())}." if agents == [SHELL] else ""
