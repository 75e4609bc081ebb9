from typing import Annotated

from msgspec.structs import replace
from pydantic import Field

from vinv.mcp.context import Repo
from vinv.messages.base import Record
from vinv.operations.dead_code import dead_code


async def vinv_deadcode(
    repo: Repo,
    include: Annotated[
        list[str] | str | None,
        Field(description="Only these files or folders, from the repo's root."),
    ] = None,
    show_probable: Annotated[
        bool, Field(description="Also list what never ran, but live code can reach.")
    ] = True,
    reasons: Annotated[
        bool, Field(description="Give each section's ways in and live neighbours.")
    ] = True,
) -> Record:
    """Call this before deleting code, or to find what was never wired in or never tested:
    connected groups of functions that no capture ran. `no-references` means that no live code
    refers to them. `reached-from-live-code` means untested, not unused. It needs a trace.
    """
    paths = [include] if isinstance(include, str) else include or []
    found = await dead_code(repo, paths, reached=show_probable)
    if reasons:
        return found
    bare = tuple(replace(each, reached_by=(), neighbourhood=()) for each in found.sections)
    return replace(found, sections=bare)
