from thurbox.agents.base import Agent

ADAPTER = Agent
