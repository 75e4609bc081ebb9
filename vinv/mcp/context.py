"""What a tool is given besides the agent's arguments: the repo, and the server's jobs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated
from urllib.parse import unquote

from mcp.server.mcpserver import Context, ListRoots, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ListRootsResult

from vinv.messages.errors import VinvError
from vinv.operations.background import Jobs
from vinv.workspace.layout import PROJECT_MARKERS, Workspace

REPO_MARKERS = (".git", "vinv.toml", ".vinv/logs", *PROJECT_MARKERS)


@dataclass(frozen=True)
class Session:
    workspace: Workspace | None  # None: ask the client on each call
    jobs: Jobs


def project_at(folder: Path) -> Workspace | None:
    """Desktop agents start their servers in the home folder or at the root: neither is a repo."""
    workspace = Workspace.holding(folder)
    root = workspace.root
    if Path.home().is_relative_to(root):
        return None
    is_project = any((root / name).exists() for name in REPO_MARKERS) or any(root.glob("*.py"))
    return workspace if is_project else None


def _session(context: Context[Session]) -> Session:
    return context.request_context.lifespan_context


def _roots(context: Context[Session]) -> ListRoots | None:
    # Asking a client that has no roots fails the whole call.
    capabilities = context.client_capabilities
    has_roots = capabilities is not None and capabilities.roots is not None
    return ListRoots() if has_roots and _session(context).workspace is None else None


def _workspace(
    context: Context[Session], roots: Annotated[ListRootsResult | None, Resolve(_roots)]
) -> Workspace:
    if workspace := _session(context).workspace:
        return workspace
    for root in roots.roots if roots else ():
        try:
            if workspace := project_at(Path(unquote(root.uri.path or "/"))):
                return workspace
        except VinvError:  # a root on another machine
            continue
    raise ToolError(
        f"vinv was started in {Path.cwd()}, which is not a Python project, and the client named "
        "none. Run `vinv connect` in the repo, or start the server as `vinv mcp -C PATH`."
    )


def _jobs(context: Context[Session]) -> Jobs:
    return _session(context).jobs


Repo = Annotated[Workspace, Resolve(_workspace)]
Background = Annotated[Jobs, Resolve(_jobs)]
