import sys

from vinv.cli.agent_options import AgentCommand, AgentName, Model
from vinv.cli.common import Repo, finish, workspace_of
from vinv.messages.errors import VinvError


def top(
    agent: AgentName = None,
    agent_command: AgentCommand = None,
    model: Model = None,
    repo: Repo = None,
) -> None:
    """Watch the running vinv: actors, services, findings and fixes."""
    workspace = workspace_of(repo)
    # Textual draws on stderr.
    if not all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr)):
        raise VinvError(
            "`vinv top` needs a terminal.",
            "In a script, use `vinv status --json` and `vinv findings --json`.",
        )

    from vinv.messages.agent import AgentChoice
    from vinv.supervision.event_loop import run_quietly
    from vinv.tui.app import watch

    choice = AgentChoice(agent, agent_command, model)
    finish(run_quietly(lambda: watch(workspace, choice)))
