from typing import Annotated

import typer

from vinv.cli.agent_options import AgentCommand, AgentName, Model
from vinv.cli.common import (
    AsJson,
    Exit,
    Repo,
    console,
    finish,
    json_output,
    print_json,
    until_interrupted,
    workspace_of,
)


def dead_code(
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PATH]...", help="Only these files or folders of the repo."),
    ] = None,
    limit: Annotated[int, typer.Option(help="List at most this many sections.")] = 100,
    agent: AgentName = None,
    agent_command: AgentCommand = None,
    model: Model = None,
    repo: Repo = None,
    as_json: AsJson = False,
) -> None:
    """List the functions that no capture ran, and say whether live code reaches them.

    With --agent or --agent-command, each section also gets a verdict.
    """
    from vinv.cli.live import LiveView
    from vinv.cli.render_dead_code import render_dead_code
    from vinv.cli.render_index import index_progress
    from vinv.messages.agent import AgentChoice
    from vinv.operations import dead_code as operations

    json_output.blank = {"sections": []}
    workspace = workspace_of(repo)
    with index_progress() as show:
        found = until_interrupted(
            lambda: operations.dead_code(workspace, paths or (), limit, on_progress=show)
        )
    wants_verdicts = agent is not None or agent_command is not None
    if wants_verdicts:
        choice = AgentChoice(agent, agent_command, model)
        found = operations.with_verdicts(workspace, found, choice, LiveView().say)
    if as_json:
        print_json(found)
    else:
        console().print(render_dead_code(found))
    is_whole = not found.unchecked or (found.sections and not wants_verdicts)
    finish(Exit.FINE if is_whole else Exit.COULD_NOT_CHECK)
