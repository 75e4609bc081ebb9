"""The functions that no capture ran."""

import posixpath
from collections.abc import Callable, Sequence

from anyio import to_thread

from vinv.agents.gateway import choose_agent
from vinv.analysis.lookup import candidates
from vinv.index.codebase import Codebase
from vinv.index.dead.sections import find_dead_code
from vinv.index.dead.verdicts import judged
from vinv.messages.agent import AgentChoice
from vinv.messages.dead_code import DeadCode
from vinv.messages.errors import VinvError
from vinv.operations.index import OnProgress, freshen
from vinv.operations.observe import catch_up
from vinv.workspace.layout import Workspace

DEFAULT_SECTIONS = 100
MAX_SECTIONS = 5000


async def dead_code(
    workspace: Workspace,
    paths: Sequence[str] = (),
    limit: int = DEFAULT_SECTIONS,
    *,
    reached: bool = True,
    on_progress: OnProgress | None = None,
) -> DeadCode:
    """`paths` are relative to the repo. Without `reached`, only what nothing refers to."""
    if not 1 <= limit <= MAX_SECTIONS:
        raise VinvError(f"The limit is {limit}.", f"Give 1 to {MAX_SECTIONS}.")
    await catch_up(workspace)
    with candidates(workspace, None):  # refuses before anything is indexed
        pass
    await freshen(workspace, on_progress=on_progress)

    def find() -> DeadCode:
        code = Codebase(workspace)
        under = [_prefix(path, code) for path in paths]
        with candidates(workspace, None) as captures:
            return find_dead_code(code, captures, limit, under, reached)

    return await to_thread.run_sync(find, abandon_on_cancel=True)


def with_verdicts(
    workspace: Workspace, found: DeadCode, choice: AgentChoice, say: Callable[[str], None]
) -> DeadCode:
    """Blocks while the agent works."""
    return judged(found, choose_agent(choice), workspace.root, say)


def _prefix(path: str, code: Codebase) -> str:
    prefix = f"{posixpath.normpath(path)}/".removeprefix(f"{code.root}/").removeprefix("./")
    if not any(f"{file}/".startswith(prefix) for file in code.python):
        raise VinvError(
            f"There is no Python source at {path!r}.", "Give a path from the repo's root."
        )
    return prefix
