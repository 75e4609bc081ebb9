"""The agent that labels, designs or plays. It never works in the user's folder."""

import dataclasses
import os

from vinv.agents.gateway import Agent, choose_agent
from vinv.messages.agent import AgentChoice

MODEL = "{model}"  # in --agent-command


def agent_for(choice: AgentChoice) -> Agent:
    """A command's arguments that name files are made absolute, since it runs elsewhere."""
    agent = choose_agent(choice)
    if agent.adapter:
        return agent
    words = (word.replace(MODEL, choice.model or "") for word in agent.command)
    command = tuple(os.path.abspath(word) if os.path.isfile(word) else word for word in words)
    return dataclasses.replace(agent, command=command)
