"""Wasted time and memory. An agent chooses among the tools by their docstrings."""

from typing import Annotated

from anyio import to_thread
from pydantic import Field

from vinv.mcp.context import Repo
from vinv.messages.advice import WASTE_KINDS
from vinv.messages.base import Record
from vinv.messages.orders import Profile
from vinv.operations.background import Jobs
from vinv.operations.candidates import candidates
from vinv.operations.client import Observer
from vinv.operations.profile import profile
from vinv.workspace.layout import Workspace

KINDS_OF_ACTION = {
    "hotspots": ("hotspot", "repeated-query", "blocking-call", "throughput-ceiling"),
    "memory_trends": ("leak",),
    "cache_candidates": ("cache-candidate",),
}


async def vinv_list_candidates(
    repo: Repo,
    limit: Annotated[int, Field(ge=1, le=100)] = 10,
    include_playbook: Annotated[bool, Field(description="What usually cures each kind.")] = True,
) -> Record:
    """Call this before making code faster or smaller: what `vinv profile` measured as waste, the
    largest saving first, each with its line, its evidence and the patches already judged. To have
    a gain proven, call vinv_session(action="fix", issue=ID) before you edit and again afterwards.
    """
    return await to_thread.run_sync(candidates, repo, WASTE_KINDS, None, limit, include_playbook)


def start_profile(repo: Workspace, jobs: Jobs, order: Profile) -> Record:
    async def work(observer: Observer) -> Record:
        await profile(repo, order, observer)
        return await to_thread.run_sync(candidates, repo, WASTE_KINDS, order.service)

    return jobs.start("sweep", work)
