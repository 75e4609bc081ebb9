from typing import Annotated

import typer

from vinv.cli.agent_options import AgentCommand, AgentName, Model
from vinv.cli.common import (
    AsJson,
    Exit,
    Repo,
    console,
    finish,
    print_json,
    until_interrupted,
    workspace_of,
)
from vinv.messages.errors import VinvError


def ask(
    words: Annotated[list[str], typer.Argument(metavar="QUESTION")],
    agent: AgentName = None,
    agent_command: AgentCommand = None,
    model: Model = None,
    no_agent: Annotated[bool, typer.Option("--no-agent", help="Print the evidence.")] = False,
    repo: Repo = None,
    as_json: AsJson = False,
) -> None:
    """Have your agent answer from the code and its traces, and check every citation."""
    from vinv.cli.live import LiveView
    from vinv.cli.render_answer import render_answer
    from vinv.cli.render_index import index_progress
    from vinv.messages.agent import AgentChoice
    from vinv.operations import ask as operations
    from vinv.operations.index import freshen
    from vinv.operations.observe import catch_up

    if no_agent and (agent or agent_command):
        raise VinvError("--no-agent was given with an agent.", "Give one or the other.")
    workspace, question = workspace_of(repo), " ".join(words)
    operations.check_question(question)
    until_interrupted(lambda: catch_up(workspace))
    with index_progress() as show:
        until_interrupted(lambda: freshen(workspace, on_progress=show))
    choice = None if no_agent else AgentChoice(agent, agent_command, model)
    answer = operations.ask(workspace, question, choice, LiveView().say)
    if as_json:
        print_json(answer)
    else:
        console().print(render_answer(answer))
    answered = answer.claims if answer.agent else answer.evidence.code
    finish(Exit.FINE if answered else Exit.COULD_NOT_CHECK)
