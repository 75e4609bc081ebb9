from typing import Annotated

from pydantic import Field

from vinv.mcp.context import Background, Repo
from vinv.mcp.session_tools import Wait
from vinv.messages.base import Record
from vinv.operations.verify import verify


async def vinv_verify(
    repo: Repo,
    jobs: Background,
    base: Annotated[
        str, Field(description="The git ref to judge against.", min_length=1, max_length=200)
    ] = "HEAD",
    wait: Wait = 20,
) -> Record:
    """Call this before saying that a change is done. Runs the app and its tests before and after
    the change, and answers `verified`, `rejected` with evidence, or `inconclusive`, which is not a
    pass. Only the user can accept an objection. If the job is not done, follow it with vinv_job.
    """
    job = jobs.start("verify", lambda observer: verify(repo, base, observer=observer))
    return await jobs.wait(job.job_id, wait)
