"""Judge the working tree against a commit."""

from collections.abc import Callable, Sequence

from anyio import to_thread

from vinv.actors.names import VERIFIER, VERIFY_COMMAND
from vinv.messages.errors import VinvError
from vinv.messages.verdict import Verdict, Verify
from vinv.operations.client import Observer, any_host, run_job
from vinv.verify import person
from vinv.verify.git import commit_of
from vinv.workspace.layout import Workspace

KINDS = (
    *("parse", "test", "handler", "shadow", "aware", "ignore", "ignored", "settings", "case"),
    *("start", "untraced", "route", "access", "login", "defect"),
)


async def verify(
    workspace: Workspace,
    base: str = "HEAD",
    budget_s: float | None = None,
    seed: int | None = None,
    observer: Observer | None = None,
) -> Verdict:
    order = Verify(await to_thread.run_sync(commit_of, workspace.root, base), budget_s, seed)
    async with any_host(workspace, VERIFY_COMMAND) as host:
        return await run_job(workspace, host, order, Verdict, observer, actor=VERIFIER)


def accept(
    workspace: Workspace, base: str, names: Sequence[str], confirm: Callable[[str], bool]
) -> None:
    """Call objections deliberate, each on the user's word. No agent-facing surface calls this."""
    person.require_person()
    commit = commit_of(workspace.root, base)
    for name in names:
        kind, _, subject = name.partition(":")
        if kind not in KINDS or not subject:
            raise VinvError(
                f"{name!r} is not the name of an objection.",
                "`vinv verify` prints each one's name, such as 'route:GET /items'.",
            )
    person.accept(workspace, commit, [name for name in names if confirm(name)])
