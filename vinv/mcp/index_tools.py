"""Search and the code index. An agent chooses among them by their docstrings."""

from typing import Annotated

from pydantic import Field

from vinv.mcp.context import Background, Repo
from vinv.mcp.session_tools import Wait
from vinv.messages.base import Record
from vinv.messages.exploration import Progress
from vinv.messages.index import IndexProgress
from vinv.messages.jobs import JobView
from vinv.operations import feedback, index, search
from vinv.operations.client import NO_JOB, Observer


async def vinv_query(
    repo: Repo,
    query: Annotated[str, Field(description="A name, or what the code does in a few words.")],
    top_k: Annotated[int | None, Field(ge=1, le=100, description="Best left to vinv.")] = None,
) -> Record:
    """Call this to find code when you do not know its file: the best-matching functions and
    classes, each with its lines, its source, and how often it ran or raised. An exact name comes
    first. It indexes what has changed by itself; on a very large repo, call vinv_index first.
    """
    return await search.query(repo, query, top_k)


async def vinv_feedback(
    repo: Repo,
    decision_id: Annotated[str, Field(description="The `vinv_decision_id` from vinv_query.")],
    reward: Annotated[float, Field(description="From -1 (misleading) to 1 (just right).")],
    outcome: Annotated[str | None, Field(max_length=500, description="What came of it.")] = None,
) -> Record:
    """Call this once after reading a vinv_query answer, before you edit, to record how useful it
    was. vinv learns from it how many results to give.
    """
    return await feedback.feedback(repo, decision_id, reward, outcome)


async def vinv_index(repo: Repo, jobs: Background, rebuild: bool = False, wait: Wait = 2) -> Record:
    """Call this to build the code index in the background, or to learn what it holds and what it
    skipped. If the job is not done within `wait`, follow it with vinv_job.
    """

    async def build(observer: Observer) -> Record:
        def show(progress: IndexProgress) -> None:
            phase = f"{progress.done} of {progress.total} {progress.what}"
            observer(JobView(NO_JOB, "running", progress=Progress("index", phase)))

        return await index.build(repo, rebuild, show)

    under_way = [job for job in jobs.unfinished() if job.kind == "index" and not rebuild]
    job = under_way[0] if under_way else jobs.start("index", build)
    return await jobs.wait(job.job_id, wait)


READERS = (vinv_query,)
WRITERS = (vinv_feedback, vinv_index)
