import io
import os
import signal
import sys
from typing import Any

from vinv.cli.agent_options import AgentCommand, AgentName, Model
from vinv.cli.common import Repo, workspace_of


class _ToEditor(io.FileIO):
    """An editor that has stopped reading has gone, and there is nobody left to tell."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            os._exit(0)


def lsp(
    agent: AgentName = None,
    agent_command: AgentCommand = None,
    model: Model = None,
    repo: Repo = None,
) -> None:
    """Serve findings and observed values to an editor, over LSP on stdin and stdout."""
    from vinv.lsp.server import build_server
    from vinv.messages.agent import AgentChoice

    # The read of stdin cannot be cancelled. Ending at once is safe: workers end with us.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    root = workspace_of(repo).root if repo else None
    stdout = io.BufferedWriter(_ToEditor(sys.stdout.fileno(), "w", closefd=False))
    build_server(root, AgentChoice(agent, agent_command, model)).start_io(stdout=stdout)
