import signal
from pathlib import Path

from vinv.cli.common import Repo, workspace_of


def mcp(repo: Repo = None) -> None:
    """Serve vinv's evidence to a coding agent, over MCP on stdin and stdout."""
    from vinv.mcp.context import project_at
    from vinv.mcp.server import build_server

    # The SDK's read of stdin cannot be cancelled. Ending at once is safe: workers end with us.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    server = build_server(workspace_of(repo) if repo else project_at(Path.cwd()))
    try:
        server.run()
    except* BrokenPipeError:
        pass  # The client has gone, which is how a session ends.
