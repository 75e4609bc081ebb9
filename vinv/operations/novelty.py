"""Compares the open defects with a commit. It stores nothing, so it needs no host."""

from collections.abc import Callable
from contextlib import suppress

from vinv.messages.errors import VinvError
from vinv.messages.novelty import AgainstBase
from vinv.messages.report import Report
from vinv.verify.git import commit_of, git
from vinv.workspace.layout import Workspace


def against_base(
    workspace: Workspace, report: Report, ref: str, say: Callable[[str], None]
) -> AgainstBase:
    """Blocks while the base runs. With no open defect, it starts nothing."""
    commit = commit_of(workspace.root, ref)
    defects = [each for each in report.findings if each.state == "open" and each.is_defect]
    if not defects:
        return AgainstBase(ref, commit, {})
    from vinv.verify.checkout import checked_out
    from vinv.verify.novelty import novelties

    with checked_out(workspace, commit, say) as sides:
        return AgainstBase(ref, commit, novelties(sides, defects, say))


def folder_in_git(workspace: Workspace) -> str:
    """The path from git's root to the project's, with its last slash; empty if they are one."""
    with suppress(VinvError):
        return git(workspace.root, "rev-parse", "--show-prefix").rstrip("\n")
    return ""
