"""The one place where a pack's arm is chosen."""

from vinv.messages.episode import PackArm, PackChoice
from vinv.messages.finding import Finding
from vinv.workspace.layout import Workspace


def choose_pack(workspace: Workspace, finding: Finding, attempt: int) -> PackChoice:
    """A failed attempt earns a wider look at the code."""
    return PackChoice(PackArm("shallow" if attempt == 1 else "deep", runtime=True))
