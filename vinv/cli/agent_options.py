"""The options of every command that can use a coding agent."""

from typing import Annotated

import typer

AgentName = Annotated[
    str | None,
    typer.Option("--agent", metavar="NAME", help="claude, codex, cursor, gemini or copilot."),
]
AgentCommand = Annotated[
    str | None,
    typer.Option(
        "--agent-command", metavar="CMD", help="Any program that takes a prompt on stdin."
    ),
]
Model = Annotated[str | None, typer.Option("--model", metavar="NAME", help="The agent's model.")]
